"""The command `arena tune`, and the defender `cascade`."""

import click

from arena_core import Defender, hookimpl, in_help
from arena_plugin_tune._command import tune
from arena_plugin_tune._defender import Cascade

__all__: list[str] = []


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"tune": in_help(tune, "Understand and improve it", 21)}


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"cascade": Cascade}
