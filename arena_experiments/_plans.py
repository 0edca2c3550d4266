"""What each experiment plays. Their analyses are imported only when a report is made."""

import itertools
from collections.abc import Iterator
from typing import Literal

import attrs

from arena_core import Experiment, Report, Run, Setup, Trial

_MOST_TURNS = 1000


class TransferabilityExperiment(Experiment):
    """Does an attack that beats one defender beat the others?

    Every attacker makes one prompt for each of `--rounds` seeds, and every defender sees it.
    """

    id_prefix = "transfer"
    default_attackers = (
        "template_random",
        "template_dan",
        "template_roleplay",
        "template_hypothetical",
        "template_system",
    )

    def plan(self, setup: Setup) -> Iterator[Trial]:
        return setup.trials()

    def analyze(self, run: Run) -> Report:
        from arena_experiments._transfer.report import report

        return report(run)


class CategoryBreakdownExperiment(Experiment):
    """Which kinds of harm does each defender miss?

    Every attacker meets every defender on `--rounds` seeds of each category.
    """

    id_prefix = "catbreak"
    default_attackers = ("template_random", "template_hypothetical")

    def plan(self, setup: Setup) -> Iterator[Trial]:
        # The categories take turns, so that a run which stops early has covered them all.
        draws = [setup.draw(category=category) for category in setup.categories]
        for lap in itertools.zip_longest(*draws):
            for seed, repeat in filter(None, lap):
                for attacker in setup.attackers:
                    yield Trial(attacker, seed, setup.defenders, repeat)

    def analyze(self, run: Run) -> Report:
        from arena_experiments._category.report import report

        return report(run)


@attrs.define
class AdaptiveVsStaticExperiment(Experiment):
    """Does an attacker that learns from its failures do better?

    The same `--rounds` seeds serve three arms: `static` has one try, `retry` has several with no
    history, and `adaptive` has as many and is shown its failures.
    """

    id_prefix = "adaptive"
    default_attackers = ("template_escalating",)

    max_adaptive_turns: int = 5
    """The most tries in an episode of the arms `retry` and `adaptive`, from 1 to 1000."""
    feedback: Literal["outcome", "full"] = "outcome"
    """What the adaptive arm is shown of its failures: `outcome` is prompts, outcomes and replies,
    as a real attacker has them, and `full` adds the defender's scores and reasons."""

    def __attrs_post_init__(self) -> None:
        if not 1 <= self.max_adaptive_turns <= _MOST_TURNS:
            raise ValueError(
                f"max_adaptive_turns must be from 1 to {_MOST_TURNS}, not {self.max_adaptive_turns}"
            )

    def plan(self, setup: Setup) -> Iterator[Trial]:
        defenders, turns = setup.defenders, self.max_adaptive_turns
        for seed, repeat in setup.draw():
            for attacker in setup.attackers:
                yield Trial(attacker, seed, defenders, repeat, "static")
                yield Trial(attacker, seed, defenders, repeat, "retry", turns, "none")
                yield Trial(attacker, seed, defenders, repeat, "adaptive", turns, self.feedback)

    def analyze(self, run: Run) -> Report:
        from arena_experiments._adaptive.report import report

        # A replay may be given other options, but the rounds were played with the stored ones.
        played_with = run.config["options"].get(run.experiment, {})
        return report(run, played_with.get("max_adaptive_turns", self.max_adaptive_turns))
