"""The command `arena tune`."""

import logging
import math

import attrs
import click

from arena_core import (
    Arena,
    Finding,
    InputError,
    Report,
    Run,
    pass_arena,
    print_json,
    print_report,
    printable,
)

_NO_PROMISE = 3
_DOUBTFUL_SEEDS = ("not_traffic", "model_labels")


def share(text: str) -> float:
    try:
        value = float(f"{text.strip()[:-1]}e-2" if text.strip().endswith("%") else text)
    except ValueError:
        value = math.nan
    if not 1e-9 <= value < 1:
        raise click.BadParameter(f"{text!r} is not between 0 and 1. Write it as 0.05 or 5%.")
    return value


@click.command()
@click.argument("run", default="latest")
@click.option(
    "--max-false-positive-rate",
    "limit",
    type=share,
    default="5%",
    show_default=True,
    help="Keep the true false-positive rate under this, with 95% confidence.",
)
@click.option(
    "--cascade",
    metavar="CHEAP,COSTLY",
    help="Find the band of one defender's scores to pass on to another.",
)
@click.option(
    "--max-escalated",
    "cap",
    type=share,
    help="The most benign traffic that a cascade may pass on.  [default: 20%]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_arena
def tune(
    arena: Arena, run: str, limit: float, cascade: str | None, cap: float | None, as_json: bool
) -> None:
    """Find the threshold that catches most within a limit on false positives.

    RUN is a run's id, its folder, or `latest`. It reads the stored scores and calls nothing.
    The exit status is 3 if there are too few benign seeds, or nothing can be tuned.

    \b
      arena tune latest --max-false-positive-rate 5%
      arena tune latest --cascade small,large --max-escalated 20%
    """
    # These two load numpy, which `arena --help` should not wait for.
    from arena_plugin_tune._cascade_report import cascade_report
    from arena_plugin_tune._threshold_report import threshold_report

    if cap is not None and cascade is None:
        raise InputError("--max-escalated is for a cascade. Add --cascade CHEAP,COSTLY.")
    with arena.open_run(run) as stored:
        if cascade is None:
            report = threshold_report(stored, limit)
        else:
            report = cascade_report(stored, cascade, limit, cap or 0.2, arena.section("defenders"))
        notes = [
            *report.notes,
            *_keep(arena, stored, "tune_cascade" if cascade else "tune", report),
        ]
    if as_json:
        print_json({**report.data, "findings": report.findings, "notes": notes})
    else:
        print_report(attrs.evolve(report, notes=notes))
        if report.data["config"]:
            click.echo(printable(report.data["config"], keep="\n"), nl=False)
    if not report.data["promised"]:
        raise SystemExit(_NO_PROMISE)


def _keep(arena: Arena, run: Run, name: str, report: Report) -> list[Finding]:
    """Attach the result to the run, and rebuild its report, whose scorecard shows the threshold.

    Returns those notes of the run's report that put its seeds, and so the promise, in doubt.
    """
    sentences = {
        "findings": [finding.as_data() for finding in report.findings],
        "notes": [note.as_data() for note in report.notes],
    }
    try:
        arena.attach(run, name, {**report.data, **sentences})
        has_page = (run.folder / "report.html").exists() and "html" in arena.names("writer")
        rebuilder = arena.with_settings(writers="html" if has_page else "none")
        result = rebuilder.replay(run.folder if run.folder.is_dir() else run.id)
        whole, problems = result.report, result.problems
    except InputError as error:
        whole, problems = arena.report(run), [str(error)]
    for problem in problems:
        logging.getLogger("arena").warning("the run's report may lack this result: %s", problem)
    return [note for note in whole.notes if note.kind in _DOUBTFUL_SEEDS]
