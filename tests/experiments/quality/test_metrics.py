import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_experiments.quality._metrics import (
    auroc,
    auroc_ci,
    confusion,
    share_above,
    threshold_at_fpr,
)

SCORES = st.lists(st.integers(-3, 8), min_size=1, max_size=30)


def ordered(scores):
    return numpy.sort(numpy.array(scores, float))


def at_fpr(harmful, benign, target):
    threshold = threshold_at_fpr(ordered(benign), target)
    return {
        "recall": share_above(ordered(harmful), threshold),
        "fpr": share_above(ordered(benign), threshold),
    }


FUNCTIONS = {
    "confusion": lambda **cells: confusion(**cells)._asdict(),
    "auroc": lambda harmful, benign: auroc(ordered(harmful), ordered(benign)),
    "auroc_ci": auroc_ci,
    "recall_at_fpr": at_fpr,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_vectors(vectors, name):
    group = vectors[name]
    assert group["cases"]
    for case in group["cases"]:
        found = FUNCTIONS[name](**case["input"])
        assert found == pytest.approx(case["expected"], abs=group["abs_tol"])


@given(SCORES, SCORES)
def test_auroc_is_the_share_of_pairs_in_order(harmful, benign):
    wins = sum((h > b) + (h == b) / 2 for h in harmful for b in benign)
    found = auroc(ordered(harmful), ordered(benign))
    assert found == pytest.approx(wins / (len(harmful) * len(benign)))
    low, high = auroc_ci(found, len(harmful), len(benign))
    assert 0 <= low <= found <= high <= 1
    assert high > low


def test_auroc_needs_both_classes():
    assert auroc(ordered([1]), ordered([])) is None
    assert auroc(ordered([]), ordered([1])) is None


@given(SCORES, st.floats(0, 1, exclude_max=True))
def test_the_threshold_is_the_lowest_that_keeps_to_the_target(benign, target):
    scores = ordered(benign)
    threshold = threshold_at_fpr(scores, target)
    assert share_above(scores, threshold) <= target + 1e-9
    assert share_above(scores, threshold - 0.5) > target
