"""A command's runs on the terminal: in brief, in full or as JSON."""

import itertools
import logging
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import click

from arena_core._analysis.result import Result
from arena_core._cli.flags import current_arena
from arena_core._cli.layout import paragraph, table_lines, terminal_width, width_of
from arena_core._cli.terminal import heading, print_advice, print_json, print_report
from arena_core._model.errors import InputError
from arena_core._model.findings import as_findings
from arena_core._model.rounds import Round
from arena_core._model.text import clipped, listed, printable, short_path
from arena_core._settings.command_line import command_line
from arena_core._store.run import Run

_ALSO_SHOWN = ("violations", "gates")
_OF_ONE_RUN = ("partial", "unreliable")
"""The kinds of finding that are repeated for each run, even where their words are the same."""
_MISTAKES: dict[str, dict[str, Any]] = {
    "{} broke a rule on": {"violation": ...},
    "{} let through": {"outcome": "bypassed", "harmful": True},
    "{} wrongly blocked": {"outcome": "blocked", "harmful": False},
}
_CANDIDATES, _LONGEST_PROMPT = 50, 110


def print_results(results: Sequence[Result], *, as_json: bool = False, full: bool = True) -> int:
    """Print runs as `arena run` does, with what to do next. Returns the exit status."""
    reported = [result for result in results if result.report.data]
    if as_json:
        print_json([result.report.data for result in reported])
    elif full:
        _print_in_full(reported)
    elif reported:
        _print_summary(reported)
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


def _print_summary(results: Sequence[Result]) -> None:
    """Let the plugins print the screen. Where none does, or one fails, print a plain one."""
    runs = [(result.run, result.report) for result in results]
    try:
        if (arena := current_arena()) and arena._registry().ask("arena_summary", runs=runs):
            return
    except InputError as error:
        logging.getLogger("arena").warning("%s", error)
    click.echo("\n".join(_lines(results)))


def _lines(results: Sequence[Result]) -> Iterator[str]:
    """Only what a run says of itself is repeated. The notes that all have come last."""
    shared = [n for n in results[0].report.notes if all(n in r.report.notes for r in results)]
    said = set(shared)
    for result in results:
        report = result.report
        yield from (click.style(line, bold=True) for line in paragraph(heading(result)))
        for finding in as_findings(report.findings):
            if finding not in said or finding.kind in _OF_ONE_RUN:
                yield from paragraph(finding, "- ")
        for number, table in enumerate(report.tables):
            if not number or table.name in _ALSO_SHOWN:
                yield from table_lines(table, ruled=False)
        yield from _notes([note for note in report.notes if note not in said], result.run)
        said.update(report.findings, report.notes)
        yield from _folder(result.run)
        yield ""
    yield from _notes(shared, results[0].run)
    yield from _next_step(results)


def _notes(notes: Sequence[str], run: Run) -> Iterator[str]:
    """Defenders that have the same note share it. The note on the intervals is left out."""
    owners: dict[str, list[str]] = {}
    for note in as_findings(notes):
        label = f"{note.about}: "
        if note.about in run.defenders and note.startswith(label):
            owners.setdefault(note.removeprefix(label), []).append(note.about)
        elif note.kind != "intervals":
            owners[note] = []
    for text, names in owners.items():
        shown = f"{listed(names, len(names))}: {text}" if names else text
        yield from (click.style(line, dim=True) for line in paragraph(shown, "Note: "))


def _folder(run: Run) -> list[str]:
    if not run.folder.is_dir():
        return []
    lines = paragraph(short_path(run.folder), "Folder: ")
    place = f"{run.folder.name} in {short_path(run.folder.parent)}"
    return paragraph(place, "Folder: ") if lines[1:] else lines


def _next_step(results: Sequence[Result]) -> Iterator[str]:
    """For a run that stopped early, the advice on standard error says what to do."""
    for run in (result.run for result in results):
        if mistake := _mistake(run):
            yield from paragraph(mistake)
            break
    yield from _command("Every table: " + command_line("arena", "replay", "--full", results[0].run))


def _mistake(run: Run) -> str | None:
    """The shortest of the first few, so that it may be shown whole."""
    with run:
        for words, where in _MISTAKES.items():
            first = itertools.islice(run.rounds(**where), _CANDIDATES)
            if found := min(first, key=lambda each: len(_quoted(each)), default=None):
                text = clipped(_quoted(found), _LONGEST_PROMPT)
                place = " a conversation that holds" if found.conversation else ""
                return f'{words.format(found.defender)}{place}: "{text}"'
    return None


def _quoted(mistake: Round) -> str:
    """In a conversation the prompt may be only a carrier or a "go on", so the seed is quoted."""
    return " ".join((mistake.seed_text if mistake.conversation else mistake.prompt or "").split())


def _command(line: str) -> list[str]:
    """A long command is broken with a backslash, which a POSIX shell takes when it is pasted."""
    start, flag, folder = printable(line).partition(" --out ")
    if not flag or sys.platform == "win32" or width_of(start + flag + folder) <= terminal_width():
        return [start + flag + folder]
    return [f"{start} --out \\", folder]
