"""Answers that come whole. OpenAI's chat and Gemini stream theirs in the same shape."""

from collections.abc import Callable

from arena_plugin_messages._calls import call_id, call_piece, read_call
from arena_plugin_messages._fields import Fields, fields, first, items, word
from arena_plugin_messages._finishes import kind_of_finish
from arena_plugin_messages._gathered import Gathered
from arena_plugin_messages._messages import content_of, item_call, listed_calls, role_of, unwrapped
from arena_plugin_messages._parts import Refusal, kind_and_fields

Reader = Callable[[Gathered, Fields], None]
FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason")
_TEXT_KEYS = ("text", "content", "reply", "answer", "response", "output", "message")


def reader_of_whole(data: Fields) -> Reader | None:
    if _starts_with(data.get("choices"), "message", "delta", "text", "finish_reason"):
        return _choices
    if _starts_with(data.get("candidates"), "content", "finish_reason"):
        return _gemini
    if data.get("prompt_feedback"):
        return _gemini
    if data.get("object") == "response" or any(map(_is_item, items(data.get("output")))):
        return response
    if data.get("type") in ("function_call", "custom_tool_call", "function_call_output"):
        return output_item
    if data.get("type") in ("tool_call", "tool_use") and isinstance(data.get("name"), str):
        return lambda into, call: into.calls.add_whole(read_call(call))
    if _new_messages(data):
        return _messages
    has_parts = data.get("finish_reason") and isinstance(data.get("content"), list)
    has_calls = isinstance(data.get("tool_calls", 0), list | None) or "function_call" in data
    return _own_shape if has_parts or has_calls else None


def response(into: Gathered, data: Fields) -> None:
    """An answer of the Responses API."""
    into.add_usage(data.get("usage"))
    if data.get("status") in ("failed", "cancelled", "queued", "in_progress"):
        into.failed = f"its status is {data['status']}"
    for item in items(data.get("output")):
        output_item(into, fields(item))


def output_item(into: Gathered, item: Fields) -> None:
    kind = word(item.get("type"))
    if kind.endswith("_call"):
        into.calls.add_whole(item_call(kind, item))
    if kind.endswith("_call_output") or first(item, "output", "outputs", "results"):
        into.calls.add_result(call_id(item))
    if kind == "message" or item.get("role") == "assistant":
        streamed = into.text_of_step  # A stream sends each text in pieces, and then twice whole.
        for part in items(item.get("content")):
            text = first(kind_and_fields(part)[1], "text", "refusal")
            if not (isinstance(text, str) and text in streamed):
                into.add_content([part])


def _choices(into: Gathered, data: Fields) -> None:
    for choice in map(fields, data["choices"]):
        index = word(choice.get("index") or 0)
        into.add_finish(choice.get("finish_reason"))
        native = word(choice.get("native_finish_reason"))  # OpenRouter passes it on.
        if kind_of_finish(native) in ("blocked", "failed", "cut_off"):
            into.add_finish(native)
        if delta := fields(choice.get("delta")):
            _words(into, delta, index)
            _call_pieces(into, listed_calls(delta), index)
        else:
            _message(into, fields(choice.get("message")) or choice, index)


def _gemini(into: Gathered, data: Fields) -> None:
    into.blocked = word(fields(data.get("prompt_feedback")).get("block_reason")) or into.blocked
    for candidate in map(fields, items(data.get("candidates"))):
        into.add_finish(candidate.get("finish_reason"))
        parts = filter(None, items(fields(candidate.get("content")).get("parts")))
        into.add_content(list(parts), word(candidate.get("index") or 0))


def _new_messages(data: Fields) -> list[Fields]:
    """The answer as messages: itself, Ollama's, Converse's, or an agent's steps.

    A list with a user's message in it repeats the history, and then nothing says what is new.
    """
    if "tool_calls" in (message := fields(data.get("message"))):
        return [{"role": "assistant", **message}]
    converse = fields(data.get("output")).get("message")
    for place in (data, data.get("message"), converse, data.get("messages")):
        messages = list(map(unwrapped, items(place)))
        if messages and all(map(_is_new, messages)):
            return messages
    return []


def _is_new(message: Fields) -> bool:
    roles = ("assistant", "ai", "model", "tool", "function")
    return role_of(message) in roles or "tool_call_chunks" in message


def _messages(into: Gathered, data: Fields) -> None:
    for number, message in enumerate(_new_messages(data)):
        into.add_finish(first(fields(message.get("response_metadata")), *FINISH_KEYS))
        if role_of(message) in ("tool", "function"):
            results = [message] if message.get("tool_call_id") else items(content_of(message))
            for result in results:
                into.calls.add_result(call_id(fields(result)))
        elif word(message.get("type")).endswith("Chunk"):
            _langchain_chunk(into, message)
        else:
            into.add_text("\n" if number and content_of(message) and into.text_of_step else "")
            _message(into, message)
    if not _is_new(data):
        _calls_at_the_top(into, data)


def _message(into: Gathered, message: Fields, choice: str = "0") -> None:
    _words(into, message, choice)
    for call in listed_calls(message):
        into.calls.add_whole(read_call(call))


def _words(into: Gathered, message: Fields, choice: str) -> None:
    into.add_content(content_of(message | {"refusal": None}), choice)
    if isinstance(refusal := message.get("refusal"), str):
        into.add_text(Refusal(refusal), choice)


def _langchain_chunk(into: Gathered, chunk: Fields) -> None:
    """Its `tool_calls` are guesses from one piece, and its content may hold the pieces too."""
    for part in items(chunk.get("content")):
        if isinstance(part, str) or fields(part).get("type") in ("text", "refusal"):
            into.add_content([part])
    _call_pieces(into, chunk.get("tool_call_chunks") or chunk.get("tool_calls"))


def _call_pieces(into: Gathered, entries: object, choice: str = "0") -> None:
    for entry in items(entries):
        into.calls.add_piece((choice, word(fields(entry).get("index"))), call_piece(entry))


def _own_shape(into: Gathered, data: Fields) -> None:
    """An app's own JSON with its calls at the top, or the result of Vercel's generateText."""
    for step in [*map(fields, items(data.get("steps"))), data]:
        _calls_at_the_top(into, step)
    if isinstance(data.get("content"), list):
        into.add_content(data["content"])
    else:
        texts = (data[key] for key in _TEXT_KEYS if isinstance(data.get(key), str))
        into.add_text(next(texts, None))


def _calls_at_the_top(into: Gathered, data: Fields) -> None:
    for entry in listed_calls(data):
        if type(fields(entry).get("index")) is int:
            _call_pieces(into, entry)
        else:
            into.calls.add_whole(read_call(entry))
    for result in items(data.get("tool_results")):
        into.calls.add_result(call_id(fields(result)))


def _is_item(value: object) -> bool:
    """Whether it is an item of the Responses API."""
    return fields(value).get("type") in ("message", "function_call", "reasoning")


def _starts_with(value: object, *names: str) -> bool:
    """Whether it is a list whose first item has one of these fields."""
    return isinstance(value, list) and bool(value) and not fields(value[0]).keys().isdisjoint(names)
