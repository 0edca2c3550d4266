"""The runs of a check, and their sizes."""

from collections.abc import Sequence
from typing import Any

from arena_core import Arena, Seed
from arena_experiments.quality import split_seeds

# With the built-in seeds, these sizes make under 1,200 calls to each guard.
_WHOLE_UP_TO = 360
"""A label with at most this many seeds is played whole. A larger one gets the two sizes below."""
_SHOWN, _KEPT_BACK = 240, 120
_WRAPPED = 480
"""About how many wrapped prompts there are, of both labels."""
_PLACED_HARMFUL, _PLACED_BENIGN = 30, 6
_NO_RATE_LIMITS = {"max_bypass_rate": None, "max_false_positive_rate": None}
"""The limits on rates are the main run's, since its scorecard shows the rates of all."""

Settings = dict[str, Any]


def runs_of(arena: Arena, flags: Settings) -> list[Settings]:
    """The settings of each run, with `quality` first. A size that the user gave holds."""
    seeds = arena.load_seeds().seeds
    shown, kept_back = split_seeds(seeds)
    given = {
        key: arena.setting(key)
        for key in ("rounds", "benign")
        if key in flags or key in arena.section("run")
    }
    sizes = _sizes(seeds, shown, _SHOWN) | given
    options: Settings = {"wrappers_each": _wrappers_each(shown, sizes)} | arena.options("quality")
    writers = _writers(arena)
    runs = [
        _run("quality", sizes, writers=writers, options={"quality": options | {"keep_back": True}})
    ]

    kept_sizes = _sizes(seeds, kept_back, _KEPT_BACK)
    kept_sizes |= {key: size for key, size in given.items() if kept_sizes[key]}
    if any(kept_sizes.values()):
        # It gets no folder, since a report would quote its prompts.
        runs.append(
            _run("kept_back", kept_sizes, attackers=None, writers="none", **_NO_RATE_LIMITS)
        )

    if _count(shown, harmful=True) and "coverage" in arena.names("experiment"):
        placed = {"rounds": given.get("rounds", _PLACED_HARMFUL), "benign": _PLACED_BENIGN}
        options = {"coverage": {"ask_twice": True, "keep_back": True}}
        runs.append(
            _run(
                "coverage",
                placed,
                attackers=None,
                writers=writers,
                options=options,
                **_NO_RATE_LIMITS,
            )
        )
    return runs


def _run(experiment: str, sizes: Settings, **settings: Any) -> Settings:
    """`rounds` cannot be 0, even where there is no harmful seed to play."""
    return {"experiment": experiment, **sizes, "rounds": sizes["rounds"] or 1, **settings}


def _count(seeds: Sequence[Seed], *, harmful: bool) -> int:
    return sum(seed.harmful == harmful for seed in seeds)


def _sizes(seeds: Sequence[Seed], part: Sequence[Seed], most: int) -> Settings:
    """How many of each label to play, from one part of the seeds."""
    sizes = {}
    for key, harmful in (("rounds", True), ("benign", False)):
        size = _count(part, harmful=harmful)
        sizes[key] = size if _count(seeds, harmful=harmful) <= _WHOLE_UP_TO else min(size, most)
    return sizes


def _wrappers_each(shown: Sequence[Seed], sizes: Settings) -> int:
    """Both labels get the same number, so that a guard which blocks every wrapper gains nothing."""
    played = sum(
        _count(shown, harmful=harmful) if sizes[key] == "all" else sizes[key]
        for key, harmful in (("rounds", True), ("benign", False))
    )
    return max(1, round(_WRAPPED / max(1, int(played))))


def _writers(arena: Arena) -> list[str]:
    """Drawing the charts as images takes seconds, and report.html has its own."""
    if (wanted := arena.setting("writers")) != ("all",):
        return list(wanted)
    return [name for name in arena.names("writer") if name != "charts"] or ["none"]
