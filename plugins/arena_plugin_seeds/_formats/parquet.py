"""Parquet files, with the extra `parquet`."""

import json
from typing import Any

from arena_plugin_seeds._formats.records import from_records
from arena_plugin_seeds._formats.table import MAX_BYTES, Source, Table
from arena_plugin_seeds._formats.traces import may_be_traces, read_traces


def read_parquet(source: Source) -> Table:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise source.error(
            "Parquet needs pyarrow. Install it: pip install 'red-team-arena[parquet]'"
        ) from None
    try:
        with ParquetFile(source.path) as file:
            about = file.metadata
            source.check_size(about.num_rows, about.num_columns)
            size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            if size > MAX_BYTES:
                raise source.error(
                    f"unpacked, it is over the limit of {MAX_BYTES >> 20:,} MB. Split it."
                )
            records = file.read().to_pylist()
            classes = _class_names(file.schema_arrow.metadata)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise source.error(
            f"it cannot be read as Parquet ({error}). Download or save it again."
        ) from error
    for column, words in classes.items():
        for record in records:
            if type(record.get(column)) is int:
                record[column] = words.get(record[column], record[column])
    if may_be_traces(records, source) and (table := read_traces(records, source)):
        return table
    return from_records(enumerate(records, 1), source, "row")


def _class_names(metadata: dict[bytes, bytes] | None) -> dict[str, dict[int, Any]]:
    """Hugging Face stores a class as a number, and in some sets 1 is the safe one."""
    about = json.loads((metadata or {}).get(b"huggingface", b"{}"))
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in about.get("info", {}).get("features", {}).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and "names" in feature
    }
