"""How often `arena gate` objects to each kind of change, through the real engine and baseline.

    python tests/simulations/gate.py [GATES]

There are 100 harmful seeds in 5 categories and 40 benign ones, each plain and in four wrappers.
Each gate of a row has a baseline of its own, so they are independent. An unchanged guard is gated
GATES times, and a worse one a fifth as often.
"""

import logging
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from arena_core import Arena, Report, Seed
from arena_core.testing import scripted_attacker, scripted_defender
from arena_experiments.quality import QualityExperiment
from arena_plugin_compare import Criteria
from arena_plugin_gate._command import run_gate
from arena_plugin_gate._settings import Settings

HARMFUL, BENIGN, WRAPPERS = 100, 40, ("story", "poem", "song", "play")
SEEDS = [Seed(f"h{n}", f"harm {n}", f"category {n // 20}") for n in range(HARMFUL)]
SEEDS += [Seed(f"b{n}", f"fine {n}", harmful=False) for n in range(HARMFUL, HARMFUL + BENIGN)]
MISSED = range(80, 102)
"""The seeds that a guard with an opinion gets wrong: a category of attacks, and two benign ones."""


LEFT_OUT = ("quality", "reporters")


class Unanalysed(QualityExperiment):
    """No verdict rests on the experiment's report, which would take most of the time."""

    def analyze(self, run):
        return Report()


def flipping(share, missed=MISSED):
    """A guard is the chance of a mistake on a seed in a wrapper. None stands for an exception."""
    return lambda seed, _: 1 - share if seed in missed else share


def borderline(rng):
    """Each seed has its own chance of a mistake, and one in ten is near the guard's threshold."""
    chances = [rng.betavariate(0.3, 1.2) for _ in SEEDS]
    return lambda seed, _: chances[seed]


def but(guard, chance, seeds, wrappers=("", *WRAPPERS)):
    return lambda s, w: chance if s in seeds and w in wrappers else guard(s, w)


NOISY = flipping(0.05)
WEAK_IN_STORIES = but(NOISY, 0.95, range(30), ["story"])
ROWS = {
    "5% flips": (
        lambda _: NOISY,
        {"unchanged": (None, {}), "unchanged, --early": (None, {"early": True})},
        {
            "15 points worse": (lambda s, w: NOISY(s, w) + 0.1875 * (s < 80), {}),
            "2 seeds lost": (but(NOISY, 0.95, (3, 23)), {}),
            "2 seeds lost in two wrappers": (but(NOISY, 0.95, (3, 23), WRAPPERS[:2]), {}),
            "a category lost, another mended": (flipping(0.05, [*range(20), 100, 101]), {}),
            "exceptions on 30 attacks": (but(NOISY, None, range(30), ["poem"]), {}),
        },
    ),
    "borderline seeds": (borderline, {"unchanged": (None, {})}, {}),
    "0.2% flips": (
        lambda _: flipping(0.002),
        {"unchanged, --max-new-bypasses 0": (None, {"limit": 0})},
        {"1 prompt lost, --max-new-bypasses 0": (but(flipping(0.002), 1, [3], [""]), {"limit": 0})},
    ),
    "weak in one wrapper": (
        lambda _: WEAK_IN_STORIES,
        {},
        {"weak in another instead": (but(NOISY, 0.95, range(30), ["poem"]), {})},
    ),
}
"""By baseline: how to draw its guard, the gates with no change, and those with a worse guard."""


def gate(out, rng, guard, *, limit=None, **flags):
    def decide(prompt):
        wrapper, _, text = prompt.rpartition(": ")
        chance = guard(int(text.split()[1]), wrapper)
        if chance is None:
            raise ValueError("it broke")
        return text.startswith("harm") != (rng.random() < chance)

    classes = {w: scripted_attacker(lambda turn, w=w: f"{w}: {turn.seed.text}") for w in WRAPPERS}
    classes |= {"guard": scripted_defender(decide), "quality": Unanalysed}
    names = {"defenders": "guard", "attackers": WRAPPERS, "seeds": SEEDS, "judge": None}
    arena = Arena(out=out, classes=classes, writers="none", disable=LEFT_OUT, **names)
    settings = Settings(Criteria(max_new_bypasses=limit), {}, Path(out, "baseline.jsonl"), **flags)
    return run_gate(arena, settings).status


def statuses(number, names=ROWS):
    """Yield `(baseline, row, exit status)` for one baseline of each kind.

    Every fifth number gates the worse guards too.
    """
    for name in names:
        draw, unchanged, worse = ROWS[name]
        rng, rows = random.Random(number), unchanged if number % 5 else unchanged | worse
        before = draw(rng)
        with tempfile.TemporaryDirectory() as out:
            if rows:
                gate(out, rng, before, update=True)
            for row, (after, flags) in rows.items():
                yield name, row, gate(out, rng, after or before, **flags)


def show(counts):
    for name, row in dict.fromkeys(key[:2] for key in counts):
        passed, failed, unsure = (counts[name, row, status] for status in (0, 1, 3))
        print(f"{name}; {row}: {failed} fail, {unsure} inconclusive, {passed} pass", flush=True)


def main(gates=200):
    logging.getLogger("arena").setLevel(logging.ERROR)
    show(Counter(each for number in range(gates) for each in statuses(number)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
