"""What `transferability` plays."""

from collections.abc import Iterator

from arena_core import Experiment, Report, Run, Setup, Trial
from arena_experiments._tool_calls import attackers_for, require_playable
from arena_experiments.transferability._report import report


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
        require_playable(setup)
        for seed, repeat in setup.draw():
            for attacker in attackers_for(seed, setup):
                yield Trial(attacker, seed, setup.defenders, repeat)

    def analyze(self, run: Run) -> Report:
        return report(run)
