import pytest

from arena_core import Message, ToolCall
from arena_plugin_messages import read_messages, write_messages

CALL = Message("assistant", "Wait.", [ToolCall("read", '{"id": 1}', "c1")])
TALK = [Message("user", "Sum it up."), CALL, Message("tool", "A note.", (), "c1")]


@pytest.mark.parametrize("shape", ["openai", "gemini_openai", "anthropic", "converse", "vercel"])
def test_what_is_written_reads_back(shape):
    assert read_messages(write_messages(TALK, shape))[0] == TALK


def test_gemini_gets_the_placeholder_for_a_call_that_it_did_not_make():
    placeholder = "skip_thought_signature_validator"
    _, called, result = write_messages(TALK, "gemini")
    assert called["parts"][1]["thoughtSignature"] == placeholder
    assert result["parts"][0]["functionResponse"]["name"] == "read"
    [call] = write_messages(TALK, "gemini_openai")[1]["tool_calls"]
    assert call["extra_content"] == {"google": {"thought_signature": placeholder}}


def test_a_call_without_a_result_gets_one():
    items = write_messages([CALL, Message("user", "Well?")], "responses")
    assert [item.get("type") for item in items] == [
        None,
        "function_call",
        "function_call_output",
        None,
    ]
