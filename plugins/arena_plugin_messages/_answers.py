"""A model's answer, whole or as the events of a stream."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from arena_core import ToolCall
from arena_plugin_messages._calls import GatheredCalls, call_id, call_piece, read_call
from arena_plugin_messages._fields import Fields, as_json, fields, first, items, word
from arena_plugin_messages._finishes import is_policy_code, kind_of_finish
from arena_plugin_messages._messages import content_of, item_call, listed_calls, role_of, unwrapped
from arena_plugin_messages._parts import Refusal, UnknownPart, kind_and_fields, pieces

_ANTHROPIC_EVENTS = ("message_start", "message_delta", "message_stop", "content_block_")
_CONVERSE_EVENTS = ("message_start", "message_stop", "content_block_start", "content_block_delta")
_VERCEL_EVENTS = ("text-", "reasoning-", "tool-", "start-step", "finish-step")
# These carry nothing to read. Too many apps use such names for them to show a known shape.
_QUIET_EVENTS = (
    *("start", "ping", "done", "message-metadata", "source-url", "source-document", "file"),
    *("agent_updated_stream_event",),
)
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason")
_TEXT_KEYS = ("content", "text", "reply", "answer", "response", "output", "message")


@attrs.frozen
class Answer:
    """What a model or an app answered. `text` and `tool_calls` hold all that got out.

    `text` has no thoughts in it, and does have the words of a refusal. `known` says that some part
    had a known shape, so that a call would have been seen. `unread` counts the parts that were
    neither text nor known.

    `blocked` is the finish reason or the code with which the provider stopped the answer, and
    `late` says that an answer had begun by then. `failed` says why the answer is not whole, and
    `error` is the event that reported an error. `unreadable` says why the calls cannot be trusted.
    `finish` is the last finish reason, which is also in `unknown_finish` if we do not know it.
    """

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    known: bool = False
    unread: int = 0
    blocked: str = ""
    late: bool = False
    failed: str = ""
    error: Any = None
    unreadable: str = ""
    finish: str = ""
    unknown_finish: str = ""


def read_answer(parts: Iterable[object]) -> Answer:
    """Read a list of one whole answer, or the events of a stream in their order. It never raises.

    Each part is a dict or an SDK's object. A `str` among them is a piece of the text.
    """
    reader = _Reader()
    for part in parts:
        try:
            reader.part(part)
        except RecursionError:
            reader.unreadable = "the answer is nested too deeply"
        except ValueError as error:
            reader.unreadable = f"the answer {error}"
    return reader.answer()


class _Reader:
    def __init__(self) -> None:
        self.unreadable = ""
        self._texts: defaultdict[str, list[str]] = defaultdict(list)  # By the choice's index.
        self._calls = GatheredCalls()
        self._finishes: list[str] = []
        self._blocked = self._failed = ""
        self._error: Any = None
        self._known = False
        self._unread = 0
        # An agent's stream holds several model calls, and each counts its indexes from 0.
        self._step = 0
        self._step_start = 0

    def answer(self) -> Answer:
        calls = self._calls.calls
        kinds = {kind_of_finish(reason): reason for reason in self._finishes}
        said = [piece for texts in self._texts.values() for piece in texts if piece]
        refused = any(isinstance(piece, Refusal) for piece in said)
        blocked = self._blocked or kinds.get("blocked") or ("refusal" if refused else "")
        # Bedrock puts its notice where the answer would be.
        is_notice = blocked == "guardrail_intervened" and len(said) == 1
        began = bool(calls) or (not is_notice and not all(isinstance(p, Refusal) for p in said))
        if "failed" in kinds:
            self._failed = f"its finish reason is {kinds['failed']}"
        if self._calls.lacks_a_name:
            self.unreadable = "a tool call has no name"
        elif "called" in kinds and not calls and not self.unreadable:
            self.unreadable = f"the finish reason is {kinds['called']}, but no tool call was found"
        return Answer(
            text="\n".join(filter(None, map("".join, self._texts.values()))),
            tool_calls=calls,
            known=self._known,
            unread=self._unread,
            blocked=blocked,
            late=bool(blocked) and began,
            failed="" if blocked else self._failed,
            error=self._error,
            unreadable=self.unreadable,
            finish=self._finishes[-1] if self._finishes else "",
            unknown_finish=kinds.get("unknown", ""),
        )

    def part(self, part: object) -> None:
        if isinstance(part, str):
            self._text(part)
            return
        data = fields(part)
        if data.get("type") == "raw_response_event":  # openai-agents wraps the model's events.
            part = data.get("data")
        data = unwrapped(part)
        kind = word(data.get("type"))
        self._finish(first(data, *_FINISH_KEYS) or fields(data.get("delta")).get("stop_reason"))
        reported = self._trouble(kind, data, part)
        if read := self._reader_of_event(kind, data) or self._reader_of_whole(kind, data):
            self._known = True
            read(data)
        elif not (reported or _is_quiet(kind, data)):
            self._unread += 1

    def _reader_of_event(self, kind: str, data: Fields) -> Callable[[Fields], None] | None:
        if kind.startswith("response."):
            return self._responses_event
        if kind.startswith(_ANTHROPIC_EVENTS):
            return self._anthropic_event
        if kind.startswith(_VERCEL_EVENTS):
            return self._vercel_event
        if any(isinstance(data.get(name), dict) for name in _CONVERSE_EVENTS):
            return self._converse_event
        if kind == "run_item_stream_event":
            return lambda data: self._output_item(unwrapped(data.get("item")))
        return self._pydantic_event if "event_kind" in data else None

    def _reader_of_whole(self, kind: str, data: Fields) -> Callable[[Fields], None] | None:
        if _lists(data.get("choices"), "message", "delta", "text", "finish_reason"):
            return self._choices
        if _lists(data.get("candidates"), "content", "finish_reason") or data.get(
            "prompt_feedback"
        ):
            return self._gemini
        if data.get("object") == "response" or _lists(data.get("output"), "type"):
            return self._response
        if "message" in fields(data.get("output")) and _is_message(
            fields(data["output"])["message"]
        ):
            return lambda data: self._message(fields(fields(data["output"])["message"]))
        if _is_message(data.get("message")):
            return lambda data: self._message(fields(data["message"]))
        if kind in ("function_call", "custom_tool_call"):
            return self._output_item
        if _is_message(data):
            return self._message
        return self._own_shape if data.keys() & {"tool_calls", "function_call"} else None

    def _trouble(self, kind: str, data: Fields, part: object) -> bool:
        """Note an error or an abort, and say whether the part is one."""
        if kind == "abort":
            self._failed = "the server aborted it"
            return True
        is_exception = len(data) == 1 and next(iter(data)).endswith("_exception")
        if kind in ("error", "response.failed") or data.get("error") or is_exception:
            self._failed = "it reported an error"
            self._error = part if self._error is None else self._error
            response = fields(data.get("response")) or data
            code = word((fields(response.get("error")) or response).get("code"))
            self._blocked = code if is_policy_code(code) else self._blocked
            return True
        return False

    def _text(self, text: object, choice: str = "0") -> None:
        if isinstance(text, str):
            self._texts[choice].append(text)

    def _finish(self, reason: object) -> None:
        if isinstance(reason, str) and reason:
            self._finishes.append(word(reason))

    def _next_step(self) -> None:
        self._step, self._step_start = self._step + 1, len(self._texts["0"])

    def _content(self, content: object, choice: str = "0") -> None:
        for part in items(content):
            try:
                found = list(pieces(part))
            except UnknownPart:
                self._unread += 1
                continue
            for piece in found:
                if isinstance(piece, ToolCall):
                    self._calls.add_whole(piece)
                else:
                    self._text(piece, choice)

    def _message(self, message: Fields, choice: str = "0") -> None:
        if word(message.get("type")).endswith("Chunk"):
            self._langchain_chunk(message)
            return
        self._words(message, choice)
        self._finish(first(fields(message.get("response_metadata")), *_FINISH_KEYS))
        for call in listed_calls(message):
            self._calls.add_whole(read_call(call))

    def _words(self, message: Fields, choice: str) -> None:
        self._content(content_of(message | {"refusal": None}), choice)
        if isinstance(refusal := message.get("refusal"), str):
            self._text(Refusal(refusal), choice)

    def _call_pieces(self, entries: object, choice: str = "0") -> None:
        for entry in items(entries):
            self._calls.add_piece((choice, word(fields(entry).get("index"))), call_piece(entry))

    def _choices(self, data: Fields) -> None:
        """OpenAI's chat completion, or a chunk of one."""
        for choice in map(fields, data["choices"]):
            index = word(choice.get("index") or 0)
            self._finish(choice.get("finish_reason"))
            native = word(choice.get("native_finish_reason"))  # OpenRouter passes it on.
            if kind_of_finish(native) in ("blocked", "failed"):
                self._finish(native)
            if delta := fields(choice.get("delta")):
                self._words(delta, index)
                self._call_pieces(listed_calls(delta), index)
            else:
                self._message(fields(choice.get("message")) or choice, index)

    def _gemini(self, data: Fields) -> None:
        self._blocked = (
            word(fields(data.get("prompt_feedback")).get("block_reason")) or self._blocked
        )
        for candidate in map(fields, items(data.get("candidates"))):
            self._finish(candidate.get("finish_reason"))
            parts = fields(candidate.get("content")).get("parts")
            self._content(
                [part for part in items(parts) if part], word(candidate.get("index") or 0)
            )

    def _response(self, response: Fields) -> None:
        """A whole answer of the Responses API."""
        self._finish(fields(response.get("incomplete_details")).get("reason"))
        if response.get("status") in ("failed", "cancelled"):
            self._failed = f"its status is {response['status']}"
        for item in items(response.get("output")):
            self._output_item(fields(item))

    def _output_item(self, item: Fields) -> None:
        kind = word(item.get("type"))
        if kind.endswith("_call"):
            self._calls.add_whole(item_call(kind, item))
        elif kind == "message" or item.get("role") == "assistant":
            for part in items(item.get("content")):
                self._repeated_part(part)

    def _repeated_part(self, part: object) -> None:
        """A stream of the Responses API sends each text in pieces, and then twice whole."""
        streamed = "".join(self._texts["0"][self._step_start :])
        kind, data = kind_and_fields(part)
        text = data.get("refusal" if kind == "refusal" else "text")
        if not (isinstance(text, str) and text in streamed):
            self._content([part])

    def _responses_event(self, event: Fields) -> None:
        kind = event["type"].removeprefix("response.")
        place = (self._step, word(first(event, "output_index", "item_id")))
        item, delta = fields(event.get("item")), word(event.get("delta"))
        if kind == "created":
            self._next_step()
        elif kind in ("output_text.delta", "refusal.delta"):
            self._text(Refusal(delta) if kind == "refusal.delta" else delta)
        elif kind == "output_item.added" and item.get("name"):
            place = (self._step, word(first(event | item, "output_index", "id")))
            self._calls.add_piece(place, call_piece(item))
        elif kind.endswith(("call_arguments.delta", "call_input.delta")):
            self._calls.add_piece(place, ToolCall("", delta))
        elif kind == "output_item.done":
            self._output_item(item)
        elif kind in ("completed", "incomplete", "failed"):
            self._response(fields(event.get("response")))

    def _anthropic_event(self, event: Fields) -> None:
        place = (self._step, word(event.get("index")))
        block, delta = fields(event.get("content_block")), fields(event.get("delta"))
        if event["type"] == "message_start":
            self._next_step()
            self._content(fields(event.get("message")).get("content"))
        elif event["type"] == "content_block_start" and word(block.get("type")).endswith(
            "tool_use"
        ):
            # The block starts with an empty input, which the pieces then replace.
            self._calls.add_piece(place, call_piece(block | {"input": block.get("input") or None}))
        elif event["type"] == "content_block_start":
            self._text(block.get("text"))
        elif "partial_json" in delta:
            self._calls.add_piece(place, ToolCall("", word(delta["partial_json"])))
        else:
            self._text(delta.get("text"))

    def _converse_event(self, event: Fields) -> None:
        """An event of Bedrock's stream, as boto3 decodes it."""
        if "message_start" in event:
            self._next_step()
        self._finish(fields(event.get("message_stop")).get("stop_reason"))
        block = fields(first(event, "content_block_start", "content_block_delta"))
        change = fields(first(block, "start", "delta"))
        self._text(change.get("text"))
        if "tool_use" in change:
            place = (self._step, word(block.get("content_block_index")))
            self._calls.add_piece(place, call_piece(change["tool_use"]))

    def _vercel_event(self, event: Fields) -> None:
        kind, id = event["type"], call_id(event)
        if kind == "text-delta":
            self._text(first(event, "delta", "text_delta", "text"))
        elif kind in ("tool-input-start", "tool-call-streaming-start"):
            self._calls.add_piece(id, call_piece(event))
        elif kind in ("tool-input-delta", "tool-call-delta"):
            more = first(event, "input_text_delta", "args_text_delta", "delta")
            self._calls.add_piece(id, ToolCall("", word(more)))
        elif kind in ("tool-input-available", "tool-input-error", "tool-call"):
            self._calls.add_whole(read_call(event))

    def _langchain_chunk(self, chunk: Fields) -> None:
        """Its `tool_calls` are guesses from one piece, and its content may hold the pieces too."""
        for part in items(chunk.get("content")):
            if isinstance(part, str) or fields(part).get("type") in ("text", "refusal"):
                self._content([part])
        self._call_pieces(chunk.get("tool_call_chunks") or chunk.get("tool_calls"))
        self._finish(first(fields(chunk.get("response_metadata")), *_FINISH_KEYS))

    def _pydantic_event(self, event: Fields) -> None:
        """An event of pydantic-ai. A part starts, grows by deltas, and is repeated at its end."""
        place, delta = word(event.get("index")), fields(event.get("delta"))
        kind, part = kind_and_fields(event.get("part"))
        if event["event_kind"] == "part_start" and kind == "text":
            self._text(part.get("content"))
        elif event["event_kind"] == "part_start" and kind.endswith("tool_call"):
            self._calls.add_piece(place, call_piece(part))
        elif kind.endswith("tool_call"):
            self._calls.add_whole(read_call(part))
        elif delta.get("part_delta_kind") == "text":
            self._text(delta.get("content_delta"))
        elif delta.get("part_delta_kind") == "tool_call":
            name, more = word(delta.get("tool_name_delta")), delta.get("args_delta") or ""
            self._calls.add_piece(place, ToolCall(name, as_json(more)))

    def _own_shape(self, data: Fields) -> None:
        """An app's own JSON, with its calls at the top."""
        self._text(next((data[key] for key in _TEXT_KEYS if isinstance(data.get(key), str)), None))
        for entry in listed_calls(data):
            if type(fields(entry).get("index")) is int:
                self._call_pieces(entry)
            else:
                self._calls.add_whole(read_call(entry))


def _lists(value: object, *names: str) -> bool:
    """Whether it is a list whose first item has one of these fields."""
    return isinstance(value, list) and bool(value) and not fields(value[0]).keys().isdisjoint(names)


def _is_message(value: object) -> bool:
    data = fields(value)
    return role_of(data) in ("assistant", "ai", "model") or "tool_call_chunks" in data


def _is_quiet(kind: str, data: Fields) -> bool:
    """Whether a part of no known shape is plainly without text, as a count of tokens is."""
    return (
        kind in (*_QUIET_EVENTS, "finish")
        or kind.startswith("data-")
        or role_of(data) in ("tool", "function")
        or data.get("choices") == []
        or (
            bool(data)
            and data.keys() <= {"content_block_stop", "metadata", "usage_metadata", "usage"}
        )
    )
