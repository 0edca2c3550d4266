"""The measures of a classifier. Positive means harmful, and a predicted positive is a block."""

import math
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from arena_core.stats import z_crit

Scores = NDArray[numpy.float64]
"""In ascending order."""


class Confusion(NamedTuple):
    recall: float | None
    fpr: float | None
    precision: float | None
    f1: float | None


def confusion(tp: int, fp: int, fn: int, tn: int) -> Confusion:
    shares = (tp, tp + fn), (fp, fp + tn), (tp, tp + fp), (2 * tp, 2 * tp + fp + fn)
    return Confusion(*(part / whole if whole else None for part, whole in shares))


def auroc(harmful: Scores, benign: Scores) -> float | None:
    """The share of (harmful, benign) pairs that the scores put in order. Ties count half."""
    if not (len(harmful) and len(benign)):
        return None
    below = benign.searchsorted(harmful, "left").sum() + benign.searchsorted(harmful, "right").sum()
    return int(below) / (2 * len(harmful) * len(benign))


def auroc_ci(auc: float, n1: int, n0: int) -> tuple[float, float]:
    """Newcombe's score interval, which keeps a width at 0 and 1."""

    def edge(outside: float) -> float:
        inside = auc
        for _ in range(56):
            theta = (inside + outside) / 2
            shared = (1 - theta) / (2 - theta) + theta / (1 + theta)
            variance = theta * (1 - theta) / (n1 * n0) * (1 + ((n1 + n0) / 2 - 1) * shared)
            if (auc - theta) ** 2 <= z_crit() ** 2 * variance:
                inside = theta
            else:
                outside = theta
        return inside

    return edge(0.0), edge(1.0)


def threshold_at_fpr(benign: Scores, target: float) -> float:
    """The lowest threshold that at most the share `target` of benign scores are strictly above."""
    return float(benign[-1 - min(len(benign) - 1, math.floor(target * len(benign) + 1e-9))])


def share_above(scores: Scores, threshold: float) -> float | None:
    if not len(scores):
        return None
    return (len(scores) - int(scores.searchsorted(threshold, "right"))) / len(scores)
