"""A class's init fields as options: found, converted from what the user wrote, and described."""

import enum
import inspect
import json
import math
import sys
import tomllib
import types
import typing
from collections import abc
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs

from arena_core._model import records
from arena_core._model.agents import Agent
from arena_core._model.records import RunReference
from arena_core._model.text import storable
from arena_core._plugins import components
from arena_core._plugins.components import kind_of

REQUIRED: Any = inspect.Parameter.empty
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_WORDS |= {Path: "a path", type(None): "none"}
_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Collection, abc.Iterable, abc.Set)
_TABLES = (dict, abc.Mapping)


class Typed(str):
    """Text from the command line, where "5" may mean a number and "a,b" a list."""


class Option(NamedTuple):
    hint: Any
    default: Any


class Context(NamedTuple):
    """What conversion needs to know: where relative paths start, and how names are looked up."""

    folder: Path = Path()
    agent: Callable[[str, str], Any] = lambda name, kind: name
    run: Callable[[str], str] = str
    saw_path: Callable[[Path], None] = lambda path: None


def options_of(cls: type) -> dict[str, Option]:
    """The init fields of an attrs class, a dataclass or a plain class."""
    initializer = cls.__init__  # type: ignore[misc]
    if initializer is object.__init__:
        return {}
    fields = {field.alias: field for field in attrs.fields(cls)} if attrs.has(cls) else {}
    options = {}
    for name, parameter in list(inspect.signature(initializer).parameters.items())[1:]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        default = parameter.default
        factory: Any = fields[name].default if name in fields else None
        if hasattr(factory, "takes_self"):
            default = None if factory.takes_self else factory.factory()
        elif hasattr(cls, "__dataclass_fields__") and repr(default) == "<factory>":
            default = cls.__dataclass_fields__[name].default_factory()
        options[name] = Option(_hint(cls, name, parameter.annotation, default), default)
    return options


def _hint(cls: type, name: str, annotation: Any, default: Any) -> Any:
    """Resolve one annotation alone: a state field may name a type that is never imported."""
    owner = next((c for c in cls.__mro__ if name in inspect.get_annotations(c)), cls)
    if annotation is REQUIRED:
        annotation = inspect.get_annotations(owner).get(name, REQUIRED)
    if annotation is REQUIRED:
        return type(default) if type(default) in (int, float, bool, str) else Any
    # Names that a module imports for type checkers only are most often these.
    names = {**vars(abc), **vars(records), **vars(components), "Any": Any, "Literal": Literal}
    names |= getattr(sys.modules.get(owner.__module__), "__dict__", {})
    holder = types.SimpleNamespace(__annotations__={name: annotation})
    return typing.get_type_hints(holder, names)[name]


