import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena_core import (
    Arena,
    Attack,
    Attacker,
    Decision,
    Experiment,
    FatalError,
    InputError,
    Judge,
    Report,
    Verdict,
)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.booleans())
def test_a_run_stopped_anywhere_ends_as_an_unbroken_one(
    arena_in, essence, tmp_path_factory, budgets, threaded
):
    out = tmp_path_factory.getbasetemp() / "stops"
    limits = {"concurrency": 4} if threaded else {}
    run = {
        "defenders": "coin,other",
        "judge": "umpire",
        "rounds": 12,
        "options": {
            "probe": {"turns": 3, "feedback": "full"},
            "toys": {"harmful": 8, "benign": 3},
            "coin": {"talks": True, **limits},
            "other": {"use": "coin", "salt": "x"},
            "umpire": limits,
        },
    }
    [whole] = arena_in(out, **run).run()
    arena_in(out, max_calls=budgets[0], **run).run()
    for budget in [*budgets[1:], None]:
        [result] = Arena(out=out, max_calls=budget).resume("latest")
    assert essence(result) == essence(whole)


def test_no_paid_answer_is_asked_for_twice(arena, stored, defender):
    calls, serial = Counter(), itertools.count()

    class Paid(Attacker):
        remote = True

        def attack(self, turn):
            calls["attack"] += 1
            return Attack(f"fig {next(serial)}")

    class PaidJudge(Judge):
        remote = True

        def judge(self, *_):
            calls["judge"] += 1
            return Verdict()

    talker = defender(lambda p: calls.update([p]) or Decision(False, reply="Figs."), remote=True)
    classes = {"a": Paid, "d": talker, "e": talker, "j": PaidJudge}
    shared = {"classes": classes, "max_calls": 7, "concurrency": 1}
    [result] = arena(attackers="a", defenders="d,e", judge="j", rounds=10, **shared).run()
    stops = 0
    while result.run.status == "partial":
        [result] = stored(**shared).resume("latest")
        stops += 1
    assert stops == 7
    assert calls == {"attack": 10, "judge": 20, **{f"fig {n}": 2 for n in range(10)}}
    assert len(set(result.run.select("trial", "prompt"))) == 10


def test_retry_errors_keeps_the_prompt_and_plays_only_the_errors(arena, stored, defender, essence):
    calls, serial = [], itertools.count()
    broken = defender(lambda p: 1 / 0 if p.endswith("3") else Decision(False))
    mended = defender(lambda p: calls.append(p) or Decision(True))
    once = type("Once", (Attacker,), {"attack": lambda *_: Attack(f"fig {next(serial)}")})
    arena(classes={"a": once, "d": broken}, attackers="a", defenders="d").run()
    again = stored(classes={"a": once, "d": mended})
    assert again.resume("latest")[0].report.data["errors"] == 3
    [result] = again.resume("latest", retry_errors=True)
    assert calls == ["fig 3", "fig 13", "fig 23"]
    assert dict(result.run.counts("outcome")) == {"blocked": 3, "bypassed": 27}
    assert (result.exit_status, result.run.played) == (0, 30)


def test_resuming_any_run_of_a_command_finishes_them_all(arena, stored):
    options = {"second": {"use": "probe", "turns": 2}}
    results = arena(
        experiment="probe,second", options=options, max_calls=5, writers="results"
    ).run()
    assert len(results) == 1
    assert [run.played for run in stored().runs()] == [5, 0]
    results = stored().resume(results[0].run.id)
    assert [(r.run.folder / "results.json").exists() for r in results] == [True, True]
    assert [run.status for run in stored().runs()] == ["complete", "complete"]


def test_limits_may_change_on_resume(arena, stored):
    arena(max_calls=5).run()
    limits = {"coin": {"concurrency": 2, "timeout": 60, "rpm": 1e6}}
    [result] = stored(options=limits, concurrency=3, retries=0).resume("latest")
    assert (result.exit_status, result.run.config["changes"]) == (0, [])


def test_a_changed_option_is_refused_unless_forced_and_then_recorded(arena, stored):
    arena(max_calls=5).run()
    changed = stored(options={"coin": {"share": 0.9}})
    with pytest.raises(InputError, match=r"coin\.share was 0\.5 and is now 0\.9.*--force"):
        changed.resume("latest")
    assert stored().open_run("latest").played == 5
    [result] = changed.resume("latest", force=True)
    assert [change["played"] for change in result.run.config["changes"]] == [5]
    assert any("coin.share was 0.5" in note for note in result.report.notes)


def test_a_changed_file_is_refused(arena, stored, tmp_path):
    (rules := tmp_path / "rules.txt").write_text("one")
    arena(max_calls=5, options={"coin": {"rules": rules}}).run()
    rules.write_text("two")
    with pytest.raises(InputError, match=r"rules\.txt has changed"):
        stored().resume("latest")
    assert stored().resume("latest", force=True)[0].exit_status == 0
    assert stored().resume("latest")[0].exit_status == 0


