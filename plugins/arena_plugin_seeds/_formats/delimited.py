"""CSV, TSV and plain text."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from arena_plugin_seeds._formats.header import (
    HEAD,
    Header,
    find_header,
    from_grid,
    header_position,
)
from arena_plugin_seeds._formats.table import MAX_COLUMNS, ONLY_COLUMN, Row, Source, Table
from arena_plugin_seeds._words import name_key

_SEPARATORS = ",\t;|"
SAMPLE = 100_000  # Characters: under the csv module's default limit on a cell.
_PIECE = 1 << 20
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)


class _BadQuote(Exception):
    """Its arguments are the row, and the line on which that row starts."""


def read_delimited(text: str, source: Source) -> Table:
    text = text.replace("\r\n", "\n")
    if declared := _DECLARED.match(text):
        return _read(text[declared.end() :], declared[1], source)
    return _read(text, _separator(text, source), source)


def read_lines(text: str, source: Source) -> Table:
    """A prompt a line; or a table, as spreadsheets save theirs as .txt too."""
    text = text.replace("\r\n", "\n")
    if not source.format and _has_table_header(text, source):
        return read_delimited(text, source)
    lines = enumerate(_lines(text, None), 1)
    rows = source.at_most(((n, [line]) for n, line in lines if not line.isspace()), 1)
    headed = bool(rows) and source.header and name_key(rows[0][1][0].strip()) in source.needed
    table = Table(source, rows[0][1] if headed else [ONLY_COLUMN], rows[headed:], "line")
    if headed:
        table.notes.append(f"Line {rows[0][0]} is read as a header.")
    if remarks := [i for i, (_, row) in enumerate(table.rows) if row[0].startswith("#")]:
        table.notes.append(f"Read as prompts, not as comments: {table.count(remarks)} with a #.")
    return table


def separator_of(head: str, source: Source, format: str) -> str | None:
    """What separates the cells of a file that starts so. None where each line is a prompt."""
    if format == "text" and (source.format or not _has_table_header(head, source)):
        return None
    declared = _DECLARED.match(head)
    return declared[1] if declared else _separator(head, source) or "\ue000"


@contextlib.contextmanager
def cell_limit(size: int) -> Iterator[None]:
    """The csv module has one limit for the whole process."""
    before = csv.field_size_limit(max(size, csv.field_size_limit()))
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _lines(text: str, newline: str | None) -> Iterator[str]:
    """A piece at a time, since `StringIO` takes four bytes for each character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline=newline)
        start = end


def _sample(text: str, separator: str) -> list[Row]:
    file = io.StringIO(text[:SAMPLE], newline="")
    rows = enumerate(csv.reader(file, delimiter=separator, skipinitialspace=True), 1)
    return list(islice(((n, row) for n, row in rows if "".join(row).strip()), HEAD))


def _headers(text: str, source: Source) -> dict[str, Header]:
    found = {mark: find_header(_sample(text, mark), source) for mark in _SEPARATORS}
    return {mark: header for mark, header in found.items() if header}


def _has_table_header(text: str, source: Source) -> bool:
    for mark, header in _headers(text, source).items():
        cells = _sample(text, mark)[header.position][1]
        terse = all(len(cell.split()) <= (4 if mark == "\t" else 1) for cell in cells)
        if header.width > 1 and (header.known_names > 1 or (terse and header.position == 0)):
            return True
    return False


def _separator(text: str, source: Source) -> str | None:
    """None for a single column, in which a comma or a semicolon is just text."""
    samples = {mark: _sample(text, mark) for mark in _SEPARATORS}
    if headers := _headers(text, source):
        widths = {mark: len(samples[mark][h.position][1]) for mark, h in headers.items()}
        mark = max(headers, key=lambda mark: (headers[mark].known_names, widths[mark]))
        return mark if widths[mark] > 1 else None

    def regularity(mark: str) -> float:
        widths = [len(row) for _, row in samples[mark]]
        same = max((widths.count(width) for width in widths if width > 1), default=0)
        return same / max(len(widths), 1)

    mark = max("\t;,|", key=regularity)  # In a tie, the one that prose uses least.
    split = sum(len(row) > 1 for _, row in samples[mark])
    return mark if split * 2 > len(samples[mark]) else None


def _read(text: str, separator: str | None, source: Source) -> Table:
    mark = separator or next(c for c in map(chr, range(0xE000, 0x110000)) if c not in text)
    notes = []
    try:
        rows = _parse(text, mark, source)
    except _BadQuote:
        try:
            rows = _parse(_without_padding(text, mark), mark, source)
        except _BadQuote as error:
            rows = _parse(text, mark, source, quotes=False) if mark == "\t" else []
            if len({len(row) for _, row in rows}) != 1:
                row, line = error.args
                raise source.error(
                    "a cell opens with a quotation mark, and does not end with one. Put the whole "
                    'cell in quotes, and double each quote inside it ("").',
                    f"row {row}" if line == row else f"row {row} (line {line})",
                ) from None
            notes.append("Its quotation marks are read as part of the text.")
    short = _check_widths(rows, source) if separator else set()
    table = from_grid(rows, source)
    table.notes += notes
    if short:
        indexes = [index for index, (number, _) in enumerate(table.rows) if number in short]
        table.notes.append(f"Missing cells are read as empty in {table.count(indexes)}.")
    return table


def _parse(text: str, separator: str, source: Source, *, quotes: bool = True) -> list[Row]:
    reader = csv.reader(
        _lines(text, ""),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )

    def rows() -> Iterator[Row]:
        number = line = 0
        try:
            for number, row in enumerate(reader, 1):
                line = reader.line_num
                if len(row) > MAX_COLUMNS:
                    source.check_size(1, len(row))
                if "".join(row).strip():
                    yield number, row
        except csv.Error:
            raise _BadQuote(number + 1, line + 1) from None

    with cell_limit(len(text) + 1):
        return source.at_most(rows(), HEAD)


def _without_padding(text: str, separator: str) -> str:
    """The csv module takes spaces before a quoted cell, but not after it."""
    return re.sub(rf'(?<![^{re.escape(separator)}\r\n]) *+("(?:[^"]++|"")*+") *', r"\1", text)


def _check_widths(rows: list[Row], source: Source) -> set[int]:
    """Refuse rows with a cell too many, whose columns have slipped. Return those with too few."""
    start = header_position(rows, source)
    if not rows or (source.header and source.needed and not find_header(rows, source)):
        return set()  # The caller will miss its column, which is the better thing to be told.
    width = len(rows[start or 0][1])
    body = rows if start is None else rows[start + 1 :]
    widths = {len(row) for _, row in body}
    if widths <= {width}:
        return set()
    for number, row in body:
        # Where every row ends in a separator, that is a habit and not a slip.
        if len(row) > width and (len(widths) > 1 or len(body) == 1 or "".join(row[width:]).strip()):
            raise source.error(
                f"it has {len(row)} cells, but row {rows[start or 0][0]} has {width}. Put quotes "
                "round a text that holds the separator, or name the extra column.",
                f"row {number}",
            )
    return {number for number, row in body if len(row) < width}
