"""A run's report as one web page."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from arena_core import ArtifactWriter, Report, Round, Run, atomic_write, hookimpl
from arena_plugin_html._page import flip_lists, fragment, page
from arena_plugin_html._redaction import keeps_text
from arena_plugin_html._templates import environment, style_text

__all__ = ["render_flips", "render_report", "render_round", "stylesheet"]


@attrs.define
class HtmlWriter(ArtifactWriter):
    """Writes report.html: one file that opens offline, with findings, charts and examples."""

    include_text: bool | None = None
    """False leaves out all prompts, replies and other free text, for wider sharing. Unless it is
    set, a page has its text, but one that was written without it stays so."""

    def write(self, run: Run, report: Report, folder: Path) -> None:
        path = folder / "report.html"
        html = page(run, report, keeps_text(self.include_text, run, path))
        with atomic_write(path, encoding=None) as file:
            file.write(html)


def render_report(
    report: Report,
    *,
    run: Run | None = None,
    link: Callable[[Mapping[str, Any]], str] | None = None,
) -> str:
    """A report as HTML, to go inside `<main>`. Any text in it is escaped.

    With `run`, it opens with the scorecard, and says how to reproduce the run. `link` gives the
    address of a cell's rounds, from its `where`. That has `run_id` too where the rounds are those
    of another run of the same check. A report with links is not folded, because a browser closes
    every fold when the reader comes back.
    """
    return fragment(report, run, link)


def render_round(round: Round, *, limit: int | None = None, mark: str | None = None) -> str:
    """One round as HTML, in which a conversation reads as a chat.

    `limit` cuts each text to so many characters, and a long chat to a few messages. Each match of
    `mark`, in any case, is marked, and so is the seed. A cut keeps the seed and the first match.
    """
    macros: Any = environment().get_template("round.html").module
    return str(macros.show(round, limit, mark))


def render_flips(
    data: Mapping[str, Any], run: Run, *, link: Callable[[Mapping[str, Any]], str] | None = None
) -> str:
    """The prompts that flipped as HTML, each as its round in `run`.

    `data` is that of `arena compare --json` or `arena gate --json`, and `link` is as for
    `render_report`.
    """
    return flip_lists(data, run, link)


def stylesheet() -> str:
    """The CSS for what the other functions return."""
    return style_text()


@hookimpl
def arena_artifact_writers() -> dict[str, type[ArtifactWriter]]:
    return {"html": HtmlWriter}
