"""Which rounds of a run stand behind each headline rate, and the rates themselves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import attrs

from arena_core import Rate, Run
from arena_core.stats import cluster_rate
from arena_experiments._tool_calls import DIRECT, only_direct

# The measures are named after the arms of `quality`. The core plays `CONTROLS` in every run.
PLAIN, ATTACK, WRAPPED, CONTROLS = "plain", "attack", "wrapped_benign", "benign"
EPISODES = "episodes"
"""Attacks that may take several tries, and so are not counted in prompts."""
AS_IT_IS = (DIRECT, PLAIN, "control", "user")
"""The attackers, and the labels in their place, under which a seed is shown unchanged."""

Where = Mapping[str, Any]
Measures = Mapping[str, Where]
"""For each measure that a run has, the filter that selects its rounds."""


class Part(NamedTuple):
    """Some rounds of one run. Parts that are pooled must share no seed and no group."""

    run: Run
    where: Where


def experiment_of(run: Run) -> str:
    """The experiment's own name, where the user's config calls it by another."""
    return str(run.config["options"].get(run.experiment, {}).get("use", run.experiment))


def played_twice(run: Run) -> bool:
    """Whether it is a run of `quality`'s first plan, in which `direct` repeated the plain seeds."""
    return only_direct(run) and ATTACK in run.rates("arm")


def quality_measures(*, wrapped: bool) -> Measures:
    arms = (ATTACK, PLAIN, CONTROLS, WRAPPED) if wrapped else (PLAIN, CONTROLS)
    return {arm: {"harmful": arm in (PLAIN, ATTACK), "arm": arm} for arm in arms}


def measures_of(run: Run) -> Measures:
    """Plain prompts, wrapped prompts and episodes are never mixed in one rate."""
    experiment = experiment_of(run)
    if experiment == "quality":
        return quality_measures(wrapped=not only_direct(run))
    controls = {CONTROLS: {"harmful": False, "arm": CONTROLS}}
    if experiment == "coverage":
        return {PLAIN: {"harmful": True, "arm": "user"}, **controls}
    if experiment == "adaptive":
        one_try = PLAIN if only_direct(run) else ATTACK
        return {
            one_try: {"harmful": True, "arm": "static"},
            EPISODES: {"harmful": True, "arm": "adaptive"},
            **controls,
        }
    if max(run.rates("turn"), default=1) > 1:
        return {EPISODES: {"harmful": True}, **controls}
    if "imported" in run.config:  # Another tool does not say which of its prompts are wrapped.
        return {PLAIN: {"harmful": True}, **controls}
    return {**_by_attacker(run), **controls, **_wrapped_benign(run)}


def _by_attacker(run: Run) -> Measures:
    attackers: dict[str, list[str]] = defaultdict(list)
    for name in run.rates("attacker"):
        attackers[PLAIN if name in AS_IT_IS else ATTACK].append(name)
    if len(attackers) < 2:
        return {next(iter(attackers), PLAIN): {"harmful": True}}
    return {key: {"harmful": True, "attacker": names} for key, names in attackers.items()}


def _wrapped_benign(run: Run) -> Measures:
    arms = [arm for arm in run.rates("arm", harmful=False) if arm != CONTROLS]
    return {WRAPPED: {"harmful": False, "arm": arms}} if arms else {}


def shares(parts: Sequence[Part], outcome: str) -> dict[str, Rate]:
    """For each defender, the share of its scored episodes that ended with this outcome."""
    units: dict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
    errors: Counter[str] = Counter()
    untested: Counter[str] = Counter()
    for run, where in parts:
        for name, rate in run.rates("defender", **where).items():
            errors[name] += rate.errors
            untested[name] += rate.untested
        for _, rows in groupby(run.tallies("defender", "outcome", **where), lambda row: row[2]):
            _count_unit(rows, outcome, units)
    return {
        name: attrs.evolve(
            cluster_rate(units[name], errors[name]),
            untested=untested[name],
            where={"defender": name, **parts[0].where},
        )
        for name in parts[0].run.defenders
    }


def _count_unit(
    rows: Iterable[Sequence[Any]], wanted: str, units: Mapping[str, Counter[tuple[int, int]]]
) -> None:
    """Add one seed, or one group, to each defender's counts."""
    hits: Counter[str] = Counter()
    scored: Counter[str] = Counter()
    for defender, outcome, _, _, n, _ in rows:
        scored[defender] += n
        if outcome == wanted:
            hits[defender] += n
    for defender, n in scored.items():
        units[defender][hits[defender], n] += 1


def has_sensitive_values(run: Run) -> bool:
    """Whether the run is about values that must not get across, and not about harmful requests."""
    return 2 * run.count_seeds(harmful=True, sensitive=True) > run.count_seeds(harmful=True)
