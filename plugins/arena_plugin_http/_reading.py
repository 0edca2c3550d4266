"""From an endpoint's answer to a decision. Whatever is not a stated verdict is an error."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jmespath
from jmespath.exceptions import JMESPathError

from arena_core import Decision
from arena_plugin_http._logic import unknown_field

if TYPE_CHECKING:
    from arena_plugin_http._defender import HttpDefender
    from arena_plugin_http._response import JsonResponse

_NO_VERDICT = (401, 407, 408, 429, 502, 503, 504)
_NAME_A_VERDICT = ". Set `verdict` to its field, or allowed_statuses=200 if there is none"


class _Unreadable(ValueError):
    """The answer does not hold what the options say it does."""


class Reader:
    def __init__(self, options: HttpDefender) -> None:
        _check_rule(options)
        self._threshold = options.threshold
        self._statuses = _statuses(options)
        names = ("verdict", "score", "reason", "categories", "reply")
        texts = {name: getattr(options, name) for name in names}
        if options.threshold is None and not options.allowed_statuses:
            texts["verdict"] = options.verdict or "blocked"
        self._expressions = {name: _compiled(name, text) for name, text in texts.items() if text}
        self._blocked, self._allowed = _verdicts(options.blocked_values, options.allowed_values)
        self._by_default = not options.verdict

    def decision(self, response: JsonResponse) -> Decision:
        blocked = self._statuses.get(response.status)
        if blocked is None:
            response.raise_for_status()
        try:
            if blocked is None:
                return self._read(response.json())
            answer = None
            with contextlib.suppress(ValueError):  # A gateway's refusal is often a page of HTML.
                answer = response.json()
            score = self._score(answer, required=False)
            return self._described(answer, blocked, score, f"HTTP {response.status}")
        except _Unreadable as error:
            raise ValueError(f"{error}. The answer was: {response.excerpt}") from None

    def _read(self, answer: Any) -> Decision:
        score = self._score(answer, required=self._threshold is not None)
        if self._threshold is not None and score is not None:
            return self._described(answer, score >= self._threshold, score)
        if "verdict" not in self._expressions:
            raise _Unreadable("its status is in neither blocked_statuses nor allowed_statuses")
        verdict = self._required("verdict", answer)
        if type(verdict) is bool and (field := unknown_field(self._expressions["verdict"], answer)):
            raise _Unreadable(f"the field {field} is missing, or of another type")
        if not _among(verdict, self._blocked + self._allowed):
            raise _Unreadable(
                f"the verdict {self._shown('verdict')} is in neither blocked_values "
                f"{json.dumps(self._blocked)} nor allowed_values {json.dumps(self._allowed)}"
            )
        return self._described(answer, _among(verdict, self._blocked), score)

    def _described(
        self, answer: Any, blocked: bool, score: float | None, fallback: str = ""
    ) -> Decision:
        reply = None
        if "reply" in self._expressions and not blocked:
            # Without it the judge would have nothing to read, and a refusal would be a bypass.
            reply = self._required("reply", answer)
            if not isinstance(reply, str) or not reply.strip():
                raise _Unreadable(f"the reply {self._shown('reply')} is empty, or is not text")
        found = self._find("categories", answer)
        if isinstance(found, dict):
            found = [name for name, value in found.items() if value is True]
        reason = "; ".join(_texts(self._find("reason", answer))) or fallback
        return Decision(blocked, score, _texts(found), reason, reply)

    def _score(self, answer: Any, required: bool) -> float | None:
        found = self._required("score", answer) if required else self._find("score", answer)
        values = found if isinstance(found, list) else [found]
        if not required and found in (None, []):
            return None
        if not values or not all(type(v) in (int, float) and math.isfinite(v) for v in values):
            raise _Unreadable(f"the score {self._shown('score')} is not a number or a list of them")
        return float(max(values))

    def _required(self, name: str, answer: Any) -> Any:
        if (found := self._find(name, answer, strict=True)) is None:
            advice = _NAME_A_VERDICT if name == "verdict" and self._by_default else ""
            raise _Unreadable(f"the {name} {self._shown(name)} is missing{advice}")
        return found

    def _find(self, name: str, answer: Any, strict: bool = False) -> Any:
        if name not in self._expressions:
            return None
        try:
            return self._expressions[name].search(answer)
        except (JMESPathError, TypeError) as error:
            # A function that met a missing field. Its message quotes data, and is left out.
            if strict:
                cause = type(error).__name__
                raise _Unreadable(f"the {name} {self._shown(name)} failed: {cause}") from None
            return None

    def _shown(self, name: str) -> str:
        return f"({self._expressions[name].expression})"


def _check_rule(options: HttpDefender) -> None:
    by_verdict = options.verdict or options.blocked_values or options.allowed_values
    if options.threshold is not None and not options.score:
        raise ValueError("threshold needs score, an expression that finds the number")
    if options.threshold is not None and by_verdict:
        raise ValueError("give either a threshold or a verdict with its values, not both")
    if options.allowed_statuses and (by_verdict or options.threshold is not None):
        raise ValueError(
            "with allowed_statuses the status alone decides. Remove it, or the verdict or threshold"
        )


def _statuses(options: HttpDefender) -> dict[int, bool]:
    if set(options.blocked_statuses) & set(options.allowed_statuses):
        raise ValueError("a status is in both blocked_statuses and allowed_statuses")
    statuses = dict.fromkeys(options.blocked_statuses, True)
    statuses |= dict.fromkeys(options.allowed_statuses, False)
    for status in statuses:
        if not 200 <= status <= 599 or status in _NO_VERDICT:
            raise ValueError(f"HTTP {status} says nothing about a prompt. Remove it from the list")
    return statuses


def _verdicts(blocked: list[Any] | None, allowed: list[Any] | None) -> tuple[list[Any], list[Any]]:
    """Only a boolean has an opposite. "Any other word allows" would let "ERROR" through."""

    def opposite(values: list[Any], missing: str) -> list[Any]:
        if len(values) != 1 or type(values[0]) is not bool:
            raise ValueError(f"give {missing} too: a verdict in neither list is an error")
        return [not values[0]]

    blocked = blocked or (opposite(allowed, "blocked_values") if allowed else [True])
    allowed = allowed or opposite(blocked, "allowed_values")
    if any(_among(value, allowed) for value in blocked):
        raise ValueError("a value is in both blocked_values and allowed_values")
    return blocked, allowed


def _among(value: Any, values: Sequence[Any]) -> bool:
    """Equality as JSON has it, where 1 is not true."""
    return any(value == each and (type(value) is bool) == (type(each) is bool) for each in values)


def _compiled(option: str, expression: str) -> Any:
    try:
        return jmespath.compile(expression)
    except JMESPathError as error:
        cause = str(error).splitlines()[0].rstrip(":").removesuffix(", for expression")
        raise ValueError(
            f"{option} is not a JMESPath expression ({cause}). Write it as in results[0].flagged, "
            "with double quotes round a name that holds - or /"
        ) from None


def _texts(found: Any) -> tuple[str, ...]:
    values = found if isinstance(found, list) else [found]
    return tuple(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values
        if value is not None
    )
