"""The one thread that admits trials, hands calls to the lanes, and owns the database."""

import contextlib
import queue
from collections.abc import Iterable, Iterator, Sequence
from time import monotonic
from typing import Protocol

from arena_core._engine.episodes import Episodes
from arena_core._engine.lane import Lane
from arena_core._engine.state import PlayState
from arena_core._model.errors import FatalError
from arena_core._model.records import Trial
from arena_core._store.journal import StoredRound

_SMALLEST_WINDOW = 1024


class Schedule(Protocol):
    """What the scheduler needs of a journal."""

    due: float

    def commit(self) -> None: ...

    def stored(self) -> Iterator[tuple[int, list[StoredRound]]]: ...


class Scheduler:
    def __init__(
        self, state: PlayState, lanes: Sequence[Lane], journal: Schedule, episodes: Episodes
    ) -> None:
        self._state, self._lanes, self._journal, self._episodes = state, lanes, journal, episodes

    def play(self, plan: Iterable[Trial]) -> bool:
        """Play what is missing of the plan, and say whether it was finished."""
        state, episodes = self._state, self._episodes
        admitted_all = self._admit(plan)
        while episodes.open and not state.stop:
            self._tend(starved=True)
        if state.stop:
            deadline = monotonic() + state.stop.grace
            while state.ready or (self._flying() and monotonic() < deadline):
                self._tend(starved=True)
        return admitted_all and not episodes.open

    def _admit(self, plan: Iterable[Trial]) -> bool:
        """Begin each trial once there is room for it, and say whether all were begun."""
        state, episodes = self._state, self._episodes
        window = max(_SMALLEST_WINDOW, 3 * max((lane.capacity for lane in self._lanes), default=0))
        stored = self._journal.stored()
        upcoming, rounds = next(stored, (-1, []))
        for index, trial in enumerate(plan):
            if state.stop:
                return False
            if index == upcoming:
                # Read ahead first, so that no round of this trial is written and then read back.
                mine, (upcoming, rounds) = rounds, next(stored, (-1, []))
                episodes.begin(index, trial, mine)
            else:
                episodes.begin(index, trial)
            if episodes.open:
                self._tend(starved=False)
                while episodes.open >= window and not state.stop:
                    self._tend(starved=True)
        if upcoming >= 0:
            raise FatalError("the plan is shorter than the one that was stored: start a new run")
        return True

    def _flying(self) -> bool:
        return any(lane.flying for lane in self._lanes)

    def _tend(self, starved: bool) -> None:
        """Take in finished calls and start new ones. When starved, wait for something to happen."""
        state, journal = self._state, self._journal
        events, ready = state.events, state.ready
        progressed = False
        while not events.empty():
            events.get()()
        while ready:
            ready.popleft().then()
            progressed = True
        starved = starved and not progressed  # Ended episodes make room for more trials.
        wake = journal.due
        for lane in self._lanes:
            if not lane.busy:
                continue
            while not events.empty():  # An answer that has arrived must not be taken for overdue.
                events.get()()
            wake = min(wake, lane.pump(starved, starved and not (ready or self._flying())))
        now = monotonic()
        if now >= journal.due:
            journal.commit()
        elif starved and not ready:
            with contextlib.suppress(queue.Empty):
                events.get(timeout=max(0.0, wake - now))()
