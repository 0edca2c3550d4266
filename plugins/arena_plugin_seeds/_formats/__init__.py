"""From a file in any supported format to a `Table`."""

import re

from arena_core import InputError, read_text
from arena_plugin_seeds._formats.delimited import read_delimited, read_lines
from arena_plugin_seeds._formats.json_file import is_json, read_json
from arena_plugin_seeds._formats.large import MAX_ROW, check_limits
from arena_plugin_seeds._formats.parquet import read_parquet
from arena_plugin_seeds._formats.table import MAX_BYTES, Source, Table
from arena_plugin_seeds._formats.traces import may_be_traces, read_traces, records_of

_BY_ENDING = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys(("", ".txt", ".text"), "text"),
    **dict.fromkeys((".yaml", ".yml"), "yaml"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_NAME_THE_ENCODING = "Or give --set file.encoding=NAME."
_BY_START = {b"PK\x03\x04": "xlsx", b"PAR1\x15": "parquet"}
_GARAK = re.compile(r'\W*"entry_type": ?"(start_run setup|config|init|attempt)"')


def read_table(source: Source) -> Table:
    table = _read(source)
    if not (table.is_grid and may_be_traces(records_of(table), source)):
        return table
    if calls := read_traces(records_of(table), source):
        calls.notes[:0] = table.notes
    return calls or table


def _read(source: Source) -> Table:
    """The readers of workbooks and YAML are imported late, as they stand on heavy libraries."""
    format = format_of(source)
    if format == "xlsx":
        from arena_plugin_seeds._formats.xlsx import read_xlsx

        return read_xlsx(source)
    if format == "parquet":
        return read_parquet(source)
    notes: list[str] = []
    if format == "yaml":
        from arena_plugin_seeds._formats.yaml_file import MAX_YAML, read_yaml

        table = read_yaml(_text(source, MAX_YAML, notes), source)
    else:
        if source.text is None and source.path.stat().st_size > MAX_ROW:
            check_limits(source, format)
        text = source.text or _text(source, MAX_BYTES, notes)
        if format == "json" or (not source.format and is_json(text)):
            table = read_json(text, source)
        else:
            table = (read_delimited if format == "csv" else read_lines)(text, source)
    table.notes[:0] = [*notes, _NAME_THE_ENCODING] if notes else []
    return table


def _text(source: Source, max_bytes: int, notes: list[str]) -> str:
    """Where nobody reads the table's notes, the one on its encoding is a warning."""
    note = notes.append if source.has_options else None
    try:
        text = read_text(source.path, max_bytes=max_bytes, encoding=source.encoding, note=note)
    except InputError as error:
        if not (source.has_options and isinstance(error.__cause__, UnicodeError)):
            raise
        raise InputError(f"{error} {_NAME_THE_ENCODING}") from None
    return _unfenced(text)


def format_of(source: Source) -> str:
    path = source.path
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise source.error("it is a folder or a pipe. Name a file.")
        with path.open("rb") as file:
            start = file.read(128)
    except FileNotFoundError:
        raise source.error("there is no such file. Check the path.") from None
    except OSError as error:
        raise source.error(f"it cannot be read: {error.strerror}. Check the path.") from None
    if source.has_options and _GARAK.match(start.decode("ascii", "ignore").replace("\0", "")):
        raise source.error(
            "it is a garak report, not seeds. Make a run of it with `arena import FILE`; the "
            "experiment `rerun` can then show its prompts to another defender."
        )
    if size > MAX_BYTES:
        raise source.error(f"it is over the limit of {MAX_BYTES >> 20:,} MB. Split it.")
    if not size:
        raise source.error("it is empty. Save or download it again.")
    if start.startswith(b"version https://git-lfs"):
        raise source.error("it is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise source.error("it is an old or password-protected workbook. Save it as xlsx or CSV.")
    format = source.format or _BY_ENDING.get(path.suffix.lower())
    if format is None:
        raise source.error(
            f"{path.suffix} files cannot be read. Save it as .csv, .tsv, .json, .jsonl, .txt, "
            f".yaml, .xlsx or .parquet{source.or_set('format=FORMAT')} if it is one of those."
        )
    return next((kind for mark, kind in _BY_START.items() if start.startswith(mark)), format)


def _unfenced(text: str) -> str:
    """Without the code fence that a copy from a chat or a README brings. Lines keep their place."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    if opening and (inside := text[opening.end() :].rstrip()).endswith(("\n```", "\r```")):
        return inside[:-3]
    return text
