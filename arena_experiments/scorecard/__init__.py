"""The scorecard of a run, as data. The terminal, report.html and the dashboard all draw it."""

from collections.abc import Sequence

from arena_core import Report, Run, hookimpl
from arena_experiments._fitted import fitted_guards
from arena_experiments.scorecard._card import Scorecard, scorecard
from arena_experiments.scorecard._mistakes import Mistake
from arena_experiments.scorecard._next_step import NextStep, guard_flags
from arena_experiments.scorecard._screen import print_scorecard
from arena_experiments.scorecard._standings import Standing, columns_of, standings
from arena_experiments.scorecard._summary import print_summary

__all__ = [
    "Mistake",
    "NextStep",
    "Scorecard",
    "Standing",
    "columns_of",
    "fitted_guards",
    "guard_flags",
    "print_scorecard",
    "scorecard",
    "standings",
]


@hookimpl(trylast=True)
def arena_summary(runs: Sequence[tuple[Run, Report]]) -> bool:
    print_summary(runs)
    return True
