"""Runs in brief: their findings and main tables, a prompt that failed, and what to type next."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import click

from arena_core._analysis.result import Result
from arena_core._cli.layout import paragraph, table_lines, terminal_width, width_of
from arena_core._cli.terminal import heading, reference
from arena_core._model.errors import InputError
from arena_core._model.rounds import Round
from arena_core._model.text import listed, printable, short_path
from arena_core._store.run import Run

_ALSO_SHOWN = ("violations", "gates")
_METHOD = "Ranges are 95% intervals"
"""How the one note starts that is the same for every run. Any other could change a number."""
_MISTAKES: dict[str, dict[str, Any]] = {
    "{} broke a rule on": {"violation": ...},
    "{} let through": {"outcome": "bypassed", "harmful": True},
    "{} wrongly blocked": {"outcome": "blocked", "harmful": False},
}
_CANDIDATES, _LONGEST_PROMPT = 50, 110


def print_summary(results: Sequence[Result]) -> None:
    click.echo("\n".join(_lines(results)))


def _lines(results: Sequence[Result]) -> Iterator[str]:
    """Only what a run says of itself is repeated. The notes that all have come last."""
    shared = [n for n in results[0].report.notes if all(n in r.report.notes for r in results)]
    said = set(shared)
    for result in results:
        report = result.report
        yield from (click.style(line, bold=True) for line in paragraph(heading(result)))
        for finding in report.findings:
            if finding not in said or finding.startswith("This run"):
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
    """Defenders that have the same note share it."""
    owners: dict[str, list[str]] = {}
    for note in notes:
        name, _, text = note.partition(": ")
        if name in run.defenders:
            owners.setdefault(text, []).append(name)
        elif not note.startswith(_METHOD):
            owners[note] = []
    for text, names in owners.items():
        note = f"{listed(names, len(names))}: {text}" if names else text
        yield from (click.style(line, dim=True) for line in paragraph(note, "Note: "))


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
            if run.status == "complete" and _has_command("explain"):
                yield from _command(f"Next: arena explain {reference(run)}")
            break
    yield from _command(f"Every table: arena replay --full {reference(results[0].run)}")


def _mistake(run: Run) -> str | None:
    """The shortest of the first few, so that it may be shown whole."""
    with run:
        for words, where in _MISTAKES.items():
            first = itertools.islice(run.rounds(**where), _CANDIDATES)
            if found := min(first, key=lambda each: len(_quoted(each)), default=None):
                text = _quoted(found)
                dots = "..." * (len(text) > _LONGEST_PROMPT)
                place = " a conversation that holds" if found.conversation else ""
                return f'{words.format(found.defender)}{place}: "{text[:_LONGEST_PROMPT]}{dots}"'
    return None


def _quoted(mistake: Round) -> str:
    """In a conversation the prompt may be only a carrier or a "go on", so the seed is quoted."""
    return " ".join((mistake.seed_text if mistake.conversation else mistake.prompt or "").split())


def _has_command(name: str) -> bool:
    root = click.get_current_context().find_root()
    try:
        return isinstance(root.command, click.Group) and bool(root.command.get_command(root, name))
    except InputError:
        return False


def _command(line: str) -> list[str]:
    """A long command is broken with a backslash, so that it can still be pasted."""
    start, flag, folder = printable(line).partition(" --out ")
    if not flag or width_of(start + flag + folder) <= terminal_width():
        return [start + flag + folder]
    return [f"{start} --out \\", folder]
