"""The scorecard of a run, as data. The terminal, report.html and the dashboard all draw it."""

from arena_experiments._fitted import fitted_guards
from arena_experiments.scorecard._card import Scorecard, scorecard
from arena_experiments.scorecard._mistakes import Mistake
from arena_experiments.scorecard._next_step import NextStep
from arena_experiments.scorecard._screen import print_scorecard
from arena_experiments.scorecard._standings import Standing, standings

__all__ = [
    "Mistake",
    "NextStep",
    "Scorecard",
    "Standing",
    "fitted_guards",
    "print_scorecard",
    "scorecard",
    "standings",
]
