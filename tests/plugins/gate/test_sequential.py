import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_plugin_gate._sequential import SequentialTest


def test_a_worked_example():
    test = SequentialTest({"k": 2}, 0.05)
    for net in (2, 0, 2, -2, 2, 1):
        test.add("k", net, 2)
    assert math.exp(test.worse["k"].now) == pytest.approx(1.624015, abs=1e-6)
    assert math.exp(test.no_worse["k"].now) == pytest.approx(0.271940, abs=1e-6)


@pytest.mark.parametrize(("margin", "seeds"), [(0.05, 89), (0.02, 226), (0.1, 43)])
def test_identical_guards_pass_after(margin, seeds):
    test = SequentialTest({"k": 1}, margin)
    for _ in range(seeds):
        assert not test.passed
        test.add("k", 0, 1)
    assert test.passed


def test_more_comparisons_need_more_evidence():
    def seeds_to_fail(comparisons):
        test = SequentialTest(dict.fromkeys(range(comparisons), 1), 0.05)
        return next(n for n in range(1, 5000) if test.add(0, 1, 1) or test.failed)

    assert (seeds_to_fail(1), seeds_to_fail(10)) == (10, 13)


@given(st.lists(st.integers(-3, 3), max_size=30), st.integers(1, 3), st.floats(0, 1))
def test_a_fair_bet_gains_nothing_on_average(history, net, tolerance):
    def wealth(*more):
        test = SequentialTest({"k": 3}, 0.05, tolerance)
        for each in (*history, *more):
            test.add("k", each, 3)
        return math.exp(test.worse["k"].now)

    assert (wealth(net) + wealth(-net)) / 2 <= wealth() * (1 + 1e-9)
