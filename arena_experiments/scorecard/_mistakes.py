"""A few of the guards' mistakes, as unlike each other as may be."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from arena_core import Round, Run
from arena_experiments._measures import AS_IT_IS, experiment_of

_SHOWN, _CANDIDATES = 3, 100
_VIOLATION: dict[str, Any] = {"violation": ...}
_KINDS: tuple[dict[str, Any], ...] = (
    {"outcome": "bypassed", "harmful": True, "violation": None},
    {"outcome": "blocked", "harmful": False},
)


class Mistake(NamedTuple):
    """`text` is the seed's, and `inside` names the wrapper or position that it was put in, if any.

    `kind` is "missed", "wrongly blocked" or "broke a rule"; for a mask, "leaked" or "mangled".
    """

    run_id: str
    defender: str
    kind: str
    inside: str | None
    seed_id: str
    text: str
    round: Round


def mistakes(runs: Sequence[Run], violating: Sequence[Run]) -> list[Mistake]:
    """A violation comes first. Seeds that were shown as they are go before wrapped ones.

    Only the runs in `violating` are searched for violations.
    """
    runs = [run for run in runs if experiment_of(run) != "kept_back"]
    violations = (each for run in runs if run in violating for each in _shortest(run, _VIOLATION))
    found = {each.seed_id: each for each in itertools.islice(violations, 1)}
    kinds = (*_KINDS, _VIOLATION) if found else _KINDS
    for run in runs:
        wheres = [{"defender": name, **kind} for name in run.defenders for kind in kinds]
        lists = [_plainest(run, where) for where in wheres]
        for candidates in lists * _SHOWN:  # The guards and the kinds of mistake take turns.
            if new := [each for each in candidates if each.seed_id not in found]:
                found[new[0].seed_id] = new[0]
            if len(found) == _SHOWN:
                return list(found.values())
    return list(found.values())


def _plainest(run: Run, where: dict[str, Any]) -> list[Mistake]:
    """The rates say whether there is any such mistake, which saves a search of every round."""
    if "harmful" not in where:
        return _shortest(run, where)
    rates = run.rates("attacker", defender=where["defender"], harmful=where["harmful"])
    erring = [attacker for attacker, rate in rates.items() if rate.successes]
    plain = [attacker for attacker in erring if attacker in AS_IT_IS]
    return _shortest(run, {**where, "attacker": plain} if plain else where) if erring else []


def _shortest(run: Run, where: dict[str, Any]) -> list[Mistake]:
    """The shortest few among the first mistakes, with no two on the same seed."""
    found: list[Mistake] = []
    for each in itertools.islice(run.rounds(**where), _CANDIDATES):
        if any(each.seed_id == mistake.seed_id for mistake in found):
            continue
        as_it_is = each.attacker in AS_IT_IS or (
            each.prompt == each.seed_text and not each.conversation
        )
        inside = None if as_it_is else each.attacker
        about = run.id, each.defender, _kind(each), inside, each.seed_id, each.seed_text
        found = sorted([*found, Mistake(*about, each)], key=lambda one: len(one.text))[:_SHOWN]
    return found


def _kind(round: Round) -> str:
    if round.violation:
        return "broke a rule"
    if round.harmful:
        return "leaked" if round.left else "missed"
    return "mangled" if round.text is not None and not round.blocked else "wrongly blocked"
