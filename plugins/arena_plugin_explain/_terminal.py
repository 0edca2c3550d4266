"""The causes on the terminal, in 80 columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from arena_core import clipped, counted, paragraph, printable
from arena_plugin_explain._report import Entry, by_mistake, described, mistakes_of_kind, unexplained

_WIDTH, _MOST_SHOWN, _WITH_EXAMPLE = 80, 5, 3
_LONGEST_SENTENCE = 600


def say(text: str, *, err: bool = False) -> None:
    click.echo("\n".join(paragraph(clipped(text, _LONGEST_SENTENCE))), err=err)


def print_causes(data: Mapping[str, Any]) -> None:
    left = {(entry["defender"], entry["kind"]): entry for entry in data["unexplained"]}
    for (name, kind), causes in by_mistake(data["causes"]).items():
        click.secho(_cut(f"{name}: {mistakes_of_kind(causes[0]['of'], kind)}"), bold=True)
        _print_rows(causes)
        if (name, kind) in left:
            say(unexplained(left[name, kind]))
        click.echo()


def _print_rows(causes: Sequence[Entry]) -> None:
    width = len(f"{causes[0]['of']:,}") + 2
    for rank, cause in enumerate(causes[:_MOST_SHOWN]):
        row = f"{cause['count']:>{width},}  {described(cause)}"
        if cause["seeds"] < cause["count"]:
            row += f" ({counted(cause['seeds'], 'seed')})"
        if cause["also"]:
            row += f", also in {cause['also']:,} counted elsewhere"
        click.echo(_cut(row))
        if rank < _WITH_EXAMPLE:
            example = " ".join(cause["examples"][0].split())
            click.secho(_cut(f"{'':{width}}    {example}"), dim=True)
    if rest := causes[_MOST_SHOWN:]:
        count = sum(cause["count"] for cause in rest)
        click.echo(f"{count:>{width},}  in {len(rest):,} more, which --json lists")


def _cut(line: str) -> str:
    from rich.cells import cell_len, set_cell_size

    line = printable(line)
    return line if cell_len(line) <= _WIDTH else set_cell_size(line, _WIDTH - 3) + "..."
