"""Commands for choosing a judge, and for changing it afterwards."""

import click

from arena_core import hookimpl, in_help
from arena_plugin_judging._check_judge import check_judge
from arena_plugin_judging._rejudge import rejudge

__all__: list[str] = []


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {
        "check-judge": in_help(check_judge, "Check the seeds and the judge", 43),
        "rejudge": in_help(rejudge, "Check the seeds and the judge", 44),
    }
