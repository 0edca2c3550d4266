"""Tools on the wire: the user's definitions, a model's calls, and the calls of a history."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arena_core import Message, ToolCall, read_text
from arena_plugin_messages import read_calls, with_call_ids

_SHAPE = "a function's `name`, and perhaps its `description` and `parameters` (a JSON Schema)"


def definitions(tools: Sequence[Mapping[str, Any]] | Path) -> list[dict[str, Any]]:
    """The option `tools` in OpenAI's chat shape, which Ollama shares."""
    entries: Any = tools
    if isinstance(tools, Path):
        text = read_text(tools, max_bytes=1 << 20)
        try:
            entries = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{tools} is not JSON: {error}. Write a list of tools") from None
        entries = entries.get("tools", [entries]) if isinstance(entries, dict) else entries
        if not (entries and isinstance(entries, list)):
            raise ValueError(f"{tools} holds no list of tools. Give each as {_SHAPE}")
    return [_definition(entry, number) for number, entry in enumerate(entries, 1)]


def _definition(entry: Any, number: int) -> dict[str, Any]:
    function = entry.get("function", entry) if isinstance(entry, Mapping) else None
    if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
        raise ValueError(f"entry {number} of tools has no name. Give {_SHAPE}")
    # Anthropic and MCP have their own names for the schema.
    schemas = (function.get(key) for key in ("parameters", "input_schema", "inputSchema"))
    schema = next(filter(None, schemas), {"type": "object", "properties": {}})
    if not isinstance(schema, Mapping):
        raise ValueError(f"the parameters of the tool {function['name']} are not a JSON Schema")
    kept = {key: function[key] for key in ("name", "description", "strict") if key in function}
    return {"type": "function", "function": {**kept, "parameters": schema}}


def calls_in(message: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """The calls of a reply from either server. One that cannot be read raises `ValueError`."""
    entries = message.get("tool_calls") or message.get("function_call") or []
    try:
        called = Message("assistant", "", read_calls(entries))
    except ValueError:
        raise ValueError(f"the model's tool calls cannot be read: {entries}") from None
    return with_call_ids([called])[0].tool_calls


def for_ollama(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Ollama takes a call's arguments as an object, and ties a result to its tool by name."""
    converted = []
    names: dict[str, str] = {}
    for given in messages:
        message = {**given, "content": given.get("content") or ""}
        if calls := calls_in(message):
            names |= {call.id: call.name for call in calls}
            message["tool_calls"] = [
                {"id": call.id, "function": {"name": call.name, "arguments": _arguments(call)}}
                for call in calls
            ]
        if message.get("tool_call_id") in names:
            message["tool_name"] = names[message["tool_call_id"]]
        converted.append(message)
    return converted


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments.strip() or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError(
            f"Ollama takes only a JSON object as a call's arguments, and {call.name} has "
            f"{call.arguments[:200]!r}. Mend that message"
        )
    return arguments
