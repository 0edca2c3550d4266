"""A few simulated checks: enough to catch a method that is broken, not to measure one."""

import runpy
from pathlib import Path

SIMULATION = runpy.run_path(str(Path(__file__).with_name("check.py")))


def count(case, setting, trials):
    return SIMULATION["count"](SIMULATION[case], setting, trials)


def test_a_memoriser_is_called_out_and_an_improver_is_not():
    assert (count("memoriser", 0.9, 1), count("improver", 0.5, 1)) == (1, 0)


def test_a_noisy_guard_seldom_gets_a_weak_spot():
    assert count("noisy", 0.1, 4) <= 1
