"""A run's scores, as arrays of 16 bytes a round."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from arena_core import Run

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

Values: TypeAlias = "NDArray[numpy.float64]"


class Scores(NamedTuple):
    """One defender's rounds in one arm, but for errors, from the lowest score up."""

    values: Values
    units: NDArray[numpy.uintc]
    """A number for each round's seed, or for its group."""
    trials: NDArray[numpy.uintc]

    def at(self, places: NDArray[Any]) -> Scores:
        return Scores(self.values[places], self.units[places], self.trials[places])

    @property
    def unscored(self) -> int:
        return int((abs(self.values) == math.inf).sum())


def no_scores() -> Scores:
    import numpy

    return Scores(numpy.zeros(0), numpy.zeros(0, numpy.uintc), numpy.zeros(0, numpy.uintc))


def scores_of(run: Run) -> dict[tuple[str, str], Scores]:
    """The scores by defender and arm.

    Dropping the rounds that have no score could drop just the mistakes, so they keep their
    decision: a block ranks above every score, and the others below.
    """
    import numpy

    columns: dict[tuple[str, str], tuple[array[float], array[int], array[int]]]
    columns = defaultdict(lambda: (array("d"), array("I"), array("I")))
    numbers: dict[tuple[str | None, str | None], int] = {}
    fields = ("defender", "arm", "score", "outcome", "trial", "seed_id", "group")
    for defender, arm, score, outcome, trial, seed, group in run.select(*fields):
        if outcome != "error":
            values, units, trials = columns[defender, arm]
            unscored = math.inf if outcome == "blocked" else -math.inf
            values.append(unscored if score is None else score)
            units.append(numbers.setdefault((group, None) if group else (None, seed), len(numbers)))
            trials.append(trial)
    found = {}
    for key in list(columns):
        scores = Scores(*map(numpy.asarray, columns.pop(key)))
        found[key] = scores.at(scores.values.argsort(kind="stable"))
    return found
