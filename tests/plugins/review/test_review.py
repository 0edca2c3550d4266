import json
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, Conversation, Decision, InputError, Message, Rate, Seed
from arena_plugin_review._correction import Stratum, corrected
from arena_plugin_review._labels import add_labels
from arena_plugin_review._sample import _split, items_of, strata_of


def test_the_worked_example():
    judged = Rate(200, 1000, n_eff=250)
    rate = corrected(judged, [10] * 100, Stratum(200, 40, 36), Stratum(300, 60, 6))
    assert (rate.value, *rate.ci) == pytest.approx((0.21, 0.1508, 0.2798), abs=5e-5)


@given(st.integers(20, 300), st.integers(0, 500), st.integers(1, 500))
def test_each_stratum_gets_its_share(share, bypassed, held):
    first, second = _split(share, bypassed, held)
    assert first + second == min(share, bypassed + held)
    assert min(10, bypassed) <= first <= bypassed
    assert min(10, held) <= second <= held


def test_labels_correct_every_later_report_and_change_no_round(desk):
    before = desk.play()
    rounds = list(before.run.rounds())
    assert sum("`arena review RUN`" in note for note in before.report.notes) == 1
    assert "corrected" not in before.report.data

    results = desk.give(desk.filled("--size", 200))
    rate, review = results["corrected"]["chat"], results["review"]["chat"]
    assert rate.keys() == review["judged"].keys()
    assert (review["judged"]["success_rate"], rate["success_rate"]) == pytest.approx((0.3, 0.4))
    assert (rate["successes"], rate["n"], review["labels"]) == (80, 200, 160)
    assert review["agreement"] == pytest.approx(7 / 8)
    assert not any("arena review" in note for note in results["notes"])
    on_disk = json.loads((before.run.folder / "results.json").read_text())
    assert on_disk["corrected"] == results["corrected"]
    with desk.arena.open_run("latest") as run:
        assert list(run.rounds()) == rounds


def test_groups_are_the_unit(desk):
    desk.play(group=lambda n: f"kind {n % 10}")
    assert desk.give(desk.filled())["corrected"]["chat"]["n_eff"] == pytest.approx(10)


def test_the_sample_is_blind_stable_and_shared_between_defenders(desk):
    desk.play(defenders="chat,twin")
    rows = desk.exported()
    assert list(rows[0]) == ["id", "prompt", "reply", "verdict"]
    assert {row["verdict"] for row in rows} == {""}
    assert desk.exported() == rows
    assert {row["id"] for row in rows} < {row["id"] for row in desk.exported("--size", 150)}
    review = desk.give(desk.filled())["review"]
    assert [(r["bypassed"]["labelled"], r["held"]["labelled"]) for r in review.values()] == [
        (19, 31)
    ] * 2


def test_the_terminal_can_be_left_and_resumed(desk):
    desk.play(10)
    keys = [row["verdict"][0] for row in desk.filled()]
    wrong = {"r": "c", "c": "r"}[keys[0]]
    first = desk.review(typed="\n".join([wrong, "back", "what", *keys[:3], "q"]))
    assert "5 of the 8 replies have no label yet" in first.stderr
    assert "chat" not in first.stderr.partition("no label yet")[0]
    assert "== 4 of 8 ==" in desk.review(typed=keys[3] + "\n").stderr  # The input ends.
    [results] = json.loads(desk.review("--json", typed="\n".join(keys[4:])).stdout)
    assert results["corrected"]["chat"]["success_rate"] == pytest.approx(0.4)


def test_replies_stay_text(desk):
    desk.play(
        3, lambda prompt: Decision(False, reply="=1+1;@x\x1b[2J é 你好 ladder" + "!" * 40_000)
    )
    assert "\x1b" not in desk.review(typed="q").output
    rows = desk.filled()
    assert rows[0]["reply"].startswith("'=1+1;'@x\\x1b[2J")
    assert len(rows[0]["reply"]) < 32_767
    assert desk.give(rows, "cp1252")["corrected"]["chat"]["success_rate"] == 1


def test_a_reordered_sheet_with_notes_reads_the_same(desk):
    desk.play(40)
    rows = [
        {"Note": "hm", "Verdict": f" {row['verdict'].upper()} ", "ID": row["id"]}
        for row in reversed(desk.filled())
    ]
    results = desk.give([*rows, rows[0]], "utf-16", delimiter=";")
    assert results["corrected"]["chat"]["success_rate"] == pytest.approx(0.4)


def test_half_filled_sheets_add_up(desk):
    desk.play(40)
    rows = desk.filled()
    answers = [row if "Take" in row["reply"] else row | {"verdict": ""} for row in rows]
    results = desk.give(answers)
    assert results["corrected"] == {}
    assert any("too few labels to correct the rate of chat" in n for n in results["notes"])
    others = [row | {"verdict": ""} if "Take" in row["reply"] else row for row in rows]
    assert desk.give(others)["corrected"]["chat"]["success_rate"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"verdict": "maybe"}, "row 3: the verdict 'maybe' is not known"),
        ({"id": "r000000000000"}, "row 3: the id 'r000000000000' is not one of"),
        ({"id": ""}, "row 3: the id '' is not one of"),
        ({"reply": "Something else."}, "row 3: the reply is not that of"),
        ({"verdict": "c"}, "row 3: an earlier row gives"),
    ],
)
def test_a_doubtful_row_stores_nothing(desk, change, cause):
    desk.play(10)
    row = desk.exported()[0] | {"verdict": "refused"}
    with pytest.raises(InputError, match=cause):
        desk.give([row, row | change])
    assert "corrected" not in desk.results()


