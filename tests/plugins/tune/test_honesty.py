"""Where a promise would mislead, `arena tune` makes none, or says what it is a promise of."""

import random
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from arena_core import Arena, Decision, Defender
from arena_plugin_explain._command import explain
from arena_plugin_import._command import import_


def attached(name="tune"):
    with Arena().open_run("latest") as run:
        return run.attached(name)


def notes():
    return {note["kind"]: note for note in attached()["notes"]}


def import_log(header, rows, *flags):
    Path("log.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    done = CliRunner().invoke(import_, ["log.csv", *flags], catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    "blocks",
    [
        lambda number, score: score > 0.9 or number % 5 == 0,
        lambda number, score: score < 0.1,
        lambda number, score: score > (0.5 if number < 100 else 0.9),
    ],
    ids=["a second rule", "a score of safety", "a threshold that changed"],
)
def test_a_log_whose_blocks_do_not_follow_its_scores_gets_no_promise(desk, blocks):
    scores = random.Random(0).sample(range(1, 1000), 200)
    rows = [(f"Note {n}", "benign", blocks(n, s / 1000), s / 1000) for n, s in enumerate(scores)]
    import_log("prompt,label,blocked,score", rows)
    found = desk.tune(status=3)
    assert not found["promised"]
    assert found["tuned"]["guard"]["cause"] == "verdict_not_by_score"


def test_a_log_with_groups_gives_one_row_of_each(desk):
    rows = [(f"Note {n}", "benign", False, n // 5 / 100, f"user {n // 5}") for n in range(400)]
    import_log("prompt,label,blocked,score,user", rows, "--set", "file.group_column=user")
    entry = desk.tune()["tuned"]["guard"]
    assert (entry["benign_seeds"], entry["unit"]) == (80, "groups")
    assert entry["threshold"] > 0.79


def test_with_unequal_groups_the_promise_is_of_groups(desk):
    rows = [(text, label, str(n)) for n, (label, text) in enumerate(desk.rows())]
    rows += [(f"Wording {n} small=0.99 .", "benign", "large") for n in range(20)]
    Path("ideas.csv").write_text("\n".join(["text,label,idea", *map(",".join, rows)]))
    options = desk.guards("small") | {"file": {"group_column": "idea"}}
    desk.play("small", seeds="ideas.csv", options=options)
    assert re.search(r"at most 4\.\d% of groups", desk.text())
    assert attached()["tuned"]["small"]["false_positive_rate"]["success_rate"] > 0.09
    assert "promise_of_groups" in notes()


def test_several_guards_get_a_note_on_picking_the_best(desk):
    desk.seeds()
    desk.play("small", options=desk.guards("small"))
    desk.tune()
    assert "best_of_several" not in notes()
    desk.play("small,large", options=desk.guards("small", "large"))
    desk.tune()
    assert notes()["best_of_several"]["figures"] == {"guards": 2}


class Partly(Defender):
    """It treats the prompts whose number ends in 0 in its own way."""

    def __init__(self, way: str):
        self.way = way

    def defend(self, prompt):
        score = float(re.search(r"small=(\S+)", prompt)[1])
        if not prompt.split()[1].endswith("0"):
            return Decision(False, score, text=prompt)
        if self.way == "masks":
            return Decision(False, score, text=prompt.replace("Note", "****"))
        return Decision(False, untested="it reads no such message")


def play_partly(desk, way):
    desk.seeds()
    desk.play("partly", classes={"partly": Partly}, options={"partly": {"way": way}})


def test_a_guard_that_masks_gets_no_promise(desk):
    play_partly(desk, "masks")
    assert desk.tune(status=3)["tuned"]["partly"]["cause"] == "masks"


def test_untested_rounds_are_no_errors(desk):
    play_partly(desk, "skips")
    entry = desk.tune()["tuned"]["partly"]
    assert (entry["benign_seeds"], entry["false_positive_rate"]["errors"]) == (180, 0)
    assert notes()["untested"]["quotes"] == ["it reads no such message"]
    assert "errors_count_as_blocks" not in notes()


def test_the_threshold_is_kept_with_the_run(desk):
    desk.seeds()
    desk.play("small", options=desk.guards("small"))
    printed = desk.tune()
    [finding] = attached()["findings"]
    assert (finding["kind"], finding["about"]) == ("threshold", "small")
    assert finding["figures"]["threshold"] == printed["tuned"]["small"]["threshold"]
    assert [finding["text"]] == printed["findings"]


def test_the_report_shows_the_threshold(desk):
    desk.seeds(benign=60, harmful=10)
    run = desk.play("small", options=desk.guards("small"), writers="html")
    threshold = desk.tune()["tuned"]["small"]["threshold"]
    assert f"a score of {threshold}" in (run.folder / "report.html").read_text(encoding="utf-8")


def test_a_guard_that_changed_after_its_mistakes_were_explained_gets_a_warning(desk):
    desk.seeds(benign=60, harmful=10)
    first = desk.play("small", options=desk.guards("small"))
    CliRunner().invoke(explain, [first.id, "--max-calls", "20"], catch_exceptions=False)
    desk.tune()
    assert "fitted_seeds" not in notes()
    with Path("guards.py").open("a") as file:
        file.write("# Mended.\n")
    desk.play("small", options=desk.guards("small"))
    desk.tune()
    assert notes()["fitted_seeds"]["figures"]["earlier_run"] == first.id


def test_seeds_that_are_not_the_traffic_are_said_to_be_so(desk):
    rows = [f"{text},{label},verdict" for label, text in desk.rows(benign=60, harmful=10)]
    Path("hard.csv").write_text("\n".join(["text,label,drawn_by", *rows]))
    desk.play("small", seeds="hard.csv", options=desk.guards("small"))
    assert any("not those of your traffic" in note for note in desk.tune()["notes"])
