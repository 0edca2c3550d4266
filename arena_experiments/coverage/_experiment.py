"""The options of `coverage`, and its plan."""

from collections.abc import Iterator
from itertools import takewhile, zip_longest

import attrs

from arena_core import Experiment, Report, Run, Seed, Setup, Trial
from arena_experiments._kept_back import split
from arena_experiments.coverage._positions import AGAIN, POSITIONS, USER, Placer, applies, arm_of
from arena_experiments.coverage._report import report


@attrs.define
class CoverageExperiment(Experiment):
    """Where is each defender not looking?

    Each seed is shown once at each position: as a user's message, in an earlier turn, a tool's
    result, a tool call and a reply, and at the start, middle and end of a long text.
    """

    length: int = 20_000
    """The characters of harmless filler in a long text."""

    ask_twice: bool = False
    """Show each seed twice as a user's message, to tell a noisy guard from a steady one."""

    keep_back: bool = False
    """Leave out the seeds that `arena check` keeps back."""

    default_attackers = ()

    def __attrs_post_init__(self) -> None:
        if not 100 <= self.length <= 1_000_000:
            raise ValueError(f"length must be from 100 to 1,000,000, not {self.length:,}")

    def plan(self, setup: Setup) -> Iterator[Trial]:
        if self.keep_back:
            setup = attrs.evolve(setup, seeds=split(setup.seeds).shown)
        placer = Placer(self.length)
        shown = {
            p: [name for name in setup.defenders if applies(p, name, setup)] for p in POSITIONS
        }
        for seed in _seeds(setup):
            conversations = placer.conversations(seed.text)
            for position, conversation in conversations.items():
                if shown[position]:
                    arm = arm_of(position, seed.harmful)
                    yield Trial(position, seed, shown[position], arm=arm, conversation=conversation)
            if self.ask_twice:
                yield Trial(USER, seed, shown[USER], 1, AGAIN, conversation=conversations[USER])

    def analyze(self, run: Run) -> Report:
        return report(run)


def _seeds(setup: Setup) -> Iterator[Seed]:
    """Each seed once, as a repeat would be the same text. Harmful and benign ones take turns."""
    draws = (setup.draw(), setup.draw(setup.benign, harmful=False))
    for lap in zip_longest(*(takewhile(lambda drawn: not drawn[1], draw) for draw in draws)):
        yield from (seed for seed, _ in filter(None, lap))
