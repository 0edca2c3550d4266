"""`arena dashboard`: the stored runs in a browser, served by Datasette."""

import importlib.util

import click

from arena_core import Arena, InputError, hookimpl, in_help, pass_arena
from arena_plugin_dashboard._server import serve

__all__: list[str] = []


@click.command("dashboard")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. There is no login: anyone who can reach it can read every run.",
)
@click.option(
    "--port", default=8001, show_default=True, type=click.IntRange(0, 65535), metavar="N",
    help="0 takes any free port.",
)  # fmt: skip
@click.option(
    "--allow-host",
    "allowed",
    multiple=True,
    metavar="NAME",
    help="A further host name to answer to, such as a proxy's.",
)
@click.option("--open", "launch", is_flag=True, help="Open it in a browser.")
@pass_arena
def command(arena: Arena, host: str, port: int, allowed: tuple[str, ...], launch: bool) -> None:
    """Browse the runs, their reports and their rounds."""
    if importlib.util.find_spec("datasette") is None:
        raise InputError(
            "the dashboard needs Datasette. Install it: pip install 'red-team-arena[dashboard]'"
        )
    serve(arena, host, port, allowed, launch)


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"dashboard": in_help(command, "Understand and improve it", 22)}
