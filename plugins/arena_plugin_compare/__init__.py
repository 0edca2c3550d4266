"""`arena compare` and `arena gate`, and a reader for runs that may have no database."""

import click

from arena_core import hookimpl, in_help
from arena_plugin_compare._command import compare
from arena_plugin_compare._comparison import compare_runs
from arena_plugin_compare._gate.command import gate
from arena_plugin_compare._lookup import read_run
from arena_plugin_compare._saved import SavedRun

__all__ = ["SavedRun", "compare_runs", "read_run"]


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {
        "compare": in_help(compare, "Catch regressions", 31),
        "gate": in_help(gate, "Catch regressions", 30),
    }