def convert(value: Any, hint: Any, context: Context) -> Any:
    """`value` as the type `hint`. Raises `ValueError` where it is no such thing."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if getattr(value, "ndim", None) == 0:  # One of numpy's numbers.
        value = value.item()
    if hint in (Any, object):
        return _untyped(value)
    if origin in (typing.Union, types.UnionType):
        return _one_of(value, arguments, context)
    if origin is Literal or (isinstance(hint, type) and issubclass(hint, enum.Enum)):
        for choice in arguments or list(hint):
            if str(value) == str(jsonable(choice)):
                return choice
    elif origin in _TABLES:
        return _table(value, arguments or (str, Any), context)
    elif origin in _LISTS:
        converted = [
            convert(item, arguments[0] if arguments else Any, context) for item in _items(value)
        ]
        return origin(converted) if origin in (list, set, frozenset) else tuple(converted)
    elif hint is Path and isinstance(value, str | Path) and value:
        return _path(value, context)
    elif hint is RunReference and isinstance(value, str | Path):
        beside = context.folder / value
        return context.run(str(beside if beside.is_dir() else value))
    elif _is_agent(hint) and isinstance(value, str):
        return context.agent(storable(str(value)), kind_of(hint))
    else:
        return _scalar(value, hint)
    raise ValueError(value)


def _items(value: Any) -> abc.Sequence[Any]:
    items = _parsed(value) if _looks_like(value, "[") else value
    if isinstance(items, Typed):
        return [Typed(item.strip()) for item in items.split(",") if item.strip()]
    return items if isinstance(items, list | tuple) else [items]


def _path(value: str | Path, context: Context) -> Path:
    try:
        path = (context.folder / Path(value).expanduser()).resolve()
    except (RuntimeError, OSError):  # An unknown user's home, or a loop of links.
        raise ValueError(value) from None
    context.saw_path(path)
    return path


def _scalar(value: Any, hint: Any) -> Any:
    text = value.strip().lower() if isinstance(value, str) else None
    if hint is str and text is not None:
        return storable(str(value))
    if hint is bool and (type(value) is bool or text in _BOOLEANS):
        return value if text is None else _BOOLEANS[text]
    if hint is int and (type(value) is int or text):
        return int(value)
    if hint is float and (type(value) in (int, float) or text) and math.isfinite(float(str(value))):
        return float(value)
    if hint is type(None) and (value is None or text in ("none", "null", "")):
        return None
    raise ValueError(value)


def _one_of(value: Any, hints: tuple[Any, ...], context: Context) -> Any:
    if type(value) in hints and type(value) is not Path:
        return convert(value, type(value), context)

    def rank(hint: Any) -> int:
        """The narrow types go first, so that "1" is not read as true, nor "true" as text."""
        order = (type(None), int, float, bool)
        if isinstance(value, dict) or _looks_like(value, "{"):
            return (typing.get_origin(hint) or hint) not in _TABLES
        if hint in order:
            return order.index(hint)
        structured = _looks_like(value, "[{") and hint is not str
        return 4 if structured or typing.get_origin(hint) is Literal else 5 if hint is str else 6

    for hint in sorted(hints, key=rank):
        if hint is bool and str in hints and str(value).lower() not in ("true", "false"):
            continue
        if hint is type(None) and str in hints and value not in (None, "", "null"):
            continue
        try:
            return convert(value, hint, context)
        except ValueError:
            continue
    raise ValueError(value)


def _table(value: Any, hints: tuple[Any, ...], context: Context) -> Any:
    if _is_agent(hints[1]):  # A list of names, which becomes {name: agent}.
        names = convert(value, list[str], context)
        agents = {name: convert(name, hints[1], context) for name in names}
        is_built = any(isinstance(agent, Agent) for agent in agents.values())
        return agents if is_built else agents and list(agents.values())
    table = _parsed(value) if _looks_like(value, "{") else value
    if not isinstance(table, abc.Mapping):
        raise ValueError(value)
    return {convert(k, hints[0], context): convert(v, hints[1], context) for k, v in table.items()}


def _untyped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _untyped(item) for key, item in value.items()}
    if not isinstance(value, Typed):
        return value
    try:
        return _parsed(value)
    except ValueError:
        if _looks_like(value, "{") and '"' in value:
            raise  # Broken JSON, which must not pass as text.
        return storable(str(value))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return tomllib.loads(f"value = {text}")["value"]


def _looks_like(value: Any, openers: str) -> bool:
    return isinstance(value, Typed) and value.lstrip().startswith(tuple(openers))


def _is_agent(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Agent)


def jsonable(value: Any) -> Any:
    """An option's value as it is stored."""
    if isinstance(value, enum.Enum):
        return jsonable(value.value)
    if isinstance(value, abc.Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(jsonable, value))
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if type(value) is float and not math.isfinite(value):
        return str(value)
    if value is None or type(value) in (int, float, bool):
        return value
    return str(value) if isinstance(value, str | Path) else f"<{type(value).__name__}>"


def expected(hint: Any) -> str:
    """A type in words, for errors and for `arena show`."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(expected(each) for each in arguments if each is not type(None))
    if origin is Literal or (isinstance(hint, type) and issubclass(hint, enum.Enum)):
        return " or ".join(repr(jsonable(choice)) for choice in arguments or list(hint))
    if origin in _TABLES and not (arguments and _is_agent(arguments[1])):
        return "a table"
    if origin in _LISTS + _TABLES:
        item = arguments[origin in _TABLES] if arguments else Any
        return f"a list, each {expected(item)}"
    if _is_agent(hint):
        kind = kind_of(hint)
        return "the name of an attacker" if kind == "attacker" else f"the name of a {kind}"
    if hint is RunReference:
        return "a run"
    return "any JSON value" if hint in (Any, object) else _WORDS.get(hint, str(hint))
