"""Whether a verdict such as `flagged || action == 'deny'` rests on a field that is not there.

JMESPath makes such an expression true or false whatever the answer holds, so a server's
`{"error": "down"}` would read as "allowed". Here a field can also be unknown, as NULL is in SQL.
"""

from collections.abc import Iterator
from typing import Any

from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

_Node = dict[str, Any]
_OPERATORS = ("and_expression", "or_expression", "not_expression", "comparator")


def unknown_field(expression: Any, answer: Any) -> str | None:
    """A field that is missing or of another type, and whose value could change the verdict."""
    tree = expression.parsed
    truth = _truth(tree, answer) if tree["type"] in _OPERATORS else True
    return truth if isinstance(truth, str) else None


def _truth(node: _Node, answer: Any) -> bool | str:
    """True, false, or the name of the field that leaves it open."""
    kind, children = node["type"], node["children"]
    if kind == "comparator":
        return _comparison(node, answer)
    if kind == "not_expression":
        truth = _truth(children[0], answer)
        return truth if isinstance(truth, str) else not truth
    if kind not in _OPERATORS:
        value = _value(node, answer)  # Not text or a number: "false" and 0 are true in JMESPath.
        return bool(value) if type(value) in (bool, list, dict) else _name(node)
    settling: bool = kind == "or_expression"
    truths = [_truth(child, answer) for child in children]
    if settling in truths:
        return settling
    if settling and children[1]["type"] == "literal" and _value(children[0], answer) is None:
        return truths[1]  # The user's own default for a field that may be left out.
    return next((truth for truth in truths if isinstance(truth, str)), not settling)


def _comparison(node: _Node, answer: Any) -> bool | str:
    sides = [(_kind(_value(side, answer)), side) for side in node["children"]]
    # The likelier culprit first: a missing field, and a literal last.
    sides.sort(key=lambda pair: (pair[1]["type"] == "literal", pair[0] is not None))
    (found, suspect), (wanted, other) = sides
    asks_for_null = wanted is None and other["type"] == "literal"
    if asks_for_null or (found is wanted and found is not None):
        truth = _value(node, answer)
        if isinstance(truth, bool):
            return truth
    return _name(suspect)


def _kind(value: Any) -> type | None:
    return None if value is None else float if type(value) is int else type(value)


def _value(node: _Node, answer: Any) -> Any:
    try:
        return ParsedResult("", node).search(answer)  # type: ignore[arg-type]
    except (JMESPathError, TypeError):  # A function that met a missing field.
        return None


def _name(node: _Node) -> str:
    return ".".join(_fields(node)) or "@"


def _fields(node: Any) -> Iterator[str]:
    if isinstance(node, dict):  # A slice's children are numbers.
        if node["type"] == "field":
            yield node["value"]
        for child in node["children"]:
            yield from _fields(child)
