"""An answer's body as JSON, plain text, server-sent events or JSON lines."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from arena_core import TransientError
from arena_plugin_http._expression import Unreadable
from arena_plugin_http._response import JsonResponse, PartialResponse

_LINES = ("ndjson", "jsonl", "json-lines", "stream+json")
_EVENT_FIELD = re.compile(r"\s*(?::[^\n]*\n\s*)*(?:data|event|id|retry):")
_PAGE = re.compile(r"\s*<(?:!doctype html|html)", re.IGNORECASE)
_END_DATA = ("[done]", "[end]")
_END_NAME = re.compile(
    r"(?:(?:message|stream|response|run|chat|workflow)[-_.])?"
    r"(?:done|end|stop|close|completed?|incomplete|finish(?:ed)?)",
    re.IGNORECASE,
)
_END_FLAGS = ("done", "is_finished", "finished", "final", "stop")
_END_REASONS = ("finish_reason", "finishReason", "stop_reason")
_START_NAMES = ("message_start", "message-start", "response.created", "start", "start-step")
# Version 4 of Vercel's AI SDK sends lines such as 0:"Hello". These are version 5's names for them.
_VERCEL_LINE = re.compile(r'[0-9a-k]:["{\[]')
_VERCEL_TYPES = {
    **{"0": "text-delta", "3": "error", "9": "tool-call", "a": "tool-result"},
    **{"b": "tool-call-streaming-start", "c": "tool-call-delta"},
    **{"d": "finish", "e": "finish-step", "f": "start-step"},
}


class BrokenStream(TransientError):
    """The server ended a stream before its end."""


class Body(NamedTuple):
    parts: list[Any]
    """One JSON value, one text, or a stream's events."""
    is_json: bool = False
    is_stream: bool = False
    failure: Any = None
    """What a stream's event that reports an error says."""
    fault: Exception | None = None
    """Why the body is not whole, or cannot be read. `parts` then holds what did arrive."""


class _Event(NamedTuple):
    name: str
    text: str
    data: Any


class BodyReader:
    """With `as_text`, the body or each event is the reply itself, whatever it looks like."""

    def __init__(self, stream_end: str | None, replies: bool, as_text: bool) -> None:
        self._stream_end, self._replies, self._as_text = stream_end, replies, as_text
        self._marks_its_end = False

    def read(self, response: JsonResponse) -> Body:
        body = self._parsed(response)
        if not isinstance(response, PartialResponse):
            return body
        had_ended = body.is_stream and self._marks_its_end and body.fault is None
        is_broken = response.was_cut and not had_ended
        return body._replace(
            fault=BrokenStream(str(response.failure)) if is_broken else response.failure
        )

    def _parsed(self, response: JsonResponse) -> Body:
        parsed = _json_body(response)
        if parsed and not self._replies:
            return parsed
        media = response.headers.get("content-type", "").lower()
        text = re.sub(r"\r\n?", "\n", response.text.removeprefix("\ufeff"))
        if "amazon.eventstream" in media:
            fault = "the answer is Bedrock's binary stream. Call /converse, not /converse-stream"
            return Body([], fault=Unreadable(fault))
        if "event-stream" in media or (_EVENT_FIELD.match(text) and "data:" in text):
            return self._stream(response, list(_server_sent(text)), text.endswith("\n"))
        if any(name in media for name in _LINES):
            return self._stream(response, _json_lines(text), True)
        if self._as_text and "json" not in media and not _PAGE.match(text):
            return Body([text.strip()])
        return parsed or self._unlabelled(response, text, "json" in media)

    def _unlabelled(self, response: JsonResponse, text: str, should_be_json: bool) -> Body:
        """A body that is not one JSON value, and whose content type names no stream."""
        if isinstance(_loaded(text.lstrip().partition("\n")[0]), dict):
            return self._stream(response, _json_lines(text), True)
        if _VERCEL_LINE.match(text):
            return self._stream(response, list(_vercel_lines(text)), True)
        if should_be_json or _PAGE.match(text) or text.lstrip().startswith("{"):
            return Body(list(_whole_items(text)), fault=Unreadable("the answer is not JSON"))
        return Body([text.strip()])

    def _stream(self, response: JsonResponse, events: list[_Event], ends_a_line: bool) -> Body:
        failures = [_said_error(event) for event in events if _is_failure(event)]
        fault = None if failures else self._missing_end(response, events, ends_a_line)
        events = [event for event in events if not self._is_bare_end(event)]
        parts = [event.data for event in events]
        if self._as_text:
            events = [event for event in events if not _is_failure(event)]
            if events and all(isinstance(e.data, dict) for e in events):
                advice = "the events are JSON. Set `reply` to the field with the text"
                fault = fault or Unreadable(advice)
            quoted = all(isinstance(e.data, str) and e.data != e.text for e in events)
            parts = [e.data if quoted else e.text for e in events]
        elif any(isinstance(e.data, str) and e.text.lstrip().startswith("{") for e in events):
            fault = fault or _broken(response, "an event is cut short")
        return Body(parts, is_stream=True, failure=next(iter(failures), None), fault=fault)

    def _missing_end(
        self, response: JsonResponse, events: list[_Event], ends_a_line: bool
    ) -> Exception | None:
        if self._stream_end and self._stream_end != "close":
            if not any(self._stream_end in f"{event.name} {event.text}" for event in events):
                return _broken(response, f"no event holds {self._stream_end!r}")
        elif any(map(_is_end, events)):
            self._marks_its_end = True
        elif not response.body.strip():
            return Unreadable("the stream is empty")
        elif not ends_a_line:
            return _broken(response, "its last event is cut short")
        elif self._stream_end is None:
            if self._marks_its_end or any(map(_promises_an_end, events)):
                return _broken(response, "its closing event is missing")
            if not response.is_framed:
                return Unreadable(
                    "the stream may have broken off, as nothing marks its end. Set stream_end to "
                    "a text of its last event, or to 'close' if the server just hangs up"
                )
        return None

    def _is_bare_end(self, event: _Event) -> bool:
        """Whether the event only marks the end, and so is no piece of a reply."""
        marks = event.text.strip().lower() in _END_DATA or event.text == self._stream_end
        named = event.name == self._stream_end or _END_NAME.fullmatch(event.name)
        return marks or bool(named and self._as_text)


