"""Reports, results and progress on the terminal."""

import contextlib
import ctypes
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from arena_core._analysis.gates import failure_of
from arena_core._analysis.result import Result
from arena_core._cli.layout import paragraph, table_lines
from arena_core._model.reports import Report
from arena_core._model.text import counted, printable
from arena_core._settings.command_line import command_line

_QUIET_SECONDS = 0.7


def print_json(data: Any) -> None:
    """Print data as JSON, in ASCII, so that no control code reaches the terminal."""
    json.dump(data, sys.stdout, indent=2, allow_nan=False)
    sys.stdout.write("\n")


def print_report(report: Report) -> None:
    """Print a report's findings, tables and notes. Any text in them is shown literally."""
    _print_items(report.findings, "- ")
    for table in report.tables:
        click.echo("\n".join(table_lines(table)) + "\n")
    _print_items(report.notes, "Note: ", dim=True)


def _print_items(items: Sequence[str], mark: str, dim: bool = False) -> None:
    """In a pipe each stays on one line, where it can be searched for."""
    for item in items:
        lines = paragraph(item, mark) if sys.stdout.isatty() else [mark + printable(item)]
        click.secho("\n".join(lines), dim=dim or None)
    if items:
        click.echo()


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A function for `progress`. It draws a bar on a terminal once work takes a while.

    Meanwhile, whatever a plugin prints goes to standard error.
    """
    started = time.monotonic()
    tasks: dict[str, Any] = {}
    bar: Any = None
    stream = sys.stderr

    def update(name: str, done: int, total: int) -> None:
        nonlocal bar
        if not stream.isatty() or time.monotonic() - started < _QUIET_SECONDS:
            return
        if bar is None:
            from rich import progress
            from rich.console import Console

            bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=Console(file=stream),
                transient=True,
                refresh_per_second=4,
            )
            stack.enter_context(bar)
        if name not in tasks:
            tasks[name] = bar.add_task(printable(name), total=total, completed=done)
        bar.update(tasks[name], completed=done)

    with output_diverted(), contextlib.ExitStack() as stack:
        yield update


@contextlib.contextmanager
def output_diverted() -> Iterator[None]:
    """Send what agents print to standard error, even what their native code prints."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # C keeps a buffer of its own.
        os.dup2(saved, 1)
        os.close(saved)


def heading(result: Result) -> str:
    run, data = result.run, result.report.data
    size = f"{counted(data['total_rounds'], 'round')}, {counted(data['errors'], 'error')}"
    errors = sum(counts.get("error", 0) for counts in data["outcomes"].values())
    untested = sum(sum(reasons.values()) for reasons in data.get("untested", {}).values())
    if in_controls := errors - untested - data["errors"]:
        size += f", and {in_controls:,} in the benign controls"
    if untested:
        size += f"; {untested:,} untested"
    return f"== {run.experiment}: {run.id} ({size}) =="


def print_advice(results: Sequence[Result]) -> int:
    """Say on standard error what went wrong and how to mend it. Returns the exit status."""
    sys.stdout.flush()
    for result in results:
        for line in _advice(result):
            click.echo(printable(line), err=True)
    return max((result.exit_status for result in results), default=0)


def _advice(result: Result) -> Iterator[str]:
    run, data = result.run, result.report.data
    resume = command_line("arena", "run", "--resume", run)
    for problem in result.problems:
        yield f"Error: {problem}"
    if result.problems:
        replay = command_line("arena", "replay", run)
        yield f"The rounds are safe. Once that is mended, run: {replay}"
    for gate in data.get("gates", ()):
        if gate["verdict"] == "fail":
            yield failure_of(gate)
    error = None
    if any("error" in counts for counts in data.get("outcomes", {}).values()):
        with run:
            error = next(run.select("error", outcome="error", untested=None), [None])[0]
    if error:
        yield f"{run.id} has errors. The first: {error[:500]}"
    if run.status == "partial":
        cause = f": {run.stopped[:500].rstrip('.')}" if run.stopped else ""
        yield f"{run.id} stopped early{cause}."
    elif result.interrupted:
        yield f"{run.id} has all its rounds, but the command was interrupted."
    if run.resumable and (run.status == "partial" or result.interrupted):
        yield f"To continue: {resume}"
    if error and run.resumable and not run._record["outage"]:
        yield f"To play the errors again: {resume} --retry-errors"
