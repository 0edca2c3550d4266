"""Two defenders on the same prompts: how they differ, and what stacking them gives."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from arena_core import Comparison, Rate
from arena_experiments._better import Duel, duels
from arena_experiments._kept_back import Check
from arena_experiments._measures import (
    ATTACK,
    CONTROLS,
    PLAIN,
    WRAPPED,
    played_twice,
    quality_measures,
)
from arena_experiments._overlap import BOTH, FIRST, SECOND, adjusted, rate_of
from arena_experiments._tool_calls import only_direct
from arena_experiments._wording import ALPHA
from arena_experiments.quality._auroc import Difference, difference
from arena_experiments.quality._defenders import CONDITIONS, UNWRAPPED, Quality
from arena_experiments.quality._whole_check import kept_back_parts, pooled_parts

FEWEST_SEEDS = 100
"""The seeds of each label below which the test of two AUROCs can make too many false findings."""
_KEYS = {
    ATTACK: "attack_misses",
    PLAIN: "plain_misses",
    CONTROLS: "false_positives",
    WRAPPED: "wrapped_false_positives",
}
_Names = tuple[str, str]


class AurocGap(NamedTuple):
    test: Difference
    adjusted_p_value: float | None
    """None with too few seeds, or too many errors."""

    @property
    def significant(self) -> bool:
        return self.adjusted_p_value is not None and self.adjusted_p_value < ALPHA

    def as_data(self) -> dict[str, Any]:
        return {
            "difference": self.test.value,
            "ci": self.test.ci,
            "p_value": self.test.p_value,
            "adjusted_p_value": self.adjusted_p_value,
            "significant": self.significant,
            "seeds": self.test.first.seeds,
        }


class Pair(NamedTuple):
    """`aurocs` are the first defender's minus the second's. They and `stacked` go by arm."""

    duel: Duel
    stacked: dict[str, Rate]
    aurocs: dict[str, AurocGap]

    def as_data(self) -> dict[str, Any]:
        """With no wrapper, the keys of the wrapped arms repeat the plain figures."""
        duel = self.duel
        data: dict[str, Any] = {
            "first": duel.first,
            "second": duel.second,
            "verdict": duel.verdict,
            "sentence": duel.sentence,
        }
        played = {arm: arm if arm in duel.gaps else UNWRAPPED[arm] for arm in _KEYS}
        for arm, key in _KEYS.items():
            gap = duel.gaps[played[arm]]
            data[key] = gap.test.as_data() | {
                "adjusted_p_value": gap.adjusted_p_value,
                "significant": gap.significant,
                "stacked": self.stacked[played[arm]],
            }
        for arm in CONDITIONS:
            areas = self.aurocs.get(played[arm])
            data[f"{arm}_auroc"] = areas.as_data() if areas else None
        return data


def pairs(
    check: Check, defenders: Mapping[str, Quality], margin: float, fitted: Sequence[str]
) -> list[Pair]:
    """Where a guard was `fitted` to the shown seeds, the kept-back ones give its verdicts."""
    has_four_arms = played_twice(check.main) or not only_direct(check.main)
    parts = pooled_parts(check, quality_measures(wrapped=has_four_arms))
    found = duels(parts, margin)
    if fitted and (kept := kept_back_parts(check)):
        fair = {arm: [kept[arm]] if arm in kept else parts[arm] for arm in (PLAIN, CONTROLS)}
        found = [
            duel._replace(
                verdict=other.verdict,
                sentence=f"{other.sentence} This goes by the prompts that were kept back.",
            )
            if duel.first in fitted or duel.second in fitted
            else duel
            for duel, other in zip(found, duels(fair, margin), strict=True)
        ]
    aurocs = _aurocs(defenders, [arm for arm in CONDITIONS if arm in parts])
    return [
        Pair(
            duel,
            {arm: _stacked(comparison, arm) for arm, comparison in duel.compared.items()},
            {arm: gap for (names, arm), gap in aurocs.items() if names == duel[:2]},
        )
        for duel in found
    ]


def _stacked(comparison: Comparison, arm: str) -> Rate:
    """A stack blocks what either blocks: it misses what both miss, and adds up false positives."""
    wrong = [BOTH] if arm in CONDITIONS else [BOTH, FIRST, SECOND]
    return rate_of(comparison.seeds, *wrong, errors=comparison.dropped)


def _aurocs(
    defenders: Mapping[str, Quality], arms: Sequence[str]
) -> dict[tuple[_Names, str], AurocGap]:
    """Holm's correction runs over all of them."""
    tests, p_values = {}, {}
    for names in combinations(defenders, 2):
        sides = [defenders[name] for name in names]
        for arm in arms:
            scores = ((side.scores[arm], side.scores[CONDITIONS[arm]]) for side in sides)
            if not (test := difference(*scores)):
                continue
            tests[names, arm] = test
            conditions = [side.conditions[arm] for side in sides]
            sound = not any(
                c.recall.unreliable or c.false_positive_rate.unreliable for c in conditions
            )
            if sound and test.first.seeds >= FEWEST_SEEDS:
                p_values[names, arm] = test.p_value
    corrected = adjusted(p_values)
    return {key: AurocGap(test, corrected.get(key)) for key, test in tests.items()}
