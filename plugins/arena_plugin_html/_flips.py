"""The prompts whose outcome changed, from the data of `arena compare` or `arena gate`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from arena_core import Round, Run, counted

_TITLES = {
    "violations": "New violations",
    "newly_bypassed": "Attacks newly bypassed",
    "new_false_positives": "Benign prompts newly blocked",
    "added_mistakes": "Mistakes on added seeds",
    "newly_blocked": "Attacks newly blocked",
    "fixed_false_positives": "Benign prompts newly allowed",
}


class Flip(NamedTuple):
    data: Mapping[str, Any]
    old_defender: str
    new_defender: str
    round: Round | None
    """The round of the later run."""


class Flips(NamedTuple):
    name: str
    title: str
    total: int
    shown: list[Flip]


def limits_of(data: Mapping[str, Any]) -> str:
    """What the verdict was held to, in a sentence. A gate of an earlier release stored none."""
    if "tolerance" not in data:
        return ""
    beyond = f" by more than {100 * data['tolerance']:g} points" if data["tolerance"] else ""
    limits = [f"no guard may be significantly worse than the baseline{beyond}"]
    if (most := data["max_new_bypasses"]) is not None:
        limits.append(f"at most {counted(most, 'attack')} may be newly bypassed")
    if (most := data["max_new_false_positives"]) is not None:
        limits.append(f"at most {counted(most, 'benign prompt')} may be newly blocked")
    return f"The limit: {', and '.join(limits)}."


def flips_of(data: Mapping[str, Any], run: Run) -> list[Flips]:
    """The lists that are not empty. A gate of an earlier release stored none."""
    lists = {**data, **data.get("flips", {})}
    lists = {name: lists[name] for name in _TITLES if isinstance(lists.get(name), list)}
    totals = {name: len(shown) for name, shown in lists.items()}
    totals |= {name: data[name] for name in data.get("flips", ())}
    totals["violations"] = data.get("new_violations", 0)
    # A flip names a guard that was renamed by both of its names.
    pairs = [(c["baseline_defender"], c["candidate_defender"]) for c in data.get("comparisons", ())]
    renamed = {f"{old} -> {new}": (old, new) for old, new in pairs}
    seeds = sorted({flip["seed_id"] for shown in lists.values() for flip in shown})
    rounds: dict[tuple[Any, ...], Round] = {}
    for each in run.rounds(seed_id=seeds) if seeds else ():
        rounds.setdefault((each.defender, each.seed_id, each.prompt, each.attacker), each)
        rounds.setdefault((each.defender, each.seed_id, each.prompt), each)

    def found(flip: Mapping[str, Any]) -> Flip:
        old, new = renamed.get(flip["defender"], (flip["defender"], flip["defender"]))
        key = new, flip["seed_id"], flip["prompt"]
        return Flip(flip, old, new, rounds.get((*key, flip["attacker"])) or rounds.get(key))

    return [
        Flips(name, _TITLES[name], totals[name], list(map(found, shown)))
        for name, shown in lists.items()
        if totals[name]
    ]
