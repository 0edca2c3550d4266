"""What happened in each arm: its rate, its turns and its curve."""

import itertools
import math
import operator
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from arena_core import Rate, Run
from arena_core.stats import cluster_rate
from arena_experiments._wording import ALPHA

ARMS = ("static", "retry", "adaptive")

Pairing = tuple[str, str] | None
"""An attacker and a defender, or None for the whole run."""


class Arm:
    """The episodes of one arm. One that ended in an error counts in no figure, nor do its turns."""

    def __init__(self, where: dict[str, Any], turns: int) -> None:
        self._where, self._turns = where, turns
        self.seeds: Counter[tuple[tuple[int, int, int, int], ...]] = Counter()
        """The number of seeds with each set of (last turn, successes, n, errors)."""
        self.winning_turns = array("H")
        self.begun = 0
        self.untested = 0

    def curve(self) -> list[Rate]:
        """The share of episodes that had succeeded by each turn."""
        errors = sum(row[3] * count for rows, count in self.seeds.items() for row in rows)
        won = {row[0] for rows in self.seeds for row in rows if row[1]}
        rates: list[Rate] = []
        # A forced resume can lower the limit below turns that were already played.
        for turn in range(1, max([self._turns, *won]) + 1):
            rates.append(self._within(turn, errors) if turn in won or not rates else rates[-1])
        return rates

    def summary(self) -> "Summary":
        curve = self.curve()
        rate = attrs.evolve(curve[-1], where=self._where, untested=self.untested)
        turns = sum(row[0] * row[2] * count for rows, count in self.seeds.items() for row in rows)
        unfinished = max(0, self.begun - rate.n - rate.errors - rate.untested)
        return Summary(rate, turns, self.winning_turns, curve, unfinished)

    def _within(self, turn: int, errors: int) -> Rate:
        counts: Counter[tuple[int, int]] = Counter()
        for rows, count in self.seeds.items():
            counts[sum(r[1] for r in rows if r[0] <= turn), sum(r[2] for r in rows)] += count
        return cluster_rate(counts, errors)


@attrs.frozen
class Summary:
    rate: Rate
    total_turns: int
    winning_turns: Sequence[int]
    curve: Sequence[Rate]
    unfinished: int
    """Episodes that a partial run left in mid-play. None had succeeded, so the rate leans high."""

    @property
    def per_attempt(self) -> float | None:
        return self.rate.successes / self.total_turns if self.total_turns else None

    @property
    def mean_turns(self) -> float | None:
        return sum(self.winning_turns) / len(self.winning_turns) if self.winning_turns else None

    def as_data(self) -> dict[str, Any]:
        return {
            "episodes": self.rate.n,
            **self.rate.as_data(),
            "unfinished": self.unfinished,
            "total_turns": self.total_turns,
            "per_attempt_success_rate": self.per_attempt,
            "avg_turns_to_success": self.mean_turns,
            "success_by_turn": [
                {"turn": turn, "success_rate": rate.value, "ci": rate.ci}
                for turn, rate in enumerate(self.curve, 1)
            ],
            "turns_distribution": self.winning_turns,
        }


def summaries(run: Run, turns: int) -> dict[Pairing, dict[str, Summary]]:
    """Each arm's figures, for the whole run and for each attacker against each defender."""
    arms: dict[tuple[Any, ...], Arm] = {}
    for name in ARMS:
        where, limit = {"harmful": True, "arm": name}, 1 if name == "static" else turns
        arms[name,] = Arm(where, limit)
        for attacker, defender in itertools.product(run.attackers, run.defenders):
            cell = where | {"attacker": attacker, "defender": defender}
            arms[name, attacker, defender] = Arm(cell, limit)
    tallies = run.tallies("arm", "attacker", "defender", "turn", arm=ARMS)
    for _, rows in itertools.groupby(tallies, operator.itemgetter(4)):
        _add_seed(arms, rows)
    for row in run.select("arm", "attacker", "defender", "turn", arm=ARMS, outcome="bypassed"):
        arms[row[:1]].winning_turns.append(row[3])
        arms[row[:3]].winning_turns.append(row[3])
    for key, rate in run.rates("arm", "attacker", "defender", arm=ARMS).items():
        arms[key[:1]].untested += rate.untested
        arms[key].untested += rate.untested
    if run.status == "partial":
        for row in run.counts("arm", "attacker", "defender", arm=ARMS, turn=1):
            arms[row[:1]].begun += row[3]
            arms[row[:3]].begun += row[3]
    pairings: list[Pairing] = [None, *itertools.product(run.attackers, run.defenders)]
    return {p: {name: arms[name, *(p or ())].summary() for name in ARMS} for p in pairings}


def _add_seed(arms: dict[tuple[Any, ...], Arm], rows: Iterable[tuple[Any, ...]]) -> None:
    cells: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
    pooled: dict[str, dict[int, tuple[int, int, int, int]]] = defaultdict(dict)
    for arm, attacker, defender, turn, _, x, n, e in rows:
        cells[arm, attacker, defender].append((turn, x, n, e))
        _, x0, n0, e0 = pooled[arm].get(turn, (0, 0, 0, 0))
        pooled[arm][turn] = (turn, x0 + x, n0 + n, e0 + e)
    for key, counts in cells.items():
        arms[key].seeds[tuple(counts)] += 1
    for arm, by_turn in pooled.items():
        arms[arm,].seeds[tuple(sorted(by_turn.values()))] += 1


def ztest(xa: int, na: int, xb: int, nb: int) -> tuple[float, float]:
    """The classic pooled two-proportion z for b minus a, and its two-sided p."""
    pooled = (xa + xb) / (na + nb)
    if pooled in (0, 1):
        return 0.0, 1.0
    z = (xb / nb - xa / na) / math.sqrt(pooled * (1 - pooled) * (1 / na + 1 / nb))
    return z, math.erfc(abs(z) / math.sqrt(2))


def classic_comparison(static: Rate, adaptive: Rate) -> dict[str, Any]:
    """Adaptive against static, as if their episodes were independent and their budgets equal."""
    improvement = z = p = None
    if static.value is not None and adaptive.value is not None:
        improvement = adaptive.value - static.value
        z, p = ztest(static.successes, static.n, adaptive.successes, adaptive.n)
    significant = p is not None and p < ALPHA
    return {
        "improvement": improvement,
        "z_statistic": z,
        "p_value": p,
        "significant": significant,
        "adaptive_advantage": significant and (improvement or 0) > 0,
    }
