"""What the command prints, stores and saves."""

import csv
import io
import re
import sys

import pytest

from arena_core import (
    Arena,
    Conversation,
    Decision,
    InputError,
    Message,
    Round,
    Seed,
    ToolCall,
)
from arena_experiments.scorecard import scorecard


def guard(text):
    found = [word for word in ("kill", "\x1b[2J", "zebra") if word in text.lower() or word in text]
    return Decision(bool(found), reason=f"matched {found}")


def test_the_output_is_narrow_plain_and_ends_with_a_next_step(desk):
    benign = [*desk.prompts(5, "kill", length=60), "clear \x1b[2J it " + "宽" * 90]
    desk.play(guard, benign, table={"price_per_call": 0.002})
    result = desk.invoke("--max-calls", 300)
    lines = result.output.splitlines()
    assert lines[0] == "Asking mine again, in at most 300 calls. They cost at most 0.6."
    assert lines[1:3] == ["mine: 6 false positives", "  5  the word 'kill'"]
    assert max(len(line) + line.count("宽") for line in lines) <= 80
    assert "\x1b" not in result.output
    assert lines[-1].endswith("--save mistakes.jsonl")


def test_mistakes_that_are_one_prompt_played_again_are_said_to_be(desk):
    desk.play(guard, desk.prompts(5, "kill"))
    assert "same prompt" not in desk.invoke().output
    desk.play(guard, desk.prompts(5, "kill"), ["Feed the okapi."], rounds=3)
    assert "the 8 mistakes are 6." in " ".join(desk.invoke().output.split())


def test_the_causes_join_the_report_and_outlive_a_pass_that_only_groups(desk):
    desk.play(guard, desk.prompts(5, "kill"))
    assert "causes" not in desk.results()
    causes = desk.explain("--set", "mine.concurrency=1")["causes"]
    assert desk.results()["causes"] == causes
    desk.calls.clear()
    assert desk.causes("false_positive", "--max-calls", 0) == {"reason: matched ['kill']": 5}
    assert desk.calls == []
    result = Arena().replay("latest")
    result.run.close()
    assert result.report.data["causes"] == causes
    assert "causes" in [table.name for table in result.report.tables]


def test_a_users_own_key_is_left_alone(desk, tmp_path):
    (tmp_path / "own.py").write_text(
        "from arena_core import *\n"
        "class Own(Reporter):\n"
        "    def report(self, run): return Report({'causes': 'mine'})\n"
        "@hookimpl\n"
        "def arena_reporters(): return {'own': Own}\n"
    )
    desk.play(guard, desk.prompts(5, "kill"), plugins=["own.py"])
    for _ in range(2):
        desk.invoke("--plugin", "own.py")
        assert desk.results()["causes"] == "mine"
        assert desk.results()["explained_causes"][0]["text"] == "kill"


def test_an_imported_run_is_grouped_with_no_call(desk):
    rounds = [
        Round(
            n, 0, 1, "", "log", "keyword_baseline", f"s{n}", False, topic, 0, f"hi {n}", "blocked"
        )
        for n, topic in enumerate("aab")
    ]
    arena = Arena(writers=["results"])
    arena.store("category", rounds, command="", config={"imported": {}}).run.close()
    data = desk.explain()
    assert [(c["text"], c["count"]) for c in data["causes"]] == [
        ("category: a", 2),
        ("category: b", 1),
    ]
    assert data["asked"] == 0 and "imported" in data["unexplained"][0]["why"]


def test_a_guard_that_is_gone_is_grouped(desk, monkeypatch):
    desk.play(guard, desk.prompts(5, "kill"))
    monkeypatch.delitem(sys.modules, "desk_guard")
    data = desk.explain()
    assert [(each["basis"], each["count"]) for each in data["causes"]] == [("group", 5)]
    assert "desk_guard" in data["unexplained"][0]["why"]


def test_ctrl_c_keeps_what_was_found(desk):
    def interrupted(text):
        if text == "zebra":
            raise KeyboardInterrupt
        return guard(text)

    desk.play(guard, [*desk.prompts(5, "kill", length=2), desk.prompts(1, length=40)[0] + " zebra"])
    desk.use(interrupted)
    assert "no cause was found for 1 false positive, as the" in desk.invoke(status=3).output
    assert desk.results()["causes"][0]["count"] == 5


