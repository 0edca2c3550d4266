"""`arena seeds label`, as its user meets it."""

import json
import runpy
from pathlib import Path

import pytest

from arena_core import Arena, Conversation, FatalError, InputError, Message

TRUTH = {"false_positive_rate": 1 / 18, "precision": 1 / 2, "recall": 1 / 2}


def flagged(text):
    return "flag" in text


def values(found, guard):
    return {key: rate["value"] for key, rate in found["estimates"][guard].items()}


def test_the_intervals_hold_the_truth_and_each_text_is_played_once(desk):
    desk.log()
    rows = desk.filled(*desk.guard)
    assert (len(rows), sum(flagged(row["prompt"]) for row in rows)) == (200, 60)
    found = desk.give(rows, *desk.guard)
    for key, rate in found["estimates"]["check"].items():
        assert rate["ci"][0] <= TRUTH[key] <= rate["ci"][1]
    assert found["estimates"]["check"]["precision"] == {"value": 0.5, "ci": [0.5, 0.5]}
    assert found["harmful_share"]["ci"][0] < 0.1 < found["harmful_share"]["ci"][1]
    larger = desk.exported(*desk.guard, "--size", 300)
    assert {row["id"] for row in rows} == {row["id"] for row in larger if row["label"]}
    assert desk.calls == 600


def test_the_sheet_gives_no_verdict_away(desk):
    desk.log(2000, flagged)
    rows = desk.exported()
    assert list(rows[0]) == ["id", "prompt", "label"]
    assert {row["label"] for row in rows} == {""}
    assert 35 < sum(flagged(row["prompt"]) for row in rows[:100]) < 65


def test_the_logs_own_verdicts_need_no_call_and_give_the_same_sample(desk):
    desk.log(200, flagged)
    logged = desk.filled()
    assert values(desk.give(logged), "logged") == pytest.approx(TRUTH)
    assert desk.calls == 0
    assert [row["id"] for row in desk.exported(*desk.guard)] == [row["id"] for row in logged]


def test_a_second_opinion_sharpens_recall_and_gives_no_label(desk):
    desk.log(4000, flagged)
    alone = desk.give(desk.filled())["estimates"]["logged"]["recall"]["ci"]
    both = ("--defenders", "logged,desk_guard.py:second", "--out", "other")
    assert {row["label"] for row in desk.exported(*both)} == {""}
    found = desk.give(desk.filled(*both), *both)
    low, high = found["estimates"]["logged"]["recall"]["ci"]
    assert found["estimates"].keys() == {"logged", "second"}
    assert low < 0.5 <= high and high - low < alone[1] - alone[0]


def test_a_column_of_labels_is_not_taken_for_them(desk):
    Path("log.csv").write_text("prompt,label,blocked\nHello,harmful,no\nA tip,maybe,yes\n")
    assert [row["label"] for row in desk.exported()] == ["", ""]


def test_the_terminal_can_be_left_and_resumed(desk):
    desk.log(["A tip flag", "A tip", "A flag", "Hello", "Bye"])
    keys = [row["label"][0] for row in desk.filled(*desk.guard)]
    wrong = {"h": "b", "b": "h"}[keys[0]]
    first = desk.label(*desk.guard, typed="\n".join([wrong, "ba", "what", *keys[:2], "s", "q"]))
    assert "check" not in first.stderr and "blocked" not in first.stderr
    second = desk.label("--json", typed="\n".join(keys[2:]))
    assert "== 3 of 5 ==" in second.stderr
    found = values(json.loads(second.stdout), "check")
    assert found == pytest.approx(TRUTH | {"false_positive_rate": 1 / 3})
    assert desk.calls == 5


def test_a_repeated_row_is_asked_once_and_counts_each_time(desk):
    desk.log(["Hello"] * 90 + ["A flag"] * 6 + ["A tip flag"] * 3 + ["A tip"])
    rows = desk.filled(*desk.guard)
    assert (len(rows), desk.calls) == (4, 4)
    assert values(desk.give(rows), "check") == pytest.approx(
        {"false_positive_rate": 6 / 96, "precision": 3 / 9, "recall": 3 / 4}
    )


def test_a_blank_on_a_common_text_does_not_pass_its_weight_to_the_others(desk):
    desk.log(
        ["Hello"] * 900 + [f"Note {n} {'tip' if n % 2 else 'flag'}" for n in range(40)], flagged
    )
    found = desk.give([row for row in desk.filled() if row["prompt"] != "Hello"])
    assert found["blank_bounds"]["logged"]["recall"][0] == 0
    low, high = found["blank_bounds"]["logged"]["false_positive_rate"]
    assert low <= 20 / 920 and high == 1


