"""The command `arena check`."""

import click

from arena_core import hookimpl, in_help
from arena_plugin_check._command import check

__all__: list[str] = []


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"check": in_help(check, "Measure a guard", 10)}
