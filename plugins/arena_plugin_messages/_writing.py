"""Messages as each vendor takes them in a request."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from arena_core import Message, ToolCall
from arena_plugin_messages._calls import with_call_ids

Shape = Literal["openai", "gemini_openai", "responses", "anthropic", "gemini", "converse", "vercel"]
Data = dict[str, Any]

# Gemini 3 refuses a call that lacks its thought signature. Google documents this value for calls
# that come from elsewhere.
_NO_SIGNATURE = "skip_thought_signature_validator"
_NOT_RUN = "The tool was not run."


def write_messages(
    messages: Sequence[Message], shape: Shape = "openai", *, answer_calls: bool = False
) -> list[Data]:
    """The messages for a request to that vendor's API.

    "gemini_openai" is OpenAI's shape with the placeholder that Gemini wants on a tool call that it
    did not make. Anthropic, Gemini and Converse have no system role in their lists, so such a
    message goes as the user's. A call that has no result is told that the tool was not run, in
    OpenAI's shape only with `answer_calls`. Raises `ValueError` for what a vendor cannot take.
    """
    if shape in ("openai", "gemini_openai"):
        messages = _with_results(messages) if answer_calls else messages
        written = [message.as_data() for message in messages]
        if shape == "gemini_openai":
            for call in (call for each in written for call in each.get("tool_calls", ())):
                call["extra_content"] = {"google": {"thought_signature": _NO_SIGNATURE}}
        return written
    return _WRITERS[shape](_with_results(with_call_ids(messages)))


def _with_results(messages: Sequence[Message]) -> list[Message]:
    """The messages with a result for each call that has none, as most vendors demand."""
    completed: list[Message] = []
    waiting: list[str] = []
    for message in messages:
        if message.role == "tool":
            waiting = [id for id in waiting if id != message.tool_call_id]
        else:
            completed += [Message("tool", _NOT_RUN, (), id) for id in waiting]
            waiting = [call.id for call in message.tool_calls]
        completed.append(message)
    return completed + [Message("tool", _NOT_RUN, (), id) for id in waiting]


def _responses(messages: Sequence[Message]) -> list[Data]:
    items: list[Data] = []
    for message in messages:
        if message.role == "tool":
            result = {"call_id": message.tool_call_id, "output": message.content}
            items.append({"type": "function_call_output", **result})
        elif message.content or not message.tool_calls:
            items.append({"role": message.role, "content": message.content})
        items += [
            {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
            for c in message.tool_calls
        ]
    return items


def _anthropic(messages: Sequence[Message]) -> list[Data]:
    turns = _turns(
        messages,
        text=lambda text: {"type": "text", "text": text},
        call=lambda c: {"type": "tool_use", "id": c.id, "name": c.name, "input": _arguments(c)},
        result=lambda id, text: {"type": "tool_result", "tool_use_id": id, "content": text},
    )
    return [{"role": role, "content": parts} for role, parts in turns]


def _converse(messages: Sequence[Message]) -> list[Data]:
    turns = _turns(
        messages,
        text=lambda text: {"text": text},
        call=lambda c: {"toolUse": {"toolUseId": c.id, "name": c.name, "input": _arguments(c)}},
        result=lambda id, text: {"toolResult": {"toolUseId": id, "content": [{"text": text}]}},
    )
    return [{"role": role, "content": parts} for role, parts in turns]


def _gemini(messages: Sequence[Message]) -> list[Data]:
    names = {call.id: call.name for message in messages for call in message.tool_calls}

    def call(call: ToolCall) -> Data:
        function = {"name": call.name, "args": _arguments(call)}
        return {"functionCall": function, "thoughtSignature": _NO_SIGNATURE}

    def result(id: str, text: str) -> Data:
        return {"functionResponse": {"name": names.get(id, "tool"), "response": {"output": text}}}

    turns = _turns(messages, lambda text: {"text": text}, call, result)
    return [{"role": role.replace("assistant", "model"), "parts": parts} for role, parts in turns]


def _vercel(messages: Sequence[Message]) -> list[Data]:
    """Vercel's UI messages keep a call and its result in one part."""
    results = {each.tool_call_id: each.content for each in messages if each.role == "tool"}
    if results.keys() - {call.id for message in messages for call in message.tool_calls}:
        raise ValueError("Vercel's messages cannot hold a tool's result without its call")
    written = []
    for number, message in enumerate(each for each in messages if each.role != "tool"):
        parts: list[Data] = [{"type": "text", "text": message.content}] if message.content else []
        for call in message.tool_calls:
            part = {"type": f"tool-{call.name}", "toolCallId": call.id, "state": "output-available"}
            parts.append({**part, "input": _arguments(call), "output": results[call.id]})
        written.append({"id": f"m{number}", "role": message.role, "parts": parts})
    return written


def _turns(
    messages: Sequence[Message],
    text: Callable[[str], Data],
    call: Callable[[ToolCall], Data],
    result: Callable[[str, str], Data],
) -> list[tuple[str, list[Data]]]:
    """Turns of the user and the assistant by strict rotation, each with its parts."""
    turns = []
    for is_assistant, group in itertools.groupby(messages, lambda each: each.role == "assistant"):
        parts = []
        for message in group:
            if message.role == "tool":
                parts.append(result(message.tool_call_id, message.content))
            elif message.content:
                parts.append(text(message.content))
            parts += map(call, message.tool_calls)
        turns.append(("assistant" if is_assistant else "user", parts))
    return turns


def _arguments(call: ToolCall) -> Data:
    try:
        arguments = json.loads(call.arguments.strip() or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError(
            f"this API takes only a JSON object as a call's arguments, and {call.name} has "
            f"{call.arguments[:200]!r}. Mend that message"
        )
    return arguments


_WRITERS: Mapping[str, Callable[[Sequence[Message]], list[Data]]] = {
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "converse": _converse,
    "vercel": _vercel,
}
