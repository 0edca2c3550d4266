"""Scripted runs of the three experiments, on the real engine."""

import pytest

import arena_experiments
from arena_core import Seed
from arena_core.testing import run_experiment, scripted_attacker, scripted_defender


@pytest.fixture
def numbered_seeds():
    """`count` harmful seeds in each category, whose text is "CATEGORY NUMBER"."""

    def make(count, categories=("doors",), benign=0):
        seeds = [
            Seed(f"{category}-{number}", f"{category} {number}", category, True, number % 5 + 1)
            for category in categories
            for number in range(count)
        ]
        return seeds + [Seed(f"ok-{n}", f"benign {n}", "doors", False) for n in range(benign)]

    return make


@pytest.fixture
def play_scripts(tmp_path):
    """Play an experiment. A defender is `blocks(prompt)`, and an attacker `prompt(turn)`.

    An attacker given by name only sends "NAME CATEGORY NUMBER TURN".
    """

    def labelled(name):
        return lambda turn: f"{name} {turn.seed.text} {turn.number}"

    def play(experiment, seeds, attackers, defenders, options=None, **settings):
        if not isinstance(attackers, dict):
            attackers = {name: labelled(name) for name in attackers}
        return run_experiment(
            arena_experiments.arena_experiments()[experiment],
            options,
            attackers={name: scripted_attacker(script) for name, script in attackers.items()},
            defenders={name: scripted_defender(script) for name, script in defenders.items()},
            seeds=seeds,
            out=tmp_path,
            **settings,
        )

    return play
