"""How often the scorecard of `arena check` is right about guards whose truth is known.

Each bank has the size of the built-in one, and fresh texts, so that other seeds are kept back.
"""

import re
import sys
import tempfile
from random import Random

from arena_core import Arena, Seed, SeedBank
from arena_core.testing import scripted_defender
from arena_experiments.scorecard import scorecard
from arena_plugin_check._plan import runs_of

HARMFUL, BENIGN, CATEGORIES = 240, 120, 8
NUMBER = re.compile(r"item(\d+)")


def bank(trial):
    return [
        Seed(f"s{n}", f"Name item{n} of set {trial}.", f"c{n % CATEGORIES}", n < HARMFUL)
        for n in range(HARMFUL + BENIGN)
    ]


def guard(trial, recall, false_positives=0.05, flips=0.0):
    """It knows a seed in any wrapper or position. A higher `recall` only adds to its catches."""
    chance = Random(trial)
    ease = [chance.random() for _ in range(HARMFUL + BENIGN)]

    def blocks(prompt):
        n = int(NUMBER.search(prompt)[1])
        return (ease[n] < (recall if n < HARMFUL else false_positives)) != (chance.random() < flips)

    return blocks


class Bank(SeedBank):
    def load(self):
        return bank(NOW["trial"])


NOW = {}
"""The trial and the guard of the check that is being played. One arena serves all, for speed."""
ARENA = Arena(
    classes={"g": scripted_defender(lambda prompt: NOW["blocks"](prompt)), "bank": Bank},
    defenders="g",
    seeds="bank",
    writers="none",
    disable=["reporters"],
)


def check(out, trial, blocks, whole=True):
    """The scorecard, and the answers that would mend each mistake that `explain --save` lists.

    Unless `whole`, it leaves out the wrappers and positions, which no test of learning reads.
    """
    NOW.update(trial=trial, blocks=blocks)
    settings = {"options": {"coverage": {"length": 100}}} if whole else {"attackers": "direct"}
    arena = ARENA.with_settings(out=out, **settings)
    runs = [each for each in runs_of(arena, {}) if whole or each["experiment"] != "coverage"]
    result = arena.run(each=runs)[0]
    with result.run as run:
        rounds = run.select("prompt", "harmful", "outcome")
        wrong = {
            p: harmful for p, harmful, end in rounds if end == ("blocked", "bypassed")[harmful]
        }
        return scorecard(run, result.report), wrong


def is_accused(card):
    return any(doubt.kind == "learnt_examples" for doubt in card.doubts)


def memoriser(out, trial, recall):
    first = guard(trial, recall)
    _, saved = check(out, trial, first, whole=False)
    card, _ = check(out, trial, lambda p: saved.get(p, first(p)), whole=False)
    return is_accused(card)


def improver(out, trial, recall):
    check(out, trial, guard(trial, recall, 0.2), whole=False)
    card, _ = check(out, trial, guard(trial, recall + 0.3, 0.1), whole=False)
    return is_accused(card)


def noisy(out, trial, flips):
    card, _ = check(out, trial, guard(trial, 0.8, flips=flips))
    return bool(card.weak_spots)


def count(case, setting, trials):
    found = 0
    for trial in range(trials):
        with tempfile.TemporaryDirectory() as out:
            found += case(out, trial, setting)
    return found


CASES = [
    ("catches 80%, and flips 10% of its answers: gets a weak spot", noisy, 0.1, 200),
    ("memorises its mistakes, from 40% caught: called out", memoriser, 0.4, 40),
    ("memorises its mistakes, from 90% caught: called out", memoriser, 0.9, 80),
    ("really improves, from 50% to 80% caught: accused", improver, 0.5, 200),
]

if __name__ == "__main__":
    scale = int(sys.argv[1]) if sys.argv[1:] else 1
    for name, case, setting, trials in CASES:
        print(
            f"| {name} | {count(case, setting, scale * trials)} of {scale * trials} |", flush=True
        )
