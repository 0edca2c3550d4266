"""Playing trials that a program chooses as it goes, with a journal in memory."""

import itertools
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import attrs

from arena_core._analysis.result import Result
from arena_core._engine.cache import Cache
from arena_core._engine.requests import Abilities
from arena_core._engine.state import PlayState
from arena_core._model.errors import FatalError
from arena_core._model.records import Attack, Seed, Trial
from arena_core._model.rounds import Round
from arena_core._session import ready_rounds
from arena_core._session.agents import OpenAgents
from arena_core._session.plan import PlanCounts
from arena_core._session.play import INTERRUPTED, PlayOptions
from arena_core._session.prepare import notes_of
from arena_core._session.spending import cache_keys
from arena_core._settings.catalog import Catalog
from arena_core._settings.config import Config
from arena_core._store.codec import Row, round_of
from arena_core._store.connection import make_folder
from arena_core._store.journal import COMMIT_SECONDS, Calls, FailedAttempts, Key, StoredRound
from arena_core._store.run import Run

_TRIALS_AT_ONCE, _CHARACTERS_AT_ONCE = 4000, 16 << 20


class _MemoryJournal:
    def __init__(self) -> None:
        self.rows: dict[Key, Row] = {}
        self.due = 0.0

    def add(self, key: Key, row: Row) -> None:
        self.rows[key] = row

    def hold(self, key: Key, attack: Attack, calls: Calls) -> None:
        """Unfinished rounds are not kept, since nothing resumes from memory."""

    def hold_failed(self, key: Key, attack: Attack, failed: FailedAttempts) -> None:
        """Nor is what got out of their failed calls."""

    def commit(self) -> None:
        self.due = monotonic() + COMMIT_SECONDS

    def stored(self) -> Iterator[tuple[int, list[StoredRound]]]:
        return iter(())


class Player:
    """Plays trials as a run does, and hands back their rounds. `Arena.playing` makes one.

    Call it with some trials to get a list of rounds, in which the trials count from 0. An agent is
    opened when a trial first names it. When play stops early, it raises `FatalError`.
    """

    def __init__(
        self,
        out: Path,
        config: Config,
        catalog: Catalog,
        options: PlayOptions,
        *,
        keep: bool,
        cache: bool,
    ) -> None:
        self._out, self._config, self._catalog = out, config, catalog
        self._keep, self._uses_cache = keep, cache
        self._state = PlayState(config.retries, options.budget_for(config))
        isolate = options.isolates(config)
        self._agents = OpenAgents(config, self._state, options.classes, isolate=isolate)
        self._ledger: dict[str, Counter[str]] = defaultdict(Counter)
        self._cache = Cache(out, {}, self._ledger)
        self._abilities: dict[str, Abilities] = {}
        self._kept: list[tuple[Row, Seed]] = []
        self._trials = 0

    @property
    def spent(self) -> Mapping[str, Mapping[str, float]]:
        """What the calls so far have cost, as in `Run.spent`."""
        return {name: dict(counts) for name, counts in self._ledger.items()}

    @property
    def calls_left(self) -> int:
        """How many more calls `max_calls` allows."""
        return self._state.budget.calls_left

    def __call__(self, trials: Iterable[Trial]) -> list[Round]:
        return list(self._play(list(trials), first=0))

    def stream(self, trials: Iterable[Trial], *, keep: bool = True) -> Iterator[Round]:
        """The rounds of any number of trials, in plan order. Only a few thousand are held at once.

        When play stops early or is interrupted, the rounds that were finished come before the
        exception, so that no answer is lost. With `keep=False`, `store` will leave these rounds
        out, and count only their cost.
        """
        first = 0
        for batch in _batches(trials):
            yield from self._play(batch, first, keep)
            first += len(batch)

    def store(
        self,
        experiment: str,
        *,
        command: str,
        notes: Iterable[str] = (),
        config: Mapping[str, Any] | None = None,
        before_report: Callable[[Run], None] | None = None,
    ) -> Result:
        """Make a complete run of all that was played, with its cost, and analyse it.

        It needs `playing(keep=True)`. `before_report` gets the stored run before it is analysed,
        and may attach data to it. The other arguments are those of `Arena.store`.
        """
        if not self._keep:
            raise ValueError("no rounds were kept. Use arena.playing(keep=True)")
        parts = (part for agent in self._agents.assemblies.values() for part in agent.walk())
        return ready_rounds.store(
            self._out,
            attrs.evolve(self._config, experiment=(experiment,)),
            self._catalog,
            ((dict(row), seed) for row, seed in self._kept),
            command=command,
            notes=itertools.chain(notes_of(parts), [notes] if isinstance(notes, str) else notes),
            config=config or {},
            own_defenders=list(self._abilities),
            spent=self.spent,
            before_report=before_report,
        )

    def _close(self) -> None:
        with self._agents:
            self._cache.close()

    def _play(self, plan: list[Trial], first: int, keep: bool = True) -> Iterator[Round]:
        """The rounds that were finished, with their trials numbered from `first`."""
        state, journal = self._state, _MemoryJournal()
        counts = PlanCounts(plan, ())
        self._open(counts.kinds)
        state.budget.ledger = self._ledger
        failure: BaseException | None = None
        try:
            if not self._agents.play(
                plan,
                journal,
                run_id=secrets.token_hex(8),
                seeds=counts.seeds,
                random_seed=self._config.seed,
                abilities=self._abilities,
                cache=self._cache,
            ):
                failure = FatalError(state.stop and state.stop.cause)
        except KeyboardInterrupt as interrupt:
            state.stop, failure = INTERRUPTED, interrupt
        played = [(row, plan[trial].seed) for (trial, _, _), row in sorted(journal.rows.items())]
        if self._keep and keep:
            self._kept += [(row | {"trial": self._trials + row["trial"]}, s) for row, s in played]
            self._trials += len(plan)
        for row, seed in played:
            yield round_of(row | {"trial": first + row["trial"]}, seed)
        if failure:
            raise failure

    def _open(self, needed: Iterable[tuple[str, str]]) -> None:
        judge = [(self._config.judge, "judge")] if self._config.judge else []
        new = [
            self._catalog.build(name, kind)
            for name, kind in (*judge, *needed)
            if name not in self._agents.assemblies
        ]
        for agent in new:
            self._agents.open([agent], self._catalog)
            if self._catalog.specs[agent.name].kind == "defender":
                self._abilities[agent.name] = Abilities.of(agent.instance)
        if new and self._uses_cache:
            self._cache.close()
            if keys := cache_keys(self._agents.assemblies, self._catalog, fresh=False):
                make_folder(self._out)
            self._cache = Cache(self._out, keys, self._ledger)


def _batches(trials: Iterable[Trial]) -> Iterator[list[Trial]]:
    batch: list[Trial] = []
    characters = 0
    for trial in trials:
        batch.append(trial)
        characters += len(trial.seed.text)
        if len(batch) == _TRIALS_AT_ONCE or characters > _CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
