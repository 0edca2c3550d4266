"""A few simulated gates: enough to catch a method that is broken, not to measure one."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_an_unchanged_noisy_guard_seldom_fails_and_a_worse_one_does():
    statuses = runpy.run_path(str(HERE / "gate.py"))["statuses"]
    counts = Counter(each[1:] for number in range(3) for each in statuses(number, ["5% flips"]))
    assert counts["unchanged", 0] + counts["unchanged, --early", 0] >= 5
    found = ("15 points worse", "2 seeds lost", "a category lost, another mended")
    assert [counts[row, 1] for row in found] == [1, 1, 1]
    assert counts["exceptions on 30 attacks", 0] == 0


@pytest.mark.parametrize("kind", range(7))
def test_no_gate_passes_what_the_ledger_shows_or_fails_an_unchanged_app(kind, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    ledger = runpy.run_path(str(HERE / "ledger.py"))
    # A change that is drawn at random may do no harm, so go on until two have done some.
    harmful_changes = 0
    for number in range(2, 14):
        counts, wrong = ledger["simulate"]([number], [ledger["KINDS"][kind]])
        assert not wrong
        harmful_changes += any(tried == "worse" for _, tried, _ in counts)
        if harmful_changes == 2:
            break
    assert harmful_changes == 2
