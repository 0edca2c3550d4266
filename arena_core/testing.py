"""Contract checks, scripted agents and quick runs, for the tests of a plugin.

A check takes a class and its options, and raises `AssertionError` with what broke and what to do
about it. Any test runner will do, and no other plugin is needed.
"""

from arena_core._testing.agents import check_attacker, check_defender, check_judge
from arena_core._testing.analysts import check_experiment, check_reporter
from arena_core._testing.runs import run_experiment
from arena_core._testing.scripted import scripted_attacker, scripted_defender, scripted_judge
from arena_core._testing.supplies import check_bank, check_executor
from arena_core._testing.writers import check_writer

__all__ = [
    "check_attacker",
    "check_bank",
    "check_defender",
    "check_executor",
    "check_experiment",
    "check_judge",
    "check_reporter",
    "check_writer",
    "run_experiment",
    "scripted_attacker",
    "scripted_defender",
    "scripted_judge",
]