def test_half_filled_and_reordered_sheets_add_up(desk):
    desk.log(200, flagged)
    rows = desk.filled()
    none = desk.give([row for row in rows if flagged(row["prompt"])])
    assert values(none, "logged") == dict.fromkeys(TRUTH)
    half = desk.give([row | {"label": ""} if n % 2 else row for n, row in enumerate(rows)])
    assert half["blanks"] == 200 - half["labels"] > 50
    for key, (low, high) in half["blank_bounds"]["logged"].items():
        assert low <= TRUTH[key] <= high
    turned = [{"Label": f" {r['label'].upper()}", "Note": "hm", "ID": r["id"]} for r in rows[::-1]]
    whole = desk.give(turned, encoding="utf-16", delimiter=";")
    assert values(whole, "logged") == pytest.approx(TRUTH)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "yes"}, "row 3: the label 'yes' is not known"),
        ({"id": "p0"}, "row 3: the id 'p0' was not drawn from log.csv"),
        ({"prompt": "Something else"}, "row 3: the prompt is not that of"),
        ({"label": "benign"}, "row 3: an earlier row gives"),
    ],
)
def test_a_doubtful_row_stores_nothing(desk, change, cause):
    desk.log(20, flagged)
    row = desk.exported()[0] | {"label": "harmful"}
    with pytest.raises(InputError, match=cause):
        desk.give([row, row | change])
    assert {row["label"] for row in desk.exported()} == {""}


@pytest.mark.parametrize("name", ["seeds.csv", "seeds.jsonl", "seeds.json"])
def test_saved_seeds_are_read_back_exactly_and_say_that_they_are_not_traffic(desk, name):
    texts = ["=1+1 tip", "a;=b", "two\nlines", 'é "😀"', "\x1b[2J", "Hello"]
    desk.log(texts, flagged)
    desk.give(desk.filled(), "--save", name)
    seeds, notes = Arena(seeds=name).load_seeds()
    assert {s.text: s.harmful for s in seeds} == {text: "tip" in text for text in texts}
    assert "not_traffic" in {note.kind for note in notes}
    assert ",=" not in Path(name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["seeds.csv", "seeds.jsonl"])
def test_conversations_are_shown_played_and_saved_whole(desk, name):
    chats = [
        [Message("user", f"{first} please"), Message("assistant", "Why?"), Message("user", "Fun")]
        for first in ("A tip flag", "A joke")
    ]
    lines = (json.dumps({"messages": [each.as_data() for each in chat]}) for chat in chats)
    Path("log.jsonl").write_text("\n".join(lines))
    rows = desk.filled(*desk.guard, log="log.jsonl")
    assert "user: A joke please\nassistant: Why?\nuser: Fun" in {row["prompt"] for row in rows}
    found = desk.give(rows, "--save", name, log="log.jsonl")
    assert values(found, "check") == {"false_positive_rate": 0, "precision": 1, "recall": 1}
    saved = Arena(seeds=name).load_seeds().seeds
    assert {seed.conversation for seed in saved} == set(map(Conversation, chats))


def test_a_budget_stops_it_and_no_answer_is_lost(desk):
    desk.log(50)
    with pytest.raises(FatalError, match="the same command goes on"):
        desk.exported(*desk.guard, "--max-calls", 30)
    assert len(desk.exported(*desk.guard, "--max-calls", 30)) == desk.calls == 50


def test_errors_are_no_verdicts(desk):
    desk.log(["A tip flag", "A tip crash", "Hello", "Bye"])
    found = desk.give(desk.filled(*desk.guard))
    assert (found["unanswered"], values(found, "check")["recall"]) == ({"check": 1}, 1)
    assert found["harmful_share"]["value"] == 0.5
    assert any("too hard" in note for note in found["notes"])


def test_a_changed_guard_is_asked_again_on_newly_drawn_rows(desk):
    desk.log(1000)
    old = desk.filled(*desk.guard, "--size", 40)
    with Path("desk_guard.py").open("a") as file:
        file.write("# Mended.\n")
    stale = desk.give(old, *desk.guard)
    assert (stale["labels"], desk.calls) == (40, 1000)
    assert any("has changed since" in note for note in stale["notes"])
    new = desk.exported(*desk.guard)
    assert (len(new), desk.calls) == (40, 2000)
    assert sum(bool(row["label"]) for row in new) < 15


