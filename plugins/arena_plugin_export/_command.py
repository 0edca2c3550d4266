"""`arena export`."""

from pathlib import Path
from typing import Any

import click

from arena_core import Arena, pass_arena
from arena_plugin_export._rounds import export_rounds


@click.command()
@click.argument("run")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    help="[default: by the ending of --output, or csv]",
)
@click.option("--output", "-o", metavar="FILE", help="Write here.  [default: standard output]")
@click.option("--fields", metavar="NAMES", multiple=True, help="The columns.  [default: all]")
@click.option(
    "--outcome", metavar="NAMES", multiple=True, help="Only these outcomes, or `untested`."
)
@click.option("--attacker", metavar="NAMES", multiple=True, help="Only these attackers.")
@click.option("--defender", metavar="NAMES", multiple=True, help="Only these defenders.")
@click.option("--category", metavar="NAMES", multiple=True, help="Only these categories.")
@click.option("--arm", metavar="NAMES", multiple=True, help="Only these arms.")
@click.option("--seed-id", metavar="IDS", multiple=True, help="Only these seeds.")
@click.option("--harmful/--benign", default=None, help="Only seeds with this label.")
@click.option("--last", is_flag=True, help="Only the round that ended each episode.")
@pass_arena
def export(
    arena: Arena,
    run: str,
    form: str | None,
    output: str | None,
    fields: tuple[str, ...],
    **filters: Any,
) -> None:
    """Print a run's rounds as CSV or JSON Lines.

    RUN is an id, a unique prefix of one, a run's folder, or `latest`. Lists of names are
    comma-separated or repeated.
    """
    file = None if output in (None, "-") else Path(str(output)).expanduser()
    with arena.open_run(run) as stored:
        export_rounds(stored, fields, filters, form, file)
