"""One event loop for the life of the process, since async clients belong to the loop that they
first ran on, and two defenders may share a client."""

import functools
import threading
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from arena_core import TransientError

if TYPE_CHECKING:
    import asyncio

_starting = threading.Lock()


@functools.cache
def _loop() -> "asyncio.AbstractEventLoop":
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="arena-async", daemon=True).start()
    return loop


def wait_for(awaitable: Awaitable[Any], seconds: float | None) -> Any:
    """The result, for any thread. A call that is overdue or interrupted is cancelled."""
    import asyncio

    with _starting:
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(_contained(awaitable), loop)
    try:
        return future.result(seconds)
    except TimeoutError:
        if future.done():
            return future.result()
        raise TransientError(f"no answer within {seconds:g} s") from None
    finally:
        future.cancel()


async def _contained(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as error:  # Either would stop the loop for all calls.
        raise RuntimeError(f"the function raised {error!r}") from error
