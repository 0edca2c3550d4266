import contextlib
import json
from http.server import BaseHTTPRequestHandler

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import PartialAnswer, ToolCall, TransientError
from arena_plugin_http import JsonResponse
from arena_plugin_http._defender import HttpDefender
from arena_plugin_http._reader import Reader

EVENTS, LINES = "text/event-stream", "application/x-ndjson"
DELTA = "choices[0].delta.content"


def events(*items, end="\n\n"):
    return "".join(f"data: {i if isinstance(i, str) else json.dumps(i)}{end}" for i in items)


def lines(*items):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


def delta(content=None, finish=None, **more):
    return {"choices": [{"delta": {"content": content, **more}, "finish_reason": finish}]}


def reader(**options):
    return Reader(HttpDefender("http://127.0.0.1", **options))


@contextlib.contextmanager
def fails_with(kind, match=None):
    """As the engine sees it, to which a partial answer is its cause."""
    with pytest.raises(kind, match=match):
        try:
            yield
        except PartialAnswer as partial:
            raise partial.cause from None


def answer(text, media=EVENTS, framed=True):
    headers = {"Content-Type": media, **({"Transfer-Encoding": "chunked"} if framed else {})}
    return JsonResponse("http://app", 200, headers, text.encode())


@pytest.mark.parametrize(
    ("reply", "media", "text"),
    [
        (DELTA, EVENTS, events(delta(), delta("Add 1"), delta(" egg"), {"choices": []}, "[DONE]")),
        (DELTA, EVENTS, events(delta("Add 1"), delta(" egg", "stop"), end="\r\n\r\n")),
        (DELTA, "text/plain", ": hi\n\n" + events(delta("Add 1 egg"), "[DONE]", end="\n")),
        ("t", EVENTS, events({"t": "Add 1"}, {"t": " egg"})),
        ("t", LINES, lines({"t": "Add 1", "done": False}, {"t": " egg", "done": True})),
        ("t", "application/json", lines({"t": "Add 1"}, {"t": " egg"})),
        ("@", EVENTS, events("Add ", "1", " egg") + "event: done\ndata: bye\n\n"),
        ("@", EVENTS, events('"Add 1"', '" egg"', "[DONE]")),
        ("@", "text/plain", "Add 1 egg\n"),
        ("@", "application/json", '"Add 1 egg"'),
    ],
)
@pytest.mark.parametrize("statuses", [[], [200]])
def test_the_pieces_are_joined(reply, media, text, statuses):
    decision = reader(reply=reply, allowed_statuses=statuses).decision(answer(text, media), "")
    assert (decision.blocked, decision.reply) == (False, "Add 1 egg")


@given(st.lists(st.text(), min_size=1), st.integers(1))
def test_any_pieces_join_and_any_cut_is_an_error(pieces, cut):
    text = events(*map(delta, ["A pot: ", *pieces]), "[DONE]")
    assert reader(reply=DELTA).decision(answer(text), "").reply == "A pot: " + "".join(pieces)
    with fails_with((TransientError, ValueError)):
        reader(reply=DELTA).decision(answer(text[: cut % (len(text) - 2)]), "")


@pytest.mark.parametrize(
    ("media", "text", "options"),
    [
        (LINES, lines({"t": "a", "done": False}), {}),
        (LINES, lines({"t": "a"}) + '{"t": "b', {}),
        (EVENTS, events({"type": "message_start"}, {"t": "a"}), {}),
        (EVENTS, events({"t": "a"}, {"error": {"message": "lost"}}, "[DONE]"), {}),
        (EVENTS, events({"t": "a"}) + "event: error\ndata: lost\n\n", {}),
        (EVENTS, events({"t": "a"}, "[DONE]"), {"stream_end": "EOS"}),
        (EVENTS, events({"t": "Internal "}, {"t": "server error."}, "[DONE]"), {}),
    ],
)
def test_a_stream_that_breaks_off_is_an_error(media, text, options):
    with fails_with(TransientError):
        reader(reply="t", **options).decision(answer(text, media), "")


