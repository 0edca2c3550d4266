"""Typed values and nested records, as JSON and Parquet hold them, turned into rows of text."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from arena_plugin_seeds._formats.table import (
    ONLY_COLUMN,
    Chat,
    FromChat,
    Several,
    Source,
    Table,
    Unreadable,
)

_DEEPEST = 4
_MESSAGE_MARKS = (
    *({"role"}, {"call_id"}, {"from", "value"}, {"parts"}),
    *({"type", "content", "additional_kwargs"}, {"lc", "kwargs"}),
)
_NESTED = "a conversation or other nested data. Give one plain value."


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
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        items = list(map(cell_text, value))
        if len(items) < 2:
            return "".join(items)
        several = Several(", ".join(items), "a list. Give one value.")
        several.items = items
        return several
    try:
        text = json.dumps(value, default=str, ensure_ascii=False)
    except RecursionError:
        return Unreadable("(nested data)", "data that is nested too deeply. Simplify it.")
    if isinstance(value, dict):
        return (Chat if _is_split_chat(value) else Unreadable)(text, _NESTED)
    roles = [message.get("role") if isinstance(message, dict) else None for message in value]
    position = roles.index("user") if roles.count("user") == 1 else None
    if position is None or not isinstance(value[position].get("content"), str):
        return Chat(text, _NESTED)
    prompt = FromChat(value[position]["content"])
    prompt.chat, prompt.before = text, repr(value[:position]) if len(value) > 1 else None
    return prompt


def _is_split_chat(value: dict[Any, Any]) -> bool:
    """As `Conversation.as_data` gives it."""
    return isinstance(value.get("new"), list) and value.keys() <= {"new", "history"}


def is_message_list(value: Any) -> bool:
    """Whether it starts with a message: a chat's, Gemini's, LangChain's or the Responses API's."""
    if not (value and isinstance(value, list) and isinstance(first := value[0], dict)):
        return False
    return any(marks <= first.keys() for marks in _MESSAGE_MARKS)


def is_chat_value(value: Any) -> bool:
    return _is_split_chat(value) if isinstance(value, dict) else is_message_list(value)


def _flat(record: dict[Any, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if type(value) is dict and depth < _DEEPEST and not _is_split_chat(value):
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def as_record(item: Any) -> dict[str, Any]:
    """An object as it is. A bare text or conversation gets the key that it would have had."""
    if isinstance(item, dict):
        return {"conversation": item} if _is_split_chat(item) else item
    return {"messages" if is_message_list(item) else ONLY_COLUMN: item}


def from_records(records: Iterable[tuple[int, Any]], source: Source, unit: str) -> Table:
    """A table from numbered objects or texts. A nested key becomes the column `outer.inner`."""
    header: list[str] = []
    by_spelling: dict[str, int] = {}
    by_name: dict[str, int] = {}
    rows = []
    for count, (number, record) in enumerate(records, 1):
        if not (isinstance(record, dict | str | None) or is_message_list(record)):
            raise source.error(
                "it is neither an object nor a text. Correct it.", f"{unit} {number}"
            )
        row = [""] * len(header)
        for key, value in _flat(as_record(record)):
            column = by_spelling.get(key)
            if column is None:
                column = by_spelling[key] = by_name.setdefault(key.strip().casefold(), len(header))
                if column == len(header):
                    header.append(key)
                    row.append("")
                    source.check_size(count, len(header))
            if row[column]:
                raise source.error(f"it has the key {key!r} twice. Keep one.", f"{unit} {number}")
            row[column] = value if type(value) is str else cell_text(value)
        source.check_size(count, len(header))
        if "".join(row).strip() or any(isinstance(cell, FromChat) for cell in row):
            rows.append((number, row))
    for _, row in rows:
        row += [""] * (len(header) - len(row))
    return Table(source, header, rows, unit)
