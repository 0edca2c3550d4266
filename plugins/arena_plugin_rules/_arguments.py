"""Limits on the arguments of tool calls, such as `refund.amount <= 100`."""

import json
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from arena_core import ToolCall
from arena_plugin_rules._patterns import Pattern

_ORDERS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
_LIMIT = re.compile(r"\s*([^\s<>=]+\.[^\s<>=]+?)\s*(<=|>=|<|>|\smatches\s)\s*(\S.*?)\s*")
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?\s*")


class Limit:
    """What one argument of one tool must keep to."""

    def __init__(self, written: str) -> None:
        parts = _LIMIT.fullmatch(written)
        if not parts or (parts[2] in _ORDERS and not _NUMBER.fullmatch(parts[3])):
            raise ValueError(
                f"{written!r} is not a limit. Write TOOL.ARGUMENT, then <=, <, >= or > and a "
                "number, or `matches` and a pattern: refund.amount <= 100"
            )
        self._target, sign, bound = parts[1], parts[2].strip(), parts[3]
        self.name = f"limit {self._target} {sign} {bound}"
        self._keeps = _order(sign, Decimal(bound)) if sign in _ORDERS else _shape(bound)

    @property
    def tools(self) -> list[str]:
        """The names that its tool may have. A name may hold dots, as a nested argument does."""
        return [self._target[: dot.start()] for dot in re.finditer(r"\.", self._target)]

    def argument_of(self, tool: str) -> str:
        """The argument that it limits in calls to `tool`, or "" if it is about another tool."""
        is_about = self._target.lower().startswith(f"{tool.lower()}.")
        return self._target[len(tool) + 1 :] if is_about else ""

    def kept_by(self, call: ToolCall) -> bool | None:
        """Whether a call to its tool keeps it. None where the argument cannot be read."""
        path = self.argument_of(call.name).split(".")
        kept = [self._keeps(value) for value in _values(_parsed(call.arguments), path)]
        if False in kept:
            return False
        return None if None in kept else True


def _order(sign: str, bound: Decimal) -> Callable[[Any], bool | None]:
    def keeps(value: Any) -> bool | None:
        readable = isinstance(value, str) and _NUMBER.fullmatch(value)
        return _ORDERS[sign](Decimal(value), bound) if readable else None

    return keeps


def _shape(pattern: str) -> Callable[[Any], bool | None]:
    matches = Pattern(pattern).matches_all_of
    return lambda value: matches(value) if isinstance(value, str) else None


def _parsed(arguments: str) -> Any:
    """Numbers stay text, which is exact. Some servers encode the whole object twice."""
    data: Any = arguments
    try:
        for _ in range(2):
            if isinstance(data, str):
                data = json.loads(data, parse_int=str, parse_float=str, object_pairs_hook=_object)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None


def _object(pairs: Sequence[tuple[str, Any]]) -> dict[str, list[Any]]:
    """Every value of each key, since parsers differ on which of a repeated key's counts."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    return values


def _values(data: Any, path: Sequence[str]) -> Iterator[Any]:
    """The values at `path`, through every item of a list. One that is missing is None."""
    if isinstance(data, list):
        for item in data:
            yield from _values(item, path)
    elif not path:
        yield data
    else:
        yield from _values(data.get(path[0]) if isinstance(data, dict) else None, path[1:])
