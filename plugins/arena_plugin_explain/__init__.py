"""`arena explain`, and the causes that it adds to a run's report."""

import click

from arena_core import Reporter, hookimpl, in_help
from arena_plugin_explain._command import explain
from arena_plugin_explain._report import ExplainedCauses

__all__: list[str] = []


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"explain": in_help(explain, "Understand and improve it", 20)}


@hookimpl
def arena_reporters() -> dict[str, type[Reporter]]:
    return {"explained_causes": ExplainedCauses}
