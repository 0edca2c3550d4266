"""Dicts and the objects of any framework, seen alike."""

import dataclasses
import enum
import functools
import json
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import attrs

Fields = dict[str, Any]


def fields(value: object) -> Fields:
    """The fields of a dict or a record, or none for anything else.

    The names are in snake case, since a vendor's JSON says `toolUse` where its SDK says `tool_use`.
    The values stay as they are, so the names inside a tool's arguments are never changed.
    """
    return {_snake_case(str(name)): each for name, each in (as_mapping(value) or {}).items()}


def as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """The fields under their own names. It is None for what is no dict and no record."""
    if isinstance(value, Mapping):
        return value
    if value is None or isinstance(value, str | int | float | list | type):
        return None
    if hasattr(type(value), "model_fields"):
        return dict(value)
    if hasattr(value, "model_dump"):
        return dict(value.model_dump())
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    return vars(value) if isinstance(value, SimpleNamespace) else None


def first(data: Fields, *names: str) -> Any:
    """The value of the first of these fields that has one."""
    return next((data[name] for name in names if data.get(name) is not None), None)


def items(value: object) -> list[Any]:
    """A list's items. Anything else is one item, and None is none."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def word(value: object) -> str:
    """An id or a keyword as text. Some SDKs hold keywords as enums."""
    if isinstance(value, enum.Enum):
        value = value.value
    return "" if value is None else str(value)


def as_json(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=_json_value)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def _json_value(value: object) -> object:
    mapping = as_mapping(value)
    return str(value) if mapping is None else dict(mapping)


@functools.lru_cache(maxsize=1024)
def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])[A-Z]", lambda capital: "_" + capital[0].lower(), name)
