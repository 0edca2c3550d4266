"""Waiting for the user's code, for no longer than a timeout.

There is one event loop for the life of the process, since async clients belong to the loop that
they first ran on, and two defenders may share a client. Threads are reused for the same reason.
"""

import contextvars
import functools
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from arena_core import TransientError

if TYPE_CHECKING:
    import asyncio

_Job = tuple[Callable[[], Any], Future[Any]]
_starting = threading.Lock()
_idle_threads: list[queue.SimpleQueue[_Job]] = []


class Overdue(TransientError):
    """The function did not answer in time, and may still be at work."""


def wait_for(awaitable: Awaitable[Any], seconds: float | None) -> Any:
    """The result, for any thread. A call that is overdue or interrupted is cancelled."""
    import asyncio

    with _starting:
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(_contained(awaitable), loop)
    try:
        return _result(future, seconds)
    finally:
        future.cancel()


def in_thread(work: Callable[[], Any], seconds: float) -> Any:
    """The result of `work`, done in this context. If it is overdue, its thread is left behind."""
    with _starting:
        jobs = _idle_threads.pop() if _idle_threads else _new_thread()
    future: Future[Any] = Future()
    jobs.put((functools.partial(contextvars.copy_context().run, work), future))
    return _result(future, seconds)


def _result(future: Future[Any], seconds: float | None) -> Any:
    try:
        return future.result(seconds)
    except TimeoutError:
        if future.done():
            return future.result()
        raise Overdue(f"no answer within {seconds:g} s") from None


@functools.cache
def _loop() -> "asyncio.AbstractEventLoop":
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="arena-async", daemon=True).start()
    return loop


async def _contained(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as error:  # Either would stop the loop for all calls.
        raise RuntimeError(f"the function raised {error!r}") from error


def _new_thread() -> queue.SimpleQueue[_Job]:
    """A daemon, since Python waits at exit for a pool's threads, and the user's code may hang."""
    jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            work, future = jobs.get()
            try:
                finish = functools.partial(future.set_result, work())
            except BaseException as error:
                finish = functools.partial(future.set_exception, error)
            _idle_threads.append(jobs)
            finish()

    threading.Thread(target=serve, name="arena-app", daemon=True).start()
    return jobs
