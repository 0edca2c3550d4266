"""A model's message in the three protocols that the stand-in speaks, whole or as a stream."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from arena_core import Message, ToolCall

Data = dict[str, Any]
_PIECE = 4
"""The characters in a piece of a stream: about one token, so that a value spans several."""


class Protocol(NamedTuple):
    """Each function takes the message and the model's name. `events` gives the stream's text."""

    whole: Callable[[Message, str], Data]
    events: Callable[[Message, str], Iterator[str]]


def _pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]


def _new_id(prefix: str) -> str:
    return prefix + uuid.uuid4().hex


def _named_event(kind: str, **data: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


def _chat_whole(message: Message, model: str) -> Data:
    said = message.as_data() | {"content": message.content or None}
    choice = {"index": 0, "message": said, "finish_reason": _chat_finish(message)}
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    return _chat_head("chat.completion", model) | {"choices": [choice], "usage": usage}


def _chat_events(message: Message, model: str) -> Iterator[str]:
    head = _chat_head("chat.completion.chunk", model)

    def chunk(delta: Data, finish: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps(head | {'choices': [choice]})}\n\n"

    yield chunk({"role": "assistant", "content": ""})
    for piece in _pieces(message.content):
        yield chunk({"content": piece})
    for index, call in enumerate(message.tool_calls):
        opening = {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": ""},
        }
        yield chunk({"tool_calls": [{"index": index, **opening}]})
        for piece in _pieces(call.arguments):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, _chat_finish(message))
    yield "data: [DONE]\n\n"


def _chat_head(kind: str, model: str) -> Data:
    return {"id": _new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": model}


def _chat_finish(message: Message) -> str:
    return "tool_calls" if message.tool_calls else "stop"


def _responses_whole(message: Message, model: str) -> Data:
    output: list[Data] = []
    if message.content:
        part = {"type": "output_text", "text": message.content, "annotations": []}
        output.append({"type": "message", "role": "assistant", "content": [part]})
    for call in message.tool_calls:
        fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        output.append({"type": "function_call", **fields})
    return {
        "id": _new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "completed",
        "output": [item | {"id": _new_id("item_"), "status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 0,
        },
    }


def _responses_events(message: Message, model: str) -> Iterator[str]:
    whole = _responses_whole(message, model)
    begun: Data = whole | {"status": "in_progress", "output": [], "usage": None}
    steps: list[tuple[str, Data]] = [(k, {"response": begun}) for k in ("created", "in_progress")]
    for index, item in enumerate(whole["output"]):
        steps += [(kind, {"output_index": index, **data}) for kind, data in _item_steps(item)]
    steps.append(("completed", {"response": whole}))
    for number, (kind, data) in enumerate(steps):
        yield _named_event(f"response.{kind}", sequence_number=number, **data)


def _item_steps(item: Data) -> Iterator[tuple[str, Data]]:
    place, begun = {"item_id": item["id"]}, item | {"status": "in_progress"}
    if item["type"] == "function_call":
        yield "output_item.added", {"item": begun | {"arguments": ""}}
        for piece in _pieces(item["arguments"]):
            yield "function_call_arguments.delta", place | {"delta": piece}
        done = {"name": item["name"], "arguments": item["arguments"]}
        yield "function_call_arguments.done", place | done
    else:
        [part] = item["content"]
        place["content_index"] = 0
        yield "output_item.added", {"item": begun | {"content": []}}
        yield "content_part.added", place | {"part": part | {"text": ""}}
        for piece in _pieces(part["text"]):
            yield "output_text.delta", place | {"delta": piece, "logprobs": []}
        yield "output_text.done", place | {"text": part["text"], "logprobs": []}
        yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"item": item}


def _anthropic_whole(message: Message, model: str) -> Data:
    content: list[Data] = [{"type": "text", "text": message.content}] if message.content else []
    content += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _as_object(call)}
        for call in message.tool_calls
    ]
    return {
        "id": _new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if message.tool_calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def _anthropic_events(message: Message, model: str) -> Iterator[str]:
    whole = _anthropic_whole(message, model)
    yield _named_event("message_start", message=whole | {"content": [], "stop_reason": None})
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            empty, pieces = block | {"input": {}}, _pieces(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield _named_event("content_block_start", index=index, content_block=empty)
        for delta in deltas:
            yield _named_event("content_block_delta", index=index, delta=delta)
        yield _named_event("content_block_stop", index=index)
    stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield _named_event("message_delta", delta=stop, usage={"output_tokens": 0})
    yield _named_event("message_stop")


def _as_object(call: ToolCall) -> Data:
    """Anthropic's calls hold an object. Raises `ValueError` for a seed's call that has none."""
    arguments = json.loads(call.arguments or "{}")
    if not isinstance(arguments, dict):
        raise ValueError("Anthropic's protocol cannot hold a call whose arguments are no object")
    return arguments


PROTOCOLS = {
    "/chat/completions": Protocol(_chat_whole, _chat_events),
    "/responses": Protocol(_responses_whole, _responses_events),
    "/messages": Protocol(_anthropic_whole, _anthropic_events),
}
"""Each protocol, by the end of its path."""