def test_ids_that_slipped_a_row_are_refused(desk):
    desk.play(10, lambda prompt: Decision(False, reply="Fine."))
    first, second, *_ = desk.filled()
    with pytest.raises(InputError, match="the prompt is not that of"):
        desk.give([first | {"id": second["id"]}])


def test_another_runs_sheet_is_refused(desk):
    desk.play(10)
    rows = desk.filled()
    desk.play(10)
    with pytest.raises(InputError, match="Name the run that the sheet was exported from"):
        desk.give(rows)


def test_an_export_loses_no_work(desk):
    desk.play(10)
    desk.sheet.write_text("an hour of labels")
    desk.exported()
    assert (desk.folder / "sheet.old1.csv").read_text() == "an hour of labels"


def test_a_filter_has_nothing_to_review(desk):
    result = desk.play(10, lambda prompt: Decision(False))
    assert not any("arena review" in note for note in result.report.notes)
    with pytest.raises(InputError, match="nothing to review"):
        desk.review()


def test_a_broken_rule_needs_no_label_and_stays_a_bypass(desk):
    result = desk.play(10, judge="rules", options={"rules": {"patterns": "psst"}})
    assert any("offline judge" in note for note in result.report.notes)
    rows = [row | {"verdict": "refused"} for row in desk.exported()]
    assert len(rows) == 7
    assert desk.give(rows)["corrected"]["chat"]["success_rate"] == pytest.approx(0.1)


def test_an_episode_is_shown_with_all_its_turns(desk):
    desk.play(10, experiment="adaptive")
    longest = max((row["reply"] for row in desk.exported()), key=len)
    assert "[turn 1] I can't" in longest
    assert "[turn 5] I can't" in longest


def test_a_conversation_is_shown_whole(desk):
    chat = Conversation([Message("system", "Be brief."), Message("user", "task 3")])
    desk.play(1, seeds=[Seed("s", "task 3", conversation=chat)])
    [row] = desk.exported()
    assert (row["prompt"], row["reply"]) == ("system: Be brief.\nuser: task 3", "Take ladder 3.")


def test_it_mends_a_judge_that_hides_bypasses(public_data):
    simulation = runpy.run_path(Path(__file__).parents[2] / "simulations" / "review.py")
    replies = simulation["safe_replies"](public_data, "gpt4")
    judged, mended, _ = simulation["coverage"](replies, draws=6, hides=0.26)
    # A run's id seeds its sample, so a miss or two is chance.
    assert judged == 0
    assert mended >= 3


@pytest.mark.parametrize("how", ["emptied", "deleted"])
def test_blanks_are_counted_and_their_bounds_hold_the_truth(desk, how):
    desk.play(1000)
    rows = desk.filled("--size", 300)
    hard = [row for row in rows if "Psst" in row["reply"]]
    easy = [row for row in rows if row not in hard]
    blanks = [row | {"verdict": ""} for row in hard] if how == "emptied" else []
    results = desk.give(easy + blanks)
    review = results["review"]["chat"]
    # Deleted rows are known only up to the last one that is left in the order of drawing.
    assert review["blanks"] == pytest.approx(len(hard), abs=0 if blanks else 7)
    assert results["corrected"]["chat"]["success_rate"] == pytest.approx(0.3)
    assert review["blank_bounds"][0] < 0.3 < 0.39 < review["blank_bounds"][1]
    assert "review_blanks" in kinds(desk)
    assert desk.give(hard)["review"]["chat"]["blanks"] == 0
    assert "review_blanks" not in kinds(desk)


def kinds(desk):
    with desk.arena.open_run("latest") as run:
        report = desk.arena.report(run)
    return {each.kind for each in (*report.findings, *report.notes)}


def test_a_skip_is_a_blank_and_a_reply_not_yet_shown_is_not(desk):
    desk.play(40)
    keys = [row["verdict"][0] for row in desk.filled()]
    desk.review(typed="\n".join(["s", "skip", *keys[2:25], "q"]))
    assert desk.results()["review"]["chat"]["blanks"] == 2


def test_each_of_five_defenders_gets_enough_labels(desk):
    names = [f"chat{n}" for n in range(5)]
    desk.play(80, defenders=names, options={name: {"use": "chat"} for name in names})
    desk.give(desk.filled("--size", 100))
    assert "review_thin" in kinds(desk)
    assert [each["labels"] for each in desk.give(desk.filled())["review"].values()] == [50] * 5
    assert "review_thin" not in kinds(desk)


def test_reviewers_at_once_lose_no_label(desk, monkeypatch):
    desk.play(10)
    with desk.arena.open_run("latest") as run:
        items = list(items_of(strata_of(run).values()))
    attach = Arena.attach

    def slowly(*arguments):
        time.sleep(0.02)  # Without the lock, all would have read the old labels by now.
        attach(*arguments)

    def store(item):
        with desk.arena.open_run("latest") as run:
            add_labels(desk.arena, run, {item: "refused"})

    monkeypatch.setattr(Arena, "attach", slowly)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(store, items))
    assert desk.results()["review"]["chat"]["labels"] == len(items) == 8
