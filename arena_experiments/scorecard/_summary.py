"""The screen that follows `arena run`: each run's scorecard, and then what they all share."""

from collections.abc import Sequence

import click

from arena_core import Report, Run, counted, paragraph, print_report, short_path
from arena_experiments._kept_back import is_check
from arena_experiments._measures import experiment_of
from arena_experiments.scorecard._card import Scorecard, scorecard
from arena_experiments.scorecard._next_step import out_flag
from arena_experiments.scorecard._screen import Drawing, bold, command_lines, print_scorecard

_ALWAYS_SHOWN = ("violations", "gates")


def print_summary(runs: Sequence[tuple[Run, Report]]) -> None:
    for run, report in runs:
        if is_check(run) and run.started_with:  # A check that was resumed or replayed.
            with run:
                print_scorecard(scorecard(run, report), run)
            return
    cards = []
    for run, report in runs:
        with run:
            cards.append(scorecard(run, report))
    shared = [limit for limit in cards[0].limits if all(limit in card.limits for card in cards)]
    for (run, report), card in zip(runs, cards, strict=True):
        _print_run(run, report, card, shared, is_alone=len(runs) == 1)
    first = runs[0][0]
    every_table = ["arena", "replay", "--full", first.id, *out_flag(first)]
    lines = Drawing(cards[0]).limits(shared)
    # For a run that stopped early, the advice on standard error says what to do.
    if (
        all(run.status == "complete" for run, _ in runs)
        and "replay" not in cards[0].next_step.command
    ):
        lines += command_lines("Next:", cards[0].next_step.command)
    click.echo("\n".join([*lines, *command_lines("Every table:", every_table)]))


def _print_run(
    run: Run, report: Report, card: Scorecard, shared: Sequence[str], *, is_alone: bool
) -> None:
    """Several runs share a screen, so only a lone one gets its experiment's main table."""
    drawing = Drawing(card)
    asks_for_spots = experiment_of(run) in ("category", "coverage")
    lines = [
        *map(bold, paragraph(_heading(run, report))),
        *drawing.items(card.doubts, "! "),
        *drawing.answer(),
        # Where the question is about weak spots, they are its answer.
        *(drawing.weak_spots() if asks_for_spots else ()),
        *drawing.table(),
        *drawing.verdicts(),
        *(() if asks_for_spots else drawing.weak_spots()),
        *drawing.positions(),
        *drawing.mistakes(),
        *drawing.limits([limit for limit in card.limits if limit not in shared]),
        *_folder(run),
    ]
    click.echo("\n".join(lines) + "\n")
    # The main table of `quality` is the scorecard's own over again.
    has_main_table = is_alone and experiment_of(run) != "quality"
    tables = [
        table
        for number, table in enumerate(report.tables)
        if table.name in _ALWAYS_SHOWN or (has_main_table and not number)
    ]
    print_report(Report(tables=tables))


def _heading(run: Run, report: Report) -> str:
    data = report.data
    size = f"{counted(data['total_rounds'], 'round')}, {counted(data['errors'], 'error')}"
    return f"== {run.experiment}: {run.id} ({size}) =="


def _folder(run: Run) -> list[str]:
    """A path that is too long for a line is given in two parts, which can each be copied."""
    if not run.folder.is_dir():
        return []
    lines = paragraph(short_path(run.folder), "Folder: ")
    place = f"{run.folder.name} in {short_path(run.folder.parent)}"
    return paragraph(place, "Folder: ") if lines[1:] else lines
