"""`arena replay`."""

import signal

import click

from arena_core._cli.flags import pass_arena
from arena_core._cli.results import print_results
from arena_core._cli.terminal import progress_bar
from arena_core._session.arena import Arena


@click.command("replay")
@click.argument("run")
@click.option("--writers", metavar="NAMES", multiple=True, help="Default: those of the run.")
@click.option("--full", is_flag=True, help="Print every table and note.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as a JSON array.")
@pass_arena
def command(arena: Arena, run: str, writers: tuple[str, ...], full: bool, as_json: bool) -> None:
    """Rebuild a run's folder from the database.

    RUN is an id, a unique prefix of one, a run's folder, or `latest`.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar():
        result = (arena.with_settings(writers=writers) if writers else arena).replay(run)
    print_results([result], as_json=as_json, full=full)
    raise SystemExit(3 if result.problems else 0)
