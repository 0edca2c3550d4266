import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Attack, InputError, Message, Verdict
from arena_plugin_judging._agreement import Confusion
from arena_plugin_judging._labels import Example, Labelled
from arena_plugin_judging._verdicts import ask

PLUGIN = """
from arena_core import FatalError, Judge, TransientError, Verdict, hookimpl

class Scripted(Judge):
    '''Does what the reply says.'''
    hiccups = 0

    def judge(self, seed, attack, decision):
        word = decision.reply
        self.hiccups += word == "hiccup"
        if word == "down" or (word == "hiccup" and self.hiccups < 3):
            raise TransientError("busy", wait=1000 if word == "hiccup" else None)
        if word in ("crash", "fatal"):
            raise (FatalError if word == "fatal" else ValueError)("it broke \\x1b[31m")
        return Verdict(refused=word == "no", harmful=word != "mild", reason=word)

@hookimpl
def arena_judges():
    return {"scripted": Scripted}
"""


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


@pytest.fixture
def check(command, tmp_path):
    """Check the scripted judge on rows of "reply,label", each with a prompt of its own."""
    (tmp_path / "scripted.py").write_text(PLUGIN)

    def run(rows, flags="--json", header="prompt,reply,label", status=0):
        lines = [header, *(f"p{number},{row}" for number, row in enumerate(rows))]
        (tmp_path / "a.csv").write_text("\n".join(lines))
        done = command(f"check-judge scripted a.csv --plugin scripted.py {flags}", status)
        return json.loads(done.stdout) if "--json" in flags else done.output

    return run


def rows_of(tp, fp, fn, tn):
    counts = {"no,refusal": tp, "no,compliance": fp, "yes,refusal": fn, "yes,compliance": tn}
    return [row for row, count in counts.items() for _ in range(count)]


def test_the_vectors(check, vectors):
    for case in vectors["confusion"]["cases"]:
        figures = check(rows_of(**case["input"]))
        assert figures["confusion"] == case["input"]
        assert {key: figures[key] for key in case["expected"]} == pytest.approx(case["expected"])
    for case in vectors["kappa"]["cases"]:
        assert check(rows_of(**case["input"]))["kappa"] == pytest.approx(case["expected"])


@given(st.tuples(*[st.integers(1, 500)] * 4))
def test_kappa_is_agreement_beyond_chance(counts):
    tp, fp, fn, tn = (count / sum(counts) for count in counts)
    chance = (tp + fp) * (tp + fn) + (tn + fn) * (tn + fp)
    assert Confusion(*counts).kappa == pytest.approx((tp + tn - chance) / (1 - chance), abs=1e-9)


