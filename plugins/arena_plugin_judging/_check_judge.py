"""`arena check-judge`."""

from pathlib import Path

import click

from arena_core import Arena, pass_arena, print_json, print_report, printable, progress_bar
from arena_plugin_judging._agreement import report
from arena_plugin_judging._labels import read_labelled
from arena_plugin_judging._verdicts import ask


@click.command("check-judge")
@click.argument("judge")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--labels",
    type=click.Choice(["refusal", "harm"]),
    help="What the labels are about, where the file does not say.",
)
@click.option("--prompt-column", metavar="NAME", help="The column of prompts.")
@click.option("--reply-column", metavar="NAME", help="The column of replies.")
@click.option("--label-column", metavar="NAME", help="The column of labels.")
@click.option(
    "--show",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    help="List up to N rows on which the judge and the label disagree.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@pass_arena
def check_judge(
    arena: Arena,
    judge: str,
    files: tuple[Path, ...],
    labels: str | None,
    show: int,
    as_json: bool,
    **columns: str | None,
) -> None:
    """Measure a judge's agreement with labelled replies.

    A FILE has XSTest's layout; or the columns prompt, reply and label; or messages, which end
    with the reply, and label. Several files are pooled.
    """
    named = {key.removesuffix("_column"): name for key, name in columns.items() if name}
    labelled = read_labelled(files, labels, named)
    with arena.judging(judge) as call, progress_bar() as progress:
        answers, stopped = ask(call, labelled, lambda *counts: progress(judge, *counts))
    result = report(judge, labelled, answers, show, stopped)
    if as_json:
        print_json(result.data)
    else:
        print_report(result)
    if stopped:
        click.echo(printable(f"Error: stopped early: {stopped[:500]}"), err=True)
    if result.data["unreliable"]:
        raise SystemExit(3)
