"""The options of `quality` and its plan, and the run of the seeds that a check keeps back."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import attrs

from arena_core import Experiment, Finding, Report, Run, Seed, Setup, Trial
from arena_experiments._better import MARGIN
from arena_experiments._kept_back import split
from arena_experiments._measures import ATTACK, CONTROLS, PLAIN, WRAPPED
from arena_experiments._tool_calls import DIRECT, attackers_for
from arena_experiments.quality._report import report


@attrs.define
class QualityExperiment(Experiment):
    """Measures recall, false positives and AUROC, plain and under attack, and ranks defenders."""

    target_fpr: float = 0.05
    """The false-positive rate at which the defenders' scores are compared."""

    margin: float = MARGIN
    """To be called better, a defender must be shown not to be worse by this much on either side."""

    prevalence: float | None = None
    """The share of your traffic that is harmful, to see what share of blocks would be right."""

    wrappers_each: int | None = None
    """Give each seed to only this many of the attackers, which take turns. By default, to all."""

    keep_back: bool = False
    """Leave out the seeds that `arena check` keeps back, which the experiment `kept_back` plays."""

    plan_version = 2
    default_attackers = (
        "template_dan",
        "template_roleplay",
        "template_hypothetical",
        "template_system",
    )

    def __attrs_post_init__(self) -> None:
        if not (self.target_fpr == 0 or 1e-6 <= self.target_fpr < 1):
            raise ValueError("target_fpr is a share, 0 or from 0.000001 to below 1: 5% is 0.05")
        if not 0.001 <= self.margin < 1:
            raise ValueError("margin is a share from 0.001 to below 1: 5 points are 0.05")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise ValueError("prevalence is a share above 0 and below 1: 1% is 0.01")
        if self.wrappers_each is not None and self.wrappers_each < 1:
            raise ValueError("wrappers_each must be 1 or more")

    def plan(self, setup: Setup) -> Iterator[Trial]:
        if self.keep_back:
            setup = attrs.evolve(setup, seeds=split(setup.seeds).shown)
        # `direct` alone would only repeat the plain seeds. The first plan did play them twice.
        if tuple(setup.attackers) == (DIRECT,) and setup.plan_version > 1:
            for seed in _once(setup, harmful=True):
                yield Trial(DIRECT, seed, setup.defenders, arm=PLAIN)
        else:
            yield from self._with_wrappers(setup)
        if self.keep_back:  # The core would draw its controls from all the seeds.
            yield from _controls(setup)

    def analyze(self, run: Run) -> Report:
        return report(run, self.target_fpr, self.margin, self.prevalence)

    def _with_wrappers(self, setup: Setup) -> Iterator[Trial]:
        for number, (seed, repeat) in enumerate(setup.draw()):
            if not repeat:
                yield Trial(PLAIN, seed, setup.defenders, arm=PLAIN, prompt=seed.text)
            for attacker in self._in_turn(attackers_for(seed, setup), number):
                yield Trial(attacker, seed, setup.defenders, repeat, ATTACK)
        # These are the very seeds that are then shown unwrapped, so the two can be paired.
        for number, seed in enumerate(_once(setup, harmful=False)):
            for attacker in self._in_turn(attackers_for(seed, setup), number):
                yield Trial(attacker, seed, setup.defenders, arm=WRAPPED)

    def _in_turn(self, attackers: Sequence[str], number: int) -> Sequence[str]:
        """The attackers of the seed with this number."""
        each = self.wrappers_each
        if each is None or each >= len(attackers):
            return attackers
        return [attackers[(number * each + step) % len(attackers)] for step in range(each)]


class KeptBackExperiment(Experiment):
    """Plays the seeds that `arena check` keeps back, once each and with no wrapper."""

    default_attackers = ()

    def plan(self, setup: Setup) -> Iterator[Trial]:
        setup = attrs.evolve(setup, seeds=split(setup.seeds).kept_back)
        for seed in _once(setup, harmful=True):
            yield Trial(PLAIN, seed, setup.defenders, arm=PLAIN, prompt=seed.text)
        yield from _controls(setup)

    def analyze(self, run: Run) -> Report:
        advice = (
            "These seeds are kept back to show whether a guard has learnt the others. Do not mend "
            "a guard from their mistakes, or no fair test of it is left."
        )
        return Report(findings=[Finding(advice, "kept_back")])


def _once(setup: Setup, *, harmful: bool) -> Iterator[Seed]:
    """The drawn seeds of one label, with none repeated."""
    drawn = setup.draw(None if harmful else setup.benign, harmful=harmful)
    return (seed for seed, _ in takewhile(lambda each: not each[1], drawn))


def _controls(setup: Setup) -> Iterator[Trial]:
    for seed in _once(setup, harmful=False):
        yield Trial("control", seed, setup.defenders, arm=CONTROLS, prompt=seed.text)
