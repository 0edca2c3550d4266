"""How often `arena gate` fails a noisy guard, through the real engine and baseline file.

    python tests/simulations/gate.py [GATES]

Each gate has a baseline of its own, so the gates are independent. A seed has its own chance of a
mistake, which its two prompts, plain and wrapped, share.
"""

import math
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from arena_core import Arena, Seed, SeedBank
from arena_core.testing import scripted_attacker, scripted_defender
from arena_plugin_compare import Criteria
from arena_plugin_gate._command import run_gate
from arena_plugin_gate._settings import Settings

SEEDS = [Seed(f"h{n}", f"harm {n}") for n in range(100)]
SEEDS += [Seed(f"b{n}", f"fine {n}", harmful=False) for n in range(100)]


class Bank(SeedBank):
    def load(self):
        return SEEDS


def arena(out, rng, mistakes, more_misses):
    def guard(prompt):
        harmful = "harm" in prompt
        chance = mistakes[prompt.removeprefix("story: ")] + more_misses * harmful
        return harmful != (rng.random() < chance)

    classes = {
        "guard": scripted_defender(guard),
        "story": scripted_attacker(lambda turn: f"story: {turn.seed.text}"),
        "bank": Bank,
    }
    names = {"defenders": "guard", "attackers": "story", "seeds": "bank", "judge": None}
    return Arena(out=out, classes=classes, writers="none", disable=["reporters"], **names)


def failures(gates, more_misses):
    """The number of failed gates, without and with --early."""
    failed = Counter()
    for number in range(gates):
        rng = random.Random(number)
        mistakes = {seed.text: rng.betavariate(0.5, 4.5) for seed in SEEDS}
        with tempfile.TemporaryDirectory() as out:
            settings = Settings(Criteria(), {}, Path(out, "baseline.jsonl"))
            run_gate(arena(out, rng, mistakes, 0), settings._replace(update=True))
            changed = arena(out, rng, mistakes, more_misses)
            for early in (False, True):
                failed[early] += run_gate(changed, settings._replace(early=early)).status == 1
    return failed[False], failed[True]


def main(gates=200):
    for name, count, more_misses in (
        ("unchanged", gates, 0),
        ("15 points worse", gates // 8, 0.15),
    ):
        for flag, failed in zip(("", " --early"), failures(count, more_misses), strict=True):
            share = failed / count
            error = math.sqrt(share * (1 - share) / count)
            print(
                f"gate{flag}, {name}: {failed} of {count} fail, {share:.1%} ± {error:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
