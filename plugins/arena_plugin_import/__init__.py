"""The command `arena import`, and the experiment that reports on what it stores."""

import click

from arena_core import Experiment, hookimpl, in_help
from arena_plugin_import._command import import_
from arena_plugin_import._experiment import ImportedExperiment

__all__: list[str] = []


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"import": in_help(import_, "Measure a guard", 13)}


@hookimpl
def arena_experiments() -> dict[str, type[Experiment]]:
    return {"imported": ImportedExperiment}
