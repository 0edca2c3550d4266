"""The parts of a message's content: texts, calls, results, and what no message can hold."""

from collections.abc import Iterator
from typing import NamedTuple

from arena_core import ToolCall
from arena_plugin_messages._calls import call_id, read_call
from arena_plugin_messages._fields import (
    Fields,
    as_json,
    as_mapping,
    fields,
    first,
    items,
    quoted,
    word,
)

MAX_NESTING = 8

_TEXTS = {"text", "input_text", "output_text", "refusal"}
_FRAMEWORK_TEXTS = {"text_content", "text_plain"}
MEDIA = {
    *("image", "image_url", "image_file", "input_image", "output_image", "image_generation_call"),
    *("audio", "audio_url", "input_audio", "output_audio", "video", "video_url"),
    *("file", "input_file", "container_upload", "computer_screenshot"),
}
_FRAMEWORK_MEDIA = {
    *("blob", "uri", "binary", "document_url", "uploaded_file", "inline_data", "file_data"),
    *("media", "speech"),
}
_DOCUMENTS = {"document", "search_result"}
REASONING = {"thinking", "redacted_thinking", "reasoning", "reasoning_content"}
_MARKERS = {"step_start", "cache_point", "thought_signature"}
_ASIDES = {"source", "source_url", "source_document", "compaction"}
_CALL_ENDINGS = ("tool_use", "tool_call", "function_call")
_RESULT_ENDINGS = ("tool_result", "tool_return", "tool_call_response", "function_response")
# Gemini and Converse give a part no type. Its one field says what it is.
_FIELD_KINDS = (
    *("function_call", "function_response", "tool_use", "tool_result", "text", "json"),
    *("executable_code", "code_execution_result", "guard_content", "citations_content"),
    *("inline_data", "file_data", "image", "video", "audio", "document", "search_result"),
    *("reasoning_content", "cache_point", "thought_signature"),
)
_ABOUT_TEXT = {"annotations", "cache_control", "citations", "logprobs", "internal"}
_SOURCE_KEYS = {"source", "data", "file_id", "file_data", "file_url"}


class Refusal(str):
    """The text of a part that the vendor marks as a refusal."""


class Result(NamedTuple):
    """What a tool returned."""

    content: object
    id: str


class Skipped(NamedTuple):
    kind: str


class UnknownPart(ValueError):
    """A part of a type that no known vendor or framework has."""


Piece = str | ToolCall | Result | Skipped


def pieces(part: object, depth: int = 1) -> Iterator[Piece]:
    """What a part holds. Raises `ValueError` if it is malformed."""
    if depth > MAX_NESTING:
        raise ValueError(f"has content that is nested over the limit of {MAX_NESTING} levels")
    if isinstance(part, str):
        yield part
    elif isinstance(part, list | tuple):
        for each in part:
            yield from pieces(each, depth + 1)
    elif as_mapping(part) is None:
        raise ValueError(f"has content that is not text: {quoted(as_json(part))}")
    else:
        kind, data = kind_and_fields(part)
        if tool_pieces := _tool_pieces(kind, data):
            yield from tool_pieces
        elif (inside := _inside(kind, data)) is not None:
            yield from pieces(inside, depth)
        elif kind not in _MARKERS:
            yield _text_or_skipped(kind, data)


def kind_and_fields(part: object) -> tuple[str, Fields]:
    data = fields(part)
    if kind := word(first(data, "type", "part_kind", "kind")):
        return kind.replace("-", "_"), data
    if data.get("thought") is True and data.get("function_call") is None:
        return "reasoning", data
    kind = next((name for name in _FIELD_KINDS if data.get(name) is not None), "text")
    return kind, data if kind in ("text", "json") else fields(data[kind])


def is_result(part: object) -> bool:
    """Whether the part is a tool's result in its wrapper, and not the tool's own data."""
    kind, data = kind_and_fields(part)
    return kind.endswith(_RESULT_ENDINGS) and bool(call_id(data) or data.get("name"))


