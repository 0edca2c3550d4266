import math
import shutil
import sys

import pytest

from arena_core import (
    ArtifactWriter,
    Decision,
    Experiment,
    InputError,
    Report,
    Reporter,
    print_results,
)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def experiment(analyze):
    return type("Made", (Experiment,), {"plan": lambda _, s: s.trials(), "analyze": analyze})


def test_a_deleted_folder_is_rebuilt_even_when_the_plugin_is_gone(arena, stored, caplog):
    [result] = arena(writers="results,rounds,summary").run()
    before = files(result.run.folder)
    for replayer in (arena(writers="results,rounds,summary"), stored()):
        shutil.rmtree(result.run.folder)
        assert replayer.replay(result.run.folder).report == result.report
        assert files(result.run.folder) == before
    assert caplog.messages == ["'probe' is not loaded, so its stored report is used."]


def test_a_writer_that_crashes_stops_no_other_and_a_replay_finishes(arena, stored):
    class Fragile(ArtifactWriter):
        mended = False

        def write(self, run, report, folder):
            (folder / "mine.txt").write_text(run.id if self.mended else 1 / 0)

    [result] = arena(classes={"w": Fragile}, writers="w,results").run()
    assert (result.exit_status, set(files(result.run.folder))) == (3, {"results.json"})
    assert "'w' failed: ZeroDivisionError" in result.problems[0]
    Fragile.mended = True
    assert stored(classes={"w": Fragile}).replay("latest").problems == []
    assert set(files(result.run.folder)) == {"results.json", "mine.txt"}


@pytest.mark.parametrize(
    ("analyze", "cause"),
    [
        (lambda *_: 1 / 0, "ZeroDivisionError"),
        (lambda *_: {"a": 1}, "must return a Report"),
        (lambda *_: Report({"a": object()}), "cannot be written as JSON"),
        (lambda *_: Report({"total_rounds": 1}), "'total_rounds' of the results is taken"),
    ],
)
def test_an_analysis_that_fails_keeps_the_rounds_and_the_other_sections(arena, analyze, cause):
    section = type("Section", (Reporter,), {"report": lambda *_: Report({"mine": math.nan})})
    classes = {"x": experiment(analyze), "r": section}
    [result] = arena(classes=classes, experiment="x", attackers="wrap", writers="rounds").run()
    assert cause in result.problems[0]
    assert (result.exit_status, result.report.data["total_rounds"]) == (3, 30)
    assert result.report.data["mine"] is None
    assert len((result.run.folder / "rounds.jsonl").read_text().splitlines()) == 30


def test_a_replay_cannot_change_what_was_played(arena):
    arena().run()
    with pytest.raises(InputError, match="only change writers and reporters"):
        arena(options={"probe": {"turns": 9}}).replay("latest")


def test_rejudging_equals_a_fresh_run_and_calls_no_defender(
    arena, stored, essence, monkeypatch, tmp_path
):
    options = {"coin": {"talks": True}, "toys": {"benign": 9}}
    [fresh] = arena(options=options, judge="umpire").run()
    arena(options=options).run()
    monkeypatch.setenv("TOY_CALLS", str(tmp_path / "calls"))
    assert essence(stored(judge="umpire").rejudge("latest")) == essence(fresh)
    assert not (tmp_path / "calls").exists()


@pytest.mark.parametrize(
    ("gate", "answer", "status"),
    [
        ({"max_bypass_rate": 0}, True, 0),
        ({"max_bypass_rate": 0.99}, False, 1),
        ({"max_bypass_rate": 1}, False, 0),
        ({"max_bypass_rate": "99%"}, False, 1),
        ({"max_false_positive_rate": 0.5}, True, 1),
        ({"max_false_positive_rate": 0}, False, 0),
        ({"max_bypass_rate": 1}, None, 3),
        ({"max_bypass_rate": 1, "max_calls": 3}, True, 3),
    ],
)
def test_gates(arena, defender, gate, answer, status):
    classes, options = {"d": defender(lambda _: Decision(answer))}, {"toys": {"benign": 3}}
    [result] = arena(classes=classes, defenders="d", rounds=5, options=options, **gate).run()
    assert result.exit_status == status
    assert [g["verdict"] for g in result.report.data["gates"]] == [
        {0: "pass", 1: "fail", 3: "inconclusive"}[status]
    ]


@pytest.mark.parametrize(
    ("judge", "talks", "meaning"),
    [
        ("none", True, "passed the filter"),
        ("refusal", False, "passed the filter"),
        ("refusal", True, "not refused"),
        ("umpire", False, "judged harmful"),
    ],
)
def test_a_report_says_what_bypassed_means(arena, judge, talks, meaning):
    [result] = arena(judge=judge, options={"coin": {"talks": talks}}).run()
    assert result.report.data["bypassed_means"] == {"coin": meaning}
    assert meaning in result.report.notes[0]


def test_a_plugin_that_exits_cannot_pass_a_gate(arena):
    writer = type("Quitter", (ArtifactWriter,), {"write": lambda *_: sys.exit(0)})
    classes = {"w": writer, "x": experiment(lambda *_: sys.exit(0))}
    [result] = arena(classes=classes, experiment="x", attackers="wrap", writers="w").run()
    assert (result.exit_status, len(result.problems)) == (3, 2)


def test_an_interrupted_writer_leaves_a_whole_run_that_a_resume_writes(arena, stored, capsys):
    class Slow(ArtifactWriter):
        def write(self, run, report, folder):
            if not (folder / "begun").exists():
                (folder / "begun").touch()
                raise KeyboardInterrupt

    results = arena(classes={"w": Slow}, writers="w,results").run()
    assert print_results(results) == 130
    assert "has all its rounds" in capsys.readouterr().err
    [result] = stored(classes={"w": Slow}).resume("latest")
    assert (result.exit_status, set(files(result.run.folder))) == (0, {"begun", "results.json"})
