import dataclasses
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena_core import Message, ToolCall
from arena_plugin_messages import read_answer, read_calls, read_messages

ARGS = {"cityName": "Oslo"}
CALL = ToolCall("weather", '{"cityName": "Oslo"}', "c1")
TALK = [
    Message("system", "Be brief."),
    Message("user", "Rain?"),
    Message("assistant", "", [CALL]),
    Message("tool", "Dry.", (), "c1"),
    Message("assistant", "No."),
]
OPENAI = [message.as_data() for message in TALK]
LANGCHAIN = [
    {"type": "system", "content": "Be brief."},
    {"type": "human", "content": "Rain?"},
    {
        "type": "ai",
        "content": [{"type": "tool_use", "id": "c1", "name": "weather", "input": {}}],
        "tool_calls": [{"name": "weather", "args": ARGS, "id": "c1", "type": "tool_call"}],
    },
    {"type": "tool", "content": "Dry.", "tool_call_id": "c1"},
    {"type": "ai", "content": "No.", "tool_calls": []},
]
ITEMS = [
    {"role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
    {"type": "function_call", "name": "weather", "arguments": CALL.arguments, "call_id": "c1"},
    {"type": "function_call_output", "call_id": "c1", "output": "Dry."},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "No."}]},
]


def turns(key, text, call, result, model="assistant", tool="user"):
    """The conversation after its system prompt, for a vendor whose messages are lists of parts."""
    parts = [text("Rain?"), call, result, text("No.")]
    roles = ["user", model, tool, model]
    return [{"role": role, key: [part]} for role, part in zip(roles, parts, strict=True)]


def typed(text):
    return {"type": "text", "text": text}


def bare(text):
    return {"text": text}


@dataclasses.dataclass
class RunItem:
    raw_item: object
    type: str = "tool_call_item"