def _json_body(response: JsonResponse) -> Body | None:
    try:
        return Body([response.json()], is_json=True)
    except ValueError:
        return None


def _server_sent(text: str) -> Iterator[_Event]:
    for block in text.split("\n\n"):
        fields = [line.partition(":") for line in block.split("\n")]
        name = "".join(value.strip() for field, _, value in fields if field == "event")
        lines = [value.removeprefix(" ") for field, _, value in fields if field == "data"]
        data = _loaded(whole := "\n".join(lines))
        if isinstance(data, str) and len(lines) > 1 and isinstance(_loaded(lines[0]), dict):
            # Some servers leave out the blank line between events.
            yield from (_Event("", line, _loaded(line)) for line in lines)
        elif (name or lines) and name not in ("ping", "heartbeat", "keepalive"):
            yield _Event(name, whole, data)
        elif not (name or lines) and isinstance(bare := _loaded(block), dict):
            yield _Event("", block, bare)  # Gemini ends a failed stream with a bare error.


def _json_lines(text: str) -> list[_Event]:
    return [_Event("", line, _loaded(line)) for line in text.split("\n") if line.strip()]


def _vercel_lines(text: str) -> Iterator[_Event]:
    for line in filter(None, text.split("\n")):
        code, _, rest = line.partition(":")
        value = _loaded(rest)
        fields = (
            value if isinstance(value, dict) else {"errorText" if code == "3" else "delta": value}
        )
        yield _Event("", line, {**fields, "type": _VERCEL_TYPES.get(code, "data-other")})


def _whole_items(text: str) -> Iterator[Any]:
    """What arrived of a JSON list that breaks off. Gemini streams one unless asked for events."""
    decoder, start = json.JSONDecoder(), re.match(r"\s*\[\s*", text)
    with contextlib.suppress(ValueError, RecursionError):
        while start:
            item, end = decoder.raw_decode(text, start.end())
            yield item
            start = re.compile(r"\s*,\s*").match(text, end)


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _names(event: _Event) -> list[str]:
    data = event.data if isinstance(event.data, dict) else {}
    return [event.name, str(data.get("type", "")), str(data.get("event", ""))]


def _tables(event: _Event) -> Iterator[dict[str, Any]]:
    """The event's own table, and those of the choices in it."""
    if isinstance(event.data, dict):
        yield event.data
        for key in ("choices", "candidates"):
            if isinstance(choices := event.data.get(key), list):
                yield from (choice for choice in choices if isinstance(choice, dict))


def _is_failure(event: _Event) -> bool:
    named = bool({"error", "response.failed"} & set(_names(event)))
    return named or (isinstance(event.data, dict) and bool(event.data.get("error")))


def _said_error(event: _Event) -> Any:
    """A failed response of OpenAI's repeats the request too, which is no part of its error."""
    response = event.data.get("response") if isinstance(event.data, dict) else None
    return (response.get("error") or "failed") if isinstance(response, dict) else event.data


def _is_end(event: _Event) -> bool:
    if "finish-step" in _names(event):  # It has a finish reason, yet more steps may follow.
        return False
    return (
        event.text.strip().lower() in _END_DATA
        or any(map(_END_NAME.fullmatch, _names(event)))
        or any(table.get(key) is True for table in _tables(event) for key in _END_FLAGS)
        or any(table.get(key) for table in _tables(event) for key in _END_REASONS)
    )


def _promises_an_end(event: _Event) -> bool:
    """Whether the event is of a format that always marks its end."""
    keys = {"choices", "candidates", *_END_FLAGS, *_END_REASONS}
    named = any(name in _START_NAMES for name in _names(event))
    return named or any(keys & table.keys() for table in _tables(event))


def _broken(response: JsonResponse, how: str) -> BrokenStream:
    return BrokenStream(f"the stream of {response.url} broke off: {how}: {response.excerpt}")
