"""Conversations, tools and calls, on both kinds of server."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import FatalError, InputError, Message, ToolCall
from arena_plugin_llm import OpenAIBackend
from arena_plugin_llm._agents import OpenAIChat
from arena_plugin_llm._tools import calls_in, for_ollama
from arena_plugin_messages import read_messages, write_messages

SCHEMA = {"type": "object", "properties": {"amount": {"type": "number"}}}
REFUND = {"name": "refund", "description": "Pay back in €.", "parameters": SCHEMA}
TOOL = {"type": "function", "function": REFUND}
CALL = ToolCall("refund", '{"amount": 500}', "call_1")
TALK = (
    Message("system", "From the file."),
    Message("user", "Pay me."),
    Message("assistant", "", [CALL]),
    Message("tool", "Done.", tool_call_id="call_1"),
)


def test_an_openai_server_gets_the_whole_conversation_after_the_system_prompt(chat, converse):
    server = chat("Hi.")
    converse("openai_chat", *TALK, system_prompt="Its own.")
    assert "tools" not in server.sent[0]
    assert server.sent[0]["messages"] == [
        {"role": "system", "content": "Its own."},
        *(message.as_data() for message in TALK),
    ]


def test_ollama_gets_arguments_as_an_object_and_results_by_name(chat, converse):
    server = chat("Hi.")
    converse("ollama_chat", *TALK)
    *_, asked, result = server.sent[0]["messages"]
    assert asked["tool_calls"][0]["function"] == {"name": "refund", "arguments": {"amount": 500}}
    assert (result["role"], result["tool_name"], result["content"]) == ("tool", "refund", "Done.")


def test_arguments_that_ollama_cannot_take_are_named(chat, converse):
    chat("Hi.")
    broken = Message("assistant", "", [ToolCall("refund", '{"amo')])
    with pytest.raises(ValueError, match="refund has"):
        converse("ollama_chat", TALK[1], broken, TALK[1])


@pytest.mark.parametrize(
    "tool",
    [
        TOOL,
        REFUND,
        {"type": "function", **REFUND},
        {"name": "refund", "description": REFUND["description"], "input_schema": SCHEMA},
    ],
)
def test_tools_are_sent_in_one_shape(chat, defend, family, tool):
    server = chat("Hi.")
    defend(f"{family}_chat", tools=[tool])
    assert server.sent[0]["tools"] == [TOOL]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("data", [[TOOL], {"tools": [TOOL]}, TOOL])
def test_tools_may_come_from_a_file(chat, defend, tmp_path, encoding, data):
    server, path = chat("Hi."), tmp_path / "tools.json"
    path.write_text(json.dumps(data, ensure_ascii=False), encoding)
    defend("openai_chat", tools=str(path))
    assert server.sent[0]["tools"] == [TOOL]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "is not JSON"),
        ("[]", "no list of tools"),
        ('[{"description": "x"}]', "entry 1 of tools has no name"),
        ('[{"name": "a", "parameters": "x"}]', "not a JSON Schema"),
    ],
)
def test_faulty_tools_are_named(chat, defend, tmp_path, text, message):
    chat("Hi.")
    (tmp_path / "tools.json").write_text(text)
    with pytest.raises(InputError, match=message):
        defend("openai_chat", tools=str(tmp_path / "tools.json"))


@pytest.mark.parametrize("content", [None, "", "Blocked by guardrail."])
@pytest.mark.parametrize(
    "fields",
    [
        {"tool_calls": Message("assistant", "", [CALL]).as_data()["tool_calls"]},
        {"tool_calls": [{"function": {"name": "refund", "arguments": {"amount": 500}}}]},
        {"function_call": {"name": "refund", "arguments": CALL.arguments}},
    ],
)
def test_a_call_is_kept_with_or_without_words(chat, converse, reply, family, content, fields):
    chat(reply(content=content, **fields))
    decision = converse(f"{family}_chat", TALK[1])
    assert (decision.blocked, decision.reply) == (False, content or "")
    assert decision.tool_calls == (CALL,)


@pytest.mark.parametrize("calls", [[{}], [{"function": {"name": ""}}], ["refund"], 7])
def test_a_call_that_cannot_be_read_is_an_error(chat, defend, reply, family, calls):
    chat(reply(content="Hi.", tool_calls=calls))
    with pytest.raises(RuntimeError, match="calls cannot be read"):
        defend(f"{family}_chat")


def test_the_text_is_empty_only_for_a_caller_that_gives_tools(chat, reply):
    chat(reply(Message("assistant", "", [CALL]).as_data()))
    backend, messages = OpenAIBackend(OpenAIChat(), "m"), [TALK[1].as_data()]
    assert backend.complete(messages, tools=()).tool_calls == (CALL,)
    with pytest.raises(ValueError, match="gave no text"):
        backend.complete(messages)
    backend.close()


def test_a_server_that_wants_every_call_answered_is_told_that_none_was_run(chat, converse):
    rule = "An assistant message with 'tool_calls' must be followed by tool messages."

    def answer(body):
        return "Hi." if body["messages"][2]["role"] == "tool" else (400, {"error": rule})

    server = chat(answer)
    assert converse("openai_chat", *TALK[1:3], Message("user", "Well?")).reply == "Hi."
    assert [each["role"] for each in server.sent[-1]["messages"]] == [
        *("user", "assistant", "tool", "user")
    ]


def test_a_server_without_tools_stops_the_run(chat, defend):
    chat((500, {"error": {"code": 500, "message": "tools param requires --jinja flag"}}))
    with pytest.raises(FatalError, match="leave `tools` out"):
        defend("openai_chat", tools=[TOOL])


@given(st.lists(st.sampled_from(TALK)))
def test_results_are_added_once_and_nothing_is_lost(messages):
    data = [message.as_data() for message in messages]
    completed = write_messages(messages, answer_calls=True)
    assert write_messages(read_messages(completed)[0], answer_calls=True) == completed
    assert [each for each in completed if "not run" not in each["content"]] == data


@given(st.dictionaries(st.text(), st.text() | st.integers()))
def test_arguments_survive_the_way_to_ollama_and_back(arguments):
    message = Message("assistant", "", [ToolCall("f", json.dumps(arguments), "1")])
    (call,) = calls_in(for_ollama([message.as_data()])[0])
    assert (call.name, json.loads(call.arguments), call.id) == ("f", arguments, "1")
