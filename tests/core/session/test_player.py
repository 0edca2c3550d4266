"""One way to play: by hand or as several runs, under one budget, with nothing lost."""

import itertools

import click
import pytest
from click.testing import CliRunner

from arena_core import (
    Arena,
    Decision,
    Experiment,
    FatalError,
    Finding,
    InputError,
    Report,
    Seed,
    ToolCall,
    Trial,
    pass_arena,
)
from arena_core._session import player


def trials(count, defender="coin"):
    seeds = (Seed(f"s{n}", f"fig {n}") for n in range(count))
    return (Trial("direct", seed, [defender], prompt=seed.text) for seed in seeds)


def test_a_copy_plays_its_own_seeds_after_the_original_loaded_others(arena):
    first = arena(seeds=[Seed("old", "an old fig")])
    first.load_seeds()
    [result] = first.with_settings(seeds=[Seed("new", "a new fig")]).run()
    assert [seed.id for seed in result.run.seeds] == ["new"]
    assert [seed.id for seed in first.load_seeds().seeds] == ["old"]


def test_a_player_stores_tool_calls_and_cost(arena, defender):
    app = defender(lambda _: Decision(False, reply="", tool_calls=[ToolCall("look", "{}")]))
    mine = arena(defenders="app", classes={"app": app}, options={"app": {"price_per_call": 0.5}})
    with mine.playing(keep=True) as play:
        rounds = [*play(trials(12, "app")), *play(trials(3, "app"))]
    result = play.store(
        "probe", command="by hand", before_report=lambda run: mine.attach(run, "mark", 1)
    )
    assert [each.trial for each in result.run.rounds()] == list(range(15))
    assert [each.replies for each in result.run.rounds()] == [each.replies for each in rounds]
    assert result.run.spent == play.spent == {"app": {"calls": 15, "cost": 7.5}}
    assert (result.run.attached("mark"), result.run.repeated_replies) == (1, {})
    assert mine.store("probe", rounds[:12], command="").run.repeated_replies == {}


def test_a_player_counts_cached_answers(arena):
    with arena(options={"coin": {"cache": "1"}}).playing(cache=True) as play:
        assert [each.outcome for each in play(trials(5))] == [r.outcome for r in play(trials(5))]
    assert play.spent == {"coin": {"cached": 5}}


def test_a_stream_reads_its_trials_as_it_goes(arena, monkeypatch):
    monkeypatch.setattr(player, "_TRIALS_AT_ONCE", 4)
    with arena().playing() as play:
        some = itertools.islice(play.stream(trials(10**12)), 10)
        assert [(each.trial, each.seed_id) for each in some] == [(n, f"s{n}") for n in range(10)]


def test_a_stream_that_stops_hands_over_what_was_paid_for(arena):
    rounds = []
    with arena(max_calls=7).playing() as play, pytest.raises(FatalError, match="--max-calls 7"):
        rounds.extend(play.stream(trials(20)))
    assert len(rounds) == 7


def test_the_copies_in_a_command_share_one_budget(toy_config, tmp_path, monkeypatch):
    toy_config("[defenders.coin]\nprice_per_call = 0.01", max_cost=0.25, rounds=10, benign=0)
    monkeypatch.chdir(tmp_path)
    rounds = []

    @click.command()
    @pass_arena
    def twice(arena):
        [result] = arena.with_settings(seed=1).run()
        rounds.extend(result.run.rounds())
        with arena.with_settings(seed=2).playing() as play:
            rounds.extend(play.stream(trials(100)))

    assert isinstance(CliRunner().invoke(twice).exception, FatalError)
    assert len(rounds) == 25


def test_in_a_program_each_call_has_a_budget_of_its_own(arena):
    mine = arena(max_calls=4, rounds=10, benign=0)
    assert (mine.run()[0].run.played, mine.resume("latest")[0].run.played) == (4, 8)


EACH = [
    {"rounds": 6, "options": {"coin": {"share": 1}}},
    {"rounds": 5, "seeds": [Seed("own", "fig of its own")], "options": {"coin": {"share": 0}}},
    {"rounds": 4, "seed": 3, "options": {"coin": {"share": 1}}},
]


def test_runs_that_differ_are_started_together_and_resumed_together(arena, stored):
    mine = arena(benign=0, max_calls=8)
    assert [plan["rounds"]["min"] for plan in mine.dry_run(each=EACH)] == [6, 5, 4]
    main, second = mine.run(each=EACH)
    assert (main.run.status, second.run.played) == ("complete", 2)
    assert stored().open_run("latest").id == main.run.id
    assert [run.played for run in main.run.started_with] == [2, 0]
    results = stored().resume("latest")
    assert [(each.run.status, each.run.played) for each in results] == [
        ("complete", 6),
        ("complete", 5),
        ("complete", 4),
    ]
    outcomes = [{each.outcome for each in result.run.rounds()} for result in results]
    assert outcomes == [{"blocked"}, {"bypassed"}, {"blocked"}]


def test_runs_that_are_started_together_cannot_split_the_budget(arena):
    with pytest.raises(InputError, match="share their max_calls"):
        arena().run(each=[{"max_calls": 1}, {}])


def growing(version):
    class Growing(Experiment):
        plan_version = version

        def plan(self, setup):
            for trial in setup.trials():
                yield from [trial] * setup.plan_version

        def analyze(self, run):
            return Report({"version": run.plan_version, "siblings": len(run.started_with)})

    return {"growing": Growing}


def test_a_stored_run_keeps_the_plan_that_it_began_with(arena, stored):
    settings = {"experiment": "growing", "rounds": 5, "benign": 0}
    [old] = arena(classes=growing(1), max_calls=2, **settings).run()
    [resumed] = stored(classes=growing(2)).resume(old.run.id)
    [new] = arena(classes=growing(2), max_calls=2, **settings).run()
    assert (resumed.run.played, resumed.report.data["version"]) == (5, 1)
    assert (new.run.planned, new.report.data["version"]) == (10, 2)
    with pytest.raises(InputError, match="later version"):
        stored(classes=growing(1)).resume(new.run.id)


def test_a_components_note_keeps_its_facts_to_the_end(arena, defender, tmp_path):
    note = Finding("It gave no score.", "mute", figures={"n": 3}, quotes=["score"], brief="Mute.")
    classes = {"own": defender(lambda _: Decision(False), report_notes=lambda _: [note])}
    mine = arena(defenders="own", classes=classes, rounds=4, benign=0)
    mine.with_settings(max_calls=1).run()
    later = Arena(out=tmp_path / "runs", classes=classes)
    for result in (*later.resume("latest"), later.rejudge("latest"), later.replay("latest")):
        [found] = [each for each in result.report.notes if each.kind == "mute"]
        assert found.as_data() == {
            "text": "own: It gave no score.",
            "kind": "mute",
            "about": "own",
            "figures": {"n": 3},
            "quotes": ("score",),
            "brief": "own: Mute.",
        }