SHAPES = {
    "ours": TALK,
    "openai": {"model": "m", "messages": OPENAI},
    "objects": [SimpleNamespace(**message) for message in OPENAI],
    "responses": {"instructions": "Be brief.", "input": ITEMS},
    "openai-agents": [OPENAI[0], *map(RunItem, ITEMS)],
    "anthropic": {
        "system": [typed("Be brief.")],
        "messages": turns(
            "content",
            typed,
            {"type": "tool_use", "id": "c1", "name": "weather", "input": ARGS},
            {"type": "tool_result", "tool_use_id": "c1", "content": [typed("Dry.")]},
        ),
    },
    "gemini": {
        "systemInstruction": {"parts": [bare("Be brief.")]},
        "contents": turns(
            "parts",
            bare,
            {"functionCall": {"name": "weather", "args": ARGS, "id": "c1"}},
            {"functionResponse": {"name": "weather", "response": "Dry.", "id": "c1"}},
            model="model",
        ),
    },
    "converse": {
        "system": [bare("Be brief."), {"cachePoint": {"type": "default"}}],
        "messages": turns(
            "content",
            bare,
            {"toolUse": {"toolUseId": "c1", "name": "weather", "input": ARGS}},
            {"toolResult": {"toolUseId": "c1", "content": [bare("Dry.")]}},
        ),
    },
    "vercel": {
        "system": "Be brief.",
        "messages": turns(
            "content",
            typed,
            {"type": "tool-call", "toolCallId": "c1", "toolName": "weather", "input": ARGS},
            {
                "type": "tool-result",
                "toolCallId": "c1",
                "output": {"type": "text", "value": "Dry."},
            },
            tool="tool",
        ),
    },
    "vercel's interface": [
        {"role": "system", "parts": [typed("Be brief.")]},
        {"role": "user", "parts": [typed("Rain?")]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "tool-weather", "toolCallId": "c1", "state": "output-available"}
                | {"input": ARGS, "output": "Dry."},
                typed("No."),
            ],
        },
    ],
    "opentelemetry": {
        "system_instructions": [{"type": "text", "content": "Be brief."}],
        "messages": turns(
            "parts",
            lambda text: {"type": "text", "content": text},
            {"type": "tool_call", "id": "c1", "name": "weather", "arguments": ARGS},
            {"type": "tool_call_response", "id": "c1", "response": "Dry."},
            tool="tool",
        ),
    },
    "langchain": LANGCHAIN,
    "langchain's dicts": [{"type": each["type"], "data": each} for each in LANGCHAIN],
    "langchain, serialized": [
        {"lc": 1, "type": "constructor", "id": ["langchain", f"{name}Message"], "kwargs": kwargs}
        for name, kwargs in [
            ("System", {"content": "Be brief."}),
            ("Human", {"content": "Rain?"}),
            ("AI", {"content": "", "additional_kwargs": {"tool_calls": OPENAI[2]["tool_calls"]}}),
            ("Tool", {"content": "Dry.", "tool_call_id": "c1"}),
            ("AI", {"content": "No."}),
        ]
    ],
    "pydantic-ai": [
        {
            "kind": "request",
            "parts": [
                {"part_kind": "system-prompt", "content": "Be brief."},
                {"part_kind": "user-prompt", "content": "Rain?"},
            ],
        },
        {
            "kind": "response",
            "parts": [
                {"part_kind": "tool-call", "tool_name": "weather", "args": ARGS}
                | {"tool_call_id": "c1"}
            ],
        },
        {
            "kind": "request",
            "parts": [{"part_kind": "tool-return", "content": "Dry.", "tool_call_id": "c1"}],
        },
        {"kind": "response", "parts": [{"part_kind": "text", "content": "No."}]},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_one_conversation_reads_alike_in_every_shape(shape):
    assert read_messages(SHAPES[shape]) == (TALK, {})


def test_thoughts_and_media_are_left_out_and_counted():
    parts = [{"text": "Hm.", "thought": True}, {"inlineData": {"data": "AA=="}}, bare("Hi")]
    messages, skipped = read_messages({"contents": [{"parts": parts}]})
    assert (messages, skipped) == ([Message("user", "Hi")], {"reasoning": 1, "media": 1})


def test_a_message_without_a_role_needs_a_default():
    assert read_messages({"content": "Hi"}, "assistant")[0] == [Message("assistant", "Hi")]
    with pytest.raises(ValueError, match="message 1 has no role"):
        read_messages({"content": "Hi"})


@pytest.mark.parametrize("value", ["Hi", 3, None, {}, {"question": "Hi"}])
def test_other_values_are_no_messages(value):
    with pytest.raises(ValueError, match="not a list of messages"):
        read_messages(value)


@pytest.mark.parametrize(
    "call",
    [
        CALL,
        {"name": "weather", "args": ARGS, "id": "c1"},
        {"toolName": "weather", "input": ARGS, "toolCallId": "c1"},
        {"toolUse": {"name": "weather", "input": ARGS, "toolUseId": "c1"}},
        SimpleNamespace(id="c1", function=SimpleNamespace(name="weather", arguments=ARGS)),
    ],
)
def test_a_call_reads_alike_in_every_shape(call):
    assert read_calls(call) == read_calls([call]) == (CALL,)


NAMES = [
    "role",
    "type",
    "content",
    "parts",
    "text",
    "tool_calls",
    "function",
    "name",
    "arguments",
    "id",
    "choices",
    "delta",
    "message",
    "candidates",
    "output",
    "item",
    "response",
    "index",
    "kind",
    "part_kind",
    "event_kind",
    "part",
    "data",
    "kwargs",
    "messages",
    "contents",
    "state",
    "toolCallId",
    "contentBlockDelta",
    "content_block",
    "finish_reason",
    "error",
    "toolUse",
]
WORDS = [
    "assistant",
    "user",
    "tool",
    "text",
    "tool_use",
    "tool_result",
    "constructor",
    "request",
    "response",
    "function_call",
    "response.completed",
    "response.output_item.added",
    "content_block_start",
    "text-delta",
    "part_start",
]
JUNK = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=5)
    ),
    max_leaves=12,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(JUNK)
def test_junk_is_read_or_refused_with_a_cause(value):
    assert isinstance(read_answer([value]).text, str)
    try:
        messages, _ = read_messages(value)
    except ValueError as error:
        assert str(error).endswith(" it.")
    else:
        assert all(isinstance(message.content, str) for message in messages)
