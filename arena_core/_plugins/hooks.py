"""The specification of each hook."""

from collections.abc import Mapping, Sequence

import click
import pluggy

from arena_core._model.agents import Attacker, Defender, Judge
from arena_core._model.reports import Report
from arena_core._plugins.components import (
    ArtifactWriter,
    Executor,
    Experiment,
    Reporter,
    SeedBank,
    Target,
)
from arena_core._store.run import Run

hookimpl = pluggy.HookimplMarker("arena")
_hookspec = pluggy.HookspecMarker("arena")


@_hookspec
def arena_attackers() -> Mapping[str, type[Attacker]]:
    """Attackers, for `--attackers`. One is built when a plan names it."""
    raise NotImplementedError


@_hookspec
def arena_defenders() -> Mapping[str, type[Defender]]:
    """Defenders, for `--defenders` and `arena try`. One is built when a plan names it."""
    raise NotImplementedError


@_hookspec
def arena_judges() -> Mapping[str, type[Judge]]:
    """Judges, for `--judge`. A run's judge is called on what its defenders allow."""
    raise NotImplementedError


@_hookspec
def arena_experiments() -> Mapping[str, type[Experiment]]:
    """Experiments, for `--experiment`. Each plans before a run, and analyses after it."""
    raise NotImplementedError


@_hookspec
def arena_reporters() -> Mapping[str, type[Reporter]]:
    """Reporters, all called after every run and replay."""
    raise NotImplementedError


@_hookspec
def arena_artifact_writers() -> Mapping[str, type[ArtifactWriter]]:
    """Writers, for `--writers`. By default all are called after every run and replay."""
    raise NotImplementedError


@_hookspec
def arena_seed_banks() -> Mapping[str, type[SeedBank]]:
    """Banks, for `--seeds`. One is loaded once, before a new run is recorded."""
    raise NotImplementedError


@_hookspec
def arena_executors() -> Mapping[str, type[Executor]]:
    """Executors, for `--executor`. One is started before the first round of a command."""
    raise NotImplementedError


@_hookspec
def arena_commands() -> Mapping[str, click.Command]:
    """Extra `arena` subcommands. The core's own names cannot be taken.

    The table of arena.toml that has a command's name is left to its plugin: see `Arena.section`.
    """
    raise NotImplementedError


@_hookspec(firstresult=True)
def arena_target(target: str) -> Target | None:
    """What a defender that is written with a colon stands for, or None if it is not yours.

    The bundled plugins are asked last. Raise `InputError` to say why a target cannot work.
    """
    raise NotImplementedError


@_hookspec(firstresult=True)
def arena_summary(runs: Sequence[tuple[Run, Report]]) -> bool | None:
    """Print the screen that follows a command's runs, which each come with their report.

    Return True if yours is the whole screen, or None to let the next plugin print too. The bundled
    plugins are asked last. It is not called under `--full` or `--json`.
    """
    raise NotImplementedError
