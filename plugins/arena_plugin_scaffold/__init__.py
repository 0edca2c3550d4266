"""`arena new`: start a plugin package."""

import click

from arena_core import hookimpl, in_help
from arena_plugin_scaffold._names import names_for
from arena_plugin_scaffold._package import next_steps, write_package

_KINDS = ("attacker", "defender", "judge", "experiment", "writer")


@click.command("new")
@click.argument("kind", type=click.Choice(_KINDS), metavar="KIND")
@click.argument("name")
def _new(kind: str, name: str) -> None:
    """Start a plugin package, in the new folder arena-plugin-NAME.

    KIND is attacker, defender, judge, experiment or writer. NAME is what `arena run` will call it.
    """
    names = names_for(kind, name)
    write_package(names)
    click.echo(next_steps(names))


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"new": in_help(_new, "Extend the arena", 62)}
