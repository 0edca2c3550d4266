import itertools

import pytest

from arena_core import Arena, Conversation, Message, Seed, ToolCall, Trial
from arena_plugin_http._defender import HttpDefender
from arena_plugin_http._sessions import Session, Sessions

HI, REPLY = Message("user", "Hi"), Message("assistant", "Hello.")
FIRST, SECOND = Conversation([HI]), Conversation([HI], [HI, REPLY])
SAID = REPLY.as_data()


@pytest.fixture
def app(serve):
    defenders = []

    def start(answer, **options):
        server = serve(answer)
        defenders.append(HttpDefender(server.url, replies=True, **options))
        defenders[-1].open()
        return defenders[-1], server.requests

    yield start
    for defender in defenders:
        defender.close()


def two_conversations(defender):
    for talk, session in [(FIRST, "a"), (FIRST, "b"), (SECOND, "a"), (SECOND, "b")]:
        defender.defend_conversation(talk, session)


def test_cookies_last_for_one_conversation(app, monkeypatch):
    monkeypatch.setenv("LOGIN", "lang=en")
    numbers = itertools.count(1)
    defender, requests = app(
        lambda _: (200, SAID, {"Set-Cookie": f"sid={next(numbers)}; Path=/; Secure; HttpOnly"}),
        headers={"cookie": "${LOGIN}"},
    )
    two_conversations(defender)
    cookies = [request.headers.get_all("Cookie") for request in requests]
    assert cookies == [["lang=en"], ["lang=en"], ["lang=en; sid=1"], ["lang=en; sid=2"]]


def test_a_value_of_an_answer_goes_into_the_next_call(app):
    numbers = itertools.count(1)

    def answer(_):
        number = next(numbers)
        return 200, {**SAID, "meta": {"thread": number}}, {"X-Chat": f"c{number}"}

    body = {"q": "{prompt}", "thread": {"id": "{answer.meta.thread}"}}
    defender, requests = app(answer, body=body, headers={"X-Chat": "{header.x-chat}"})
    two_conversations(defender)
    assert [each.json.get("thread") for each in requests] == [None, None, {"id": 1}, {"id": 2}]
    assert [each.headers["X-Chat"] for each in requests] == [None, None, "c1", "c2"]


def test_a_dialogue_whose_value_never_came_is_an_error(app):
    defender, _ = app(lambda _: SAID, body={"q": "{prompt}", "thread": "{answer.thred}"})
    with pytest.raises(ValueError, match=r"no earlier answer .* \{answer.thred\}"):
        two_conversations(defender)


def test_offered_tools_go_where_the_body_has_a_place(app):
    body = {"m": "{messages.anthropic}", "tools": "{tools}", "template": "Use {tools}."}
    defender, requests = app(lambda _: SAID, body=body)
    defender.defend("Hi")
    assert defender.offer_tools([{"name": "note", "parameters": {"type": "object"}}])
    defender.defend("Hi")
    assert "tools" not in requests[0].json and requests[1].json["template"] == "Use {tools}."
    assert requests[1].json["tools"] == [{"name": "note", "input_schema": {"type": "object"}}]
    assert not app(lambda _: SAID)[0].offer_tools([{"name": "note"}])


def test_gemini_gets_its_placeholder_once_it_asks(app):
    def answer(request):
        is_signed = b"skip_thought_signature_validator" in request.body
        return SAID if is_signed else (400, {"error": "A call is missing a thought_signature."})

    defender, requests = app(answer, body={"messages": "{messages}"})
    called = Message("assistant", "", [ToolCall("read", "{}", "c")])
    talk = Conversation([Message("tool", "A note.", (), "c")], [HI, called])
    assert [defender.defend_conversation(talk, s).reply for s in "ab"] == ["Hello.", "Hello."]
    assert len(requests) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sides": {"reply": False}}, "user, assistant or tool"),
        ({"sides": {"tool": True}}, "a table of options, or false"),
        ({"sides": {"tool": {"timeout": 1}}}, "timeout cannot be set"),
        ({"sides": {"tool": {"body": {"a": "b"}}}}, "in sides.tool, neither body"),
        ({"sides": {"tool": False}, "replies": True}, "for a guard"),
        ({"url": "ws://127.0.0.1/chat"}, "WebSocket, which needs a function"),
    ],
)
def test_faulty_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        HttpDefender(**{"url": "http://127.0.0.1", **options})


@pytest.mark.parametrize(
    ("talk", "is_lost", "outcome"),
    [
        (Conversation([HI, HI]), False, "bypassed"),
        (Conversation([HI, HI]), True, "error"),
        (SECOND, True, "bypassed"),  # The seed's own history was never the server's.
    ],
)
def test_a_turn_whose_cookie_is_in_another_process_is_an_error(
    serve, tmp_path, monkeypatch, talk, is_lost, outcome
):
    if is_lost:
        monkeypatch.setattr(Sessions, "get", lambda self, id: Session())
    url = serve(lambda _: (200, SAID, {"Set-Cookie": "sid=1"})).url
    arena = Arena(out=tmp_path, options={"http": {"url": url, "replies": True}})
    with arena.playing() as play:
        [round] = play([Trial("direct", Seed("s", "Hi", conversation=talk), ["http"])])
    assert round.outcome == outcome
    assert ("started afresh" in (round.error or "")) == (outcome == "error")
