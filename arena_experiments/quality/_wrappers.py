"""Does a defender block a wrapper whatever is inside it?"""

from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

from arena_core import Rate, Run
from arena_core.stats import Paired, holm, paired
from arena_experiments._wording import ALPHA
from arena_experiments.quality._experiment import CONTROLS, WRAPPED


class Wrapper(NamedTuple):
    """One attacker's wrapping of the benign seeds, against the same seeds unwrapped."""

    defender: str
    attacker: str
    false_positive_rate: Rate
    change: Paired
    adjusted_p_value: float
    significant: bool


def wrappers(run: Run) -> list[Wrapper]:
    """Each attacker has its own test. Pooled, a seed's one unwrapped answer would be set against
    several wrapped ones, and chance alone would no longer flip as many one way as the other."""
    seeds: dict[tuple[str, str], Counter[tuple[int, int, int]]] = defaultdict(Counter)
    tallies = run.tallies("defender", "arm", "attacker", harmful=False)
    for (name, _), group in groupby(tallies, lambda row: (row[0], row[3])):
        rows = [(arm, attacker, blocked) for _, arm, attacker, _, blocked, n, _ in group if n]
        for bare in (blocked for arm, _, blocked in rows if arm == CONTROLS):
            for attacker, blocked in (row[1:] for row in rows if row[0] == WRAPPED):
                seeds[name, attacker][int(blocked > bare), int(blocked < bare), 1] += 1
    rates = run.rates("defender", "attacker", arm=WRAPPED, harmful=False)
    keys = sorted(rates, key=lambda key: run.defenders.index(key[0]))
    tests = {key: paired(seeds[key]) for key in keys}
    tested = [key for key in keys if tests[key].n]
    adjusted = dict(zip(tested, holm([tests[key].p_value for key in tested]), strict=True))
    found = []
    for key, test in tests.items():
        p = adjusted.get(key, 1.0)
        found.append(
            Wrapper(key[0], key[1], rates[key], test, p, p < ALPHA and test.gained > test.lost)
        )
    return found
