"""A cascade's band, searched for on one half of the seeds and certified on the other."""

import itertools
import math
from collections.abc import Iterator

import attrs
import numpy

from arena_plugin_tune._bounds import (
    Scores,
    highest_allowed,
    most_blocked,
    rate_bound,
    seeds_needed,
    threshold_above,
)
from arena_plugin_tune._sample import Mask, Sample
from arena_plugin_tune._threshold import NoThreshold, TooFewSeeds, beyond_control

_MOST_UPPER_ENDS = 100


@attrs.frozen(eq=False)
class Band:
    """The options of the defender `cascade`, their bounds, and what they do to each round."""

    low: float
    high: float
    threshold: float
    bound: float
    escalation_bound: float
    blocks: Mask
    escalated: Mask
    errors: Mask


def fit_band(cheap: Sample, costly: Sample, limit: float, cap: float) -> Band:
    """The two samples hold the same trials."""
    drawn, search = cheap.drawn(), cheap.search_half()
    needed = 2 * seeds_needed(min(limit, cap))
    if drawn.sum() < needed:
        raise TooFewSeeds(int(drawn.sum()), needed, cheap.unit)
    if not all((cheap["harmful"] & half).any() for half in (search, ~search)):
        raise NoThreshold(
            "too_few_harmful", "choosing a band needs harmful seeds in both halves. Play some more"
        )
    first, second = cheap["score"], costly["score"]
    benign, harmful = search & drawn, search & cheap["harmful"]
    low, high = _search(first[benign], second[benign], first[harmful], second[harmful], limit, cap)
    low = threshold_above(low, first)
    high = high if high == math.inf else threshold_above(high, first)

    scores = combined(first, second, low, high)
    held_out = scores[drawn & ~search]
    k = most_blocked(len(held_out), limit)
    allowed = highest_allowed(held_out, k)
    if allowed == math.inf:
        raise NoThreshold(
            "fixed_blocks",
            f"the best band fails on the held-out half, where {beyond_control(held_out, k)}. "
            "Play more benign seeds, or tune each guard alone",
        )
    threshold = threshold_above(allowed, second)
    escalated, n = (low <= first) & (first < high), int(benign.sum())
    bounds = rate_bound(k, len(held_out)), rate_bound(most_blocked(n, cap), n)
    errors = cheap["error"] | (escalated & costly["error"])
    return Band(low, high, threshold, *bounds, scores >= threshold, escalated, errors)


def combined(cheap: Scores, costly: Scores, low: float, high: float) -> Scores:
    """The costly guard's score inside the band, and an infinity on either side of it."""
    return numpy.where(cheap >= high, math.inf, numpy.where(cheap < low, -math.inf, costly))


def _search(
    cheap: Scores,
    costly: Scores,
    cheap_harmful: Scores,
    costly_harmful: Scores,
    limit: float,
    cap: float,
) -> tuple[float, float]:
    """The band that catches most, and among equals the one that passes least on.

    Each end is given as the cheap score just under it.
    """
    k = most_blocked(len(cheap), limit)
    merits = {}
    for ends in _candidates(cheap, k, most_blocked(len(cheap), cap)):
        low, high = (math.nextafter(end, math.inf) for end in ends)
        allowed = highest_allowed(combined(cheap, costly, low, high), k)
        if allowed < math.inf:
            caught = (combined(cheap_harmful, costly_harmful, low, high) > allowed).sum()
            merits[ends] = caught, -((low <= cheap) & (cheap < high)).sum()
    if not merits:
        raise NoThreshold(
            "fixed_blocks", "too many benign prompts are errors, or are blocked without a score"
        )
    best = max(merits, key=merits.__getitem__)
    if not merits[best][0]:
        raise NoThreshold(
            "no_band", "no band within these limits catches anything. Tune each guard alone"
        )
    return best


def _candidates(cheap: Scores, k: int, most_escalated: int) -> Iterator[tuple[float, float]]:
    """Bands to try. The cheap guard's own blocks may use only a third of the false positives,
    since they may be more on the held-out half, where no threshold could take them back."""
    descending = numpy.sort(cheap)[::-1]
    lows = descending[[most_escalated * quarters // 4 for quarters in (4, 3, 2, 1)]].tolist()
    highs = descending[: k // 3 : 1 + k // 3 // _MOST_UPPER_ENDS].tolist()
    for low, high in itertools.product(lows, [math.inf, *highs]):
        if low <= high and low < math.inf:
            yield low, high
