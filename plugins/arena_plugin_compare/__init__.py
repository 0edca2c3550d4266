"""`arena compare`, a reader for runs that may have no database, and what `arena gate` builds on."""

import click

from arena_core import hookimpl, in_help
from arena_plugin_compare._command import compare
from arena_plugin_compare._comparison import RunComparison, compare_runs
from arena_plugin_compare._criteria import Criteria, comparison_flags
from arena_plugin_compare._lookup import read_run
from arena_plugin_compare._output import comment, print_comparison
from arena_plugin_compare._prompts import ComparedRound
from arena_plugin_compare._saved import SavedRun

__all__ = [
    "ComparedRound",
    "Criteria",
    "RunComparison",
    "SavedRun",
    "comment",
    "compare_runs",
    "comparison_flags",
    "print_comparison",
    "read_run",
]


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"compare": in_help(compare, "Catch regressions", 31)}
