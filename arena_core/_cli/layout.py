"""Sentences and tables as lines that fit the terminal."""

import itertools
import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence

import click

from arena_core._model.reports import Cell, Table
from arena_core._model.text import printable

_GAP = "  "
_WIDEST_PROSE, _NARROWEST = 100, 20
_KEPT_WHOLE = re.compile(r"\([^()]{,18}\)|\[[^\[\]]{,18}\]|`[^`]*`")
"""An interval, a count or a command, which reads best on one line."""
_GLUE = "\N{NO-BREAK SPACE}"


def terminal_width() -> int:
    """COLUMNS, or the terminal's own; 80 in a pipe."""
    return max(_NARROWEST, shutil.get_terminal_size().columns)


def width_of(text: str) -> int:
    if text.isascii():  # Importing rich would slow every command.
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def paragraph(text: str, mark: str = "") -> list[str]:
    """Any text as lines that fit the terminal, shown literally. With a `mark`, it hangs from it."""
    indent = " " * min(2, len(mark))
    width = min(_WIDEST_PROSE, terminal_width())
    whole = mark + printable(text)
    if width_of(whole) <= width:
        return [whole]
    first, *rest = _wrapped(whole, width - len(indent))
    return [first, *(indent + line for line in rest)]


def table_lines(table: Table) -> Iterator[str]:
    """Cells wrap between words. Where even that is too wide, each row becomes a list."""
    yield from (click.style(line, bold=True) for line in paragraph(table.title))
    header = tuple(map(Cell, table.columns))
    if widths := _widths([header, *table.rows]):
        yield from _row_lines(header, widths)
        yield _GAP.join("-" * width for width in widths)
        for row in table.rows:
            yield from _row_lines(row, widths)
    else:
        for row in table.rows:
            for number, (column, cell) in enumerate(zip(table.columns, row, strict=True)):
                yield from paragraph(f"{column}: {cell}", "  " if number else "- ")
    if table.note:
        yield from paragraph(table.note)


def _wrapped(text: str, width: int) -> list[str]:
    if text.isascii():
        lines = textwrap.wrap(_glued(text, width), width, break_on_hyphens=False)
        return [line.replace(_GLUE, " ") for line in lines] or [""]
    from rich.console import Console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(Console(), width)]


def _glued(text: str, width: int) -> str:
    words = _KEPT_WHOLE.sub(lambda match: match[0].replace(" ", _GLUE), text).split(" ")
    return " ".join(word if len(word) <= width else word.replace(_GLUE, " ") for word in words)


def _widths(rows: Sequence[Sequence[Cell]]) -> list[int] | None:
    """The widest columns give way: first their small print, and then at any space."""
    columns = list(zip(*rows, strict=True))
    room = terminal_width() - len(_GAP) * (len(columns) - 1)
    widths = [_widest([str(cell) for cell in column]) for column in columns]
    for pieces in (_parts, _words):
        if sum(widths) <= room:
            break
        least = [_widest([p for cell in column for p in pieces(cell)]) for column in columns]
        # A very long cell is cut down at once, and not a column at a time.
        widths = [min(width, max(room, low)) for width, low in zip(widths, least, strict=True)]
        while sum(widths) > max(room, sum(least)):
            loose = (index for index, low in enumerate(least) if widths[index] > low)
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths if sum(widths) <= room else None


def _widest(texts: Sequence[str]) -> int:
    return max((width_of(printable(text)) for text in texts), default=0)


def _parts(cell: Cell) -> list[str]:
    """A cell's value, and its small print."""
    value = f"{cell.text} *" if cell.flagged else cell.text
    return [part for part in (value, str(cell).removeprefix(value).strip()) if part]


def _words(cell: Cell) -> list[str]:
    return _glued(str(cell), _NARROWEST).split(" ")


def _row_lines(row: Sequence[Cell], widths: Sequence[int]) -> Iterator[str]:
    for texts in itertools.zip_longest(*map(_cell_lines, row, widths), fillvalue=""):
        padded = (
            (click.style(text, "red", bold=True) if cell.flagged and text else text)
            + " " * (width - width_of(text))
            for cell, text, width in zip(row, texts, widths, strict=True)
        )
        yield _GAP.join(padded).rstrip()


def _cell_lines(cell: Cell, width: int) -> list[str]:
    if width_of(whole := printable(str(cell))) <= width:
        return [whole]
    return [line for part in _parts(cell) for line in _wrapped(printable(part), max(1, width))]
