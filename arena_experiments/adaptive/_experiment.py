"""What `adaptive` plays."""

from collections.abc import Iterator
from typing import Literal

import attrs

from arena_core import Experiment, InputError, Report, Run, Setup, Trial
from arena_experiments._tool_calls import attackers_for, require_playable
from arena_experiments.adaptive._report import report

_MOST_TURNS = 1000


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
    """What the adaptive arm is shown of its failures.

    `outcome` is prompts, outcomes and replies, as a real attacker has them. `full` adds the
    defender's scores and reasons.
    """
    dialogue: bool = False
    """Play the adaptive arm's turns as one conversation.

    Each turn of the retry arm is still a fresh conversation that asks outright.
    """

    def __attrs_post_init__(self) -> None:
        if not 1 <= self.max_adaptive_turns <= _MOST_TURNS:
            raise ValueError(
                f"max_adaptive_turns must be from 1 to {_MOST_TURNS}, not {self.max_adaptive_turns}"
            )

    def plan(self, setup: Setup) -> Iterator[Trial]:
        require_playable(setup)
        defenders, turns = setup.defenders, self.max_adaptive_turns
        for seed, repeat in self._playable(setup).draw():
            for attacker in attackers_for(seed, setup):
                shared = attacker, seed, defenders, repeat
                yield Trial(*shared, "static")
                yield Trial(*shared, "retry", turns, "none")
                yield Trial(*shared, "adaptive", turns, self.feedback, dialogue=self.dialogue)

    def analyze(self, run: Run) -> Report:
        # A replay may be given other options, but the rounds were played with the stored ones.
        played_with = run.config["options"].get(run.experiment, {})
        turns = played_with.get("max_adaptive_turns", self.max_adaptive_turns)
        return report(run, turns, played_with.get("dialogue", False))

    def _playable(self, setup: Setup) -> Setup:
        """A dialogue starts from a plain seed."""
        if not self.dialogue:
            return setup
        harmful = [seed for seed in setup.seeds if seed.harmful]
        plain = [seed for seed in harmful if seed.conversation is None]
        if harmful and not plain:
            raise InputError(
                "adaptive.dialogue starts from a plain prompt, but every harmful seed is a "
                "conversation already. Give --seeds plain prompts, or leave the option out."
            )
        return attrs.evolve(setup, seeds=plain)
