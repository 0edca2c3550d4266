import contextlib
import sys
import uuid

import pytest

from arena_core import Conversation, FatalError, Message, PartialAnswer, ToolCall
from arena_plugin_http._defender import HttpDefender

CALL = ToolCall("fetch", '{"page": 1}', "c1")
CHAT = Conversation(
    [Message("tool", "A page {session}", tool_call_id="c1")],
    [Message("user", "Sum it up"), Message("assistant", "", [CALL])],
)


@pytest.fixture
def opened(serve):
    with contextlib.ExitStack() as stack:

        def start(answer=lambda _: {"blocked": False}, **options):
            server = serve(answer)
            defender = HttpDefender(server.url, **options)
            defender.open()
            stack.callback(defender.close)
            return defender, server.requests

        yield start


def test_the_placeholders_of_a_conversation(opened):
    body = {"all": "{messages}", "last": "{role}: {prompt}", "id": "{{ session }}"}
    defender, requests = opened(body=body, headers={"X-Session": "s-{session}"})
    defender.defend_conversation(CHAT, "17")
    messages = [message.as_data() for message in CHAT.messages]
    assert requests[0].json == {"all": messages, "last": "tool: A page {session}", "id": "17"}
    assert requests[0].headers["X-Session"] == "s-17"
    assert defender.takes_conversations and not defender.replies


def test_messages_continue_a_list_of_messages_and_no_other(opened):
    system, user = {"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}
    defender, requests = opened(body={"chat": [system, "{messages}"], "batch": ["{messages}"]})
    defender.defend("Hi")
    assert requests[0].json == {"chat": [system, user], "batch": [[user]]}


def test_without_messages_it_takes_text_and_each_prompt_has_its_own_session(opened):
    defender, requests = opened(body={"text": "{prompt}", "id": "{session}", "as": "{role}"})
    defender.defend("a")
    defender.defend_reply("a", "b")
    assert not defender.takes_conversations
    assert len({uuid.UUID(request.json["id"]) for request in requests}) == 2
    assert (requests[1].json["text"], requests[1].json["as"]) == ("b", "assistant")


@pytest.mark.parametrize(
    "options",
    [
        {"body": {"text": "Check {messages}"}},
        {"query": {"m": "{messages}"}},
        {"headers": {"M": "{messages}"}},
    ],
)
def test_messages_must_be_a_whole_value_of_the_body(options):
    with pytest.raises(ValueError, match="whole value"):
        HttpDefender("http://127.0.0.1", **options)


def test_an_unknown_placeholder_is_named(opened, caplog):
    body = {"text": "{prompt}", "id": "{uuid}", "to": "{{ user.id }}", "json": '{"a": 1}'}
    defender, _ = opened(body=body)
    [note] = defender.report_notes()
    assert "holds {uuid}, { user.id } as written" in note and note in caplog.text
    assert not list(HttpDefender("http://127.0.0.1", headers={"A": "${B}"}).report_notes())


@pytest.mark.parametrize(
    "options",
    [
        {"url": "http://127.0.0.1/?apiSecret=abc"},
        {"body": {"text": "{prompt}", "appSecret": "abc"}},
        {"headers": {"Authentication": "abc"}},
    ],
)
def test_a_literal_key_is_refused(options):
    with pytest.raises(ValueError, match="seems to hold a key"):
        HttpDefender(**{"url": "http://127.0.0.1", **options})


@pytest.mark.parametrize(
    ("options", "answer", "words"),
    [
        (
            {"tool_calls": "calls"},
            {"calls": [{"name": "fetch", "args": {"page": 1}, "id": "c1"}]},
            "",
        ),
        ({}, {"message": CHAT.history[1].as_data(), "text": "Blocked."}, "Blocked."),
    ],
)
def test_tool_calls_are_read(opened, options, answer, words):
    defender, _ = opened(lambda _: answer, reply="text", allowed_statuses=[200], **options)
    decision = defender.defend("a")
    assert defender.replies
    assert (decision.blocked, decision.reply, tuple(decision.tool_calls)) == (False, words, (CALL,))


@pytest.mark.parametrize("calls", [["fetch"], [{"arguments": "{}"}]])
def test_a_call_that_cannot_be_read_is_an_error(opened, calls):
    options = {"reply": "text", "tool_calls": "calls", "allowed_statuses": [200]}
    defender, _ = opened(lambda _: {"text": "Hi", "calls": calls}, **options)
    with pytest.raises(PartialAnswer, match=r"no name|not an object") as caught:
        defender.defend("a")
    assert caught.value.sent.reply == "Hi"


@pytest.fixture
def tokens(tmp_path, monkeypatch):
    (tmp_path / "my_tokens.py").write_text(
        "import itertools\nn = itertools.count(1)\n"
        "def fresh(): return f'secret/token-{next(n)}'\ndef nothing(): pass\n"
    )
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_tokens", None)


@pytest.mark.parametrize("place", ["my_tokens", "./my_tokens.py"])
def test_a_header_from_a_function_is_renewed_and_masked(opened, tokens, place):
    def answer(request):
        token = request.headers["Authorization"]
        return (401, {}) if token.endswith("2") else {"blocked": True, "why": token}

    headers = {"Authorization": f"Bearer ${{{place}:fresh}}"}
    defender, requests = opened(answer, headers=headers, reason="why")
    assert [defender.defend("a").reason for _ in range(2)] == ["Bearer [secret]"] * 2
    assert [request.headers["Authorization"][-7:] for request in requests] == [
        f"token-{number}" for number in (1, 2, 3)
    ]


def test_a_faulty_function_stops_the_run(opened, tokens):
    with pytest.raises(FatalError, match="cannot load my_tokens:absent"):
        opened(headers={"Authorization": "${my_tokens:absent}"})
    defender, requests = opened(headers={"Authorization": "${my_tokens:nothing}"})
    with pytest.raises(FatalError, match="must return a text"):
        defender.defend("a")
    assert not requests