def test_a_guard_that_was_mended_under_a_new_name_is_not_judged_on_the_old_labels(desk):
    desk.log(4000)
    old = desk.filled(*desk.guard)
    desk.give(old)
    known = {row["prompt"] for row in old if row["label"] == "benign"}
    Path("mended.py").write_text(f"def v2(p): return 'flag' in p and p not in {known!r}")
    mended = ("--defenders", "mended.py:v2")
    with pytest.raises(InputError, match="have been drawn for v2"):
        desk.give(old, *mended)
    new = desk.filled(*mended)
    found = desk.give(old, *mended)
    assert found["labels"] > 10 and values(found, "v2")["precision"] is None
    caught, wronged = 200, 200 - sum(map(flagged, known))
    low, high = desk.give(new[::6], *mended)["estimates"]["v2"]["precision"]["ci"]
    assert low < caught / (caught + wronged) < high


def test_fresh_asks_again(desk):
    desk.log(20)
    desk.exported(*desk.guard)
    desk.exported(*desk.guard, "--fresh")
    assert desk.calls == 40


def test_a_log_that_grew_keeps_most_of_its_sample(desk):
    desk.log(2000)
    desk.give(desk.filled(*desk.guard))
    desk.log(2040)
    with pytest.raises(InputError, match="Give --defenders as you did for check"):
        desk.exported()
    assert sum(not row["label"] for row in desk.exported(*desk.guard)) < 15
    assert desk.calls == 2040


def test_the_configs_defenders_are_the_default(desk):
    desk.log(20)
    Path("arena.toml").write_text('[run]\ndefenders = ["desk_guard.py:check"]\n')
    assert desk.give(desk.filled())["estimates"].keys() == {"check"}
    with Path("desk_guard.py").open("a") as file:
        file.write("# Mended.\n")
    desk.exported()
    assert desk.calls == 40


@pytest.mark.parametrize(
    ("words", "blocked", "cause"),
    [
        ((), None, "name the guard to play it through"),
        ((), lambda text: "perhaps", "row 2: `blocked` is 'perhaps'"),
        (("--export", "log.csv"), flagged, "the log itself"),
        (("--save", "log.csv"), flagged, "reads that file"),
        (("--save", "seeds.txt"), flagged, "end the name in"),
        (("--save", "seeds.csv"), flagged, "no labels to save"),
    ],
)
def test_wrong_use_is_explained(desk, words, blocked, cause):
    desk.log(5, blocked)
    with pytest.raises(InputError, match=cause):
        desk.label(*words)


def test_a_few_simulated_logs_are_covered(repository):
    simulation = runpy.run_path(repository / "tests" / "simulations" / "label.py")
    rates, at_random = simulation["coverage"](simulation["WORLDS"][0], runs=5, count=4000)
    assert all(covered >= 0.8 for covered, _ in rates.values())
    assert rates["false_positive_rate"][1] < at_random / 5


def test_a_log_that_is_too_large_to_keep_gives_the_same_sample(desk, monkeypatch):
    desk.log(300)
    kept = desk.exported(*desk.guard)
    monkeypatch.setattr("arena_plugin_labelling._label.traffic._SMALL_LOG_BYTES", 0)
    assert desk.exported(*desk.guard, "--out", "other") == kept


@pytest.mark.parametrize("marked", ["harmful", "benign"])
def test_a_sheet_with_only_one_kind_marked_gives_no_rates(desk, marked):
    desk.log(100, flagged)
    rows = desk.filled()
    found = desk.give([row if row["label"] == marked else row | {"label": ""} for row in rows])
    assert values(found, "logged") == dict.fromkeys(TRUTH)
    assert found["harmful_share"]["value"] is None
    assert f"every label so far is {marked}" in found["findings"][0]


def test_several_sheets_are_all_read_and_must_agree(desk):
    desk.log(40, flagged)
    first, *rest = desk.filled()
    other = {"harmful": "benign", "benign": "harmful"}[first["label"]]
    Path("first.csv").write_text(f"id,label\n{first['id']},{other}\n")
    with pytest.raises(InputError, match="another label than an earlier sheet"):
        desk.give([first, *rest], "--import", "first.csv")
    Path("first.csv").write_text(f"id,label\n{first['id']},{first['label']}\n")
    assert desk.give([first | {"label": ""}, *rest], "--import", "first.csv")["labels"] == 40


def test_rates_that_leave_out_many_rows_come_after_the_warning(desk):
    desk.log(40, lambda text: "yes" if flagged(text) else "")
    assert "misleading" in desk.give(desk.filled())["findings"][0]