def test_a_changed_config_file_is_noticed_but_not_where_a_flag_beat_it(arena, stored, tmp_path):
    file = tmp_path / "arena.toml"
    file.write_text("[run]\nrounds = 3\n[defenders.coin]\nshare = 0.1\nsalt = 'a'")
    arena(config=file, rounds=30, max_calls=5, options={"coin": {"share": 0.2}}).run()
    assert stored(max_calls=1).resume("latest")[0].run.played == 6
    file.write_text(file.read_text().replace("'a'", "'b'"))
    with pytest.raises(InputError, match=r'as it is: coin\.salt was "a" and is now "b"\. Undo'):
        stored().resume("latest")


@pytest.mark.parametrize(
    "change",
    [
        {"rounds": 31},
        {"seed": 1},
        {"defenders": "coin,other"},
        {"judge": "umpire"},
        {"experiment": "category"},
        {"options": {"probe": {"turns": 2}}},
        {"options": {"toys": {"harmful": 3}}},
    ],
    ids=str,
)
def test_not_even_force_changes_the_plan(arena, stored, change):
    arena(max_calls=5).run()
    with pytest.raises(InputError, match="cannot change what is played"):
        stored(**change).resume("latest", force=True)


def test_a_plan_that_is_not_repeatable_is_caught(arena, stored):
    class Fickle(Experiment):
        step = 1

        def plan(self, setup):
            return list(setup.trials())[:: self.step]

        def analyze(self, run):
            return Report()

    arena(classes={"x": Fickle}, experiment="x", attackers="wrap", max_calls=5).run()
    Fickle.step = -1
    [result] = stored(classes={"x": Fickle}).resume("latest")
    assert (result.run.played, result.exit_status) == (5, 3)
    assert "not repeatable" in result.run.stopped


def test_an_agent_that_cannot_open_records_no_run(arena, stored, defender):
    def refuse(_):
        raise FatalError("set FRUIT_KEY")

    with pytest.raises(InputError, match=r"^d: set FRUIT_KEY$"):
        arena(classes={"d": defender(None, open=refuse)}, defenders="d").run()
    assert stored().runs() == []


def test_a_forced_change_is_not_credited_with_rounds_played_before_it(arena, stored):
    options = {"second": {"use": "probe"}}
    arena(experiment="probe,second", options=options, max_calls=35).run()
    done, rest = stored(options={"coin": {"share": 0.9}}).resume("latest", force=True)
    assert "coin.share" not in done.run.config["command"]
    assert "coin.share=0.9" in rest.run.config["command"]
    assert any("after 30 of 30 episodes: coin.share" in note for note in done.report.notes)
    assert any("after 5 of 30 episodes: coin.share" in note for note in rest.report.notes)


def test_an_option_that_a_stored_run_cannot_use_is_not_ignored_in_silence(arena, stored, caplog):
    arena(defenders="mine", options={"mine": {"use": "coin"}}, max_calls=5).run()
    arena(defenders="mine", options={"coin": {"rpm": 1}}).resume("latest")
    assert caplog.messages == ["--set coin changes nothing: it is not part of this run."]
    with pytest.raises(InputError, match="--set mine: only the judge is called"):
        stored(options={"mine": {"share": 0.9}}, judge="umpire").rejudge("latest")


def test_a_line_taken_out_of_the_config_file_is_a_change(arena, stored, tmp_path):
    (file := tmp_path / "arena.toml").write_text("[defenders.coin]\nshare = 0.1\nrpm = 1e6")
    arena(config=file, max_calls=5).run()
    file.write_text("[defenders.coin]\nshare = 0.1")
    assert "rpm" not in stored(max_calls=1).resume("latest")[0].run.config["options"]["coin"]
    file.write_text("[defenders.coin]")
    with pytest.raises(InputError, match=r"coin\.share was 0\.1 and is now 0\.5"):
        stored().resume("latest")
    file.write_text("")  # With its whole table gone, an agent stays as it was stored.
    [result] = stored(options={"coin": {"concurrency": 2}}).resume("latest")
    assert result.run.config["options"]["coin"]["share"] == 0.1


def test_rejudging_takes_a_judges_table_as_it_is_today(arena, stored, tmp_path):
    (file := tmp_path / "arena.toml").write_text("[judges.mine]\nuse = 'umpire'\ndelay = 1e-5")
    [first] = arena(config=file, judge="mine").run()
    for use, delay in (("umpire", 0), ("refusal", None)):
        file.write_text(f"[judges.mine]\nuse = '{use}'")
        again = stored(config=file, judge="mine").rejudge(first.run.id)
        assert again.run.config["options"]["mine"].get("delay") == delay


def test_a_database_that_is_moved_during_a_run_is_named(arena, defender, tmp_path):
    def move(_):
        if (tmp_path / "runs").exists():
            (tmp_path / "runs").rename(tmp_path / "elsewhere")
        return Decision(True)

    [result] = arena(classes={"d": defender(move)}, defenders="d").run()
    assert (result.exit_status, "there are no runs in" in result.problems[0]) == (3, True)
