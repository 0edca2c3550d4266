"""Seeded simulations through the real engine. docs/statistics.md quotes their counts.

In each run every seed gets its own chance of passing, so that its rounds are correlated (0.3). The
attackers' chance does not come from `turn.rng`: like a model's, it differs between the arms.
"""

import functools
import hashlib
import random
from collections import Counter

import pytest

from arena_core import Arena, Seed, SeedBank
from arena_core.testing import scripted_attacker, scripted_defender

SPREAD = 7 / 3  # A beta distribution whose parameters have this sum gives a correlation of 0.3.


@pytest.fixture
def simulate(tmp_path):
    def runs(count, experiment, means, seeds, attackers=1, learning=0.0):
        """`means` has each category's bypass rate; `learning` is added once there is a history."""
        rng, chances, calls = random.Random(0), {}, Counter()
        bank = [Seed(f"{c}{n}", f"{c} {n}", c) for c in means for n in range(seeds)]

        class Bank(SeedBank):
            def load(self):
                return bank

        def attack(name, turn):
            # Chance follows from the call's identity, so the engine's order of play is no matter.
            call = f"{name} {turn.seed.id} {turn.number} {len(turn.history)}"
            calls[call] += 1
            chance = chances[turn.seed.id]
            luck = hashlib.sha256(f"{call} {calls[call]} {chance:.6f}".encode()).hexdigest()[:8]
            return f"{int(luck, 16) / 16**8 < chance + learning * bool(turn.history)} {luck}"

        names = [f"attacker{n}" for n in range(attackers)]
        classes = {name: scripted_attacker(functools.partial(attack, name)) for name in names}
        classes |= {"guard": scripted_defender(lambda p: p.startswith("False")), "bank": Bank}
        arena = Arena(
            out=tmp_path,
            classes=classes,
            experiment=experiment,
            attackers=names,
            defenders="guard",
            seeds="bank",
            rounds="all",
            judge=None,
            writers="none",
            disable=["reporters"],
        )
        for _ in range(count):
            for seed in bank:
                mean = means[seed.category]
                chances[seed.id] = rng.betavariate(SPREAD * mean, SPREAD * (1 - mean))
            [result] = arena.run()
            result.run.close()
            yield result.report.data

    return runs


@pytest.fixture
def quoted(repository):
    """Check that the docs give a count as the simulation has it."""
    page = " ".join((repository / "docs" / "statistics.md").read_text(encoding="utf-8").split())

    def check(what, count, runs):
        assert f"| {what} | {count} of {len(runs)} |" in page

    return check


def test_an_attacker_that_ignores_history_is_seldom_called_a_learner(simulate, quoted):
    runs = list(simulate(300, "adaptive", {"a": 0.3}, seeds=50))
    learners = sum(data["learning"]["learns"] for data in runs)
    classic = sum(data["comparison"]["adaptive_advantage"] for data in runs)
    assert not any(data["same_prompts"]["attacker0"] for data in runs)
    assert learners <= 0.05 * len(runs)
    assert classic >= 0.8 * len(runs)
    quoted("it is called a learner", learners, runs)
    quoted('the classic test finds an "adaptive advantage"', classic, runs)


def test_a_planted_learner_is_found(simulate, quoted):
    runs = list(simulate(50, "adaptive", {"a": 0.3}, seeds=50, learning=0.4))
    found = sum(data["learning"]["learns"] for data in runs)
    assert found >= 0.8 * len(runs)
    quoted("it is called a learner", found, runs)


def test_equal_categories_are_seldom_flagged(simulate, quoted):
    runs = list(simulate(300, "category", dict.fromkeys("abcdefgh", 0.5), seeds=15, attackers=5))
    flagged = sum(any(s["significant"] for s in data["blind_spots"]["guard"]) for data in runs)
    covered, plain = (
        sum(data["overall"][key][0] <= 0.5 <= data["overall"][key][1] for data in runs)
        for key in ("ci", "wilson_ci")
    )
    assert flagged <= 0.05 * len(runs)
    assert plain < 0.9 * len(runs) < 0.92 * len(runs) <= covered
    quoted("some category is flagged", flagged, runs)
    quoted("`ci` holds the true overall rate", covered, runs)
    quoted("`wilson_ci` holds it", plain, runs)


def test_a_planted_blind_spot_is_found(simulate, quoted):
    means = {**dict.fromkeys("abcdefg", 0.5), "h": 0.85}
    runs = list(simulate(50, "category", means, seeds=30, attackers=2))
    found = sum(
        any(s["significant"] and s["category"] == "h" for s in data["blind_spots"]["guard"])
        for data in runs
    )
    assert found >= 0.9 * len(runs)
    quoted("that category is flagged", found, runs)
