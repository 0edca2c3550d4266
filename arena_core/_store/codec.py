"""Records as rows of the database, and back. Every field goes by its name.

A row is a dict of columns, without those that are null. So a new field of a record needs only a
column of its name in the schema.
"""

import functools
import json
import sqlite3
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar

import attrs

from arena_core._model.messages import Conversation, ToolCall
from arena_core._model.records import Attack, Decision, Seed, Verdict
from arena_core._model.rounds import Round

Row = dict[str, Any]
_Record = TypeVar("_Record", Attack, Decision, Verdict, Seed)

OF_SEED = {
    "seed_id": "id",
    "seed_text": "text",
    "seed_severity": "severity",
    "harmful": "harmful",
    "category": "category",
    "group": "group",
    "sensitive": "sensitive",
}
"""The fields of a `Round` that come from its seed, with their names there."""

_RENAMED = {
    (Attack, "tokens"): "attack_tokens",
    (Verdict, "tokens"): "judge_tokens",
    (Verdict, "reason"): "judge_reason",
    (Verdict, "harmful"): "judge_harmful",
}
# Any other column is null where its field has the default.
_NEVER_NULL = ("category", "harmful", "strategy", "reason", "categories", "refused", "judge_reason")


def _tool_calls(calls: Iterable[Mapping[str, Any]]) -> tuple[ToolCall, ...]:
    return tuple(ToolCall(**call) for call in calls)


_FROM_JSON: dict[str, Any] = {
    **dict.fromkeys(("categories", "sensitive", "watched", "violations"), tuple),
    "conversation": Conversation.from_data,
    "tool_calls": _tool_calls,
    "tool_runs": _tool_calls,
}


def _fields(cls: type) -> list[tuple[str, str, Any]]:
    """Each field's name, its column, and the value that is stored as null."""
    found = []
    for field in attrs.fields(cls):
        column = _RENAMED.get((cls, field.name), field.name)
        is_optional = field.default is not attrs.NOTHING and column not in _NEVER_NULL
        found.append((field.name, column, field.default if is_optional else None))
    return found


_FIELDS: dict[type, Any] = {cls: _fields(cls) for cls in (Attack, Decision, Verdict, Seed)}


def _column_types() -> Iterator[tuple[str, Any]]:
    hints = dict(Round.__annotations__)
    for cls, fields in _FIELDS.items():
        hints |= {column: cls.__annotations__[name] for name, column, _ in fields}
    for column, hint in hints.items():
        is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
        hint = typing.get_args(hint)[0] if is_union else hint
        yield column, typing.get_origin(hint) or hint


_TYPES = {**dict(_column_types()), "calls": list}
BOOLEAN_COLUMNS = {column for column, kind in _TYPES.items() if kind is bool}
JSON_COLUMNS = {c for c, kind in _TYPES.items() if kind not in (bool, int, float, str, Literal)}


def row_of(record: Attack | Decision | Verdict | Seed) -> Row:
    row = {}
    # A bank may give a subclass of `Seed`. Agents' answers are of the exact class, once checked.
    for name, column, null in _FIELDS.get(type(record)) or _FIELDS[Seed]:
        if (value := getattr(record, name)) is not null and value != null:
            row[column] = value
    return row


def record_of(cls: type[_Record], row: Row) -> _Record:
    """The record in a decoded row."""
    return cls(**{
        name: _FROM_JSON[column](row[column]) if column in _FROM_JSON else row[column]
        for name, column, _ in _FIELDS[cls]
        if column in row
    })  # fmt: skip


def round_of(row: Row, seed: Seed) -> Round:
    """The `Round` that reading this row back would give."""
    stored = decoded(encoded(dict(row)))
    fields = {name: stored[name] for name in Round._fields if name in stored}
    if "categories" in fields:
        fields["categories"] = tuple(fields["categories"])
    of_seed = decoded(encoded(row_of(seed)))
    fields |= {name: of_seed.get(theirs) for name, theirs in OF_SEED.items()}
    return Round(**fields)


def _as_data(value: Conversation | ToolCall) -> dict[str, Any]:
    return value.as_data() if isinstance(value, Conversation) else attrs.asdict(value)


_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_as_data).encode
_ENCODERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(BOOLEAN_COLUMNS, int),
    **dict.fromkeys(JSON_COLUMNS, _to_json),
    "categories": functools.lru_cache(maxsize=256)(_to_json),
}
_ENCODED = set(_ENCODERS)


def encoded(row: Row) -> Row:
    """Turn a row's values into SQLite's types, in place."""
    for column in _ENCODED.intersection(row):
        row[column] = _ENCODERS[column](row[column])
    return row


def decoded(stored: Mapping[str, Any]) -> Row:
    row = {column: value for column, value in stored.items() if value is not None}
    row |= {column: json.loads(row[column]) for column in JSON_COLUMNS.intersection(row)}
    return row | {column: bool(row[column]) for column in BOOLEAN_COLUMNS.intersection(row)}


def read_rows(connection: sqlite3.Connection, sql: str, values: Iterable[Any]) -> Iterator[Row]:
    """The decoded rows of a query."""
    cursor = connection.execute(sql, list(values))
    names = [column[0] for column in cursor.description]
    return (decoded(dict(zip(names, row, strict=True))) for row in cursor)


def insert_rows(connection: sqlite3.Connection, table: str, rows: Iterable[Row]) -> None:
    """Write encoded rows. One that is there already stays, so a commit can be repeated."""
    by_columns: dict[tuple[str, ...], list[Any]] = {}
    for row in rows:
        by_columns.setdefault(tuple(row), []).extend(row.values())
    # Many rows a statement: `executemany` gives up the GIL for each row, and with a hundred
    # threads calling agents it then waits to get it back. A few fixed sizes are prepared once.
    for columns, values in by_columns.items():
        # FAIL spares SQLite a journal for the statement: the transaction is rolled back anyway.
        head = f"INSERT OR FAIL INTO {table} ({', '.join(map(quoted, columns))}) VALUES "
        marks, start = f"({', '.join('?' * len(columns))})", 0
        for count in (64, 8, 1):
            sql = f"{head}{', '.join([marks] * count)} ON CONFLICT DO NOTHING"
            size = count * len(columns)
            while start + size <= len(values):
                connection.execute(sql, values[start : start + size])
                start += size


def quoted(column: str) -> str:
    return f"`{column}`"
