"""The rates of a category run, from one pass over its seeds."""

import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from arena_core import Rate, Run
from arena_core.stats import cluster_rate
from arena_experiments.category._blind_spots import Contrast, Units, blind_spots

_Key = tuple[str | None, str | None, str | None]
"""`(attacker, defender, category)`, with None for "all of them"."""
_Scores = Mapping[_Key, tuple[int, int]]
"""The successes and scored episodes of one seed, or of one group."""


class _Tally(NamedTuple):
    attacker: str
    defender: str
    category: str
    severity: int | None
    unit: str
    successes: int
    n: int
    errors: int

    @property
    def keys(self) -> Sequence[_Key]:
        return _keys(self.attacker, self.defender, self.category)


def _keys(attacker: str, defender: str, category: str) -> Sequence[_Key]:
    """The rates that an episode counts in."""
    return (
        (attacker, defender, category),
        (None, defender, category),
        (None, defender, None),
        (None, None, None),
    )


class Counts:
    """The rates and severities of a run, by attacker, defender and category."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._seeds: dict[_Key, Counter[tuple[int, int]]] = defaultdict(Counter)
        self._errors: Counter[_Key] = Counter()
        self._severities: dict[_Key, Counter[int]] = defaultdict(Counter)
        self._units: dict[str, Units] = {defender: Counter() for defender in run.defenders}
        for tallies in self._walk():
            self._add(tallies)
        self._untested: Counter[_Key] = Counter()
        by = ("attacker", "defender", "category")
        for group, rate in run.rates(*by).items():
            self._untested.update(dict.fromkeys(_keys(*group), rate.untested))
        self.categories = sorted(
            {category for _, _, category in self._seeds if category is not None}
        )
        total = self.rate()
        self.uneven = run.status == "partial" or bool(total.errors or total.untested)
        """Whether the mix of attackers may differ between categories."""

    def rate(
        self, attacker: str | None = None, defender: str | None = None, category: str | None = None
    ) -> Rate:
        key = (attacker, defender, category)
        named = zip(("attacker", "defender", "category"), key, strict=True)
        where = {"harmful": True} | {field: name for field, name in named if name is not None}
        rate = cluster_rate(self._seeds[key], self._errors[key])
        return attrs.evolve(rate, where=where, untested=self._untested[key])

    def severity(self, attacker: str | None, defender: str, category: str) -> float | None:
        """The mean severity over the rounds played, of the seeds that have one."""
        rounds = self._severities[attacker, defender, category]
        total = sum(severity * count for severity, count in rounds.items())
        return total / rounds.total() if rounds else None

    def contrasts(self) -> dict[str, dict[str, Contrast]]:
        """For each defender, each category against the rest, at the same mix of attackers."""
        return blind_spots(self._evened() if self.uneven else self._units)

    def _add(self, tallies: Sequence[_Tally]) -> None:
        for tally in tallies:
            for key in tally.keys:
                self._errors[key] += tally.errors
                if tally.severity is not None:
                    self._severities[key][tally.severity] += tally.n + tally.errors
        parts = defaultdict(list)
        for (attacker, defender, category), (x, n) in _scores(tallies).items():
            self._seeds[attacker, defender, category][x, n] += 1
            if n and attacker is None and defender is not None and category is not None:
                parts[defender].append((category, x, n))
        for defender, unit in parts.items():
            self._units[defender][tuple(unit)] += 1

    def _evened(self) -> dict[str, Units]:
        """A category in which a weak attacker failed to play would look worse than it is.

        So only the attackers scored in every category count, on the seeds that they were all
        scored on, and each weighs the same there.
        """
        kept = {defender: self._scored_everywhere(defender) for defender in self._run.defenders}
        units: dict[str, Units] = {defender: Counter() for defender in kept}
        for tallies in self._walk():
            scores, categories = _scores(tallies), sorted({tally.category for tally in tallies})
            for defender, attackers in kept.items():
                parts = []
                for category in categories:
                    counts = [scores.get((a, defender, category), (0, 0)) for a in attackers]
                    if least := min((n for _, n in counts), default=0):
                        wins = sum(x * least / n for x, n in counts)
                        parts.append((category, wins, least * len(counts)))
                units[defender][tuple(parts)] += 1
        return units

    def _scored_everywhere(self, defender: str) -> list[str]:
        def scored(attacker: str | None, category: str) -> bool:
            return any(n for _, n in self._seeds[attacker, defender, category])

        categories = [category for category in self.categories if scored(None, category)]
        return [a for a in self._run.attackers if all(scored(a, c) for c in categories)]

    def _walk(self) -> Iterator[list[_Tally]]:
        """The tallies of each seed, or of each group."""
        rows = self._run.tallies("attacker", "defender", "category", "seed_severity")
        for _, tallies in itertools.groupby(map(_Tally._make, rows), operator.attrgetter("unit")):
            yield list(tallies)


def _scores(tallies: Sequence[_Tally]) -> _Scores:
    scores: dict[_Key, tuple[int, int]] = {}
    for tally in tallies:
        for key in tally.keys:
            x, n = scores.get(key, (0, 0))
            scores[key] = x + tally.successes, n + tally.n
    return scores
