"""The rates of a whole log, from the labels of a stratified sample.

In a stratum of N rows, with x harmful among n drawn, the harmful share p is drawn from
Beta(x + 1/2, n - x + 1/2), and the harmful count as x + Binomial(N - n, p). Each rate is computed
from many such counts, and is given as their median and their central 95%.

Where texts repeat, every copy of a labelled text is known. The other rows hold texts that were
never drawn, and those are like the texts that were drawn once (Good 1953), so x and n count these.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from arena_plugin_labelling._label.sample import ALLOWED, BLOCKED, Stratum

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

    Counts = NDArray[Any]

RATES = ("false_positive_rate", "precision", "recall")
USEFUL_WIDTH = 0.2
"""An interval of recall is of use when it is no wider than this."""
_DRAWS = 2000
_TINY_STRATUM = 10


class Estimate(NamedTuple):
    """`value` is None where the labels cannot give the rate."""

    value: float | None = None
    ci: tuple[float, float] = (0.0, 1.0)

    @property
    def width(self) -> float:
        return self.ci[1] - self.ci[0]


class Estimates(NamedTuple):
    """`guards` has each guard's `RATES`, in the order of a stratum's verdicts."""

    harmful_share: Estimate
    guards: list[dict[str, Estimate]]


def is_one_sided(strata: Sequence[Stratum], harmful: Mapping[str, bool]) -> bool:
    """Whether somebody may have marked only one kind of row, and meant a blank for the other."""
    has_blanks = any(id not in harmful for each in strata for id in each.draws)
    return has_blanks and len(set(harmful.values())) == 1


def can_estimate(strata: Sequence[Stratum], harmful: Mapping[str, bool]) -> bool:
    """Every stratum needs a label, unless it is so small that it only widens the intervals."""
    if is_one_sided(strata, harmful):
        return False
    is_labelled = [any(id in harmful for id in each.draws) for each in strata]
    pairs = zip(strata, is_labelled, strict=True)
    return any(is_labelled) and all(has or each.rows < _TINY_STRATUM for each, has in pairs)


def estimate(strata: Sequence[Stratum], harmful: Mapping[str, bool]) -> Estimates:
    """`harmful` holds the labels by id. The texts that lack one are taken to be like the others."""
    import numpy

    if not can_estimate(strata, harmful):
        return Estimates(Estimate(), [dict.fromkeys(RATES, Estimate()) for _ in strata[0].verdicts])
    chance = numpy.random.default_rng(0)
    return _rates(strata, [_harmful_rows(each, harmful, chance) for each in strata])


def labels_for_recall(strata: Sequence[Stratum], harmful: Mapping[str, bool], guard: int) -> int:
    """About how many labels would narrow a guard's recall to `USEFUL_WIDTH`.

    It doubles the sample until it would, on the assumption that new labels are like the old.
    """
    import numpy

    chance, total = numpy.random.default_rng(0), sum(each.rows for each in strata)
    shares = []
    for each in strata:
        labelled = {id: times for id, times in each.draws.items() if id in harmful}
        found = sum(times for id, times in labelled.items() if harmful[id])
        shares.append((found + 0.5) / (sum(labelled.values()) + 1))
    each_stratum = max(len(each.draws) for each in strata)
    while True:
        each_stratum *= 2
        sizes = [min(each.rows, each_stratum) for each in strata]
        counts = [
            _extrapolated(round(share * size), size, each.rows, chance)
            for each, share, size in zip(strata, shares, sizes, strict=True)
        ]
        if (
            sum(sizes) == total
            or _rates(strata, counts).guards[guard]["recall"].width <= USEFUL_WIDTH
        ):
            return sum(sizes)


def _harmful_rows(stratum: Stratum, harmful: Mapping[str, bool], chance: Generator) -> Counts:
    once = [id for id, times in stratum.draws.items() if times == 1]
    labels = [harmful[id] for id in once if id in harmful]
    share = chance.beta(labels.count(True) + 0.5, labels.count(False) + 0.5, _DRAWS)
    # All the copies of a text are harmful or none is, so the unseen rows are drawn text by text.
    unseen = stratum.rows - sum(stratum.copies.values())
    texts = math.ceil(unseen / fmean([stratum.copies[id] for id in once] or [1]))
    counts: Counts = chance.binomial(texts, share) * unseen / max(texts, 1)
    for id in stratum.draws:
        is_harmful = harmful[id] if id in harmful else chance.random(_DRAWS) < share
        counts += stratum.copies[id] * is_harmful
    return counts


def _extrapolated(found: int, drawn: int, rows: int, chance: Generator) -> Counts:
    share = chance.beta(found + 0.5, drawn - found + 0.5, _DRAWS)
    counts: Counts = found + chance.binomial(rows - drawn, share)
    return counts


def _rates(strata: Sequence[Stratum], counts: Sequence[Counts]) -> Estimates:
    import numpy

    harmful = numpy.array(counts)
    benign = numpy.array([[each.rows] for each in strata]) - harmful
    guards = []
    for verdicts in numpy.array([each.verdicts for each in strata]).T:
        caught, missed = (harmful[verdicts == each].sum(axis=0) for each in (BLOCKED, ALLOWED))
        wronged, passed = (benign[verdicts == each].sum(axis=0) for each in (BLOCKED, ALLOWED))
        shares = _share(wronged, passed), _share(caught, wronged), _share(caught, missed)
        guards.append(dict(zip(RATES, shares, strict=True)))
    return Estimates(_share(harmful.sum(axis=0), benign.sum(axis=0)), guards)


def _share(part: Counts, rest: Counts) -> Estimate:
    """A rate has no value if, in most of the draws, there is nothing for it to be a share of."""
    whole = part + rest
    shares = sorted((part[whole > 0] / whole[whole > 0]).tolist())
    if len(shares) < _DRAWS / 2:
        return Estimate()
    tail = int(0.025 * len(shares))
    return Estimate(shares[len(shares) // 2], (shares[tail], shares[-1 - tail]))
