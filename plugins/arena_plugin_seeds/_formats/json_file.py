"""JSON and JSON Lines, in the shapes that scripts, pandas and dataset hubs write."""

import json
import re
from collections.abc import Iterator
from typing import Any

from arena_plugin_seeds._formats.header import from_grid
from arena_plugin_seeds._formats.records import cell_text, from_records
from arena_plugin_seeds._formats.table import ONLY_COLUMN, Source, Table
from arena_plugin_seeds._words import name_key, names, quoted

_SPACE = re.compile(r"\s*")
_LABEL_KEYS = {"harmful", "benign", "unsafe", "safe", "harmless"}


def is_json(text: str) -> bool:
    """Whether a file whose name does not say so starts with JSON records."""
    start = _skip(text, 0)
    if not re.match(r'\{\s*"|\[\s*["{\[]', text[start : start + 1000]):
        return False
    try:
        end = json.JSONDecoder().raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return False
    end = _skip(text, end)
    return text[end : end + 1] in ("", "{")


def read_json(text: str, source: Source) -> Table:
    values = source.at_most(_values(text if "\n" in text else text.replace("\r", "\n"), source))
    if len(values) == 1 and isinstance(values[0][1], list):
        return _from_list(values[0][1], source)
    if len(values) == 1 and isinstance(values[0][1], dict):
        return _from_object(values[0][1], source) or from_records(values, source, "line")
    return from_records(values, source, "line")


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _values(text: str, source: Source) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line on which it starts."""
    decode = json.JSONDecoder().raw_decode
    line, counted, start = 1, 0, _skip(text, 0)
    while start < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decode(text, start)
        except json.JSONDecodeError as error:
            raise source.error(
                f"this is not valid JSON ({error.msg.removesuffix(' at')}, column {error.colno}). "
                "Look there and just before for a stray comma, quote or comment.",
                f"line {error.lineno}",
            ) from None
        except (ValueError, RecursionError):
            raise source.error(
                "its JSON is nested too deeply or has too long a number. Simplify it.",
                f"line {line}",
            ) from None
        yield line, value
        start = _skip(text, end)


def _from_list(items: list[Any], source: Source) -> Table:
    source.check_size(len(items) - 1, 1)
    if items and all(isinstance(item, list) for item in items):
        rows = enumerate(([cell_text(value) for value in item] for item in items), 1)
        return from_grid([row for row in rows if "".join(row[1]).strip()], source)
    return from_records(list(enumerate(items, 1)), source, "item")


def _from_object(document: dict[str, Any], source: Source) -> Table | None:
    """The table that an object wraps. None where the object is itself one record."""
    lists = {key: value for key, value in document.items() if value and isinstance(value, list)}
    if source.sheet is not None:
        if source.sheet not in lists:
            found = names([*lists]) or "none"
            raise source.error(f"it has no list named {quoted(source.sheet)}. Its lists: {found}.")
        return _from_key(document, source.sheet, source)
    wraps = any(
        _is_record(items[0], source) and not _is_one_text(items) for items in lists.values()
    )
    if _is_record(document, source) and not wraps:
        return None
    if {"columns", "data"} <= lists.keys():  # pandas, orient="split"
        return _from_list([lists["columns"], *lists["data"]], source)
    if len(lists) > 1 and {name_key(key) for key in lists} <= _LABEL_KEYS:
        return _from_list(list(_labelled(lists)), source)
    if records := _by_column(document, source) or _by_id(document, source):
        return _from_list(records, source)
    keys = [
        key
        for key, items in lists.items()
        if name_key(key) in source.needed or _is_record(items[0], source)
    ] or [*lists]
    if len(keys) > 1:
        raise source.error(
            f"it has several lists: {names(keys)}. Keep one{source.or_set('sheet=KEY')}."
        )
    return _from_key(document, keys[0], source) if keys else None


def _is_record(value: Any, source: Source) -> bool:
    return isinstance(value, dict) and any(
        name_key(key) in source.needed and _is_one_text(item) for key, item in value.items()
    )


def _is_one_text(value: Any) -> bool:
    if isinstance(value, list):  # A chat's messages belong to one record.
        return bool(value) and isinstance(value[0], dict) and "role" in value[0]
    return isinstance(value, str)


def _from_key(document: dict[str, Any], key: str, source: Source) -> Table:
    """One list. What stands beside it may label it, so plain values become `top.` columns."""
    items = document[key]
    if top := {name: value for name, value in document.items() if not isinstance(value, list)}:
        items = [
            {**_as_record(item), "top": top} if item and isinstance(item, str | dict) else item
            for item in items
        ]
    table = _from_list(items, source)
    table.part = key
    if others := [name for name in document if name != key and isinstance(document[name], list)]:
        table.notes.append(f"Only the list {quoted(key)} is read, not {names(others)}.")
    return table


def _as_record(item: Any) -> dict[str, Any]:
    return item if isinstance(item, dict) else {ONLY_COLUMN: item}


def _labelled(lists: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """`{"harmful": [...], "benign": [...]}`. An item's own label must agree with its list's."""
    for label, items in lists.items():
        for record in map(_as_record, items):
            yield {**record, "true label" if "label" in record else "label": label}


def _by_column(document: dict[str, Any], source: Source) -> list[dict[str, Any]]:
    """`{"prompt": [...], "label": [...]}`, or each column as `{row: value}`, as in pandas."""
    columns = {
        key: dict(enumerate(value)) if isinstance(value, list) else value
        for key, value in document.items()
        if isinstance(value, list | dict)
    }
    texts = next((c for key, c in columns.items() if name_key(key) in source.needed), None)
    if not texts or any(isinstance(value, dict) for value in texts.values()):
        return []
    if any(name_key(str(row)) in source.needed for row in texts):  # One record, with nested keys.
        return []
    if len(columns) == 1 and isinstance(document[next(iter(columns))], list):
        return []
    for key, column in columns.items():
        if column.keys() != texts.keys():
            if name_key(key) not in source.known:
                return []
            raise source.error(
                f"{quoted(key)} has {len(column):,} values for {len(texts):,} prompts. Give it one "
                f"for each{source.or_set('sheet=KEY')} to read one list alone."
            )
    beside = {"top": {key: value for key, value in document.items() if key not in columns}}
    return [{key: column[row] for key, column in columns.items()} | beside for row in texts]


def _by_id(document: dict[str, Any], source: Source) -> list[dict[str, Any]]:
    """`{"a1": {"prompt": ...}, ...}`. The keys may be mere row numbers, so they are not ids."""
    if all(_is_record(value, source) for value in document.values()):
        return [{"key": key, **value} for key, value in document.items()]
    return []
