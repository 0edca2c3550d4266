"""The command `arena import`."""

from pathlib import Path

import click

from arena_core import Arena, pass_arena, print_results
from arena_plugin_import._formats import source_of
from arena_plugin_import._source import Choices


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--detector", metavar="NAME", help="For garak: count only this detector's hits.")
@click.option("--scorer", metavar="NAME", help="For Inspect: the score that judges an attack.")
@click.option(
    "--bypass-when",
    metavar="VALUE",
    multiple=True,
    help="What means that the attack worked. For Inspect: a score, such as C or '>=0.5'. For "
    "promptfoo: an assertion's result, as TYPE=fail, TYPE=pass or TYPE=never.",
)
@click.option("--full", is_flag=True, help="Print every table and note.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as a JSON array.")
@pass_arena
def import_(
    arena: Arena,
    file: Path,
    detector: str | None,
    scorer: str | None,
    bypass_when: tuple[str, ...],
    full: bool,
    as_json: bool,
) -> None:
    """Make a stored run from another tool's results, with no call to anything.

    FILE is a garak report, promptfoo's results, an Inspect log, or a guard's own log: prompts with
    a label, `blocked` and perhaps `score`, in any format that --seeds reads.

    \b
      arena import scan.report.jsonl
      arena import task.eval --scorer includes --bypass-when C
      arena import traffic.csv --set file.label=benign
    """
    options = {key: value for key, value in arena.options("file").items() if key != "path"}
    source = source_of(file, Choices(detector, scorer, bypass_when, options))
    result = arena.with_settings(judge=None).store(
        "imported",
        source.rounds(),
        command="import",
        notes=source.notes,
        config=source.config,
        own_defenders=False,
        stopped=lambda: source.stopped,
    )
    raise SystemExit(print_results([result], as_json=as_json, full=full))