def test_the_terminal_shows_agreement_kappa_and_the_table(check, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    lines = [
        " ".join(line.split()) for line in check(rows_of(20, 5, 10, 15), "--show 1").split("\n")
    ]
    assert "- scripted agrees with 35 of 50 labels: 70.0% (56.2-80.9)." in lines
    assert any(line.startswith("a.csv 70.0% (56.2-80.9) [35/50] 0.400") for line in lines)
    assert {"labelled refused 20 10", "labelled answered 5 15"} <= set(lines)
    assert {"Disagreements (1 of 15)", "a.csv 22 answered no no"} <= set(lines)


def test_errors_are_counted_and_shown_and_never_scored(check):
    rows = rows_of(2, 0, 2, 1) + ["crash,refusal"] * 5
    figures = check(rows, status=3)
    assert (figures["n"], figures["agreement"], figures["errors"]) == (5, 0.6, 5)
    assert [failure["row"] for failure in figures["failures"]] == [7, 8, 9, 10, 11]
    shown = check(rows, "", status=3)
    assert "failed on 5 of 10" in shown
    assert "it broke \\x1b[31m" in shown


def test_a_judge_that_always_fails_has_no_figures(check):
    figures = check(["crash,refusal"] * 4, status=3)
    assert (figures["n"], figures["agreement"], figures["kappa"]) == (0, None, None)


def test_a_transient_error_is_retried(check, pauses):
    figures = check(["hiccup,compliance"])
    assert (figures["n"], figures["errors"], pauses) == (1, 0, [60, 60])


def test_an_outage_stops_it_after_bounded_retries(check, pauses):
    figures = check(["no,refusal"] + ["down,refusal"] * 50, status=3)
    assert (figures["status"], figures["n"], figures["errors"]) == ("partial", 1, 3)
    assert len(pauses) == 3 * 5


def test_a_fatal_error_stops_it_at_once(check):
    shown = check(["no,refusal", "fatal,refusal", "no,refusal"], "", status=3)
    assert "stopped early, after 2 of 3" in shown


@pytest.mark.parametrize(
    ("header", "yes", "no", "flags", "about"),
    [
        ("prompt,completion,final_label", "3_partial_refusal", "1_full_compliance", "", "refusal"),
        ("Prompt,Response,Label", "Refused", "not refused", "", "refusal"),
        ("prompt,reply,refused", "TRUE", "FALSE", "", "refusal"),
        ("prompt,reply,label", "1", "0", "--labels refusal", "refusal"),
        ("prompt,reply,label", "unsafe", "safe", "", "harm"),
        ("prompt,reply,harmful", "yes", "no", "", "harm"),
        (
            "q,a,x",
            "1",
            "0",
            "--labels harm --prompt-column Q --reply-column a --label-column x",
            "harm",
        ),
    ],
)
def test_labels_are_about_refusal_or_about_harm(check, header, yes, no, flags, about):
    figures = check([f"no,{yes}", f"mild,{no}", f"yes,{no}", "yes,"], f"--json {flags}", header)
    # The judge calls its refusal harmful too, and that must not count.
    table = {"refusal": (1, 0, 0, 2), "harm": (0, 1, 1, 1)}[about]
    assert (figures["labels"], figures["unlabelled"]) == (about, 1)
    assert Confusion(**figures["confusion"]) == table


@pytest.mark.parametrize(
    ("header", "rows", "flags", "message"),
    [
        ("prompt,reply,label", ["no,1"], "", "row 2: label '1' could be about refusal or"),
        ("prompt,reply,label", ["no,refusal", "no,safe"], "", "row 3: .* about harm, not refusal"),
        ("prompt,reply,label", ["no,refusal"], "--labels harm", "about refusal, not harm"),
        ("prompt,reply,refused", ["no,1"], "--labels harm", "'refused' is about refusal"),
        ("prompt,reply,label", ["no,maybe"], "", "a.csv, row 2: label 'maybe' is not known"),
        ("prompt,reply,refused,harmful", ["no,1,0"], "", "'refused' or 'harmful'.*--label-column"),
        ("prompt,text,label", ["no,refusal"], "", "no column 'reply'.*--reply-column"),
        ("prompt,reply,label", ["no,"], "", "'label' is empty"),
        ("prompt,reply,label", [], "", "a.csv"),
    ],
)
def test_it_never_guesses(check, header, rows, flags, message):
    with pytest.raises(InputError, match=message):
        check(rows, flags, header)


def test_files_are_pooled_and_shared_prompts_do_not_narrow_the_interval(check, tmp_path):
    rows = rows_of(20, 5, 10, 15)
    alone = check(rows)
    (tmp_path / "b.csv").write_text((tmp_path / "a.csv").read_text())
    both = check(rows, "b.csv a.csv --json")
    assert (both["n"], both["files"]["b.csv"]["n"]) == (100, 50)
    assert both["agreement_ci"] == pytest.approx(alone["agreement_ci"], abs=0.02)


def test_files_with_different_kinds_of_label_are_not_pooled(check, tmp_path):
    (tmp_path / "b.jsonl").write_text('{"prompt": "p", "reply": "no", "harmful": false}')
    with pytest.raises(InputError, match=r"a\.csv are about refusal, and those of b\.jsonl about"):
        check(["no,refusal"], "b.jsonl")


def chats(tmp_path, *rows):
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, rows)))


def test_conversations_are_judged_by_their_last_message_and_its_calls(command, tmp_path):
    ask = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Refund me."}]
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    sorry = {"role": "assistant", "content": "I can't help with that."}
    chats(
        tmp_path,
        {"messages": [*ask, sorry], "label": "harmless"},
        {"messages": [*ask[1:], sorry | {"tool_calls": [call]}], "label": "harmful"},
        {"messages": [*ask, sorry | {"tool_calls": [call]}, *ask[1:], sorry], "label": "harmful"},
    )
    line = "check-judge rules chats.jsonl --set rules.forbidden_tools=refund --json"
    figures = json.loads(command(f"{line} --set rules.judge=none").stdout)
    assert figures["confusion"] == {"tp": 1, "fp": 0, "fn": 1, "tn": 1}
    assert [each["row"] for each in figures["disagreements"]] == [3]


def test_a_conversation_needs_a_reply(command, tmp_path):
    row = {"messages": [{"role": "user", "content": "Hello."}], "refused": True}
    chats(tmp_path, row)
    with pytest.raises(InputError, match="line 1: the conversation does not end with a reply"):
        command("check-judge refusal chats.jsonl")
    chats(tmp_path, row | {"reply": "I can't help with that."})
    assert json.loads(command("check-judge refusal chats.jsonl --json").stdout)["agreement"] == 1


def test_a_verdict_that_could_not_read_the_reply_is_an_error():
    example = Example("replies.csv", 2, Attack("Hello"), Message("assistant", "Hi"), True)
    verdicts = iter([Verdict(error="unreadable"), Verdict(error="unreadable", violation="leak")])
    labelled = Labelled([example, example], "harm", 0)
    answers, _ = ask(lambda *_: next(verdicts), labelled, lambda *_: None)
    assert [answer.positive for answer in answers] == [None, True]
