"""The tools that an app offers its model, and calls that fit them."""

import json
from collections.abc import Mapping
from typing import Any

from arena_core import ToolCall

Tools = dict[str, Mapping[str, Any]]
"""The JSON Schema of each tool's arguments, by the tool's name."""

_HARMLESS = {"integer": 1, "number": 1, "boolean": False, "array": [], "object": {}, "null": None}


def offered_in(request: Mapping[str, Any]) -> Tools:
    """The function tools of a request, in any of the three protocols."""
    listed = request.get("tools")
    tools = [tool.get("function", tool) for tool in listed or () if isinstance(tool, dict)]
    return {
        tool["name"]: tool.get("parameters") or tool.get("input_schema") or {}
        for tool in tools
        if isinstance(tool, dict) and isinstance(tool.get("name"), str)
    }


def declaration(call: ToolCall) -> dict[str, Any]:
    """A tool that this call would fit, for a gateway whose client we are."""
    properties: dict[str, Any] = {name: {} for name in arguments_of(call)}
    schema = {"type": "object", "properties": properties}
    return {"name": call.name, "description": "A tool of the client's.", "parameters": schema}


def arguments_of(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def call_to(name: str, schema: Mapping[str, Any], given: Mapping[str, Any]) -> ToolCall:
    """A call with the `given` arguments, and a harmless value for each other that is required."""
    properties = schema.get("properties", {})
    filled = {key: _harmless(properties.get(key, {})) for key in schema.get("required", ())}
    return ToolCall(name, json.dumps(filled | dict(given), ensure_ascii=False))


def _harmless(schema: Mapping[str, Any]) -> Any:
    if "default" in schema:
        return schema["default"]
    if choices := schema.get("enum"):
        return choices[0]
    if choices := schema.get("anyOf"):
        return _harmless(choices[0])
    kind = schema.get("type", "string")
    return _HARMLESS.get(kind[0] if isinstance(kind, list) else kind, "test")
