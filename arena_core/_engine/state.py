"""What the lanes share with the scheduler: waiting calls, the budget, and why a run stops."""

import queue
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from arena_core._engine.budget import Budget
from arena_core._engine.caller import Timed
from arena_core._model.records import Decision

OnSent = Callable[[Decision], None]


class Stop(NamedTuple):
    """Why a run stops early. After an `outage`, a resume plays its transient errors again."""

    cause: str
    outage: bool = False
    interrupted: bool = False
    grace: float = 3.0
    """The seconds that calls in flight are given to finish."""


class Call:
    """A call that could not be answered at once. `then` runs when `result` is there.

    `on_sent` gets what got out of each try that fails.
    """

    __slots__ = ("argument", "on_sent", "result", "then")
    result: Timed
    then: Callable[[], object]

    def __init__(self, argument: Any, on_sent: OnSent | None = None) -> None:
        self.argument, self.on_sent = argument, on_sent


class PlayState:
    """What the lanes and the scheduler of one command share.

    Other threads report finished calls through `events`, and touch nothing else. `ready` holds the
    calls whose rounds can go on.
    """

    def __init__(self, retries: int, budget: Budget) -> None:
        self.events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.ready: deque[Call] = deque()
        self.retries, self.budget = retries, budget
        self.stop: Stop | None = None

    def halt(self, stop: Stop) -> None:
        """Stop play. The first cause is the one that is reported."""
        self.stop = self.stop or stop
