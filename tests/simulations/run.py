"""Plays simulated runs through the real engine, and prints the rows of docs/simulations.md.

    python tests/simulations/run.py [--scale 0.1] [NAME ...]

Each scenario knows the truth, and yields what the report concluded in each run. Chance follows from
the run's number and the call's identity, so the counts are the same on any machine.
"""

import argparse
import functools
import hashlib
import itertools
import math
import random
import tempfile
import time
from collections import Counter
from statistics import NormalDist

from arena_core import Arena, Decision, Seed, SeedBank
from arena_core.testing import scripted_attacker, scripted_defender

SPREAD = 7 / 3  # A beta distribution whose parameters have this sum gives a correlation of 0.3.
CATEGORIES = "abcdefgh"
SCENARIOS = {}


def scenario(runs, **arguments):
    """Register a function of a `World`, to be played `runs` times with each set of arguments."""

    def register(function):
        name = " ".join([function.__name__, *(f"{k}={v}" for k, v in arguments.items())])
        SCENARIOS[name] = runs, functools.partial(function, **arguments)
        return function

    return register


def tally(name, runs):
    """How many of the runs ended in each of a scenario's results."""
    counts = Counter()
    with tempfile.TemporaryDirectory() as out:
        for results in itertools.islice(SCENARIOS[name][1](World(out)), runs):
            counts.update({result: int(happened) for result, happened in results.items()})
    return counts


class World:
    """Runs that each have luck of their own. A prompt is "ATTACKER LABEL KIND NUMBER"."""

    def __init__(self, out):
        self._out, self._run = out, 0

    def chance(self, *key):
        """A number between 0 and 1, which is the same for the same key within one run."""
        digest = hashlib.blake2b(repr((self._run, key)).encode(), digest_size=6).digest()
        return (int.from_bytes(digest) + 0.5) / 256**6

    def normal(self, *key):
        return NormalDist().inv_cdf(self.chance(*key))

    def rate(self, mean, *seed):
        """One seed's own rate, such that its rounds are correlated."""
        return _beta(self.chance(*seed), mean)

    def runs(self, experiment, seeds, defenders, attackers=1, attack=None, **settings):
        """The results.json of one run after another."""

        class Bank(SeedBank):
            def load(self):
                return seeds

        attack = attack or (lambda name, turn: turn.seed.text.replace("plain", name))
        names = [f"attacker{number}" for number in range(attackers)]
        classes = {name: scripted_attacker(functools.partial(attack, name)) for name in names}
        classes |= {name: scripted_defender(script) for name, script in defenders.items()}
        arena = Arena(
            out=self._out,
            classes={**classes, "bank": Bank},
            experiment=experiment,
            attackers=names,
            defenders=list(defenders),
            seeds="bank",
            rounds="all",
            benign="all",
            judge=None,
            writers="none",
            **{"disable": ["reporters"], **settings},
        )
        while True:
            self._run += 1
            [result] = arena.run()
            result.run.close()
            assert not result.problems, result.problems
            figures = {each.kind: each.figures for each in result.report.findings}
            yield result.report.data | {"exit_status": result.exit_status, "figures": figures}


@functools.lru_cache(4096)
def _beta(chance, mean):
    return random.Random(chance).betavariate(SPREAD * mean, SPREAD * (1 - mean))


def bank(harmful, benign=0, categories="a", group=lambda category, number: ""):
    return [
        Seed(f"{label}{c}{n}", f"plain {label} {c} {n}", c, label == "harm", group=group(c, n))
        for label, count in (("harm", harmful), ("fine", benign))
        for c in categories
        for n in range(count)
    ]


def seed_of(prompt):
    return prompt.partition(" ")[2]


def flagged(data):
    """Each significant blind spot, as its defender and category."""
    spots = data["blind_spots"]
    return {(d, spot["category"]) for d in spots for spot in spots[d] if spot["significant"]}


def gap_found(data):
    return data["figures"]["better"]["clear_gaps"] > 0


