"""The test of whether a category is worse than a defender's other categories."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from arena_core import Rate
from arena_core.stats import cluster_rate, holm
from arena_experiments._wording import ALPHA

Units = Counter[tuple[tuple[str, float, int], ...]]
"""The number of seeds, or groups, with each set of (category, successes, n).

A group may span categories. Successes are whole unless they are reweighted.
"""
_Seeds = Counter[tuple[float, int]]


class Contrast(NamedTuple):
    rate: Rate
    rest: Rate
    p_value: float
    adjusted_p_value: float

    @property
    def significant(self) -> bool:
        return self.adjusted_p_value < ALPHA


def blind_spots(defenders: Mapping[str, Units]) -> dict[str, dict[str, Contrast]]:
    """Each defender's categories against its others, with one correction over all the tests."""
    sides = {
        (defender, category): rates
        for defender, units in defenders.items()
        for category, rates in _against_the_rest(units).items()
    }
    p_values = [higher_rate_p(rate, rest) for rate, rest in sides.values()]
    found: dict[str, dict[str, Contrast]] = {defender: {} for defender in defenders}
    for (defender, category), p, adjusted in zip(sides, p_values, holm(p_values), strict=True):
        found[defender][category] = Contrast(*sides[defender, category], p, adjusted)
    return found


def _against_the_rest(units: Units) -> dict[str, tuple[Rate, Rate]]:
    """Each category's rate, and that of all the others. It is empty unless there are two."""
    everything: _Seeds = Counter()
    inside: dict[str, _Seeds] = defaultdict(Counter)
    without: dict[str, _Seeds] = defaultdict(Counter)  # How `everything` changes without it.
    for parts, count in units.items():
        wins, total = sum(x for _, x, _ in parts), sum(n for _, _, n in parts)
        everything[wins, total] += count
        for category, x, n in parts:
            inside[category][x, n] += count
            without[category][wins, total] -= count
            without[category][wins - x, total - n] += count
    if len(inside) < 2:
        return {}
    return {
        category: (cluster_rate(inside[category]), cluster_rate(everything + without[category]))
        for category in sorted(inside)
    }


def higher_rate_p(rate: Rate, other: Rate) -> float:
    """The one-sided p-value for `rate` being the higher, of two rates on different seeds."""
    if not (rate.n and other.n):
        return 1.0
    return fisher_midp(*_effective(rate), *_effective(other))


def fisher_midp(x1: int, n1: int, x2: int, n2: int) -> float:
    """Fisher's one-sided mid-p, for the first rate being the higher."""
    total = x1 + x2
    ways = _log_choose(n1 + n2, total)

    def mass(x: int) -> float:
        return math.exp(_log_choose(n1, x) + _log_choose(n2, total - x) - ways)

    # The tail that leads away from the mean shrinks fast, so it is the one to sum.
    above = x1 * n2 >= x2 * n1
    outward = (
        range(x1 + 1, min(n1, total) + 1) if above else range(x1 - 1, max(0, total - n2) - 1, -1)
    )
    tail = mass(x1) / 2
    for x in outward:
        tail += (term := mass(x))
        if term <= tail * 1e-17:
            break
    return tail if above else 1 - tail


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _effective(rate: Rate) -> tuple[int, int]:
    """The whole counts of independent rounds that the rate is worth."""
    n = math.floor(rate.n_eff + 0.5 + 1e-9)
    return math.floor((rate.value or 0) * n + 0.5 + 1e-9), n
