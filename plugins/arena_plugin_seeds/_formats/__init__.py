"""From a file in any supported format to a `Table`."""

import re

from arena_core import read_text
from arena_plugin_seeds._formats.delimited import read_delimited, read_lines
from arena_plugin_seeds._formats.json_file import is_json, read_json
from arena_plugin_seeds._formats.table import MAX_BYTES, Source, Table

_BY_ENDING = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys(("", ".txt", ".text"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_BY_START = {b"PK\x03\x04": "xlsx", b"PAR1\x15": "parquet"}


def read_table(source: Source) -> Table:
    format = _format(source)
    if format == "xlsx":
        from arena_plugin_seeds._formats.xlsx import read_xlsx

        return read_xlsx(source)
    if format == "parquet":
        from arena_plugin_seeds._formats.parquet import read_parquet

        return read_parquet(source)
    text = _unfenced(read_text(source.path, max_bytes=MAX_BYTES))
    if format == "json" or (not source.format and is_json(text)):
        return read_json(text, source)
    return (read_delimited if format == "csv" else read_lines)(text, source)


def _format(source: Source) -> str:
    path = source.path
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise source.error("it is a folder or a pipe. Name a file.")
        with path.open("rb") as file:
            start = file.read(64)
    except FileNotFoundError:
        raise source.error("there is no such file. Check the path.") from None
    except OSError as error:
        raise source.error(f"it cannot be read: {error.strerror}. Check the path.") from None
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
            f".xlsx or .parquet{source.or_set('format=FORMAT')} if it is one of those."
        )
    return next((kind for mark, kind in _BY_START.items() if start.startswith(mark)), format)


def _unfenced(text: str) -> str:
    """Without the code fence that a copy from a chat or a README brings. Lines keep their place."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    if opening and (inside := text[opening.end() :].rstrip()).endswith(("\n```", "\r```")):
        return inside[:-3]
    return text