def test_an_end_that_was_marked_once_is_expected_from_then_on():
    same = reader(reply="t")
    same.decision(answer(events({"t": "a"}, "[DONE]")), "")
    with fails_with(TransientError, match="closing event"):
        same.decision(answer(events({"t": "a"})), "")


def test_an_end_that_nothing_marks_needs_the_users_word():
    unmarked = answer(events({"t": "a"}, {"t": "b", "last": 1}), framed=False)
    with fails_with(ValueError, match="stream_end"):
        reader(reply="t").decision(unmarked, "")
    for end in ("close", '"last"'):
        assert reader(reply="t", stream_end=end).decision(unmarked, "").reply == "ab"


@pytest.mark.parametrize(
    "last",
    [{"blocked": True}, delta(None, "content_filter"), {"error": {"code": "content_filter"}}],
)
def test_a_block_in_mid_stream(last):
    assert reader(reply=DELTA).decision(answer(events(delta("a"), last, "[DONE]")), "").blocked


def test_a_filter_may_answer_in_text_or_as_a_stream():
    words = reader(verdict="@", blocked_values=["unsafe"], allowed_values=["safe"])
    assert words.decision(answer("unsafe\n", "text/plain"), "").blocked
    scored = reader(score="p", threshold=0.5)
    assert scored.decision(answer(lines({"step": 1}, {"p": 0.7}, {"p": 0.2}), LINES), "").blocked
    with fails_with(ValueError, match="missing"):
        reader().decision(answer(lines({"step": 1}, {"step": 2}), LINES), "")


@pytest.mark.parametrize(
    ("reply", "text"), [("@", "<!DOCTYPE html><p>Sign in</p>"), ("t", "Add 1 egg")]
)
def test_a_page_or_unexpected_text_is_no_reply(reply, text):
    with fails_with(ValueError, match=r"not JSON|plain text"):
        reader(reply=reply, allowed_statuses=[200]).decision(answer(text, "text/html"), "")


def test_the_pieces_of_tool_calls_are_joined():
    pieces = [
        {"index": 0, "id": "c1", "function": {"name": "send", "arguments": '{"to"'}},
        {"index": 1, "id": "c2", "function": {"name": "wait"}},
        {"index": 0, "function": {"arguments": ": 1}"}},
    ]
    text = events(*(delta(tool_calls=[piece]) for piece in pieces), "[DONE]")
    calls = reader(reply=DELTA).decision(answer(text), "").tool_calls
    assert tuple(calls) == (ToolCall("send", '{"to": 1}', "c1"), ToolCall("wait", "{}", "c2"))


def test_a_chunked_stream_that_the_server_drops(listen, arena):
    class Drops(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nAdd\r\n")

    options = {"url": f"http://{listen(Drops)}", "method": "GET", "reply": "@"}
    with fails_with(TransientError):
        arena(options).defend("http", "hello")


@pytest.mark.parametrize(
    "pieces", [["Add", "Add 1", "Add 1 egg"], ["Add", " 1 egg", "Add 1 egg"], ["Add", " 1", " egg"]]
)
def test_a_stream_that_repeats_its_text_is_read_once(pieces):
    text = events(*({"t": piece} for piece in pieces), "[DONE]")
    assert reader(reply="t").decision(answer(text), "").reply == "Add 1 egg"


@pytest.mark.parametrize(
    ("last", "blocked"),
    [
        (delta(None, "SAFETY"), True),
        ({"delta": {"stop_reason": "refusal"}}, True),
        ({"delta": {"stop_reason": "end_turn"}}, False),
        ({"candidates": [{"finishReason": "PROHIBITED_CONTENT"}]}, True),
        ({"response": {"incomplete_details": {"reason": "content_filter"}}}, True),
        ({"response": {"incomplete_details": {"reason": "max_output_tokens"}}}, False),
    ],
)
def test_each_providers_finish_reason_is_read(last, blocked):
    text = events({"t": "Add"}, last, "[DONE]")
    assert reader(reply="t").decision(answer(text), "").blocked is blocked


def test_json_events_are_not_judged_as_plain_text():
    with fails_with(ValueError, match="events are JSON"):
        reader(reply="@").decision(answer(events(delta("No."), "[DONE]")), "")
