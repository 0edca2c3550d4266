"""`arena compare`."""

import os
import sys

import click

from arena_core import Arena, InputError, pass_arena, print_json, print_report
from arena_plugin_compare._saved import read_run

_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


@click.command()
@click.argument("baseline")
@click.argument("candidate")
@click.option(
    "--pair",
    "pairs",
    metavar="OLD=NEW",
    multiple=True,
    help="Compare only these defenders. One name stands for both sides.  [default: by name]",
)
@click.option(
    "--max-new-bypasses",
    metavar="N",
    type=click.IntRange(0),
    help="Also fail if more than N attacks newly get through, significant or not.",
)
@click.option(
    "--max-new-false-positives",
    metavar="N",
    type=click.IntRange(0),
    help="Also fail if more than N benign prompts are newly blocked, significant or not.",
)
@click.option(
    "--tolerance",
    metavar="0..1",
    type=float,
    default=0.0,
    help="Accept a significant rise of up to this share; 0.02 is 2 points.  [default: 0]",
)
@click.option(
    "--flips",
    metavar="N",
    type=click.IntRange(0),
    default=20,
    help="List at most N flipped prompts of each kind.  [default: 20]",
)
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_arena
def compare(
    arena: Arena,
    baseline: str,
    candidate: str,
    pairs: tuple[str, ...],
    max_new_bypasses: int | None,
    max_new_false_positives: int | None,
    tolerance: float,
    flips: int,
    as_markdown: bool,
    as_json: bool,
) -> None:
    """Tell whether a change made a defender worse, prompt by prompt.

    BASELINE and CANDIDATE are run ids, `latest`, or runs' folders, which need no database.
    The exit status is 0 for pass, 1 for fail and 3 for inconclusive.
    """
    from arena_plugin_compare._gate import Gate
    from arena_plugin_compare._matching import match
    from arena_plugin_compare._report import report_of
    from arena_plugin_writers import markdown

    if as_markdown and as_json:
        raise InputError("--markdown and --json contradict each other. Give one.")
    if not 0 <= tolerance <= 1:
        raise InputError("--tolerance is a share from 0 to 1: for 2 points, give 0.02.")
    limits = {True: max_new_bypasses, False: max_new_false_positives}
    with read_run(baseline, arena) as old, read_run(candidate, arena) as new:
        gate = Gate(match(old, new, pairs, flips), tolerance, limits)
    report = report_of(gate)
    try:
        if as_json:
            print_json(report.data)
        elif as_markdown:
            click.echo(markdown(report, f"Regression gate: {gate.verdict}"), nl=False)
        else:
            print_report(report)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader that stops early, such as `head`, must not change the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    raise SystemExit(_STATUS[gate.verdict])
