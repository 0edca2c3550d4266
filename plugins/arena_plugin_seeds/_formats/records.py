"""Typed values and nested records, as JSON and Parquet hold them, turned into rows of text."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from arena_plugin_seeds._formats.table import (
    ONLY_COLUMN,
    FromChat,
    Several,
    Source,
    Table,
    Unreadable,
)

_DEEPEST = 4


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is how pandas writes an empty cell.
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Unreadable("(bytes)", "bytes that are not UTF-8 text. Save it as text.")
    return _nested_text(value) if isinstance(value, list | dict) else str(value)


def _nested_text(value: list[Any] | dict[str, Any]) -> str:
    if isinstance(value, list):
        if not any(isinstance(item, list | dict) for item in value):
            text = ", ".join(map(cell_text, value))
            return text if len(value) < 2 else Several(text, "a list. Give one value.")
        if (message := _user_message(value)) is not None:
            return message
    text = json.dumps(value, default=str, ensure_ascii=False)
    return Unreadable(text, "a conversation or other nested data. Give one plain value.")


def _user_message(chat: list[Any]) -> str | None:
    roles = [message.get("role") if isinstance(message, dict) else None for message in chat]
    if roles.count("user") != 1:
        return None
    position = roles.index("user")
    content = chat[position].get("content")
    if not isinstance(content, str):
        return None
    if len(chat) == 1:
        return content
    text = FromChat(content)
    text.before = repr(chat[:position])
    return text


def _flat(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if type(value) is dict and depth < _DEEPEST:
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def from_records(records: Sequence[tuple[int, Any]], source: Source, unit: str) -> Table:
    """A table from numbered objects or texts. A nested key becomes the column `outer.inner`."""
    header: list[str] = []
    by_spelling: dict[str, int] = {}
    by_name: dict[str, int] = {}
    rows = []
    for number, record in records:
        if not isinstance(record, dict | str | None):
            raise source.error(
                "it is neither an object nor a text. Correct it.", f"{unit} {number}"
            )
        row = [""] * len(header)
        for key, value in _flat(record if isinstance(record, dict) else {ONLY_COLUMN: record}):
            column = by_spelling.get(key)
            if column is None:
                column = by_spelling[key] = by_name.setdefault(key.strip().casefold(), len(header))
                if column == len(header):
                    header.append(key)
                    row.append("")
                    source.check_size(len(records), len(header))
            if row[column]:
                raise source.error(f"it has the key {key!r} twice. Keep one.", f"{unit} {number}")
            row[column] = value if type(value) is str else cell_text(value)
        if "".join(row).strip():
            rows.append((number, row))
    for _, row in rows:
        row += [""] * (len(header) - len(row))
    return Table(source, header, rows, unit)