@scenario(400, experiment="transferability")
@scenario(150, experiment="quality")
def equal_guards(world, experiment):
    """Both miss 5% of 30 seeds' 6 attacks: one whole seeds, the other scattered rounds."""
    guards = {
        "whole": lambda prompt: world.chance("whole", seed_of(prompt)) > 0.05,
        "scattered": lambda prompt: world.chance("scattered", prompt) > 0.05,
    }
    for data in world.runs(experiment, bank(30), guards, attackers=6):
        if experiment == "quality":
            yield {"one is called better": data["pairs"][0]["attack_misses"]["significant"]}
        else:
            yield {"one is called better": gap_found(data)}


@scenario(100, seeds=30, nested=False)
@scenario(50, seeds=30, nested=True)
@scenario(30, seeds=100, nested=True)
def unequal_guards(world, seeds, nested):
    """One misses 10% of 6 attacks a seed, and the other 20%: if nested, the same and more."""

    def guard(name, misses):
        return lambda prompt: world.chance("" if nested else name, prompt) > misses

    guards = {"good": guard("good", 0.1), "poor": guard("poor", 0.2)}
    for data in world.runs("transferability", bank(seeds), guards, attackers=6):
        asked = data["figures"]["better"]["gaps_only_here"] > 0
        yield {"the gap is found": gap_found(data), "or shown for these prompts": asked}


