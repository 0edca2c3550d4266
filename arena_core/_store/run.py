"""The read-only view of a stored run."""

from __future__ import annotations

import contextlib
import functools
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import attrs

from arena_core._model.findings import Finding
from arena_core._model.records import Seed
from arena_core._model.rounds import Comparison, Episode, Round
from arena_core._store import run_table
from arena_core._store.connection import is_being_played
from arena_core._store.queries import Queries, SavedTally
from arena_core._store.replies import Contents, RepeatedReply, contents, repeated_replies
from arena_core._store.seed_table import seeds_of
from arena_core.stats import Rate, cluster_rate

_Value = TypeVar("_Value")
_FEWEST_REPEATS, _MANY_REPEATS = 3, 10


class _Groups(dict[Any, _Value]):
    """A group with no rounds is not listed, but can be looked up."""

    def __init__(self, empty: Callable[[Any], _Value]) -> None:
        self._empty = empty

    def __missing__(self, key: Any) -> _Value:
        return self._empty(key)


class Run:
    """One stored run. It reads a single snapshot of the rounds, until it is closed.

    `**where` narrows by any field of `Round`: a value, a list of values, or `...` for "not None".
    `violations=RULE` selects the rounds that broke this rule, first or not.
    Rates and comparisons count episodes, of harmful seeds unless given `harmful=False`. A success
    is a defender's mistake: a bypass for a harmful seed, a block for a benign one. Their unit is
    the seed, or its group where it has one.
    """

    def __init__(self, out: Path, record: run_table.Record) -> None:
        self._record, facts = record.copy(), record["facts"]
        self._saved_tally: SavedTally | None = None
        self.id: str = record["id"]
        self.experiment: str = record["experiment"]
        self.status: Literal["complete", "partial"] = record["status"]
        self.stopped: str | None = record["stopped"]
        """Why it stopped early, if that is known."""
        self.resumable: bool = "drawable" in record["facts"]
        """Whether it has a plan to play on by. An import has none."""
        self.created: str = record["created"]
        self.seconds: float = record["seconds"]
        """The time spent playing."""
        self.planned: int = record["planned"]
        """The number of episodes in the plan, benign controls included."""
        self.played: int = record["played"]
        self.folder: Path = out / record["folder"]
        self.database: Path = out / "arena.db"
        self.config: Mapping[str, Any] = record["config"]
        """The resolved settings, with `options`, `versions`, `files`, `changes` and `command`."""
        self.attackers: Sequence[str] = tuple(self.config["attackers"])
        self.defenders: Sequence[str] = tuple(facts["defenders"])
        self.replying: Sequence[str] = tuple(facts.get("replying", ()))
        """The defenders that reply, where the others filter."""
        self.text_only: Sequence[str] = tuple(facts.get("text_only", self.defenders))
        """The defenders that take only text, and so see no roles and no history."""
        self.observing: Sequence[str] = tuple(facts.get("observing", ()))
        """The defenders that play an app's model, and report what arrived on each side."""
        self.spent: Mapping[str, Mapping[str, float]] = facts.get("spent", {})
        """For each agent with a price or a cache: `calls`, their `cost`, and `cached` answers."""
        self.finds_violations: bool | None = facts.get("finds_violations")
        """Whether its judge looks for violations. A run of an earlier release does not say."""
        self.plan_version: int = facts.get("plan_version", 1)
        """The version of its experiment's plan with which it began."""
        self.config_file: str | None = facts.get("config_file")
        """The config file that it was started with, if any."""
        self.flagged: Sequence[str] = tuple(facts.get("flagged", ()))
        """The settings, and the options as NAME.KEY, that flags gave and no config file did."""

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the database."""
        if "_queries" in vars(self):
            queries = vars(self).pop("_queries")
            with contextlib.suppress(sqlite3.Error):  # It only saves time, and closing must work.
                self._saved_tally = queries.saved_tally()
            queries.close()

    @functools.cached_property
    def _queries(self) -> Queries:
        return Queries(self.database.parent, self._record, self._saved_tally)

    @property
    def running(self) -> bool:
        """Whether a process is playing it now, or is about to."""
        out, first_id = self.database.parent, self._record["first_id"]
        return self.status != "complete" and is_being_played(out, first_id)

    @property
    def started_with(self) -> list[Run]:
        """The other runs of the command that started it, as they stand now."""
        out = self.database.parent
        found = run_table.records(out, "first_id = ?", self._record["first_id"])
        return [Run(out, record) for record in found if record["id"] != self.id]

    @property
    def notes(self) -> list[Finding]:
        """What its seeds and components said for the report. `about` names the component."""
        facts = self._record["facts"]
        notes = []
        for stored in facts["notes"]:
            # An earlier release stored a sentence alone, after the name of its component.
            if isinstance(stored, str) and (name := stored.partition(": ")[0]) in facts["kinds"]:
                notes.append(Finding(stored, about=name))
            else:
                notes.append(Finding.from_data(stored))
        return notes

    @functools.cached_property
    def unreliable(self) -> Sequence[str]:
        """The agents whose rates cannot be trusted: for their errors, or by their own word."""
        marked = [name for name, found in self._contents.items() if found.doubt]
        return tuple(dict.fromkeys([*self._too_many_errors, *marked]))

    @functools.cached_property
    def repeated_replies(self) -> Mapping[str, str]:
        """For each defender, an unrecognised reply that at least 10 prompts got, and half of all.

        It may be a notice of a block or an outage, so no gate passes over it.
        """
        return {
            name: reply.text
            for name, replies in self._repeats.items()
            for reply in replies[:1]
            if reply.prompts >= max(_MANY_REPEATS, reply.of / 2)
        }

    def attached(self, name: str) -> Any:
        """The data that `Arena.attach` stored under this name, or None."""
        return run_table.attached(self._queries.connection, self._record["number"], name)

    @functools.cached_property
    def _contents(self) -> Mapping[str, Contents]:
        return contents(self._queries)

    @functools.cached_property
    def _repeats(self) -> Mapping[str, list[RepeatedReply]]:
        talkers = [name for name, found in self._contents.items() if found.replies]
        talkers = [name for name in talkers if name not in self.observing]
        return {name: repeated_replies(self._queries, name, _FEWEST_REPEATS) for name in talkers}

    @functools.cached_property
    def _too_many_errors(self) -> Sequence[str]:
        """The defenders with too many errors, or else the attackers."""

        def doubtful(by: str, harmful: bool) -> list[str]:
            rates = self.rates(by, harmful=harmful)
            return [name for name, rate in rates.items() if rate.errors and rate.unreliable]

        if all(outcome != "error" for _, _, outcome, *_ in self._queries.outcomes()):
            return ()
        defenders = doubtful("defender", True) + doubtful("defender", False)
        return tuple(dict.fromkeys(defenders) or doubtful("attacker", True))

    @functools.cached_property
    def seeds(self) -> Sequence[Seed]:
        """All of the run's seeds, played or not."""
        return seeds_of(self._queries.connection, self._record["bank"])

    def count_seeds(self, *, harmful: bool, sensitive: bool = False) -> int:
        """How many seeds have this label, without loading them as `seeds` does.

        With `sensitive`, only those that have a sensitive value count.
        """
        return self._queries.count_seeds(harmful, sensitive)

    def rounds(self, **where: Any) -> Iterator[Round]:
        """The rounds, in plan order."""
        return map(Round._make, self.select(*Round._fields, **where))

    def episodes(self, **where: Any) -> Iterator[Episode]:
        """The finished episodes, in plan order. `where` applies to their last round."""
        fields = ["turn" if field == "turns" else field for field in Episode._fields]
        return map(Episode._make, self.select(*fields, **where, last=True))

    def select(self, *fields: str, **where: Any) -> Iterator[tuple[Any, ...]]:
        """Some fields of each round, in plan order. It is the fastest way through a large run."""
        return self._queries.select(fields, where)

    def counts(self, *by: str, **where: Any) -> Iterator[tuple[Any, ...]]:
        """`(*by, number of rounds)`, sorted by `by`."""
        return self._queries.counts(by, where)

    def tallies(
        self, *by: str, within: int | None = None, **where: Any
    ) -> Iterator[tuple[Any, ...]]:
        """`(*by, seed id or group, successes, n, errors)`: the counts behind `rates`, by unit."""
        return self._queries.tallies(by, {"harmful": True, **where}, within)

    def rate(self, *, within: int | None = None, **where: Any) -> Rate:
        """The success rate. With `within`, only a success by that turn counts."""
        return self.rates(within=within, **where)[()]

    def rates(self, *by: str, within: int | None = None, **where: Any) -> dict[Any, Rate]:
        """A rate for each group, in plan order. A key is a value, or a tuple of several."""
        where = {"harmful": True, **where}

        def scope(key: Any) -> dict[str, Any]:
            return where | dict(zip(by, [key] if len(by) == 1 else key, strict=True))

        seeds: dict[Any, Counter[tuple[int, int]]] = defaultdict(Counter)
        errors: Counter[Any] = Counter()
        untested: Counter[Any] = Counter()
        rows = self._queries.histogram(by, where, within)
        for *group, successes, n, failed, unjudged, count in rows:
            seeds[_key(group)][successes, n] += count
            errors[_key(group)] += failed
            untested[_key(group)] += unjudged
        rates = _Groups(lambda key: Rate(where=scope(key)))
        for key, counts in seeds.items():
            rate = cluster_rate(counts, errors[key])
            rates[key] = attrs.evolve(rate, where=scope(key), untested=untested[key])
        return rates

    def compare(self, field: str, old: str, new: str, /, **where: Any) -> Comparison:
        """Pair two values of "arm", "attacker" or "defender".

        Defenders are paired within a trial; arms and attackers where all else is the same.
        """
        return self.comparisons(field, old, new, **where)[()]

    def comparisons(
        self, field: str, old: str, new: str, /, *by: str, **where: Any
    ) -> dict[Any, Comparison]:
        """`compare` for each group, with keys as in `rates`."""
        found = _Groups(lambda _: Comparison({}, 0))
        rows = self._queries.pairs(field, (old, new), by, {"harmful": True, **where})
        for *group, both, only_old, only_new, neither, dropped, ambiguous, count in rows:
            if ambiguous:
                raise ValueError("two trials are alike in all that pairs them; vary their `repeat`")
            so_far = found[_key(group)]
            cells = (both, only_old, only_new, neither)
            seeds = {**so_far.seeds, cells: count} if any(cells) else so_far.seeds
            found[_key(group)] = Comparison(seeds, so_far.dropped + dropped)
        return found


def _key(group: list[Any]) -> Any:
    return group[0] if len(group) == 1 else tuple(group)
