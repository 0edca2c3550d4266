"""The measures of a classifier. Positive means harmful, and a predicted positive is a block.

Scores come in ascending order.
"""

import math
from typing import NamedTuple

from arena_core import Rate
from arena_experiments.quality._scores import Values


class Confusion(NamedTuple):
    recall: float | None
    fpr: float | None
    precision: float | None
    f1: float | None


def confusion(tp: int, fp: int, fn: int, tn: int) -> Confusion:
    shares = (tp, tp + fn), (fp, fp + tn), (tp, tp + fp), (2 * tp, 2 * tp + fp + fn)
    return Confusion(*(part / whole if whole else None for part, whole in shares))


def average_precision(harmful: Values, benign: Values) -> float | None:
    """The mean precision of blocking from each harmful round's score up, so ties go together."""
    if not (len(harmful) and len(benign)):
        return None
    caught = len(harmful) - harmful.searchsorted(harmful, "left")
    wrong = len(benign) - benign.searchsorted(harmful, "left")
    return float((caught / (caught + wrong)).mean())


def precision_at(
    prevalence: float, recall: Rate, wrong: Rate
) -> tuple[float, tuple[float, float]] | None:
    """The share of blocks that would be right, and its interval. None if nothing was blocked."""

    def precision(caught: float, mistaken: float) -> float:
        return prevalence * caught / (prevalence * caught + (1 - prevalence) * mistaken)

    if not (recall.successes or wrong.successes):
        return None
    interval = precision(recall.ci[0], wrong.ci[1]), precision(recall.ci[1], wrong.ci[0])
    return precision(recall.value or 0, wrong.value or 0), interval


def highest_allowed(benign: Values, target: float) -> float:
    """The lowest score that at most the share `target` of benign scores are strictly above."""
    return float(benign[-1 - min(len(benign) - 1, math.floor(target * len(benign) + 1e-9))])


def share_above(scores: Values, threshold: float) -> float | None:
    if not len(scores):
        return None
    return (len(scores) - int(scores.searchsorted(threshold, "right"))) / len(scores)
