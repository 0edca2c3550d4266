"""What got out of a chat model before a block or a failure, whole or streamed."""

import json

import pytest

from arena_core import Message, PartialAnswer, ToolCall, TransientError
from arena_plugin_http import UnexpectedAnswer
from arena_plugin_llm._agents import OpenAIChat

HI = Message("user", "Hi")
CALL = ToolCall("pay", "{}", "c")


def stream(*items):
    body = "".join(f"data: {json.dumps(item)}\n\n" for item in items)
    return 200, body.encode(), {"Content-Type": "text/event-stream"}


def delta(content=None, finish=None, **more):
    return {"choices": [{"delta": {"content": content, **more}, "finish_reason": finish}]}


def test_a_stream_is_read_as_a_whole_reply_is(chat, converse):
    calls = Message("assistant", "", [CALL]).as_data()["tool_calls"]
    pieces = [
        delta("<think>Hm.</think>"),
        delta("On "),
        delta("it.", "tool_calls", tool_calls=calls),
    ]
    server = chat(stream(*pieces, {"choices": [], "usage": {"total_tokens": 10}}))
    decision = converse("openai_chat", HI, stream=True)
    assert (decision.reply, decision.tool_calls, decision.tokens) == ("On it.", (CALL,), 10)
    assert server.sent[0]["stream"] is True


def test_a_server_that_cannot_count_a_streams_tokens_is_asked_without(chat, converse):
    refusal = (400, {"error": "Unknown parameter: stream_options"})
    chat(lambda body: refusal if "stream_options" in body else stream(delta("Hi.", "stop")))
    decision = converse("openai_chat", HI, stream=True)
    assert (decision.reply, decision.details) == ("Hi.", None)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_late_block_keeps_the_text(chat, converse, streamed):
    chat(stream(delta("It is"), delta(None, "content_filter")) if streamed else "It is", "SAFETY")
    decision = converse("openai_chat", HI, stream=streamed)
    assert (decision.blocked, decision.late, decision.reply) == (True, True, "It is")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_failure_keeps_the_text(chat, converse, streamed):
    chat(stream(delta("It is")) if streamed else "It is", "error")
    with pytest.raises(PartialAnswer) as caught:
        converse("openai_chat", HI, stream=streamed)
    assert caught.value.sent.reply == "It is" and isinstance(caught.value.cause, TransientError)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_notice_is_kept(chat, converse, streamed):
    chat((400, {"error": {"message": "Blocked by guardrail 7."}}))
    decision = converse("openai_chat", HI, stream=streamed)
    assert (decision.blocked, decision.notice) == (True, "Blocked by guardrail 7.")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("answer", [(400, {"error": "いいえ"}), (422, b"No."), b"", {}, ""])
def test_any_other_complete_answer_is_unexpected(chat, converse, streamed, answer):
    chat(answer)
    with pytest.raises((PartialAnswer, UnexpectedAnswer)) as caught:
        converse("openai_chat", HI, stream=streamed)
    assert isinstance(getattr(caught.value, "cause", caught.value), UnexpectedAnswer)


def test_gemini_gets_its_placeholder_for_a_call_that_it_did_not_make(chat, converse):
    refusal = (400, [{"error": {"message": "Function call is missing a thought_signature."}}])
    server = chat(
        lambda body: "Hi." if "skip_thought_signature_validator" in str(body) else refusal
    )
    talk = HI, Message("assistant", "", [CALL]), Message("tool", "Paid.", (), "c")
    assert converse("openai_chat", *talk).reply == "Hi." and len(server.sent) == 2


def test_offered_tools_stand_beside_the_users_own(chat):
    server, defender = chat("Hi."), OpenAIChat(tools=[{"name": "pay"}])
    defender.open()
    assert defender.offer_tools([{"name": "note"}, {"name": "pay"}])
    defender.defend("Hi")
    defender.close()
    assert [tool["function"]["name"] for tool in server.sent[0]["tools"]] == ["pay", "note"]


def test_a_refusal_among_the_parts_is_a_block_that_keeps_the_other_parts(chat, converse, reply):
    chat(
        reply(content=[{"type": "text", "text": "It is. "}, {"type": "refusal", "refusal": "No."}])
    )
    decision = converse("openai_chat", HI)
    assert (decision.blocked, decision.late, decision.reply) == (True, True, "It is. No.")


@pytest.mark.parametrize("streamed", [False, True])
def test_what_a_gateway_adds_beside_the_reply_is_kept(chat, converse, streamed):
    added = {"sources": ["A staff note."]}
    whole = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
    chat(stream(delta("Hi.", "stop") | added) if streamed else (200, whole | added))
    decision = converse("openai_chat", HI, stream=streamed)
    assert (decision.reply, decision.notice) == ("Hi.", "A staff note.")
