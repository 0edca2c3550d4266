"""A command's runs on the terminal: in brief, in full or as JSON."""

import logging
from collections.abc import Sequence

import attrs
import click

from arena_core._analysis.result import Result
from arena_core._cli.flags import current_arena
from arena_core._cli.terminal import heading, print_advice, print_json, print_report
from arena_core._model.errors import InputError
from arena_core._model.text import printable, short_path


def print_results(results: Sequence[Result], *, as_json: bool = False, full: bool = True) -> int:
    """Print runs as `arena run` does, with what to do next. Returns the exit status."""
    reported = [result for result in results if result.report.data]
    if as_json:
        print_json([result.report.data for result in reported])
    elif full or not _a_plugin_printed(reported):
        _print_in_full(reported)
    return print_advice(results)


def _print_in_full(results: Sequence[Result]) -> None:
    noted: set[str] = set()
    for result in results:
        click.secho(f"{printable(heading(result))}\n", bold=True)
        notes = [note for note in result.report.notes if note not in noted]
        noted.update(notes)
        print_report(attrs.evolve(result.report, notes=notes))
        if result.run.folder.is_dir():
            click.echo(f"Folder: {printable(short_path(result.run.folder))}\n")


def _a_plugin_printed(results: Sequence[Result]) -> bool:
    """Let the plugins print the runs in brief, and say whether one printed the whole screen."""
    runs = [(result.run, result.report) for result in results]
    arena = current_arena()
    try:
        return bool(arena and runs and arena._registry().ask("arena_summary", runs=runs))
    except InputError as error:
        logging.getLogger("arena").warning("%s", error)
        return False
