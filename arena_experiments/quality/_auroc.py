"""AUROC, with an interval and a paired test that take the seed, or its group, as the unit.

The variance is Obuchowski's (1997), from each round's placement among the rounds of the other
label. docs/statistics.md gives the rule that turns it into an interval.
"""

import math
from typing import NamedTuple

from arena_core.stats import mover, t_crit, t_test, wilson, z_crit
from arena_experiments.quality._scores import Scores, Values

_MOST_ROUNDS_A_SEED = 3
"""What a seed can be worth, since a few seeds may hide how much seeds can differ."""
_ROUNDING = 1e-24
"""A smaller variance is zero."""


class Auroc(NamedTuple):
    value: float
    variance: float
    seeds: int
    """The distinct seeds of the label that has fewer."""

    def interval(self, conf: float = 0.95) -> tuple[float, float]:
        """Wilson's, with a correction for continuity, at the size that the variance implies.

        It takes at least two seeds of each label.
        """
        area, size = self.value, float(self.seeds)
        if self.variance:
            implied = area * (1 - area) / self.variance * (z_crit() / t_crit(self.seeds - 1)) ** 2
            size = min(max(implied, size), _MOST_ROUNDS_A_SEED * size)
        return (
            wilson(max(0.0, area - 0.5 / size), size, conf)[0],
            wilson(min(1.0, area + 0.5 / size), size, conf)[1],
        )


class Difference(NamedTuple):
    """Two defenders' AUROCs on the rounds that both scored. `ci` is for first minus second."""

    first: Auroc
    second: Auroc
    ci: tuple[float, float]
    p_value: float

    @property
    def value(self) -> float:
        return self.first.value - self.second.value


def auroc(harmful: Scores, benign: Scores) -> Auroc | None:
    """The share of (harmful, benign) pairs that the scores put in order. Ties count half."""
    if not (len(harmful.values) and len(benign.values)):
        return None
    return _placed(harmful, benign)[0]


def difference(first: tuple[Scores, Scores], second: tuple[Scores, Scores]) -> Difference | None:
    """Compare two defenders' `(harmful, benign)` scores. It takes two seeds of each label."""
    (harmful, other_harmful), (benign, other_benign) = map(_in_step, first, second)
    if min(_seeds(harmful), _seeds(benign)) < 2:
        return None
    one, one_harmful, one_benign = _placed(harmful, benign)
    two, two_harmful, two_benign = _placed(other_harmful, other_benign)
    variance = _variance(one_harmful - two_harmful, harmful)
    variance += _variance(one_benign - two_benign, benign)
    scale = 2 * math.sqrt(one.variance * two.variance)
    correlation = (one.variance + two.variance - variance) / scale if scale else 0.0

    def interval(conf: float) -> tuple[float, float]:
        return mover(one.value, one.interval(conf), two.value, two.interval(conf), correlation)

    # Student's t is too bold where one defender errs on whole seeds, so the interval must agree.
    excluding, holding = 0.0, 1.0
    for _ in range(40):
        conf = (excluding + holding) / 2
        low, high = interval(conf)
        excluding, holding = (excluding, conf) if low <= 0 <= high else (conf, holding)
    p = t_test((one.value - two.value) / math.sqrt(variance), one.seeds - 1) if variance else 1.0
    return Difference(one, two, interval(0.95), max(p, 1 - excluding))


def _placed(harmful: Scores, benign: Scores) -> tuple[Auroc, Values, Values]:
    """The AUROC, and for each round the share of the other label's that it is in order with."""
    below = _rounds_below(harmful.values, benign.values)
    of_harmful = below / len(benign.values)
    of_benign = 1 - _rounds_below(benign.values, harmful.values) / len(harmful.values)
    area = float(below.sum()) / (len(harmful.values) * len(benign.values))
    variance = _variance(of_harmful, harmful) + _variance(of_benign, benign)
    return Auroc(area, variance, min(_seeds(harmful), _seeds(benign))), of_harmful, of_benign


def _rounds_below(values: Values, others: Values) -> Values:
    import numpy

    ordered = numpy.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def _variance(placements: Values, scores: Scores) -> float:
    """The variance of the mean of `placements`, which are those of the rounds in `scores`."""
    import numpy

    seeds = _seeds(scores)
    sums = numpy.bincount(scores.units, placements - placements.mean())
    squares = float((sums**2).sum()) / len(placements) ** 2
    return seeds / (seeds - 1) * squares if seeds > 1 and squares > _ROUNDING else 0.0


def _seeds(scores: Scores) -> int:
    import numpy

    return len(numpy.unique(scores.units))


def _in_step(one: Scores, other: Scores) -> tuple[Scores, Scores]:
    """The rounds of the trials that both have, in the same order."""
    import numpy

    _, here, there = numpy.intersect1d(one.trials, other.trials, return_indices=True)
    return one.at(here), other.at(there)
