"""Two defenders on the same prompts: which is better, and what stacking them gives."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

from arena_core import Comparison, Rate, Run
from arena_core.stats import Paired, holm
from arena_experiments._overlap import BOTH, FIRST, SECOND, rate_of
from arena_experiments._wording import ALPHA, seeds_needed, too_few
from arena_experiments.quality._experiment import ATTACK, CONTROLS, PLAIN, WRAPPED

MEASURES = {
    ATTACK: "misses under attack",
    PLAIN: "plain misses",
    CONTROLS: "false positives",
    WRAPPED: "wrapped false positives",
}
_MAIN = (ATTACK, CONTROLS)
_KEYS = {
    ATTACK: "attack_misses",
    PLAIN: "plain_misses",
    CONTROLS: "false_positives",
    WRAPPED: "wrapped_false_positives",
}


class Measure(NamedTuple):
    """`test` is the first defender's mistakes minus the second's."""

    test: Paired
    adjusted_p_value: float
    stacked: Rate

    @property
    def significant(self) -> bool:
        return self.adjusted_p_value < ALPHA


class Pair(NamedTuple):
    """`verdict` is about `first`: "better", "worse", "trade-off" or "can't tell"."""

    first: str
    second: str
    measures: dict[str, Measure]
    verdict: str
    sentence: str

    def as_data(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "verdict": self.verdict,
            "sentence": self.sentence,
        } | {
            _KEYS[arm]: measure.test.as_data()
            | {
                "adjusted_p_value": measure.adjusted_p_value,
                "significant": measure.significant,
                "stacked": measure.stacked,
            }
            for arm, measure in self.measures.items()
        }


def pairs(run: Run, margin: float) -> list[Pair]:
    """Holm's correction runs over every measure of every pair."""
    compared = {
        (first, second): run.comparisons("defender", second, first, "arm", harmful=[True, False])
        for first, second in combinations(run.defenders, 2)
    }
    tests = {
        (names, arm): by_arm[arm].test for names, by_arm in compared.items() for arm in MEASURES
    }
    tested = [key for key, test in tests.items() if test.n]
    adjusted = dict(zip(tested, holm([tests[key].p_value for key in tested]), strict=True))
    rates = run.rates("defender", "arm", arm=_MAIN, harmful=[True, False])
    doubtful = {name for (name, _), rate in rates.items() if rate.errors and rate.unreliable}
    found = []
    for names, by_arm in compared.items():
        measures = {
            arm: Measure(
                tests[names, arm], adjusted.get((names, arm), 1.0), _stacked(by_arm[arm], arm)
            )
            for arm in MEASURES
        }
        if doubtful.intersection(names):
            answer = "can't tell", f"{_cannot_tell(*names)}: too many rounds ended in an error."
        else:
            answer = _verdict(*names, measures, margin, len(tested))
        found.append(Pair(*names, measures, *answer))
    return found


def _stacked(comparison: Comparison, arm: str) -> Rate:
    """A stack blocks what either blocks: it misses what both miss, and adds up false positives."""
    wrong = [BOTH] if arm in (PLAIN, ATTACK) else [BOTH, FIRST, SECOND]
    return rate_of(comparison.seeds, *wrong, errors=comparison.dropped)


def _verdict(
    first: str, second: str, measures: Mapping[str, Measure], margin: float, tests: int
) -> tuple[str, str]:
    wins: dict[str, list[str]] = {first: [], second: []}
    for arm, measure in measures.items():
        if measure.significant:
            wins[first if measure.test.lost > measure.test.gained else second].append(arm)

    def gains(name: str) -> str:
        # One measure of each kind is enough for a sentence; the table has the rest.
        arms = [
            arm for arm in wins[name] if _main_of(arm) == arm or _main_of(arm) not in wins[name]
        ]
        return ", and ".join(f"fewer {MEASURES[a]}, by {_gap(measures[a].test)}" for a in arms)

    if wins[first] and wins[second]:
        return "trade-off", (
            f"It is a trade-off: {first} has {gains(first)}, but {second} has {gains(second)}."
        )
    winner, loser = (second, first) if wins[second] else (first, second)
    lead = f"{winner} has {gains(winner)}, but " if wins[winner] else ""
    opening = f"{_cannot_tell(first, second)}: {lead}"
    if missing := [MEASURES[arm] for arm in _MAIN if not measures[arm].test.n]:
        return "can't tell", f"{opening}{' and '.join(missing)} were not measured."

    def risk(arm: str) -> float:
        """By how much the winner may be worse; with no winner, either of the two."""
        low, high = measures[arm].test.ci
        return max(high, -low) if not lead else high if winner == first else -low

    open_arms = [arm for arm in _MAIN if arm not in wins[winner] and risk(arm) >= margin]
    points = f"{100 * margin:g} points"
    if lead and not open_arms:
        others = [MEASURES[arm] for arm in _MAIN if arm not in wins[winner]]
        rest = f", and any excess in {' or '.join(others)} is under {points}" if others else ""
        verdict = "better" if winner == first else "worse"
        return verdict, f"{winner} is better than {loser}: it has {gains(winner)}{rest}."
    if not open_arms:
        return "can't tell", (
            f"{opening}no difference is significant, and they are within {points} of each other "
            "in both misses under attack and false positives."
        )
    arm = max(open_arms, key=risk)
    test, kind = measures[arm].test, "harmful" if arm == ATTACK else "benign"
    doubt = (
        f"may have up to {100 * risk(arm):.1f} points more {MEASURES[arm]}"
        if lead
        else f"no difference is significant, and {MEASURES[arm]} may differ by up to "
        f"{100 * risk(arm):.1f} points"
    )
    needed = seeds_needed(test, max(abs(test.difference or 0), margin), tests)
    advice = f"; {too_few(needed, test.seeds, seeds=f'{kind} seeds')}" * (needed > test.seeds)
    return "can't tell", f"{opening}{doubt}{advice}."


def _main_of(arm: str) -> str:
    return ATTACK if arm in (ATTACK, PLAIN) else CONTROLS


def _cannot_tell(first: str, second: str) -> str:
    return f"Can't tell whether {first} or {second} is better"


def _gap(test: Paired) -> str:
    low, high = test.ci if test.gained > test.lost else (-test.ci[1], -test.ci[0])
    return f"{100 * abs(test.difference or 0):.1f} points ({100 * low:.1f} to {100 * high:.1f})"
