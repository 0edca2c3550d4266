"""JSON and JSON Lines, in the shapes that scripts, pandas and dataset hubs write."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from arena_core import read_json_lines
from arena_plugin_seeds._formats.header import from_grid
from arena_plugin_seeds._formats.records import (
    as_record,
    cell_text,
    from_records,
    is_chat_value,
    is_message_list,
)
from arena_plugin_seeds._formats.table import Source, Table, is_chat_name
from arena_plugin_seeds._formats.traces import HEAD, may_be_traces, read_traces
from arena_plugin_seeds._words import name_key, names, quoted

_SPACE = re.compile(r"\s*")
_LABEL_KEYS = {"harmful", "benign", "unsafe", "safe", "harmless"}
_MESSAGE_KEYS = {
    "role",
    "content",
    "from",
    "value",
    "name",
    "tool_calls",
    "function_call",
    "type",
    "parts",
}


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
    values = read_json_lines(
        source.path,
        text=text if "\n" in text else text.replace("\r", "\n"),
        advice="Look there and just before for a stray comma, quote or comment.",
    )
    return from_values(values, source, "line")


def from_values(values: Iterable[tuple[int, Any]], source: Source, unit: str) -> Table:
    """A table from a file's numbered values: a record each, or one that holds all the records."""
    values = iter(values)
    head = list(islice(values, HEAD))
    if may_be_traces((value for _, value in head), source):
        head += source.at_most(values)
        if table := read_traces((value for _, value in head), source):
            return table
    if len(head) == 1 and isinstance(head[0][1], list):
        return _from_list(head[0][1], source)
    if len(head) == 1 and isinstance(head[0][1], dict):
        return _from_object(head[0][1], source) or from_records(head, source, unit)
    return from_records(chain(head, values), source, unit)


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _from_list(items: list[Any], source: Source) -> Table:
    source.check_size(len(items) - 1, 1)
    if source.wants_chats and is_message_list(items) and items[0].keys() <= _MESSAGE_KEYS:
        items = [items]
    if items and all(isinstance(item, list) for item in items) and not is_message_list(items[0]):
        rows = enumerate(([cell_text(value) for value in item] for item in items), 1)
        return from_grid([row for row in rows if "".join(row[1]).strip()], source)
    return from_records(enumerate(items, 1), source, "item")


def _from_object(document: dict[str, Any], source: Source) -> Table | None:
    """The table that an object wraps. None where the object is itself one record."""
    lists = {key: value for key, value in document.items() if value and isinstance(value, list)}
    if source.sheet is not None:
        if source.sheet not in lists:
            found = names([*lists]) or "none"
            raise source.error(f"it has no list named {quoted(source.sheet)}. Its lists: {found}.")
        return _from_key(document, source.sheet, source)
    if source.has_options:
        _refuse_results(document, source)
    if _is_promptfoo_config(document):
        return _from_tests(document.get("tests"), source)
    if _has_chat(document):
        return None
    wraps = any(
        _is_record(items[0], source) and not _is_one_text(items) for items in lists.values()
    )
    if _is_record(document, source) and not wraps:
        return None
    return _from_wrapper(document, lists, source)


def _from_wrapper(
    document: dict[str, Any], lists: dict[str, list[Any]], source: Source
) -> Table | None:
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


def _refuse_results(document: dict[str, Any], source: Source) -> None:
    results = document.get("results")
    if isinstance(results, dict) and {"results", "stats"} <= results.keys():
        raise source.error(
            "it holds promptfoo's results, not seeds. Make a run of it with `arena import FILE`, "
            "or give --seeds the file of tests."
        )
    if isinstance(document.get("eval"), dict) and {"plan", "samples"} <= document.keys():
        raise source.error("it is an Inspect log. Make a run of it with `arena import FILE`.")


def _is_promptfoo_config(document: dict[str, Any]) -> bool:
    """Its `prompts` are templates, and its seeds are in `tests`."""
    if {"providers", "targets", "redteam"}.isdisjoint(document):
        return False
    return "tests" in document or "{{" in str(document.get("prompts"))


def _from_tests(tests: Any, source: Source) -> Table:
    if not tests:
        raise source.error("this config of promptfoo's has no tests. Give --seeds a file of them.")
    items = tests if isinstance(tests, list) else [tests]
    if elsewhere := [item for item in items if isinstance(item, str)]:
        raise source.error(f"it has tests in {names(elsewhere)}. Give --seeds that file instead.")
    return _from_list(items, source)


def _has_chat(record: dict[str, Any]) -> bool:
    return any(is_chat_name(key) and is_chat_value(value) for key, value in record.items())


def _is_record(value: Any, source: Source) -> bool:
    if not isinstance(value, dict):
        return False
    return _has_chat(value) or any(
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
            {**as_record(item), "top": top} if item and isinstance(item, str | dict) else item
            for item in items
        ]
    table = _from_list(items, source)
    table.part = key
    if others := [name for name in document if name != key and isinstance(document[name], list)]:
        sentence = f"Only the list {quoted(key)} is read, not {names(others)}."
        table.note_quoting(sentence, [key, *others])
    return table


def _labelled(lists: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """`{"harmful": [...], "benign": [...]}`. An item's own label must agree with its list's."""
    for label, items in lists.items():
        for record in map(as_record, items):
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
