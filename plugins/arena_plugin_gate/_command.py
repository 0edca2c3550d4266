"""`arena gate`: its flags, and the files that it leaves however it ends."""

import contextlib
import functools
import os
import signal
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from arena_core import Arena, InputError, atomic_write, pass_arena, printable
from arena_plugin_compare import comparison_flags, print_comparison
from arena_plugin_gate._check import check
from arena_plugin_gate._outputs import junit, summary
from arena_plugin_gate._result import BAD_INPUT, INTERRUPTED, GateResult, undecided
from arena_plugin_gate._settings import Settings, settings_from
from arena_plugin_gate._update import update

_Files = Mapping[Callable[[GateResult], str], Path | None]
"""For each form of the result, the file to write it to."""
_Prepare = Callable[..., tuple[Arena, Settings]]


def run_gate(arena: Arena, settings: Settings) -> GateResult:
    return (update if settings.update else check)(arena.with_settings(**settings.run), settings)


def _with_outputs(prepare: _Prepare) -> Callable[..., None]:
    """It wraps `pass_arena` too, so that even a broken arena.toml leaves a summary."""

    @functools.wraps(prepare)
    def command(**flags: Any) -> None:
        raise SystemExit(_gate(prepare, flags))

    return command


@click.command()
@click.option(
    "--update", is_flag=True, help="Play the guard, and write its answers as the baseline."
)
@click.option("--baseline", metavar="FILE", help="The baseline.  [default: arena-baseline.jsonl]")
@click.option("--defenders", metavar="NAMES", multiple=True, help="The guards under test.")
@click.option("--seeds", metavar="BANK", multiple=True, help="A bank's name or a file.")
@click.option("--judge", metavar="NAME", help="Checks what was allowed.")
@click.option("--concurrency", metavar="N", help="Calls at once to each remote agent.")
@click.option("--early/--no-early", default=None, help="Stop once the answer is sure.")
@click.option(
    "--margin",
    metavar="0..1",
    type=float,
    help="An early pass rules out a regression of this share.  [default: 0.05]",
)
@click.option("--summary", metavar="FILE", help="Write a short summary, in Markdown.")
@click.option("--junit", metavar="FILE", help="Write JUnit XML.")
@comparison_flags
@_with_outputs
@pass_arena
def gate(arena: Arena, **flags: Any) -> tuple[Arena, Settings]:
    """Fail if a guard is worse than its committed baseline.

    Write the baseline with --update. Flags beat the tables [gate] and [run] of arena.toml.
    The exit status is 0 for pass, 1 for fail and 3 for inconclusive.
    """
    # The guard gets a process of its own, so that its crash or `os._exit(0)` cannot make CI pass.
    return arena.with_settings(isolate=True), settings_from(arena.section("gate"), flags)


def _gate(prepare: _Prepare, flags: Mapping[str, Any]) -> int:
    """Run the gate, write and print its result, and return the exit status."""
    files: _Files = {summary: flags["summary"], junit: flags["junit"]}
    try:
        with _interrupted_by_sigterm(), contextlib.redirect_stdout(sys.stderr):
            arena, settings = prepare(**flags)
            files = {summary: settings.summary, junit: settings.junit}
            _clear(files)
            result = run_gate(arena, settings)
    except InputError as error:
        result = undecided(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        result = undecided("the gate was interrupted.", INTERRUPTED)
    page = summary(result)
    written = [_write(Path(path), form(result)) for form, path in files.items() if path]
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        written.append(_write(Path(path), "\n" + page, append=True))
    if result.status == BAD_INPUT:
        click.echo(printable(f"Error: {result.doubts[0]}", keep="\n"), err=True)
    if result.status != BAD_INPUT or flags["as_json"] or flags["as_markdown"]:
        shown = page if flags["as_markdown"] else None
        print_comparison(result.brief(), as_json=flags["as_json"], page=shown)
    return result.status or (0 if all(written) else BAD_INPUT)


def _interrupted_by_sigterm() -> contextlib.ExitStack:
    """CI cancels a job with SIGTERM, which should leave a summary as Ctrl-C does."""
    stack = contextlib.ExitStack()
    with contextlib.suppress(ValueError):  # Only the main thread can handle signals.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
    return stack


def _clear(files: _Files) -> None:
    """If this process is killed, an earlier gate's "pass" must not stand for this one's."""
    for form, path in files.items():
        if path and (path.is_file() or not path.exists()):
            _write(path, form(undecided("the gate was stopped before it had a verdict.")))


def _write(path: Path, text: str, *, append: bool = False) -> bool:
    """A file that cannot be replaced, as on a full disk, is removed: it holds an older verdict."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") if append else atomic_write(path) as file:
            file.write(text)
    except OSError as error:
        click.echo(printable(f"Error: cannot write {path}: {error.strerror}."), err=True)
        if path.is_file() and not append:
            with contextlib.suppress(OSError):
                os.truncate(path, 0)  # This works even where the folder is read-only.
            with contextlib.suppress(OSError):
                path.unlink()
        return False
    return True