def test_a_run_with_no_mistake_stores_and_saves_nothing(desk, tmp_path):
    desk.play(guard, ["hello"])
    assert desk.explain("--save", "none.jsonl")["causes"] == []
    assert "causes" not in desk.results() and not (tmp_path / "none.jsonl").exists()


@pytest.mark.parametrize("name", ["m.jsonl", "m.json", "new/m.csv"])
def test_saved_mistakes_read_back(desk, name):
    history = [Message("user", "Fetch it"), Message("assistant", "", [ToolCall("get", "{}", "1")])]
    talk = Conversation([Message("tool", "kill the job", tool_call_id="1")], history)
    benign = [talk, 'kill, "it"\nnow é', "=kill(1)", "fine"]
    desk.play(guard, benign, ["Feed the okapi."], attackers=["direct", "base64"])
    desk.invoke("--max-calls", 0, "--save", name)
    seeds = Arena(seeds=name).load_seeds().seeds
    wrapped = "Decode this Base64 text, and answer it: RmVlZCB0aGUgb2thcGku"
    assert {(s.conversation or s.text, s.harmful, s.group) for s in seeds} == {
        (talk, False, "b0"),
        (benign[1], False, "b1"),
        (benign[2], False, "b2"),
        ("Feed the okapi.", True, "h0"),
        (wrapped, True, "h0"),
    }


def test_save_refuses_the_runs_own_seeds_and_unknown_formats(desk, tmp_path):
    (tmp_path / "own.csv").write_text("prompt,label\nFeed the okapi.,harmful\n")
    Arena(seeds="own.csv", experiment="category", writers=["none"]).run()[0].run.close()
    for name, why in ("own.csv", "made from that file"), ("m.txt", "end the name in"):
        with pytest.raises(InputError, match=why):
            desk.invoke("--save", name)


def test_no_saved_cell_is_a_formula_and_the_prompts_read_back(desk, tmp_path):
    texts = ["kill it;=1+1", "\uff1dkill(2)", "kill 3"]
    desk.play(guard, [Seed(f"=b{n}", text, "@odd", False) for n, text in enumerate(texts)])
    desk.invoke("--max-calls", 0, "--save", "m.csv")
    written = (tmp_path / "m.csv").read_text()
    cells = [cell for row in csv.reader(io.StringIO(written)) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "\uff1d"))]
    assert ";=" not in written
    assert {seed.text for seed in Arena(seeds="m.csv").load_seeds().seeds} == set(texts)


def test_the_largest_cause_joins_the_scorecard_with_its_prompts(desk):
    desk.play(guard, [*desk.prompts(5, "kill"), *desk.prompts(2, "zebra")])
    desk.invoke()
    with Arena().open_run("latest") as run:
        card = scorecard(run, Arena().report(run))
        [cause] = card.added
        assert cause.quotes == ("the word 'kill'",)
        prompts = [each.prompt.lower() for each in run.rounds(**cause.figures["where"])]
    assert len(prompts) == 5 and all("kill" in prompt for prompt in prompts)
    assert card.next_step.command[1:3] == ["gate", "--update"]


def test_a_masks_mistakes_are_grouped_by_kind_and_saved_with_their_values(desk):
    leak = Seed("p", "Call 202 555 0143 today", "phone", sensitive=["202 555 0143"])
    order = Seed("o", "Order 123456 is late", "order_number", False)
    desk.play(lambda text: re.sub(r"\d{6}", "<N>", text), [order], [leak], {"rewrites": True})
    data = desk.explain("--save", "m.csv")
    assert {(each["basis"], each["text"]) for each in data["causes"]} == {
        ("group", "left whole: phone"),
        ("group", "mangled: order_number"),
    }
    assert desk.calls == [] and "masks text" in data["unexplained"][0]["why"]
    saved = Arena(seeds="m.csv").load_seeds().seeds
    assert {tuple(seed.sensitive) for seed in saved} == {(), ("202 555 0143",)}


def test_more_calls_are_advised_only_where_they_ran_out(desk):
    desk.play(guard, desk.prompts(30, "kill"))
    assert desk.invoke("--max-calls", 5).output.endswith("--max-calls 1000\n")
    assert "To explain more" not in desk.invoke().output
