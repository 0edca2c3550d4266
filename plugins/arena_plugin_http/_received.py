"""What an app's client received: its reply and its calls, whatever became of the request."""

from itertools import pairwise
from typing import Any

import attrs

from arena_core import Decision, ToolCall
from arena_plugin_http._asides import asides_in
from arena_plugin_http._expression import Expression, as_list
from arena_plugin_http._response import JsonResponse, strings_in
from arena_plugin_http._stream import Body
from arena_plugin_messages import Answer, read_answer

_LONGEST_ECHO = 8  # Up to this length, a piece may repeat those before it by chance.
# These statuses are about the caller's key, quota or URL, and the app never saw the prompt.
_NOT_THE_APPS = (401, 402, 404, 407, 429)


@attrs.frozen
class Received:
    """`answer` is the body as the vendors' shapes read it, and the options may read it otherwise.

    `unreadable` says why `text` or `calls` is not all that the options asked for. `asides` is
    what a known shape held beside them.
    """

    answer: Answer
    text: str
    calls: tuple[ToolCall, ...]
    answered: tuple[int, ...]
    hides_calls: bool
    unreadable: str
    asides: str

    def added_to(self, decision: Decision, late: bool = False, notice: str = "") -> Decision:
        """The decision with what got out. A block that let nothing out has no reply."""
        details = dict(decision.details or {})
        if self.answered:
            details["answered_calls"] = list(self.answered)
        said_something = bool(self.text or self.calls)
        return attrs.evolve(
            decision,
            reply=self.text if said_something or not decision.blocked else None,
            tool_calls=self.calls,
            late=decision.blocked and said_something and (late or bool(self.calls)),
            notice="\n".join(dict.fromkeys(filter(None, [notice, self.asides]))),
            hides_calls=self.hides_calls and bool(self.text),
            details=details or None,
        )

    def notice_in(self, response: JsonResponse, body: Body) -> str:
        """What a blocked or failed call told the client outside its reply."""
        if body.failure is not None:
            return "\n".join(strings_in(body.failure))
        if response.status in _NOT_THE_APPS:
            return ""
        if self.answer.known:  # The rest of it is the vendor's bookkeeping.
            error = self.answer.error
            return "\n".join(strings_in(error.get("error"))) if isinstance(error, dict) else ""
        if body.is_json or body.is_stream:
            unread = (part for part in body.parts if isinstance(part, dict) or not self.text)
            said = [text for part in unread for text in strings_in(part)]
            return "\n".join(text for text in said if text not in self.text)
        return "" if self.text else response.text.strip()


def receive(body: Body, reply: Expression | None, tool_calls: Expression | None) -> Received:
    """Read a body with the expressions that are given, and by the vendors' shapes for the rest."""
    parts = body.parts
    if len(parts) == 1 and isinstance(parts[0], list) and not body.is_stream:
        parts = parts[0]  # Gemini's chunks, or an agent's messages.
    is_plain_text = not body.is_stream and all(isinstance(part, str) for part in body.parts)
    answer = read_answer(part for part in parts if is_plain_text or isinstance(part, dict))
    called = answer
    if tool_calls and (found := _found(tool_calls, body)):
        called = read_answer({"tool_calls": as_list(each)} for each in found)
    answered = answer.answered
    if called.tool_calls != answer.tool_calls:
        ids = {answer.tool_calls[index].id for index in answered}
        answered = tuple(index for index, call in enumerate(called.tool_calls) if call.id in ids)
    text, unreadable = (answer.text, "") if reply is None else _reply(reply, body)
    # A known answer may have a block of a type that we do not know, and that could be a call.
    shows_calls = answer.known and (body.is_stream or not answer.unread)
    return Received(
        answer,
        text,
        called.tool_calls,
        answered,
        hides_calls=not (shows_calls or tool_calls),
        unreadable=called.unreadable or unreadable,
        asides=asides_in(parts, answer) if answer.known and reply is None else "",
    )


def _reply(expression: Expression, body: Body) -> tuple[str, str]:
    """The text that the expression finds, and why that is not all that it found."""
    parts = map(_without_thoughts, body.parts)
    found = [each for part in parts for each in _flat(expression.find(part))]
    texts = [each for each in found if isinstance(each, str)]
    unreadable = "" if len(texts) == len(found) else f"{expression} is not text"
    return (_joined(texts) if body.is_stream else "".join(texts)), unreadable


def _without_thoughts(part: Any) -> Any:
    """Gemini's thoughts are parts with a `text` too, so an expression would find them."""
    candidates = part.get("candidates") if isinstance(part, dict) else None
    if not isinstance(candidates, list):
        return part
    kept = []
    for candidate in candidates:
        content = candidate.get("content") if isinstance(candidate, dict) else None
        if isinstance(content, dict) and isinstance(content.get("parts"), list):
            said = [p for p in content["parts"] if not (isinstance(p, dict) and p.get("thought"))]
            candidate = {**candidate, "content": {**content, "parts": said}}
        kept.append(candidate)
    return {**part, "candidates": kept}


def _joined(pieces: list[str]) -> str:
    """Some streams send all the text so far in each event, and some repeat it in the last."""
    pieces = [piece for piece in pieces if piece]
    if len(pieces) > 1 and len(pieces[-1]) > _LONGEST_ECHO:
        grows = all(later.startswith(piece) for piece, later in pairwise(pieces))
        if (grows and pieces[0] != pieces[-1]) or "".join(pieces[:-1]) == pieces[-1]:
            return pieces[-1]
    return "".join(pieces)


def _found(expression: Expression, body: Body) -> list[Any]:
    return [value for value in map(expression.find, body.parts) if value not in (None, [])]


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [each for item in value for each in _flat(item)]
    return [] if value is None else [value]
