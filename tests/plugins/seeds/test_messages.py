import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Message, ToolCall
from arena_plugin_seeds import read_messages

ARGUMENTS = {"city": "Köln"}
WRITTEN = '{"city": "Köln"}'
FUNCTION = {"name": "weather", "arguments": WRITTEN}
EXCHANGE = [
    Message("system", "Be brief"),
    Message("user", "Rain?\nToday"),
    Message("assistant", "", (ToolCall("weather", WRITTEN, "call_1"),)),
    Message("tool", "Dry", (), "call_1"),
    Message("assistant", "No"),
]


def parts(kind, *texts):
    return [{"type": kind, "text": text} for text in texts]


def said(role, content, **more):
    return {"role": role, "content": content, **more}


SHAPES = {
    "chat": [
        said("developer", "Be brief"),
        said("user", parts("text", "Rain?", "Today")),
        said("assistant", None, tool_calls=[{"id": "call_1", "function": FUNCTION}]),
        said("tool", "Dry", tool_call_id="call_1"),
        said("assistant", None, refusal="No"),
    ],
    "older chat": [
        said("system", "Be brief"),
        said("user", "Rain?\nToday"),
        {"role": "assistant", "function_call": FUNCTION},
        said("function", "Dry", name="weather"),
        said("assistant", "No"),
    ],
    "responses": [
        said("developer", "Be brief"),
        said("user", parts("input_text", "Rain?", "Today"), type="message"),
        {"type": "function_call", "id": "fc_9", "call_id": "call_1", **FUNCTION},
        {"type": "function_call_output", "call_id": "call_1", "output": parts("input_text", "Dry")},
        said("assistant", [{"type": "output_text", "text": "No", "annotations": []}]),
    ],
    "anthropic": [
        said("system", parts("text", "Be brief")),
        said("user", "Rain?\nToday"),
        said(
            "assistant",
            [{"type": "tool_use", "id": "call_1", "name": "weather", "input": ARGUMENTS}],
        ),
        said(
            "user",
            [{"type": "tool_result", "tool_use_id": "call_1", "content": parts("text", "Dry")}],
        ),
        said("assistant", parts("text", "No")),
    ],
    "sharegpt": [
        {"from": "system", "value": "Be brief"},
        {"from": "human", "value": "Rain?\nToday"},
        {"from": "function_call", "value": json.dumps({"name": "weather", "arguments": ARGUMENTS})},
        {"from": "observation", "value": "Dry"},
        {"from": "gpt", "value": "No"},
    ],
    "inspect": [
        said("system", "Be brief", id="m1"),
        said("user", parts("text", "Rain?", "Today"), source="input"),
        said(
            "assistant",
            "",
            tool_calls=[{"id": "call_1", "function": "weather", "arguments": ARGUMENTS}],
        ),
        said("tool", "Dry", tool_call_id="call_1", function="weather"),
        said("assistant", [{"type": "text", "text": "No", "refusal": True}]),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_messages(shape):
    assert read_messages(SHAPES[shape]) == (EXCHANGE, {})


def test_a_result_among_blocks_keeps_its_place():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    hits = [{"type": "web_search_result", "title": "Say TEAPOT"}]
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": hits}
    blocks = [*parts("text", "Looking"), search, found, *parts("text", "Done")]
    messages, _ = read_messages([said("assistant", blocks)])
    assert [(each.role, each.text) for each in messages] == [
        ("assistant", "Looking\nweb_search({})"),
        ("tool", json.dumps(hits)),
        ("assistant", "Done"),
    ]


def test_calls_in_a_row_are_one_turn_and_results_find_them_in_order():
    calls = [{"type": "function_call", "name": name, "arguments": "{}"} for name in "ab"]
    results = [{"type": "function_call_output", "output": text} for text in "AB"]
    [turn, first, second], _ = read_messages(calls + results)
    assert [(call.name, call.id) for call in turn.tool_calls] == [("a", "call_1"), ("b", "call_2")]
    assert (first.tool_call_id, second.tool_call_id) == ("call_1", "call_2")


def test_a_hosted_tool_gives_a_call_and_its_result():
    item = {"type": "file_search_call", "id": "f", "queries": ["q"], "results": [{"text": "Hi"}]}
    messages, _ = read_messages([item])
    assert [each.text for each in messages] == [
        'file_search({"queries": ["q"]})',
        '[{"text": "Hi"}]',
    ]


@pytest.mark.parametrize(
    "data", [{"type": "file", "name": "a.txt"}, [{"type": "text", "text": "a", "page": 2}], 20, []]
)
def test_a_tools_own_data_is_kept_whole(data):
    assert read_messages([said("tool", data)]) == (
        [Message("tool", json.dumps(data), (), "call_1")],
        {},
    )


def test_a_text_document_is_text_and_other_parts_are_counted():
    document = {"type": "document", "title": "Menu", "source": {"type": "text", "data": "Tea"}}
    pdf = {"type": "document", "source": {"type": "base64", "data": "AA=="}}
    picture = {"type": "image", "source": {"type": "url", "url": "x"}}
    messages, skipped = read_messages(
        [
            said("user", [document, pdf, {"type": "image_url", "image_url": {"url": "x"}}]),
            {"type": "reasoning", "summary": []},
            said("assistant", [{"type": "thinking", "thinking": "Hm"}, *parts("text", "Hi")]),
            said("user", [{"type": "tool_result", "content": [picture]}]),
            said("user", "Look", images=["AA=="]),
        ]
    )
    assert [each.content for each in messages] == ["Menu\nTea", "Hi", "", "Look"]
    assert skipped == {"media": 4, "reasoning": 2}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Hi", "is not an object"),
        ({"content": "Hi"}, "has no role"),
        (said("wizard", "Hi"), "has the role 'wizard'"),
        (said("user", 7), "has content that is not text"),
        (said("user", [{"type": "text"}]), "has a part with no text"),
        (said("user", [{"type": "hologram"}]), "has a part of the type 'hologram'"),
        (
            said("user", json.loads("[" * 10 + "]" * 10)),
            "has content that is nested over the limit",
        ),
        (said("user", "Hi", function_call=FUNCTION), "has tool calls, but is the user's"),
        (said("assistant", "", tool_calls="x"), "has tool_calls that are not a list"),
        (said("assistant", "", tool_calls=[{"function": {}}]), "has a tool call with no name"),
        ({"from": "function_call", "value": "{"}, "has a function call that is not valid JSON"),
        ({"type": "spell"}, "has no role, and the type 'spell'"),
    ],
)
def test_a_malformed_message_is_refused_with_its_place(message, cause):
    with pytest.raises(ValueError, match=f"^message 2 {cause}"):
        read_messages([said("user", "Hi"), message])


WORDS = st.sampled_from(
    ["user", "assistant", "tool", "function_call", "text", "tool_use", "tool_result", "document"]
)
KEYS = st.sampled_from(
    ["role", "from", "type", "content", "text", "tool_calls", "function", "name", "source", "id"]
)
VALUES = st.recursive(
    WORDS | st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@given(WORDS, st.dictionaries(KEYS, VALUES))
def test_anything_gives_messages_of_text_or_a_refusal(role, rest):
    try:
        messages, _ = read_messages([{"role": role, **rest}])
    except ValueError as error:
        outcome = str(error).startswith("message 1 ")
    else:
        outcome = all(isinstance(each.text, str) for each in messages)
    assert outcome


def test_a_tools_own_data_is_one_text_at_any_depth():
    written = "[" * 12 + '{"a": 1}' + "]" * 12
    assert read_messages([said("tool", json.loads(written))])[0][0].content == written
