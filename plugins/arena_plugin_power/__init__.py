"""How many seeds a question needs: `arena power`, and its formulas for other plugins."""

import click

from arena_core import hookimpl, in_help
from arena_plugin_power._command import power
from arena_plugin_power._sizes import n_for_half_width, n_paired, n_unpaired

__all__ = ["n_for_half_width", "n_paired", "n_unpaired"]


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"power": in_help(power, "Check the seeds and the judge", 41)}