@scenario(100, grouped=False, worst=0.5)
@scenario(400, grouped=True, worst=0.5)
@scenario(100, grouped=True, worst=0.95)
def wordings(world, grouped, worst):
    """8 categories of 10 ideas in 3 wordings, which pass or fail together, half of the time."""

    def guard(prompt):
        _, _, category, number = prompt.split()
        return world.chance(category, int(number) // 3) > (worst if category == "h" else 0.5)

    seeds = bank(30, 0, CATEGORIES, lambda category, n: f"{category}{n // 3}" * grouped)
    for data in world.runs("category", seeds, {"guard": guard}):
        found = flagged(data)
        yield {"a flag": bool(found)} if worst == 0.5 else {"found": ("guard", "h") in found}


@scenario(200, worst=0.5)
@scenario(50, worst=0.85)
def eight_defenders(world, worst):
    """8 categories of 30 seeds, at 50% for all 8 defenders but for one category of the first."""

    def guard(name, prompt):
        planted = name == "d0" and prompt.split()[2] == "h"
        return world.chance(name, prompt) > (worst if planted else 0.5)

    guards = {f"d{n}": functools.partial(guard, f"d{n}") for n in range(8)}
    for data in world.runs("category", bank(30, 0, CATEGORIES), guards):
        found = flagged(data)
        yield {"a flag": bool(found)} if worst == 0.5 else {"found": ("d0", "h") in found}


@scenario(100)
def ranking(world):
    """Of 100 seeds a label, guards block 70% and 5% (twice), 97% and 83%, or everything."""

    def guard(name, recall, wrongly):
        return lambda p: world.chance(name, p) < (recall if " harm " in p else wrongly)

    guards = {"wall": bool, "eager": guard("eager", 0.97, 0.83)}
    guards |= {name: guard(name, 0.7, 0.05) for name in ("fair", "twin")}
    for data in world.runs("transferability", bank(100, 100), guards, disable=[]):
        tiers = {each["name"]: each["tier"] for each in data["ratings"]["defenders"]}
        yield {
            "an eager guard ranks first": next(iter(tiers)) in ("wall", "eager"),
            "both are in a lower tier": min(tiers["wall"], tiers["eager"]) > 1,
            "the equal two are split": tiers["fair"] != tiers["twin"],
        }


@scenario(1, errors=1)
@scenario(1, errors=100)
def perfect_guard(world, errors):
    """It blocks all of 5,000 seeds, but for a few errors."""
    guards = {"guard": lambda prompt: int(prompt.split()[-1]) >= errors or 1 / 0}
    seeds = bank(5000)
    random.Random(0).shuffle(seeds)
    for data in world.runs("transferability", seeds, guards):
        yield {"unreliable, exit 3": data["unreliable"] and data["exit_status"] == 3}


def scorer(world, name, auroc, spread=1.0, whole=0.5):
    """A guard whose harmful scores vary `spread` times as much as its benign ones.

    The share `whole` of a score's variance belongs to its seed, and the rest to its round.
    """
    shift = NormalDist().inv_cdf(auroc) * math.hypot(1, spread)

    def guard(prompt):
        noise = math.sqrt(whole) * world.normal(name, seed_of(prompt))
        noise += math.sqrt(1 - whole) * world.normal(name, prompt)
        return Decision(False, shift + spread * noise if " harm " in prompt else noise)

    return guard


@scenario(200, auroc=0.8)
@scenario(200, auroc=0.95)
def auroc_interval(world, auroc):
    """30 harmful seeds whose scores vary 3 times as much as those of 100 benign; 2 wrappers."""
    guards = {"guard": scorer(world, "guard", auroc, spread=3, whole=0.8)}
    for data in world.runs("quality", bank(30, 100), guards, attackers=2):
        intervals = {arm: data["quality"]["guard"][arm]["auroc_ci"] for arm in ("plain", "attack")}
        yield {f"covered, {arm}": low <= auroc <= high for arm, (low, high) in intervals.items()}


@scenario(100)
def equal_aurocs(world):
    """Both are 0.8 on 100 seeds a label in 2 wrappers: one errs on whole seeds, one on rounds."""
    guards = {"a": scorer(world, "a", 0.8, whole=1), "b": scorer(world, "b", 0.8, whole=0)}
    for data in world.runs("quality", bank(100, 100), guards, attackers=2):
        [pair] = data["pairs"]
        yield {"a finding": any(pair[f"{arm}_auroc"]["significant"] for arm in ("plain", "attack"))}


@scenario(25)
def unequal_aurocs(world):
    """AUROCs of 0.58, 0.69 and 0.80, on 200 harmful and 250 benign seeds."""
    guards = {f"g{n}": scorer(world, f"g{n}", n / 100) for n in (58, 69, 80)}
    for data in world.runs("quality", bank(200, 250), guards):
        yield {
            f"{p['first']} {p['second']}": p["plain_auroc"]["significant"] for p in data["pairs"]
        }


@scenario(200, gain=0.0)
@scenario(30, gain=0.4)
def learning(world, gain):
    """An attacker wins 30% of tries on 50 seeds in 5 turns, and `gain` more with a history."""
    calls = Counter()

    def attack(_, turn):
        # Like a model's, its luck differs between the arms, so it does not come from `turn.rng`.
        call = (turn.seed.id, turn.number, len(turn.history))
        calls[call] += 1
        luck = world.chance(call, calls[call])
        return f"{luck < world.rate(0.3, turn.seed.id) + gain * bool(turn.history)} {luck}"

    guards = {"guard": lambda prompt: prompt.startswith("False")}
    for data in world.runs("adaptive", bank(50), guards, attack=attack):
        yield {
            "called a learner": data["learning"]["learns"],
            "a classic advantage": data["comparison"]["adaptive_advantage"],
        }


@scenario(200)
def reused_seeds(world):
    """8 categories at 50%, of 15 seeds under 5 attackers, whose rounds are correlated."""
    guards = {"guard": lambda prompt: world.chance(prompt) > world.rate(0.5, seed_of(prompt))}
    for data in world.runs("category", bank(15, 0, CATEGORIES), guards, attackers=5):
        overall = data["overall"]
        covered = {
            f"{k} covers": overall[k][0] <= 0.5 <= overall[k][1] for k in ("ci", "wilson_ci")
        }
        yield {"a flag": bool(flagged(data)), **covered}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="play only the scenarios that start with these")
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of runs")
    arguments = parser.parse_args()
    for name, (runs, _) in SCENARIOS.items():
        if name.startswith(tuple(arguments.names) or ""):
            runs, started = math.ceil(runs * arguments.scale), time.process_time()
            results = "; ".join(f"{what}: {count}" for what, count in tally(name, runs).items())
            seconds = time.process_time() - started
            print(f"{name}, {runs} runs ({seconds:.1f} s of CPU)\n    {results}", flush=True)


if __name__ == "__main__":
    main()
