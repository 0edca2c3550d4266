"""Waiting for the user's code, for no longer than a timeout.

There is one event loop for the life of the process, since async clients belong to the loop that
they first ran on, and two defenders may share a client. Threads are reused for the same reason.
"""

import contextlib
import contextvars
import functools
import math
import queue
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from arena_core import TransientError

if TYPE_CHECKING:
    import asyncio

_Job = tuple[Callable[[], Any], Future[Any]]
_starting = threading.Lock()
_idle_threads: list[queue.SimpleQueue[_Job]] = []
_tasks: "contextvars.ContextVar[list[asyncio.Task[Any]]]" = contextvars.ContextVar("arena_tasks")
"""The tasks that the current call has started."""
_GRACE_SECONDS, _POLL_SECONDS = 1.0, 0.002
_IDLE_THREADS = ("arena-", "asyncio_")
"""How the names begin of the arena's threads and the event loop's, which outlive their work."""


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


@contextlib.contextmanager
def awaiting_leftovers(seconds: float | None, is_alone: Callable[[], bool]) -> Iterator[None]:
    """Wait a moment for the tasks and threads that the block starts and leaves running.

    An app may answer first and run its tool afterwards. After the last round, nothing would report
    that run. The wait ends `seconds` after the block began, at the latest. A thread does not say
    which call started it, so only a call that `is_alone` waits for threads.
    """
    began, before = time.monotonic(), set(threading.enumerate())
    tasks: list[asyncio.Task[Any]] = []
    token = _tasks.set(tasks)

    def is_busy() -> bool:
        new = set(threading.enumerate()) - before if is_alone() else ()
        has_threads = any(not thread.name.startswith(_IDLE_THREADS) for thread in new)
        return has_threads or not all(task.done() for task in tasks)

    def wait() -> None:
        until = min(time.monotonic() + _GRACE_SECONDS, began + (seconds or math.inf))
        while time.monotonic() < until and is_busy():
            time.sleep(_POLL_SECONDS)

    try:
        yield
    except Exception:
        wait()
        raise
    else:
        wait()
    finally:
        _tasks.reset(token)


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

    def new_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
        task = asyncio.Task(work, loop=loop, **options)
        _tasks.get([]).append(task)
        return task

    loop = asyncio.new_event_loop()
    loop.set_task_factory(new_task)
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
