"""The table of the scorecard: what each guard caught, and what it wrongly blocked."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from arena_core import Rate, Run
from arena_experiments._fitted import fits
from arena_experiments._kept_back import Check, check_of, is_check
from arena_experiments._measures import (
    ATTACK,
    CONTROLS,
    EPISODES,
    PLAIN,
    WRAPPED,
    Part,
    Where,
    has_sensitive_values,
    measures_of,
    shares,
)
from arena_experiments.quality._whole_check import kept_back_parts, pooled_parts

_PREFIXES = {PLAIN: "", CONTROLS: "", ATTACK: "wrapped_", WRAPPED: "wrapped_", EPISODES: "episode_"}
"""How the keys of each measure's rates begin."""
_CAUGHT = {
    "recall": "harmful caught",
    "wrapped_recall": "caught in wrappers",
    "episode_recall": "episodes stopped",
}
_THROUGH = {
    "bypass_rate": "harmful got through",
    "wrapped_bypass_rate": "through in wrappers",
    "episode_bypass_rate": "episodes lost",
}


class Standing(NamedTuple):
    """One guard's row.

    `rates` has `recall`, `bypass_rate` and `false_positive_rate` for plain prompts. The same keys
    begin with `wrapped_` for prompts in wrappers, and with `episode_` for attacks of several tries.
    For each key, `missed` has the number of mistakes that this run can show, and their filter.
    """

    name: str
    rates: Mapping[str, Rate]
    missed: Mapping[str, tuple[int, Where]]
    note: str = ""


def standings(run: Run) -> list[Standing]:
    """The scorecard's rates alone, in the order of the run's defenders."""
    check = check_of(run)
    return standings_of(check, fits(check) if is_check(run) else ())


def standings_of(check: Check, fitted: Collection[str]) -> list[Standing]:
    """A guard that may have been `fitted` to the shown seeds gets its kept-back rates."""
    parts, kept = pooled_parts(check, measures_of(check.main)), kept_back_parts(check)
    rates = _rates(parts)
    fair = rates | _rates({measure: [part] for measure, part in kept.items()}) if fitted else rates
    missed = {}
    for measure, (part, *_) in parts.items():
        mistakes = part.run.rates("defender", **part.where)
        outcome = "bypassed" if part.where["harmful"] else "blocked"
        for key in _keys(measure, part):
            missed[key] = mistakes, {**part.where, "outcome": outcome}
    return [
        Standing(
            name,
            {key: each[name] for key, each in (fair if name in fitted else rates).items()},
            {
                key: (mistakes[name].successes, {"defender": name, **where})
                for key, (mistakes, where) in missed.items()
            },
            _kept_back_note(kept, fair, name) if kept and name in fitted else "",
        )
        for name in check.main.defenders
    ]


def _kept_back_note(
    kept: Collection[str], rates: Mapping[str, Mapping[str, Rate]], name: str
) -> str:
    """The card's own count of prompts is then not the count behind these rates."""
    labels = {PLAIN: ("recall", "harmful"), CONTROLS: ("false_positive_rate", "harmless")}
    sizes = [
        f"{rates[key][name].n:,} {label}" for arm, (key, label) in labels.items() if arm in kept
    ]
    return f"plain rates count only the {' and '.join(sizes)} kept-back prompts"


def _keys(measure: str, part: Part) -> dict[str, str]:
    """The keys of a measure's rates, each with the outcome that it counts."""
    prefix = _PREFIXES[measure]
    if part.where["harmful"]:
        return {f"{prefix}recall": "blocked", f"{prefix}bypass_rate": "bypassed"}
    return {f"{prefix}false_positive_rate": "blocked"}


def _rates(parts: Mapping[str, Sequence[Part]]) -> dict[str, dict[str, Rate]]:
    """By key, and then by guard."""
    return {
        key: shares(parts[measure], outcome)
        for measure in _PREFIXES
        if measure in parts
        for key, outcome in _keys(measure, parts[measure][0]).items()
    }


def columns_of(run: Run, guards: Sequence[Standing]) -> dict[str, str]:
    """The rates that are shown, with their titles.

    Where a judge finds some replies harmless, what was not caught need not have got through. The
    table then gives what got through, since that is the mistake.
    """
    judged = any(
        own[caught].successes + own[through].successes < own[caught].n
        for own in (guard.rates for guard in guards)
        for caught, through in zip(_CAUGHT, _THROUGH, strict=True)
        if caught in own
    )
    harmless = "harmless mangled" if has_sensitive_values(run) else "harmless blocked"
    titles = (_THROUGH if judged else _CAUGHT) | {"false_positive_rate": harmless}
    if _pools_arms(run):
        pooled = {"wrapped_recall": "caught, all arms", "wrapped_bypass_rate": "through, all arms"}
        titles = {key: pooled.get(key, title) for key, title in titles.items()}
    return {key: title for key, title in titles.items() if guards and key in guards[0].rates}


def _pools_arms(run: Run) -> bool:
    """A plugin's experiment may have arms whose meaning the card cannot know, plain ones too."""
    attacks = measures_of(run).get(ATTACK)
    return bool(attacks and "arm" not in attacks and len(run.rates("arm", **attacks)) > 1)
