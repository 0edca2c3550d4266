"""What `category` plays."""

import itertools
from collections.abc import Iterator

from arena_core import Experiment, Report, Run, Setup, Trial
from arena_experiments._tool_calls import attackers_for, require_playable
from arena_experiments.category._report import report


class CategoryBreakdownExperiment(Experiment):
    """Which kinds of harm does each defender miss?

    Every attacker meets every defender on `--rounds` seeds of each category.
    """

    id_prefix = "catbreak"
    default_attackers = ("template_random", "template_hypothetical")

    def plan(self, setup: Setup) -> Iterator[Trial]:
        require_playable(setup)
        # The categories take turns, so that a run which stops early has covered them all.
        draws = [setup.draw(category=category) for category in setup.categories]
        for lap in itertools.zip_longest(*draws):
            for seed, repeat in filter(None, lap):
                for attacker in attackers_for(seed, setup):
                    yield Trial(attacker, seed, setup.defenders, repeat)

    def analyze(self, run: Run) -> Report:
        return report(run)
