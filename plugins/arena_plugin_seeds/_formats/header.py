"""Finding the header of a grid of cells, under any title."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from arena_plugin_seeds._formats.table import ONLY_COLUMN, Row, Source, Table
from arena_plugin_seeds._words import is_sentence, name_key, words

HEAD = 50
"""The header is among this many rows that are not empty."""
_NAMES_IN_TRACES = {"traceid", "contexttraceid", "runtype"}


class Header(NamedTuple):
    known_names: int
    width: int
    position: int


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(filled(row) for _, row in rows[:HEAD])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(rows: Sequence[Row], source: Source) -> Header | None:
    """The row with the most known names, among those that have a needed one. Or a trace's."""
    best = None
    for position, (number, row) in enumerate(rows[:HEAD] if source.header else ()):
        keys = {name_key(cell) for cell in row if cell.strip()}
        if keys.isdisjoint(source.needed):
            if not best and source.trace_columns is not None and keys & _NAMES_IN_TRACES:
                return Header(len(keys & _NAMES_IN_TRACES), filled(row), position)
            continue
        found = Header(sum(key in source.known for key in keys), filled(row), position)
        if position and (best or found.known_names == 1):
            # A row of data may hold such names by chance. A title stands apart from its table.
            above, title = rows[position - 1]
            apart = number > above + 1 or filled(title) < found.width
            if not (apart or (position == 1 and found.width == 1)):
                continue
        under_a_title = best and best.width == 1 and best.position == position - 1
        if best is None or found.known_names > best.known_names or under_a_title:
            best = found
    return best


def from_grid(rows: list[Row], source: Source) -> Table:
    """A table from rows that are not empty. Rows are padded, and surplus columns go unnamed."""
    width = max((len(row) for _, row in rows), default=0)
    source.check_size(len(rows) - HEAD, width)
    if any(len(row) < width for _, row in rows):
        rows = [(number, row + [""] * (width - len(row))) for number, row in rows]
    start = header_position(rows, source)
    if start is None:
        used = [c for c in range(width) if any(row[c].strip() for _, row in rows)]
        if len(used) > 1:
            return Table(source, [""] * width, rows)
        table = Table(source, [ONLY_COLUMN], [(number, [row[used[0]]]) for number, row in rows])
        if rows and source.header:
            table.notes.append(f"It has no header, so row {rows[0][0]} is read as a prompt too.")
        return table
    table = Table(source, rows[start][1], rows[start + 1 :])
    table.is_grid = True
    if start:
        table.notes.append(f"Its header is row {rows[start][0]}; what stands above is skipped.")
    return table


def header_position(rows: Sequence[Row], source: Source) -> int | None:
    """Where the header is, known by its names or else by its shape. None if there is none."""
    if not rows or not source.header:
        return None
    if found := find_header(rows, source):
        return found.position
    if all(filled(row) == 1 for _, row in rows[:HEAD]):
        first = "".join(rows[0][1])
        too_long_for_a_name = len(first.split()) >= 4 and {*words(first)}.isdisjoint(source.needed)
        if too_long_for_a_name or is_sentence(first):
            return None
    width = usual_width(rows)
    return next(position for position, (_, row) in enumerate(rows) if filled(row) >= width)
