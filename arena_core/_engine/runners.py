"""Places where calls can run: this thread, an agent's own threads, or an executor."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from arena_core._engine.caller import Caller, Failure, Timed
from arena_core._model.errors import FatalError, describe
from arena_core._model.secrets import mask_message
from arena_core._plugins.components import Executor

Done = Callable[[list[Timed]], None]


class Runner(Protocol):
    def __call__(self, arguments: Sequence[Any], done: Done, /) -> None:
        """Start the calls. `done` gets their results, perhaps in another thread."""


def inline(caller: Caller) -> Runner:
    return lambda arguments, done: done(caller.call_all(arguments))


class Threads:
    """Daemon threads, started as needed: a call that hangs is left behind, and blocks no exit."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._jobs: queue.SimpleQueue[tuple[Sequence[Any], Done] | None] = queue.SimpleQueue()
        self._idle: list[None] = []
        self._started = 0

    def __call__(self, arguments: Sequence[Any], done: Done) -> None:
        if self._idle:
            self._idle.pop()
        else:
            name = f"arena-{self._caller.name}"
            threading.Thread(target=self._work, name=name, daemon=True).start()
            self._started += 1
        self._jobs.put((arguments, done))

    def close(self) -> None:
        for _ in range(self._started):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            arguments, done = job
            try:
                results = self._caller.call_all(arguments)
            except KeyboardInterrupt as error:  # Raised by the agent: signals never reach here.
                results = [(self._caller.failure(error), None)] * len(arguments)
            self._idle.append(None)
            done(results)


def elsewhere(executor: Executor, name: str) -> Runner:
    def failed(error: BaseException, count: int, fatal: bool) -> list[Timed]:
        message = mask_message(f"{name}: the executor failed: {describe(error)}")
        return [(Failure(message, "fatal" if fatal else "transient"), None)] * count

    def run(arguments: Sequence[Any], done: Done) -> None:
        def finish(future: Any) -> None:
            try:
                results = list(future.result())
                if len(results) != len(arguments):
                    raise FatalError(
                        f"it returned {len(results)} results for {len(arguments)} calls"
                    )
            except BaseException as error:
                results = failed(error, len(arguments), isinstance(error, FatalError))
            done(results)

        try:
            executor.submit((name, arguments)).add_done_callback(finish)
        except Exception as error:
            done(failed(error, len(arguments), fatal=True))

    return run
