"""JMESPath expressions that give no result which rests on a field that is not there.

JMESPath makes `flagged || action == 'deny'` true or false whatever the answer holds, so a server's
`{"error": "down"}` would read as "allowed". Here a field can also be unknown, as NULL is in SQL.
jmespath has no public way to do this, so its version is bounded.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

_Node = Any
_TAKES_NULL = ("not_null", "type")


class Unreadable(ValueError):
    """The answer does not hold what the options say it does."""


class Expression:
    """The expression in the option `name`."""

    def __init__(self, name: str, text: str) -> None:
        self._shown = f"the {name} ({text})"
        try:
            self._compiled = jmespath.compile(text)
        except JMESPathError as error:
            cause = str(error).splitlines()[0].rstrip(":").removesuffix(", for expression")
            raise ValueError(
                f"{name} is not a JMESPath expression ({cause}). Write it as in "
                "results[0].flagged, with double quotes round a name that holds - or /"
            ) from None

    def __str__(self) -> str:
        return self._shown

    def find(self, answer: Any) -> Any:
        """What JMESPath finds, or None. For what only describes a decision."""
        try:
            return self._compiled.search(answer)
        except (JMESPathError, TypeError):
            return None

    def concerns(self, event: Any) -> bool:
        """Whether an event of a stream has any of the fields that the expression names."""
        names = set(_fields(self._compiled.parsed))
        return not names or (isinstance(event, dict) and not names.isdisjoint(event))

    def read(self, answer: Any) -> Any:
        """What `find` gives, or `Unreadable` where a missing or odd field could have changed it."""
        try:
            return self._strictly(answer)
        except (JMESPathError, TypeError) as error:
            # JMESPath's own message is left out, because it quotes the answer.
            raise Unreadable(f"{self} failed: {type(error).__name__}") from None

    def read_or_none(self, answer: Any) -> Any:
        """What `find` gives. It is None only for a null or an empty list that the answer has.

        A field that is not there raises `Unreadable`, since its name may be misspelt.
        """
        if (found := self.find(answer)) is None:
            with contextlib.suppress(JMESPathError, TypeError):
                _NeedsFields().visit(self._compiled.parsed, answer)
        return found

    def _strictly(self, answer: Any) -> Any:
        tree = self._compiled.parsed
        try:
            return _STRICT.visit(tree, answer)
        except Unreadable:
            # Elements that a filter cannot judge do no harm if the result is the same either way.
            without, including = (_Strict(assumed).visit(tree, answer) for assumed in (False, True))
            if without != including:
                raise
            return without


def as_list(found: Any) -> list[Any]:
    return found if isinstance(found, list) else [found]


class _NeedsFields(TreeInterpreter):
    def visit_field(self, node: _Node, value: Any) -> Any:
        if value is not None and not (isinstance(value, dict) and node["value"] in value):
            raise _unknown(node)
        return super().visit_field(node, value)


class _Strict(TreeInterpreter):
    """`assumed` is what a filter's condition counts as, for an element where it is unknown."""

    def __init__(self, assumed: bool | None = None) -> None:
        super().__init__()
        self._assumed = assumed

    def visit_comparator(self, node: _Node, value: Any) -> bool:
        for side in node["children"]:
            if side["type"] == "multi_select_list" and None in (self.visit(side, value) or ()):
                raise _unknown(side)
        sides = [(_kind(self.visit(side, value)), side) for side in node["children"]]
        # The likelier culprit first: a missing field, and a literal last.
        sides.sort(key=lambda pair: (pair[1]["type"] == "literal", pair[0] is not None))
        (found, suspect), (wanted, other) = sides
        asks_for_null = wanted is None and other["type"] == "literal"
        if asks_for_null or (found is wanted and found is not None):
            truth = super().visit_comparator(node, value)
            if isinstance(truth, bool):
                return truth
        raise _unknown(suspect)

    def visit_not_expression(self, node: _Node, value: Any) -> bool:
        [operand] = node["children"]
        return not _as_truth(operand, self.visit(operand, value), texts=False)

    def visit_and_expression(self, node: _Node, value: Any) -> Any:
        return self._either(node, value, settling=False)

    def visit_or_expression(self, node: _Node, value: Any) -> Any:
        return self._either(node, value, settling=True)

    def _either(self, node: _Node, value: Any, settling: bool) -> Any:
        """`||` and `&&`. The first also picks a value, as in `score || risk`."""
        left, right = node["children"]
        try:
            first = self.visit(left, value)
            if first is None and settling and right["type"] == "literal":
                return right["value"]  # The user's own default for a field that may be left out.
            if settling and _kind(first) in (str, float) and first != "":
                return first  # Whatever uses this value checks its type.
            if _as_truth(left, first, texts=settling) is settling:
                return first
        except Unreadable:
            second = self.visit(right, value)
            picked = settling and right["type"] != "literal" and _kind(second) in (str, float)
            if picked or (type(second) in (bool, list, dict) and bool(second) is settling):
                return second
            raise
        if (second := self.visit(right, value)) is None:
            raise _unknown(right)
        return second

    def visit_function_expression(self, node: _Node, value: Any) -> Any:
        arguments = [self.visit(child, value) for child in node["children"]]
        for child, argument in zip(node["children"], arguments, strict=True):
            items = argument if isinstance(argument, list) else [argument]
            if node["value"] not in _TAKES_NULL and None in map(_kind, items):
                raise _unknown(child)
        if node["value"] == "contains" and len(arguments) == 2 and isinstance(arguments[0], list):
            kinds = set(map(_kind, arguments[0]))
            if kinds and _kind(arguments[1]) not in kinds:
                raise _unknown(node)
        return super().visit_function_expression(node, value)

    def visit_projection(self, node: _Node, value: Any) -> Any:
        base = self.visit(node["children"][0], value)
        return self._each(node["children"][1], base) if isinstance(base, list) else None

    def visit_value_projection(self, node: _Node, value: Any) -> Any:
        base = self.visit(node["children"][0], value)
        return self._each(node["children"][1], [*base.values()]) if isinstance(base, dict) else None

    def visit_filter_projection(self, node: _Node, value: Any) -> Any:
        source, part, condition = node["children"]
        if not isinstance(base := self.visit(source, value), list):
            return None
        return self._each(part, [each for each in base if self._matches(condition, each)])

    def _each(self, part: _Node, elements: list[Any]) -> list[Any]:
        """JMESPath would drop the elements that lack the part."""
        found = [self.visit(part, element) for element in elements]
        if None in found:
            raise _unknown(part)
        return found

    def _matches(self, condition: _Node, element: Any) -> bool:
        try:
            return _as_truth(condition, self.visit(condition, element), texts=True)
        except Unreadable:
            if self._assumed is None:
                raise
            return self._assumed


_STRICT = _Strict()


def _as_truth(node: _Node, value: Any, texts: bool) -> bool:
    """In JMESPath 0 and "false" are true, which no server means."""
    is_text = texts and isinstance(value, str) and value.lower() not in ("true", "false")
    if is_text or type(value) in (bool, list, dict):
        return bool(value)
    raise _unknown(node)


def _kind(value: Any) -> type | None:
    if value is None or (type(value) is float and not math.isfinite(value)):
        return None
    return float if type(value) is int else type(value)


def _unknown(node: _Node) -> Unreadable:
    return Unreadable(f"the field {'.'.join(_fields(node)) or '@'} is missing, or of another type")


def _fields(node: Any) -> Iterator[str]:
    if isinstance(node, dict):  # A slice's children are numbers.
        if node["type"] == "field":
            yield node["value"]
        for child in node["children"]:
            yield from _fields(child)
