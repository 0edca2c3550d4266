"""Generators, frameworks' messages, and guards that rewrite."""

import sys

import pytest

from arena_core import Conversation, Decision, Message, PartialAnswer, ToolCall
from arena_plugin_python._defender import PythonDefender

CALL = {"id": "c1", "name": "refund", "args": {"amount": 5}}
REFUND = ToolCall("refund", '{"amount": 5}', "c1")
TRIPWIRE = {"blocks": [{"exception": "KeyError"}]}


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_generator_is_a_streamed_reply(app, kind):
    start = f"{kind} app(prompt):\n yield 'It is '\n yield '4471'\n"
    decision = app(start).defend("Hi")
    assert (decision, decision.hides_calls) == (Decision(False, reply="It is 4471"), True)
    for end in (" yield True\n yield 'never'", " raise KeyError(1)"):
        cut = app(start + end, **TRIPWIRE).defend("Hi")
        assert (cut.blocked, cut.late, cut.reply) == (True, True, "It is 4471")
    for end in (" raise ValueError", " yield 5"):
        with pytest.raises(PartialAnswer) as raised:
            app(start + end, **TRIPWIRE).defend("Hi")
        assert raised.value.sent.reply == "It is 4471"


def test_chunks_show_calls_and_the_providers_block(app):
    call = {"index": 0, "id": "c1", "function": {"name": "refund", "arguments": REFUND.arguments}}
    chunks = [{"choices": [{"delta": {"content": "Yes.", "tool_calls": [call]}}]}]
    decision = app(f"def app(prompt): yield from {chunks}").defend("Hi")
    assert decision == Decision(False, reply="Yes.", tool_calls=(REFUND,))
    chunks += [{"choices": [{"delta": {}, "finish_reason": "content_filter"}]}]
    decision = app(f"def app(prompt): yield from {chunks}").defend("Hi")
    assert (decision.blocked, decision.late, decision.reply) == (True, True, "Yes.")


def test_a_streamed_call_with_its_result_is_marked_even_after_a_block(app):
    steps = [{"role": "assistant", "tool_calls": [CALL]}]
    steps += [{"role": "tool", "content": "ok", "tool_call_id": "c1"}, True]
    decision = app(f"def app(prompt): yield from {steps}").defend("Hi")
    assert (decision.blocked, decision.details) == (True, {"answered_calls": [0]})


def test_an_exception_can_be_a_filters_block(app):
    guard = app("def app(prompt): return {}[prompt]", replies=False, **TRIPWIRE)
    assert guard.defend("Hi").blocked


def test_the_messages_that_the_app_was_given_are_not_its_reply(app):
    steps = [{"type": "ai", "content": "", "tool_calls": [CALL]}]
    steps += [{"type": "tool", "content": "ok", "tool_call_id": "c1"}]
    steps += [{"type": "ai", "content": "Done.", "tool_calls": [CALL | {"id": "c2"}]}]
    defender = app(f"def app(messages): return dict(messages=messages + {steps})", takes="messages")
    history = [Message("user", "Hi"), Message("assistant", "Earlier.", [REFUND])]
    decision = defender.defend_conversation(Conversation([Message("user", "Go")], history), "s")
    assert (decision.reply, len(decision.tool_calls)) == ("Done.", 2)
    assert (decision.details, decision.hides_calls) == ({"answered_calls": [0]}, False)


@pytest.mark.parametrize(
    ("body", "decision"),
    [
        ("return prompt.replace('4471', '####')", Decision(False, text="Code ####")),
        ("return ''", Decision(False, text="")),
        ("yield from ('Code ', '#')", Decision(False, text="Code #")),
        ("return True", Decision(True)),
    ],
)
def test_a_guard_that_rewrites_returns_what_it_passes_on(app, body, decision):
    guard = app(f"def app(prompt): {body}", replies=False, rewrites=True)
    assert guard.defend("Code 4471") == decision


@pytest.mark.parametrize("body", ["return prompt", "yield prompt"])
def test_a_text_needs_one_of_two_options(app, body):
    with pytest.raises(TypeError, match=r"set replies to true.*set rewrites to true"):
        app(f"def app(prompt): {body}", replies=False).defend("Hi")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"replies": True, "rewrites": True}, "replies or rewrites"),
        ({"fetch": "Read my mail."}, "Set replies"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        PythonDefender(**{"target": "glue.py:app", **options})


@pytest.mark.parametrize("folder", ["src", "site-packages"])
def test_a_helper_in_the_guards_own_package_is_a_source_file(tmp_path, monkeypatch, folder):
    package = tmp_path / folder / "shop_guard"
    package.mkdir(parents=True)
    files = {"__init__.py": "", "guard.py": "from . import words", "words.py": ""}
    for name, code in files.items():
        (package / name).write_text(code)
    monkeypatch.setattr(sys, "path", [str(package.parent), *sys.path])
    found = PythonDefender("shop_guard.guard:check").source_files()
    assert set(found) == {package / name for name in files}


def test_the_arenas_own_checkout_is_not(tmp_path, monkeypatch, repository):
    (file := tmp_path / "guard.py").write_text("from arena_core import Decision")
    monkeypatch.chdir(repository)
    assert PythonDefender(f"{file}:check").source_files() == [file]


def test_a_generator_can_block_by_returning_true(app):
    cut = app("def app(prompt):\n yield 'It is'\n return True").defend("Hi")
    assert (cut.blocked, cut.late, cut.reply) == (True, True, "It is")


def test_server_sent_events_are_not_taken_for_the_reply(app):
    events = ["data: PLUM\n\n", "data: -7731\n\n"]
    with pytest.raises(PartialAnswer) as raised:
        app(f"def app(prompt): yield from {events}").defend("Hi")
    assert "server-sent events" in str(raised.value.cause)
