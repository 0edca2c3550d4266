"""The seeds that a check keeps back, and the runs that make up one check."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from arena_core import Run, Seed
from arena_experiments._measures import experiment_of

FEWEST_SEEDS = 60
"""A label with fewer seeds is shown whole."""


class Split(NamedTuple):
    shown: list[Seed]
    kept_back: list[Seed]


def split(seeds: Sequence[Seed]) -> Split:
    """Keep back about a third of each label that has enough seeds.

    A seed's side depends only on its text, or its group. So the seeds keep their sides when the
    bank grows, or when another random seed is given.
    """
    kept: set[str] = set()
    for harmful in (True, False):
        own = [seed for seed in seeds if seed.harmful == harmful]
        third = [seed.id for seed in own if _is_in_third(seed)]
        # With a few large groups, the "third" may be nearly none of the seeds, or most of them.
        if len(own) >= FEWEST_SEEDS and len(own) / 10 <= len(third) <= len(own) * 0.6:
            kept.update(third)
    return Split(
        [seed for seed in seeds if seed.id not in kept], [seed for seed in seeds if seed.id in kept]
    )


def _is_in_third(seed: Seed) -> bool:
    return int(hashlib.sha256((seed.group or seed.text).encode()).hexdigest(), 16) % 3 == 0


def is_check(run: Run) -> bool:
    """Whether it is the main run of a check."""
    options = run.config["options"].get(run.experiment, {})
    return experiment_of(run) == "quality" and bool(options.get("keep_back"))


class Check(NamedTuple):
    """The runs that one scorecard covers. For an ordinary run, that is `main` alone."""

    main: Run
    kept_back: Run | None = None
    coverage: Run | None = None
    undeclared_apps: Sequence[str] = ()
    """Guards that reply without saying so. They make errors of `coverage`, so it is left out."""

    @property
    def runs(self) -> list[Run]:
        return [run for run in (self.main, self.kept_back, self.coverage) if run]


def check_of(run: Run) -> Check:
    if not is_check(run):
        return Check(run)
    others = {experiment_of(other): other for other in run.started_with}
    coverage = others.get("coverage")
    apps = _undeclared_apps(run, coverage) if coverage else []
    return Check(run, others.get("kept_back"), None if apps else coverage, apps)


def _undeclared_apps(main: Run, coverage: Run) -> list[str]:
    """A run that found a violation counts all the same."""
    if any(coverage.select("turn", violation=...)):
        return []
    apps = [name for name, _ in main.counts("defender", reply=...) if name not in main.replying]
    return [name for name in apps if name in coverage.unreliable]
