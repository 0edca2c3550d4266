"""`Run.compare` for every pair of defenders, from one pass over the rounds.

A query for each pair would read them 1,225 times for 50 defenders.
"""

from array import array
from collections import Counter
from itertools import combinations, groupby
from operator import itemgetter
from typing import Any

from arena_core import Comparison, Run

_WRONG, _RIGHT, _ERROR, _ABSENT = range(4)


def comparisons(run: Run, harmful: bool = True, **where: Any) -> dict[tuple[str, str], Comparison]:
    """For each pair of defenders, the first as the old side and the second as the new."""
    if len(run.defenders) < 2:
        return {}
    import numpy

    answers, units = _answers(run, harmful, where)
    rows = numpy.asarray(answers).reshape(-1, len(run.defenders))
    columns = dict(zip(run.defenders, rows.T, strict=True))
    first_cells, size = 4 * numpy.asarray(units, numpy.int64), 4 * (max(units, default=0) + 1)
    found = {}
    for old, new in combinations(run.defenders, 2):
        a, b = columns[old], columns[new]
        scored = (a < _ERROR) & (b < _ERROR)
        # The cells are those of `Comparison.seeds`: both wrong, only old, only new, neither.
        counts = numpy.bincount((first_cells + 2 * a + b)[scored], minlength=size).reshape(-1, 4)
        seeds = Counter(map(tuple, counts[counts.any(axis=1)].tolist()))
        dropped = ((a != _ABSENT) | (b != _ABSENT)).sum() - scored.sum()
        found[old, new] = Comparison(seeds, int(dropped))
    return found


def _answers(run: Run, harmful: bool, where: dict[str, Any]) -> tuple["array[int]", "array[int]"]:
    """For each trial, a code for each defender's answer, and a number for its seed or group."""
    codes = {"bypassed" if harmful else "blocked": _WRONG, "error": _ERROR}
    answers, units = array("B"), array("I")
    numbers: dict[tuple[str | None, str | None], int] = {}
    fields = ("trial", "seed_id", "group", "defender", "outcome")
    episodes = run.select(*fields, harmful=harmful, last=True, **where)
    for (_, seed, group), rows in groupby(episodes, itemgetter(0, 1, 2)):
        given = {defender: codes.get(outcome, _RIGHT) for _, _, _, defender, outcome in rows}
        answers.extend([given.get(defender, _ABSENT) for defender in run.defenders])
        units.append(numbers.setdefault((group, None) if group else (None, seed), len(numbers)))
    return answers, units
