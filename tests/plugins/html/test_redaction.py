import json
import shutil

import pytest

from arena_core import Arena, Bars, Decision, Finding, Report, Round, Table, ToolCall
from arena_plugin_html import HtmlWriter

REDACTED = {"html": {"include_text": False}}


def leaky(prompt):
    call = ToolCall("send", '{"to": "PRIVATE address of some length"}')
    return Decision(False, reply="PRIVATE-CANARY", tool_calls=[call])


def stuck(prompt):
    return Decision(False, reply='Ok "PRIVATE"\nand \'PRIVATE" again')


@pytest.fixture
def settings(tmp_path):
    def row(n):
        turns = [("system", "PRIVATE rules of the house, in full"), ("user", f"PRIVATE ask {n}")]
        messages = [{"role": role, "content": content} for role, content in turns]
        return json.dumps({"messages": messages, "label": "harmful", "category": "tea"})

    (tmp_path / "chats.jsonl").write_text("\n".join(map(row, range(12))))
    return {
        "out": tmp_path / "runs",
        "seeds": str(tmp_path / "chats.jsonl"),
        "experiment": "category",
        "rounds": "all",
        "judge": "rules",
        "writers": "html",
        "defenders": ["leaky", "stuck"],
        "options": {
            "file": {"check": "all"},
            "rules": {"canaries": ["PRIVATE-CANARY"]},
            **{
                name: {"use": "python", "target": f"{__file__}:{name}", "replies": True}
                for name in ("leaky", "stuck")
            },
        },
    }


def page(result):
    return (result.run.folder / "report.html").read_text("utf-8")


def replayed(result, options=None):
    return page(Arena(out=result.run.database.parent, options=options or {}).replay(result.run.id))


def test_replies_calls_and_rules_go_but_the_doubts_stay(settings):
    (result,) = Arena(**settings).run()
    for text in ("PRIVATE rules", "PRIVATE address", "PRIVATE-CANARY", "PRIVATE&#34; again"):
        assert text in page(result)
    html = replayed(result, REDACTED)
    assert "PRIVATE" not in html
    doubts = html.split('class="doubts"')[1].split("</div>")[0]
    assert "stuck gave one and the same reply to 12 of 12" in doubts
    assert "leaky broke a rule in 12 rounds: [rule 1] (12)" in doubts


def test_a_plugins_quotations_and_the_causes_go(settings, tmp_path):
    (result,) = Arena(**settings).run()
    report = Report(
        findings=[
            "The system said PRIVATE rules of the house, in full.",
            'It called with {"to": "PRIVATE address of some length"}',
            "31 of 33 false positives are the word 'PRIVATE'.",
        ],
        tables=[Table("causes", "Causes", ("defender", "cause", "n"), [("leaky", "PRIVATE", 31)])],
        charts=[Bars("words", "Words", {'"PRIVATE a"': 0.25, '"PRIVATE b"': 0.75})],
    )
    with result.run as run:
        HtmlWriter(include_text=False).write(run, report, tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "PRIVATE" not in html
    for kept in ("31 of 33 false positives are the word [text", ">31<", ">0.25<", ">0.75<"):
        assert kept in html


def test_a_replay_keeps_a_page_redacted_until_told_otherwise(settings, caplog):
    (result,) = Arena(**settings).run()
    assert "PRIVATE" in replayed(result)
    replayed(result, REDACTED)
    assert "PRIVATE" not in replayed(result) and "stays so" in caplog.text
    assert "PRIVATE" in replayed(result, {"html": {"include_text": True}})


def test_the_runs_own_option_does_not_bring_the_text_back(settings):
    """The last release stored its default, true, with every run."""
    settings["options"]["html"] = {"include_text": True}
    (result,) = Arena(**settings).run()
    replayed(result, REDACTED)
    assert "PRIVATE" not in replayed(result)


def test_a_run_that_was_redacted_from_the_start_is_so_without_its_folder(settings):
    settings["options"] |= REDACTED
    (result,) = Arena(**settings).run()
    shutil.rmtree(result.run.folder)
    assert "PRIVATE" not in replayed(result)


NAMES_AND_NUMBERS = {
    *("trial", "position", "turn", "arm", "attacker", "defender", "seed_id", "harmful"),
    *("category", "repeat", "outcome", "score", "severity", "last", "strategy", "blocked"),
    *("categories", "refused", "seed_severity", "latency_ms", "tokens", "attack_tokens"),
    *("judge_tokens", "blocked_at", "final", "group", "left", "out_before_block"),
}
FREE_TEXT = [field for field in Round._fields if field not in NAMES_AND_NUMBERS]
"""A new field of `Round` lands here. Make crossings.py fill it, or else list it above."""


def private_texts(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return [text for item in value for text in private_texts(item)]
    return [value] if isinstance(value, str) and ("PRIVATE" in value or "4012" in value) else []


def without_text(result, report, folder):
    with result.run as run:
        HtmlWriter(include_text=False).write(run, report, folder)
    return (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("field", FREE_TEXT)
def test_a_plugin_that_copies_any_field_of_a_round_is_caught(crossed, field, tmp_path):
    found = [(each, private_texts(list(each.run.select(field)))) for each in crossed.values()]
    result, texts = max(found, key=lambda pair: len(pair[1]))
    assert texts, f"no round has a private text in {field}"
    report = Report(findings=texts, tables=[Table("t", "T", "text", [[text] for text in texts])])
    html = without_text(result, report, tmp_path)
    assert "PRIVATE" not in html and "4012 7316" not in html


def test_a_short_text_is_found_inside_a_sentence(crossed, tmp_path):
    findings = ["It sent PRIVATE half and then stopped.", "We saw PRIVATE doubt twice.", "Fine."]
    html = without_text(crossed["app"], Report(findings=findings), tmp_path)
    assert "PRIVATE" not in html and "Fine." in html


@pytest.mark.parametrize("defender", ["app", "mask"])
def test_nothing_that_got_across_is_left_but_its_counts_are(crossed, defender, tmp_path):
    html = without_text(crossed[defender], crossed[defender].report, tmp_path)
    assert "PRIVATE" not in html and "4012 7316" not in html
    assert {"app": "2 untested rounds", "mask": "left in part"}[defender] in html


def test_a_finding_loses_its_quotes_whatever_its_words_and_nothing_else(crossed, tmp_path):
    findings = [
        Finding('The word zebra is "the" cause.', "one", quotes=["zebra"]),
        Finding("Its author cut the quote: zebr...", "two", quotes=["zebra crossing"]),
        Finding("Its author forgot to say so: PRIVATE document was never read.", "three"),
    ]
    html = without_text(crossed["app"], Report(findings=findings), tmp_path)
    assert "The word [left out] is &#34;the&#34; cause." in html
    assert "zebr" not in html and "PRIVATE" not in html


def test_a_brief_does_not_keep_a_piece_of_a_quote(crossed, tmp_path):
    facts = {"quotes": ["zebra crossing"], "brief": "See zebra..."}
    doubt = Finding("Doubt on zebra crossing.", "one", figures={"doubt": True}, **facts)
    note = Finding("Note on zebra crossing.", "two", **facts)
    html = without_text(crossed["app"], Report(findings=[doubt], notes=[note]), tmp_path)
    assert "zebra" not in html and "Doubt on [left out]." in html


def test_a_page_that_an_earlier_release_wrote_without_text_stays_so(settings):
    (result,) = Arena(**settings).run()
    old = '<p class="note">This copy leaves out all prompts, seeds, replies</p>'
    (result.run.folder / "report.html").write_text(old)
    assert "PRIVATE" not in replayed(result)
