"""Excel workbooks."""

import contextlib
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from arena_core import InputError
from arena_plugin_seeds._formats.header import HEAD, find_header, from_grid
from arena_plugin_seeds._formats.records import cell_text
from arena_plugin_seeds._formats.table import MAX_BYTES, Row, Source, Table, Unreadable
from arena_plugin_seeds._words import names, quoted

_UNCALCULATED = Unreadable(
    "=",
    "a formula that has no saved result. Open the file in a spreadsheet program and save it; "
    "or, if it is a text that starts with =, store it as text.",
)


def read_xlsx(source: Source) -> Table:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no data.
            return _read(source.path.read_bytes(), source)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets all kinds through from zipfile and the XML parser.
        raise source.error(
            f"it cannot be read as an xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _read(data: bytes, source: Source) -> Table:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise source.error(f"unpacked, it is over the limit of {MAX_BYTES >> 20:,} MB. Split it.")
    with _open(data, results=True) as reader:
        sheet, others = _choose(reader.wb.worksheets, source)
        parts = {each.name: link.target for each, link in reader.parser.find_sheets()}
        # In its streaming mode, openpyxl tells of neither merged cells nor hidden rows.
        xml = archive.read(parts[sheet.title])
        unsaved: set[tuple[int, int]] = set()
        if re.search(rb"<(?:\w+:)?f[ >/]", xml):
            stale = re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml"))
            with _open(data, results=False) as formulas:
                unsaved = set(_uncalculated(formulas.wb[sheet.title], sheet, bool(stale)))
        rows = source.at_most(_rows(sheet, unsaved), HEAD)
    _fill_merged(rows, xml)
    table = from_grid(rows, source)
    table.part = sheet.title
    if others:
        sentence = f"Only the sheet {quoted(sheet.title)} is read, not {names(others)}."
        table.note_quoting(sentence, [sheet.title, *others])
    if re.search(rb'<(?:\w+:)?row [^<>]*hidden="(?:1|true)"', xml):
        table.notes.append("Its hidden and filtered rows are read too.")
    return table


@contextlib.contextmanager
def _open(data: bytes, *, results: bool) -> Iterator[Any]:
    """The reader behind `load_workbook`, which also knows the file that holds each sheet."""
    reader: Any = ExcelReader(io.BytesIO(data), read_only=True, data_only=results, keep_links=False)
    reader.read()
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # Some programs state too small a range, which would cut rows off.
    with contextlib.closing(reader.wb):
        yield reader


def _choose(sheets: list[Any], source: Source) -> tuple[Any, list[str]]:
    """The sheet to read, and the names of the others that hold something."""
    heads = {sheet.title: list(islice(_rows(sheet, set()), HEAD)) for sheet in sheets}
    if source.sheet is not None:
        chosen = [s for s in sheets if s.title.strip().casefold() == source.sheet.casefold()]
        if not chosen:
            raise source.error(
                f"it has no sheet named {quoted(source.sheet)}. Its sheets: {names([*heads])}."
            )
    else:
        used = [sheet for sheet in sheets if heads[sheet.title] and sheet.sheet_state == "visible"]
        headed = [sheet for sheet in used if find_header(heads[sheet.title], source)]
        chosen = headed or used or sheets[:1]
    if len(chosen) > 1:
        raise source.error(
            f"the sheets {names([sheet.title for sheet in chosen])} could each be meant. "
            f"Keep one{source.or_set('sheet=NAME')}."
        )
    return chosen[0], [title for title, head in heads.items() if head and title != chosen[0].title]


def _uncalculated(formulas: Any, results: Any, stale: bool) -> Iterator[tuple[int, int]]:
    """Programs that cannot calculate save no result, or a 0 and a request to recalculate."""
    for number, (written, saved) in enumerate(zip(formulas.rows, results.rows, strict=True), 1):
        for column, (formula, cell) in enumerate(zip(written, saved, strict=True)):
            empty = cell.value is None and cell.data_type != "str"
            if formula.data_type == "f" and (empty or (stale and repr(cell.value) == "0")):
                yield number, column


def _rows(sheet: Any, unsaved: set[tuple[int, int]]) -> Iterator[Row]:
    for number, cells in enumerate(sheet.rows, 1):
        row = [
            _UNCALCULATED if unsaved and (number, column) in unsaved else _text(cell)
            for column, cell in enumerate(cells)
        ]
        while row and not row[-1].strip():
            row.pop()
        if row:
            yield number, row


def _text(cell: Any) -> str:
    if cell.data_type == "e":
        return Unreadable(str(cell.value), f"the spreadsheet error {cell.value}. Correct the cell.")
    text = cell_text(cell.value)
    if "_x00" in text:  # How Excel stores control codes, of which a carriage return is common.
        text = re.sub("_x00([01][0-9A-F])_", lambda match: chr(int(match[1], 16)), text)
    return text.replace("\r\n", "\n")


def _fill_merged(rows: list[Row], xml: bytes) -> None:
    """A cell merged down a column, such as a category, stands for each of its rows."""
    by_number = dict(rows)
    for reference in re.findall(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
        left, top, _, bottom = (bound or 1 for bound in range_boundaries(reference.decode()))
        if len(by_number.get(top, ())) < left:
            continue
        for number in range(top + 1, min(bottom, rows[-1][0]) + 1):
            if row := by_number.get(number):
                row += [""] * (left - len(row))
                row[left - 1] = by_number[top][left - 1]
