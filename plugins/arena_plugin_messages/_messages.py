"""Lists of messages and whole requests, as vendors, frameworks and data sets write them."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from arena_core import Message, ToolCall
from arena_plugin_messages._calls import read_call, read_calls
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
from arena_plugin_messages._parts import (
    MEDIA,
    REASONING,
    Result,
    Skipped,
    is_result,
    kind_and_fields,
    pieces,
    result_pieces,
)

MAX_MESSAGES = 10_000

Role = Literal["system", "user", "assistant", "tool"]
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "bing", "bard", "model", "ai"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_response", "ipython"), "tool"),
}
_CALL_ROLES = ("function_call", "tool_call")
_CONTENT_KEYS = ("content", "parts", "value", "text", "refusal")
_MEDIA_KEYS = ("audio", "audios", "image", "images", "video", "videos")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "system_instructions")
_BOOKKEEPING_ITEMS = (
    *("item_reference", "compaction", "remove"),
    *("mcp_list_tools", "mcp_approval_request", "mcp_approval_response"),
)


def read_messages(value: object, role: Role | None = None) -> tuple[list[Message], Counter[str]]:
    """The messages in a list, in one message or in a request's body, and the parts left out.

    Each may be a dict or a framework's object. The parts left out are counted as "media",
    "reasoning" and the like. `role` is that of a message that names none. Raises `ValueError`,
    with the place and the cause, for what is malformed.
    """
    reader = _Reader(role)
    listed = _listed(value)
    if len(listed) > MAX_MESSAGES:
        raise ValueError(f"it is over the limit of {MAX_MESSAGES:,} messages. Shorten it.")
    for number, item in enumerate(listed, 1):
        try:
            reader.item(item)
        except RecursionError:
            raise ValueError(f"message {number} is nested too deeply. Simplify it.") from None
        except ValueError as error:
            raise ValueError(f"message {number} {error}. Correct or remove it.") from None
    return reader.messages, reader.skipped


def _listed(value: object) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    data = unwrapped(value)
    if first(data, "role", "from", "type", "kind") is None and (found := _in_request(data)):
        return found
    if data.keys().isdisjoint(
        {"role", "from", "type", *_CONTENT_KEYS, "tool_calls", "function_call"}
    ):
        raise ValueError("it is not a list of messages. Correct it.")
    return [value]


def _in_request(body: Fields) -> list[Any]:
    """The messages of a request's body, led by its system prompt."""
    given = first(body, "messages", "input", "contents")
    if isinstance(given, str) and body.get("messages") is None:
        messages = [{"role": "user", "content": given}]
    elif given is body.get("contents"):  # Gemini takes a content without a role for the user's.
        contents = (fields(each) or {"content": each} for each in items(given))
        messages = [{**each, "role": each.get("role") or "user"} for each in contents]
    elif isinstance(given, list | tuple):
        messages = list(given)
    else:
        return []
    system = first(fields(body.get("config")) | body, *_SYSTEM_KEYS)
    if not (system and messages):
        return messages
    return [{"role": "system", "content": fields(system).get("parts", system)}, *messages]


def unwrapped(item: object) -> Fields:
    """A message's own fields, out of what LangChain or openai-agents wraps around them."""
    data = fields(item)
    if data.get("raw_item") is not None:
        return fields(data["raw_item"])
    if data.get("type") == "constructor" and "kwargs" in data:
        return {"type": word([None, *items(data.get("id"))][-1]), **fields(data["kwargs"])}
    if data.keys() == {"type", "data"} and "content" in fields(data["data"]):
        return {"type": data["type"], **fields(data["data"])}
    return data


def role_of(data: Fields) -> Any:
    """The role as the message names it. LangChain has it in the type, as in "AIMessageChunk"."""
    named = data.get("role") or data.get("from")
    kind = word(data.get("type")).removesuffix("Chunk").removesuffix("Message").lower()
    if not named and kind in _ROLES and not data.keys().isdisjoint(_CONTENT_KEYS):
        return kind
    return named or ("assistant" if data.get("kind") == "response" else None)


def content_of(data: Fields) -> Any:
    if data.get("parts"):  # Vercel 4 repeats the text of the parts in `content`.
        return data["parts"]
    return next((data[key] for key in _CONTENT_KEYS if data.get(key) not in (None, "")), "")


def listed_calls(data: Fields) -> list[Any]:
    """The calls that stand beside a message's content."""
    calls = data.get("tool_calls") or []
    if not isinstance(calls, list | tuple):
        raise ValueError("has tool_calls that are not a list")
    # LangChain keeps a call whose arguments are no JSON apart, and the model did ask for it.
    others = [*items(data.get("invalid_tool_calls")), *items(data.get("function_call") or None)]
    if not data.get("parts"):  # Vercel 4 has its calls in the parts too, if there are any.
        others += items(data.get("tool_invocations"))
    if calls or others or not data.get("additional_kwargs"):
        return [*calls, *others]
    return listed_calls(fields(data["additional_kwargs"]))


def item_call(kind: str, data: Fields) -> ToolCall:
    """The call in an item of the Responses API, also of a tool that the vendor runs."""
    if kind in ("function_call", "custom_tool_call", "tool_call"):
        return read_call(data)
    own = ("type", "id", "call_id", "status", "name", "output", "outputs", "results")
    rest = {key: value for key, value in data.items() if key not in own and value is not None}
    name = data.get("name") or kind.removesuffix("_call")
    return read_call(data | {"name": name, "arguments": data.get("arguments") or rest})


