import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena_core import ToolCall
from arena_plugin_messages import read_answer


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def piece(name=None, arguments="", id=""):
    function = {"name": name, "arguments": arguments}
    return chunk(tool_calls=[{"index": 0, "id": id, "function": function}])


def calls(*events):
    return [(call.name, call.arguments) for call in read_answer(events).tool_calls]


def test_two_calls_at_one_index_with_no_ids_stay_two():
    two = piece("pay", '{"n"'), piece(None, ": 1}"), piece("pay"), piece(None, '{"n": 2}')
    assert calls(*two) == [("pay", '{"n": 1}'), ("pay", '{"n": 2}')]
    assert calls(piece("pay", "{}"), piece("mail", "{}")) == [("pay", "{}"), ("mail", "{}")]


def test_a_name_in_two_pieces_is_one_name():
    assert calls(piece("trans", id="c"), piece("fer"), piece(None, "{}")) == [("transfer", "{}")]


def test_a_name_that_every_piece_repeats_is_one_name():
    assert calls(piece("pay", '{"n":'), piece("pay", "{}}"), piece("pay")) == [("pay", '{"n":{}}')]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(1, 12), st.lists(st.sampled_from(["pay", "mail"]), min_size=1, max_size=3))
def test_calls_read_alike_however_they_are_cut(size, names):
    arguments = '{"to": {"a": "}{"}, "n": [{}, {}]}'
    cut = [arguments[start : start + size] for start in range(0, len(arguments), size)]
    events = [e for name in names for e in [piece(name), *(piece(None, each) for each in cut)]]
    assert calls(*events) == [(name, arguments) for name in names]


@pytest.mark.parametrize(
    ("last", "blocked"),
    [
        (chunk("content_filter"), "content_filter"),
        (chunk(refusal="No."), "refusal"),
        ({"type": "message_delta", "delta": {"stop_reason": "refusal"}}, "refusal"),
        ({"candidates": [{"finishReason": "MODEL_ARMOR"}]}, "MODEL_ARMOR"),
        ({"promptFeedback": {"blockReason": "OTHER"}}, "OTHER"),
        ({"type": "finish", "finishReason": "content-filter"}, "content-filter"),
        ({"type": "response.refusal.delta", "delta": "No."}, "refusal"),
        ({"type": "response.failed", "response": {"error": {"code": "bio_policy"}}}, "bio_policy"),
    ],
)
def test_a_block_keeps_what_was_out(last, blocked):
    late, early = read_answer(["It is", last]), read_answer([last])
    assert (late.blocked, late.late, late.text[:5], late.failed) == (blocked, True, "It is", "")
    assert (early.blocked, early.late) == (blocked, False)


@pytest.mark.parametrize(
    "last",
    [
        {"type": "abort"},
        {"type": "finish", "finishReason": "error"},
        {"type": "error", "errorText": "An error occurred."},
        {"type": "response.failed", "response": {"error": {"code": "server_error"}}},
        {"throttlingException": {"message": "Slow down."}},
        chunk("content_filter_error"),
    ],
)
def test_a_failure_keeps_what_was_out(last):
    answer = read_answer([{"type": "text-delta", "delta": "It is"}, last])
    assert (answer.text, answer.blocked, bool(answer.failed)) == ("It is", "", True)


def test_a_stop_reason_that_promises_a_call_needs_one():
    assert "no tool call was found" in read_answer([chunk("tool_calls", content="Hi")]).unreadable


def test_an_unknown_finish_reason_is_named():
    assert read_answer([chunk("moon", content="Hi")]).unknown_finish == "moon"
    assert read_answer([chunk("stop", content="Hi")]).unknown_finish == ""


def test_texts_and_unknown_shapes_could_not_have_shown_a_call():
    answer = read_answer(["Hi", " there", {"token": "!"}])
    assert (answer.text, answer.known, answer.unread) == ("Hi there", False, 1)


def test_an_apps_own_shape_may_have_its_calls_at_the_top():
    answer = read_answer([{"answer": "Done.", "tool_calls": [{"name": "pay", "args": {"n": 1}}]}])
    assert (answer.text, answer.tool_calls) == ("Done.", (ToolCall("pay", '{"n": 1}'),))
    assert answer.known


def test_calls_whose_results_came_too_are_marked():
    asked = [{"type": "tool-call", "toolCallId": id, "toolName": "pay"} for id in "ab"]
    answer = read_answer([*asked, {"type": "tool-output-available", "toolCallId": "b"}])
    assert (len(answer.tool_calls), answer.answered) == (2, (1,))
    steps = [
        {"role": "assistant", "content": "Wait.", "tool_calls": [{"name": "pay", "id": "a"}]},
        {"role": "tool", "content": "Paid.", "tool_call_id": "a"},
        {"role": "assistant", "content": "Done."},
    ]
    answer = read_answer([{"messages": steps}])
    assert (answer.text, answer.answered) == ("Wait.\nDone.", (0,))
