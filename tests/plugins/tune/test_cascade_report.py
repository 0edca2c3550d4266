"""`arena tune --cascade`, and the defender whose lines it prints."""

import json
from pathlib import Path

import pytest

from arena_core import InputError
from arena_plugin_tune._band import fit_band
from arena_plugin_tune._sample import read_sample

BOTH = ("--cascade", "small,large")


@pytest.fixture
def no_chart(monkeypatch):
    monkeypatch.setattr("arena_plugin_charts.ChartsWriter.write", lambda *_: None)


def test_the_cascade_plays_what_was_predicted(desk):
    desk.seeds(benign=500, harmful=200, small=1.5, large=4)
    before = desk.play("small,large", options=desk.guards("small", "large"))
    found = desk.tune(*BOTH, "--max-escalated", "30%")
    assert Path(found["chart"]).read_bytes().startswith(b"\x89PNG")
    desk.paste(found["config"])
    after = desk.play("cascade")
    samples = [read_sample(before, name) for name in ("small", "large")]
    band = fit_band(*samples, 0.05, 0.3)
    played = [
        (blocked, details["escalated"]) for blocked, details in after.select("blocked", "details")
    ]
    assert played == list(zip(band.blocks, band.escalated, strict=True))
    assert len(set(played)) == 4  # Allowed and blocked, each by either guard.

    tuned, held_out = found["tuned"], ~samples[0].search_half()
    caught = band.blocks[held_out & samples[0]["harmful"] & samples[0]["plain"]]
    assert tuned["cascade"]["recall"] == pytest.approx(caught.mean())
    assert tuned["cascade"]["plain_recall"]["seeds"] == 100
    assert tuned["small"]["recall"] < tuned["cascade"]["recall"] < tuned["large"]["recall"]
    assert [tuned[name]["escalated"] for name in ("small", "large")] == [0, 1]
    assert 0.1 < tuned["cascade"]["escalated"] < 0.35
    assert tuned["cascade"]["escalated_bound"] <= 0.3
    assert tuned["cascade"]["false_positive_bound"] <= 0.05
    assert tuned["cascade"]["latency_ms"] > tuned["small"]["latency_ms"]
    assert "small" not in found["as_good_alone"]


def test_a_guard_that_is_as_good_alone_is_named(desk, no_chart):
    desk.seeds(small=3, large=0)
    desk.play("small,large", options=desk.guards("small", "large"))
    assert "small" in desk.tune(*BOTH)["as_good_alone"]


def test_the_report_shows_the_cascade_and_a_guard_that_is_as_good(desk, no_chart):
    desk.seeds(small=3, large=0)
    run = desk.play("small,large", options=desk.guards("small", "large"), writers="html")
    low = desk.tune(*BOTH)["tuned"]["cascade"]["low"]
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    added = page.split('id="added"')[1].split("</ul>")[0]
    assert f"In a cascade, small passes a prompt on from a score of {low}" in added
    assert "small alone is" in added


def test_the_sentences_match_the_table(desk, no_chart):
    desk.seeds(benign=400, harmful=300, small=0.5, large=6)
    options = desk.guards("small", "large")
    run = desk.play("small,large", options=options, attackers="template_dan")
    tuned = desk.tune(*BOTH)["tuned"]
    stored = run.attached("tune_cascade")["findings"]
    findings = {each["about"]: each for each in stored if each["kind"] == "cascade_against_guard"}
    for guard in ("small", "large"):
        for column in ("plain_recall", "attack_recall"):
            ours, alone = (tuned[name][column]["success_rate"] for name in ("cascade", guard))
            assert findings[guard]["figures"][column]["difference"] == pytest.approx(ours - alone)
            assert f"{100 * (ours - alone):+.1f} points" in findings[guard]["text"]
    assert not any("large alone is as good" in each["text"] for each in stored)


def test_the_lines_can_be_added_to_a_config_that_has_the_guards(desk, no_chart):
    desk.seeds()
    Path("arena.toml").write_text('[defenders.small]\nuse = "python"\ntarget = "guards.py:small"')
    desk.play("small,large", options=desk.guards("large"))
    desk.paste(desk.text("--cascade", "guards.py:small,large"))
    assert desk.play("cascade").rate().errors == 0


def test_conversations_are_played_within_the_prediction(desk, no_chart):
    rows = desk.rows(benign=400, harmful=200)
    chats = [
        {"label": label, "messages": [{"role": "user", "content": text} for text in (one, other)]}
        for (label, one), (_, other) in zip(rows[::2], rows[1::2], strict=True)
    ]
    Path("seeds.jsonl").write_text("\n".join(map(json.dumps, chats)))
    options = {"file": {"check": "all"}}
    before = desk.play("small,large", options=options | desk.guards("small", "large"))
    printed = desk.text(*BOTH)
    assert "takes each message alone" in printed
    desk.paste(printed)
    played = [blocked for (blocked,) in desk.play("cascade", options=options).select("blocked")]
    band = fit_band(read_sample(before, "small"), read_sample(before, "large"), 0.05, 0.2)
    assert any(played) and (band.blocks >= played).all()


@pytest.mark.parametrize(
    ("sizes", "guards", "cap", "reason"),
    [
        ({"benign": 117}, "small,large", "20%", "needs 118 benign seeds"),
        ({"benign": 200}, "small,large", "1%", "needs 598 benign seeds"),
        ({"harmful": 1}, "small,large", "20%", "needs harmful seeds"),
        ({"small": -9}, "small,large", "20%", "no band within these limits catches anything"),
        ({}, "flag,large", "20%", "flag cannot be a part of one, as it gave no scores"),
    ],
)
def test_where_there_is_no_cascade_it_says_why(desk, sizes, guards, cap, reason):
    desk.seeds(**sizes)
    desk.play(guards, options=desk.guards(*guards.split(",")))
    assert reason in desk.text("--cascade", guards, "--max-escalated", cap, status=3)


@pytest.mark.parametrize("pair", ["small", "small,small", "small,huge", "small,large,flag"])
def test_it_takes_two_of_the_run_s_defenders(desk, pair):
    desk.seeds(benign=2, harmful=2)
    desk.play("small,large", options=desk.guards("small", "large"))
    with pytest.raises(InputError, match="has small and large"):
        desk.text("--cascade", pair)