class _Reader:
    """Gathers `messages`, and counts in `skipped` the parts that no message can hold."""

    def __init__(self, default_role: Role | None) -> None:
        self.messages: list[Message] = []
        self.skipped: Counter[str] = Counter()
        self._default_role = default_role
        self._after_call_item = False

    def item(self, item: object) -> None:
        if as_mapping(item) is None:
            raise ValueError("is not an object with a role and a content")
        data = unwrapped(item)
        role, kind = role_of(data), data.get("type")
        after_call, self._after_call_item = self._after_call_item, False
        if role is None and data.get("kind") == "request":
            self._request(data)
        elif role is None and isinstance(kind, str) and kind != "message":
            self._typed_item(kind, data, after_call)
        elif not isinstance(role := role or self._default_role, str):
            raise ValueError("has no role")
        elif (name := role.strip().casefold()) in _CALL_ROLES:
            self.messages.append(Message("assistant", "", _written_calls(content_of(data))))
        elif name in _ROLES:
            self._message(_ROLES[name], data)
        else:
            raise ValueError(f"has the role {quoted(role)}, not system, user, assistant or tool")

    def _request(self, data: Fields) -> None:
        """In a request of pydantic-ai, each part has a role of its own."""
        for part in items(data.get("parts")):
            kind, own = kind_and_fields(part)
            if kind == "system_prompt":
                self._blocks("system", [own.get("content")], ())
            elif kind.startswith("retry_") and not own.get("tool_name"):
                self._blocks("user", [as_json(own.get("content"))], ())
            elif kind.startswith("instruction") or kind.endswith("_delta"):
                self.skipped["setting"] += 1
            else:
                self._blocks("user", [part], ())

    def _typed_item(self, kind: str, item: Fields, after_call: bool) -> None:
        """An item of the Responses API that is not a message."""
        if kind in MEDIA:
            self.skipped["media"] += 1
        elif kind in REASONING or kind in _BOOKKEEPING_ITEMS:
            self.skipped[kind if kind in _BOOKKEEPING_ITEMS else "reasoning"] += 1
        elif kind.endswith("_call_output") and "output" in item:
            self._result(Result(item["output"], word(item.get("call_id"))))
        elif kind.endswith("_call"):
            call = item_call(kind, item)
            # Calls that follow each other were made in one turn.
            earlier = self.messages.pop().tool_calls if after_call else ()
            self.messages.append(Message("assistant", "", (*earlier, call)))
            result = item.get("output") or item.get("results") or item.get("outputs")
            self._after_call_item = not result
            if result:
                self._result(Result(result, call.id))
        else:
            raise ValueError(f"has no role, and the type {quoted(kind)} is not known")

    def _message(self, role: Role, item: Fields) -> None:
        calls = read_calls(listed_calls(item))
        if calls and role != "assistant":
            raise ValueError(f"has tool calls, but is the {role}'s")
        if any(map(item.get, _MEDIA_KEYS)):
            self.skipped["media"] += 1
        elif not calls and item.keys().isdisjoint(_CONTENT_KEYS):
            raise ValueError("has no content")
        if item.get("reasoning_content") or item.get("reasoning") or item.get("thinking"):
            self.skipped["reasoning"] += 1
        content = content_of(item)
        if role != "tool" or item.get("parts") or any(map(is_result, items(content))):
            self._blocks(role, items(content), calls)
        else:
            self._result(Result(content, word(item.get("tool_call_id"))))

    def _blocks(self, role: Role, blocks: list[Any], own_calls: Sequence[ToolCall]) -> None:
        """Most vendors keep calls and results among a message's blocks. A result splits it."""
        texts: list[str] = []
        calls: list[ToolCall] = []
        start = len(self.messages)
        listed_ids = {call.id for call in own_calls if call.id}
        for piece in (piece for block in blocks for piece in pieces(block)):
            if isinstance(piece, Skipped):
                self.skipped[piece.kind] += 1
            elif isinstance(piece, Result):
                if texts or calls:
                    self.messages.append(Message(role, "\n".join(texts), calls))
                    texts, calls = [], []
                self._result(piece)
            elif isinstance(piece, str):
                texts.append(str(piece))
            elif role != "assistant":
                raise ValueError(f"has tool calls, but is the {role}'s")
            elif piece.id not in listed_ids:  # LangChain has a call in both places.
                calls.append(piece)
        if texts or calls or own_calls or len(self.messages) == start:
            self.messages.append(Message(role, "\n".join(texts), (*calls, *own_calls)))

    def _result(self, result: Result) -> None:
        found = result_pieces(result.content)
        self.skipped.update(piece.kind for piece in found if isinstance(piece, Skipped))
        text = "\n".join(str(piece) for piece in found if isinstance(piece, str))
        self.messages.append(Message("tool", text, (), result.id))


def _written_calls(value: object) -> tuple[ToolCall, ...]:
    """ShareGPT holds a call, or a list of them, as JSON text."""
    try:
        calls = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("has a function call that is not valid JSON") from None
    return read_calls(calls if isinstance(calls, list) else [calls])
