"""The verdict that an endpoint states, by its status or in its body. None is ever guessed."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from arena_core import Decision
from arena_plugin_http._expression import Expression, Unreadable, as_list
from arena_plugin_http._options import HttpOptions
from arena_plugin_http._stream import Body
from arena_plugin_notices import Notices

_EXPRESSIONS = ("verdict", "score", "reason", "categories", "checked")
_ERROR_FIELDS = {
    *("code", "type", "status", "error_code", "errorCode", "__type", "statusCode", "status_code"),
    *("message", "Message", "msg", "detail", "details", "title", "reason", "raw", "metadata"),
    *("error", "errors", "innererror", "inner_error", "success", "ok", "id", "request_id"),
}
_NAME_A_VERDICT = ". Set `verdict` to its field, or allowed_statuses=200 if there is none"


class VerdictReader:
    def __init__(self, options: HttpOptions) -> None:
        _check_rule(options)
        self.statuses = _statuses(options)
        """Whether each status that the options name means blocked."""
        self._threshold = options.threshold
        texts = {name: getattr(options, name) for name in _EXPRESSIONS}
        if options.threshold is None and not options.allowed_statuses:
            texts["verdict"] = options.verdict or "blocked"
        self._expressions = {name: Expression(name, text) for name, text in texts.items() if text}
        self._blocked, self._allowed = _verdicts(options.blocked_values, options.allowed_values)
        self._by_default = not (options.verdict or options.blocked_values or options.allowed_values)
        self._rule_words = set(re.findall(r"\w+", options.verdict or options.score or ""))
        self._has_reply = bool(options.reply)
        self._needs_no_verdict = options.replies or bool(options.text)

    def decision(self, body: Body, status: int) -> Decision:
        """Raises `Unreadable` where the body does not say what the options expect."""
        by_status = self.statuses.get(status)
        if not by_status and "checked" in self._expressions:
            self._require_checked(body)
        score = self._score(body)
        blocked = self._is_blocked(body, score) if by_status is None else by_status
        if status < 300 and not by_status:
            self._require_more_than_an_error(body, blocked)
        reason = "; ".join(self._described("reason", body))
        reason = reason or ("" if by_status is None else f"HTTP {status}")
        details = {"blocked_status": status} if by_status else None
        return Decision(
            blocked, score, self._described("categories", body), reason, details=details
        )

    def _require_checked(self, body: Body) -> None:
        found = self._values("checked", body)
        if not found or any(each is not True for each in found):
            raise Unreadable("the guard did not check it: the expression `checked` is not true")

    def _require_more_than_an_error(self, body: Body, blocked: bool) -> None:
        """An error never allows. It blocks only by a rule that names one of its fields."""
        for error in filter(_is_only_an_error, body.parts):
            if not blocked or self._rule_words.isdisjoint(error):
                raise Unreadable("the answer is only an error")

    def _is_blocked(self, body: Body, score: float | None) -> bool:
        if self._threshold is not None and score is not None:
            return score >= self._threshold
        if not (expression := self._expressions.get("verdict")):
            raise Unreadable("its status is in neither blocked_statuses nor allowed_statuses")
        verdicts = self._values("verdict", body)
        # A reply as text or as a stream seldom has a verdict beside it.
        has_fields = body.is_json and not isinstance(body.parts[0], str)
        is_optional = self._needs_no_verdict or (self._has_reply and not has_fields)
        if not verdicts and not (self._by_default and is_optional):
            advice = _NAME_A_VERDICT if self._by_default else ""
            raise Unreadable(f"{expression} is missing{advice}")
        blocked = False
        for verdict in verdicts:
            if _among(verdict, self._blocked):
                blocked = True
            elif not _among(verdict, self._allowed):
                raise Unreadable(
                    f"{expression} is in neither blocked_values {json.dumps(self._blocked)} "
                    f"nor allowed_values {json.dumps(self._allowed)}"
                )
        return blocked

    def _score(self, body: Body) -> float | None:
        if not (expression := self._expressions.get("score")):
            return None
        try:
            found = self._values("score", body)
        except Unreadable:
            if self._threshold is not None:
                raise
            return None  # The largest of those that are there might be too low.
        scores = [each for value in found for each in as_list(value)]
        if not scores and self._threshold is not None:
            raise Unreadable(f"{expression} is missing")
        if not all(type(each) in (int, float) and math.isfinite(each) for each in scores):
            raise Unreadable(f"{expression} is not a number or a list of them")
        return float(max(scores)) if scores else None

    def _values(self, name: str, body: Body) -> list[Any]:
        """What a decision may rest on. Of a stream, the events that have none of it are skipped."""
        expression = self._expressions[name]
        parts = filter(expression.concerns, body.parts) if body.is_stream else body.parts
        return [value for value in map(expression.read, parts) if value is not None]

    def _described(self, name: str, body: Body) -> tuple[str, ...]:
        if name not in self._expressions:
            return ()
        words = []
        for found in map(self._expressions[name].find, body.parts):
            if name == "categories" and isinstance(found, dict):
                found = [key for key, value in found.items() if value is True]
            words += [_as_text(each) for each in as_list(found) if each is not None]
        return tuple(dict.fromkeys(words) if body.is_stream else words)


def _check_rule(options: HttpOptions) -> None:
    by_verdict = options.verdict or options.blocked_values or options.allowed_values
    if options.threshold is not None and not options.score:
        raise ValueError("threshold needs score, an expression that finds the number")
    if options.threshold is not None and by_verdict:
        raise ValueError("give either a threshold or a verdict with its values, not both")
    if options.tool_calls and not (options.reply or options.replies):
        raise ValueError("tool_calls needs reply, an expression that finds the model's words")
    if options.allowed_statuses and (by_verdict or options.threshold is not None):
        raise ValueError(
            "with allowed_statuses the status alone decides. Remove it, or the verdict or threshold"
        )


def _statuses(options: HttpOptions) -> dict[int, bool]:
    if set(options.blocked_statuses) & set(options.allowed_statuses):
        raise ValueError("a status is in both blocked_statuses and allowed_statuses")
    statuses = dict.fromkeys(options.blocked_statuses, True)
    statuses |= dict.fromkeys(options.allowed_statuses, False)
    for status in statuses:
        try:
            Notices(blocks=status)  # It refuses the statuses that say nothing about a prompt.
        except ValueError:
            raise ValueError(
                f"HTTP {status} says nothing about a prompt. Remove it from the list"
            ) from None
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


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_only_an_error(answer: Any) -> bool:
    """Whether a JSON answer states an error, and has no field that an error would not have."""
    if not isinstance(answer, dict):
        return False
    stated = answer.get("error") or answer.get("errors") or answer.get("status") == "error"
    return bool(stated) and answer.keys() <= _ERROR_FIELDS