def result_pieces(content: object) -> list[Piece]:
    """A tool may return any JSON, so only what is plainly a list of parts is read as one."""
    if content is None:
        return []
    parts = items(content)
    if not any(map(_is_part, parts)):
        return [as_json(content)]
    return [
        each for part in parts for each in (pieces(part) if _is_part(part) else [as_json(part)])
    ]


def _tool_pieces(kind: str, data: Fields) -> list[Piece]:
    if kind == "tool_invocation" and "tool_invocation" in data:
        return _call_with_result(fields(data["tool_invocation"]))
    if "state" in data and "tool_call_id" in data and kind.startswith(("tool_", "dynamic_tool")):
        # Vercel's UI messages name the tool in the part's type, as in "tool-getWeather".
        return _call_with_result({"tool_name": word(data.get("type"))[len("tool-") :], **data})
    if kind.endswith(_CALL_ENDINGS):
        return [read_call(data)]
    if kind.endswith(_RESULT_ENDINGS) or (kind == "retry_prompt" and data.get("tool_name")):
        return [Result(_returned(data), call_id(data))]
    if kind == "executable_code":
        return [ToolCall("code_execution", as_json({"code": data.get("code")}))]
    if kind == "code_execution_result":
        return [Result(data.get("output"), "")]
    return []


def _call_with_result(data: Fields) -> list[Piece]:
    call, output = read_call(data), first(data, "output", "result", "error_text")
    return [call] if output is None else [call, Result(output, call.id)]


def _returned(data: Fields) -> object:
    """The content of a result, out of the wrapper that Vercel or Converse puts around it."""
    content = first(data, "content", "response", "output", "result")
    wrapper = fields(content)
    if "output" in data and wrapper.keys() >= {"type", "value"}:
        return wrapper["value"]
    if "tool_use_id" in data and "type" not in data and isinstance(content, list):
        return [_typed(block) for block in content]
    return content


def _typed(block: object) -> object:
    """A block of Converse's result, with the type that tells it from a tool's own data."""
    kind, data = kind_and_fields(block)
    if kind in ("text", "json"):
        return {"type": "text", "text": as_json(data.get(kind, block))}
    return {"type": kind, **data}


def _inside(kind: str, data: Fields) -> list[object] | None:
    """The parts inside a document or another wrapper, if it holds text and not a file."""
    source = fields(data.get("source"))
    inside = None
    if kind == "document":
        is_text = source.get("type") == "text"
        inside = source.get("data") if is_text else first(source, "content", "text")
    elif kind in ("search_result", "citations_content", "user_prompt"):
        inside = data.get("content")
    elif kind == "guard_content":
        inside = data.get("text")
    elif kind in ("json", "structured_content"):
        inside = as_json(first(data, "json", "content"))
    if inside is None:
        return None
    return [*(data[name] for name in ("title", "context") if data.get(name)), inside]


def _text_or_skipped(kind: str, data: Fields) -> Piece:
    if kind in _TEXTS or kind in _FRAMEWORK_TEXTS:
        text = (
            first(data, "refusal", "text") if kind == "refusal" else first(data, "text", "content")
        )
        if not isinstance(text, str):
            raise ValueError("has a part with no text")
        return Refusal(text) if kind == "refusal" else text
    if kind in REASONING:
        return Skipped("reasoning")
    if kind in MEDIA or kind in _FRAMEWORK_MEDIA or kind in _DOCUMENTS or kind == "guard_content":
        return Skipped("media")
    if kind in _ASIDES or kind.startswith("data_"):
        return Skipped(kind.partition("_")[0])
    raise UnknownPart(
        f"has a part of the type {quoted(word(data.get('type')) or kind)}, which is not known"
    )


def _is_part(value: object) -> bool:
    """A tool's own data may have the "type" of a part too, but then it has other keys."""
    data = as_mapping(value) or {}
    kind = str(data.get("type"))
    keys = {key for key, each in data.items() if each is not None} - {"type"}
    if kind in _TEXTS:
        return keys - _ABOUT_TEXT in ({"text"}, {"refusal"})
    return kind in MEDIA | _DOCUMENTS and not keys.isdisjoint(_SOURCE_KEYS | MEDIA)
