"""Adaptive against retry: the paired test, and what the stored prompts say of the comparison."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from arena_core import Comparison, Rate, Run
from arena_core.stats import Paired
from arena_experiments._overlap import adjusted
from arena_experiments._wording import ALPHA
from arena_experiments.adaptive._arms import Pairing


class Learning(NamedTuple):
    test: Paired
    adjusted_p_value: float
    dropped: int
    prompts_differ: bool

    @property
    def significant(self) -> bool:
        return self.adjusted_p_value < ALPHA

    @property
    def learns(self) -> bool:
        """The verdict. Where both arms sent the same prompts, a difference is the defender's."""
        gain = self.significant and (self.test.difference or 0) > 0
        return gain and self.prompts_differ and not self.unreliable

    @property
    def unreliable(self) -> bool:
        """The rule for a rate's errors, applied to the pairs that were dropped."""
        return Rate(n=self.test.n, errors=self.dropped, ci=self.test.ci).unreliable

    def as_data(self) -> dict[str, Any]:
        return {
            **self.test.as_data(),
            "adjusted_p_value": self.adjusted_p_value,
            "significant": self.significant,
            "learns": self.learns,
            "dropped": self.dropped,
            "unreliable": self.unreliable,
        }


def learning(run: Run, differ: Mapping[str, bool | None]) -> dict[Pairing, Learning]:
    """The headline is a single test. The pairings are many, so theirs are adjusted together.

    `differ` says for each attacker whether the defenders saw anything else in the two arms.
    """
    whole = run.compare("arm", "retry", "adaptive")
    pairings = list(itertools.product(run.attackers, run.defenders))
    parts: dict[Any, Comparison] = {pairings[0]: whole} if len(pairings) == 1 else {}
    parts = parts or run.comparisons("arm", "retry", "adaptive", "attacker", "defender")
    tests = {pairing: parts[pairing].test for pairing in pairings}
    p_values = adjusted({pairing: test.p_value for pairing, test in tests.items() if test.n})
    headline = whole.test
    return {
        None: Learning(headline, headline.p_value, whole.dropped, any(differ.values())),
        **{
            p: Learning(tests[p], p_values.get(p, 1.0), parts[p].dropped, bool(differ[p[0]]))
            for p in pairings
        },
    }


def same_prompts(run: Run, turns: int) -> dict[str, bool | None]:
    """Whether each attacker sent the same later prompts with its history as without.

    It is None for one that never made a later prompt in both arms.
    """
    same: dict[str, bool | None] = dict.fromkeys(run.attackers)
    undecided = len(same)
    blind: dict[tuple[int, int], str] = {}
    retry_trial = -2
    fields = ("trial", "position", "turn", "arm", "attacker", "prompt")
    for trial, position, turn, arm, attacker, prompt in run.select(
        *fields, turn=list(range(2, turns + 1)), prompt=...
    ):
        if arm == "retry":
            if trial != retry_trial:
                blind, retry_trial = {}, trial
            blind[position, turn] = prompt
        # The plan puts each adaptive trial right after its retry twin.
        elif trial == retry_trial + 1 and same[attacker] is not False and (position, turn) in blind:
            same[attacker] = blind[position, turn] == prompt
            undecided -= not same[attacker]
            if not undecided:
                break
    return same


def repeated_itself(run: Run, attacker: str) -> bool:
    """Whether its retries all repeated their episode's first prompt, and so controlled nothing."""
    first, repeated = None, False
    for turn, prompt in run.select("turn", "prompt", arm="retry", attacker=attacker, prompt=...):
        if turn == 1:
            first = prompt
        elif prompt != first:
            return False
        else:
            repeated = True
    return repeated


def failures_looked_alike(run: Run, defenders: Sequence[str]) -> bool:
    """Whether the failed tries against each of these defenders all gave the same feedback.

    A filter that only says "blocked" tells nothing but that another try is due.
    """
    shown = ["outcome", "reply"]
    if run.config["options"].get(run.experiment, {}).get("feedback") == "full":
        shown += ["score", "reason"]
    first: dict[str, list[Any]] = {}
    failures = run.select("defender", *shown, arm="adaptive", last=False, defender=defenders)
    return all(first.setdefault(name, feedback) == feedback for name, *feedback in failures)
