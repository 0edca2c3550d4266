"""The writer `tables`. In CSV, each of a cell's numbers gets a column of its own."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

from arena_core import ArtifactWriter, Cell, Report, Run, Table, atomic_write
from arena_plugin_export._latex import latex
from arena_plugin_export._spreadsheet import write_csv

_NUMBER = r"\d+(?:,\d{3})*"
_COUNT = re.compile(
    rf"(?P<count>{_NUMBER})/(?P<n>{_NUMBER})|(?P<errors>{_NUMBER}) errors?"
    rf"|(?P<untested>{_NUMBER}) untested|(?P<pairs>{_NUMBER}) pairs?"
)
_WORD = re.compile(r"[^\W\d]")


@attrs.define(eq=False, repr=False, slots=False)
class TablesWriter(ArtifactWriter):
    """Writes the report's tables into tables/, as CSV or LaTeX, when `formats` asks for them."""

    formats: tuple[Literal["csv", "latex"], ...] = ()
    """Which files to write for each table. With none, nothing is written."""

    def write(self, run: Run, report: Report, folder: Path) -> None:
        folder = folder / "tables"
        # Tables that an earlier, partial report left would pass for this report's.
        endings = {{"csv": ".csv", "latex": ".tex"}[name] for name in self.formats}
        endings |= {
            ending
            for ending in (".csv", ".tex")
            if any((folder / (table.name + ending)).exists() for table in report.tables)
        }
        if endings:
            _write_tables(report.tables, endings, folder, partial=run.status == "partial")


def _write_tables(
    tables: Sequence[Table], endings: Collection[str], folder: Path, *, partial: bool
) -> None:
    folder.mkdir(exist_ok=True)
    names = _distinct(["index", *(table.name for table in tables)])[1:]
    index = []
    for name, table in zip(names, tables, strict=True):
        title = f"{table.title} (partial run)" if partial else table.title
        index.append((f"{name}.csv", title, table.note))
        if ".csv" in endings:
            columns = [part for i in range(len(table.columns)) for part in _parts(table, i)]
            rows = zip(*(values for _, values in columns), strict=True)
            _write(folder / f"{name}.csv", _distinct([heading for heading, _ in columns]), rows)
        if ".tex" in endings:
            (folder / f"{name}.tex").write_text(latex(table, name, title), encoding="utf-8")
    if ".csv" in endings:
        _write(folder / "index.csv", ("file", "title", "note"), index)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with atomic_write(path, "utf-8-sig") as file:
        write_csv(file, columns, rows)


def _parts(table: Table, index: int) -> Iterator[tuple[str, list[Any]]]:
    """The CSV columns of one column. One that would be empty in every row is left out."""
    heading, cells = table.columns[index], [row[index] for row in table.rows]
    counts, notes = zip(*map(_small_print, cells), strict=True) if cells else ((), ())
    numeric = any(cell.value is not None for cell in cells) or any(counts)
    yield heading, [cell.value if numeric else cell.text for cell in cells]
    # Words beside a number give its unit or its meaning, which the bare number has lost.
    worded = numeric and any(_WORD.search(cell.text) for cell in cells if cell.text != "n/a")
    flagged = any(cell.flagged for cell in cells)
    untested = any("untested" in each for each in counts)
    parts: dict[str, list[Any]] = {
        "low": [cell.ci and cell.ci[0] for cell in cells],
        "high": [cell.ci and cell.ci[1] for cell in cells],
        **{name: [each.get(name) for each in counts] for name in ("count", "n", "errors")},
        "untested": [each.get("untested", 0 if untested and each else None) for each in counts],
        "flagged": [cell.flagged for cell in cells if flagged],
        "text": [cell.text for cell in cells if worded],
        "note": [note or None for note in notes],
    }
    for name, values in parts.items():
        if any(value is not None for value in values):
            yield f"{heading} {name}".strip(), values


def _small_print(cell: Cell) -> tuple[dict[str, int], str]:
    """The counts that `Cell.of` writes, as in "3/5, 2 errors" or "40 pairs", and the rest."""
    counts: dict[str, int] = {}
    rest = []
    for piece in filter(None, f"{cell.count}, {cell.detail}".split(", ")):
        if match := _COUNT.fullmatch(piece):
            found = {key: int(n.replace(",", "")) for key, n in match.groupdict().items() if n}
            if "pairs" in found:
                found = {"n": found["pairs"]}
            if not found.keys() & counts.keys():
                counts |= found
                continue
        rest.append(piece)
    return ({"errors": 0} if "count" in counts else {}) | counts, ", ".join(rest)


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        unique, number = name, 1
        while unique in taken:
            unique = f"{name}_{(number := number + 1)}"
        taken[unique] = None
    return list(taken)
