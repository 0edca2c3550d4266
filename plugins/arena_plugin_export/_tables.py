"""A report's tables as files, with each cell's numbers in columns of their own in CSV."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from arena_core import Cell, Table
from arena_plugin_export._latex import latex
from arena_plugin_export._spreadsheet import write_csv


def write_tables(
    tables: Sequence[Table], endings: Collection[str], folder: Path, *, partial: bool
) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in zip(_distinct([table.name for table in tables]), tables, strict=True):
        if ".csv" in endings:
            columns = [part for index in range(len(table.columns)) for part in _parts(table, index)]
            headings = _distinct([heading for heading, _ in columns])
            with (folder / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
                write_csv(file, headings, zip(*(values for _, values in columns), strict=True))
        if ".tex" in endings:
            (folder / f"{name}.tex").write_text(latex(table, name, partial), encoding="utf-8")


def _parts(table: Table, index: int) -> Iterator[tuple[str, list[Any]]]:
    """The CSV columns of one column. One that would be empty in every row is left out."""
    heading, cells = table.columns[index], [row[index] for row in table.rows]
    numeric = any(cell.value is not None or _counts(cell) for cell in cells)
    yield heading, [cell.value if numeric else cell.text for cell in cells]
    parts: dict[str, Callable[[Cell], Any]] = {
        "low": lambda cell: cell.ci and cell.ci[0],
        "high": lambda cell: cell.ci and cell.ci[1],
        "count": lambda cell: _counts(cell).get("count"),
        "n": lambda cell: _counts(cell).get("n"),
        "errors": lambda cell: _counts(cell).get("errors"),
        "flagged": lambda cell: cell.flagged if any(each.flagged for each in cells) else None,
        "note": lambda cell: _note(cell, numeric) or None,
    }
    for name, part in parts.items():
        values = [part(cell) for cell in cells]
        if any(value is not None for value in values):
            yield f"{heading} {name}".strip(), values


def _counts(cell: Cell) -> dict[str, int]:
    """The numbers in "3/5, 2 errors" or "40 pairs", as `Cell.of` writes them."""
    number = r"(\d+(?:,\d{3})*)"
    if rate := re.fullmatch(
        rf"{number}/{number}(?:, {number} errors?(?:, unreliable)?)?", cell.count
    ):
        values = (int(group.replace(",", "")) for group in rate.groups("0"))
        return dict(zip(("count", "n", "errors"), values, strict=True))
    pairs = re.fullmatch(rf"{number} pairs?", cell.count)
    return {"n": int(pairs[1].replace(",", ""))} if pairs else {}


def _note(cell: Cell, numeric: bool) -> str:
    """Whatever the cell says that no number holds."""
    words = cell.text if numeric and cell.value is None and cell.text != "n/a" else ""
    count = "unreliable" * cell.count.endswith("unreliable") if _counts(cell) else cell.count
    return ", ".join(filter(None, (words, count, cell.detail)))


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        unique, number = name, 1
        while unique in taken:
            unique = f"{name}_{(number := number + 1)}"
        taken[unique] = None
    return list(taken)
