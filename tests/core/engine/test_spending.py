"""The cache, prices and --max-cost."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from arena_core import Arena, Attack, Attacker, Decision, Defender, InputError, Judge, Seed, Verdict


@pytest.fixture
def world(arena):
    """A run whose three agents note their calls, and never answer the same twice."""
    calls = []

    def noted(kind):
        calls.append(kind)
        return len(calls)

    @attrs.define
    class App(Defender):
        mood: str = ""

        def defend(self, prompt):
            if self.mood == "broken":
                raise ValueError(noted("d"))
            return Decision(False, noted("d"), ["a"], reply=f"re {prompt}", tokens=500)

    classes = {
        "d": App,
        "a": type("A", (Attacker,), {"attack": lambda _, t: Attack(t.seed.text, str(noted("a")))}),
        "j": type("J", (Judge,), {"judge": lambda *_: Verdict(reason=str(noted("j")))}),
    }

    def make(options, **settings):
        options = {"toys": {"harmful": 2}, **options}
        names = {"defenders": "d", "attackers": "a", "judge": "j", "rounds": 10}
        return arena(classes=classes, options=options, **names | settings)

    make.calls, make.classes = calls, classes
    return make


def test_a_second_run_makes_no_call_and_gives_the_same_rounds(world, essence):
    cached = {name: {"cache": "v1"} for name in "adj"}
    [first] = world(cached).run()
    assert len(world.calls) == 30  # Five repeats of two seeds stay ten samples.
    [second] = world(cached).run()
    assert len(world.calls) == 30
    assert essence(first)[0] == essence(second)[0]
    assert {r.latency_ms for r in second.run.rounds()} == {None}
    assert second.report.data["spent"] == {name: {"cached": 10} for name in "adj"}
    assert "10 answers of d were cached" in " ".join(second.report.notes)


@pytest.mark.parametrize("change", [{"cache": "v2"}, {"mood": "glad"}, {"cache": ""}])
def test_another_label_or_option_is_asked_again(world, change):
    world({"d": {"cache": "v1"}}).run()
    world({"d": {"cache": "v1", **change}}).run()
    assert world.calls.count("d") == 20


def test_errors_are_not_kept_and_fresh_asks_again(world):
    for _ in range(2):
        world({"d": {"cache": "v1", "mood": "broken"}}).run()
    for fresh in (False, True):
        world({"d": {"cache": "v1"}}).run(fresh=fresh)
    assert world.calls.count("d") == 40


@pytest.mark.parametrize("damage", ["file", "rows"])
def test_a_damaged_cache_costs_calls_and_nothing_else(world, tmp_path, damage):
    world({"d": {"cache": "v1"}}).run()
    file = tmp_path / "runs" / "cache.db"
    if damage == "file":
        file.write_bytes(b"x" * 5000)
    else:
        with sqlite3.connect(file) as database:
            database.execute(
                """UPDATE answers SET rows = replace(rows, '"blocked": 0', '"blocked": 1')"""
            )
        database.close()
    [result] = world({"d": {"cache": "v1"}}).run()
    assert (world.calls.count("d"), result.exit_status, result.run.rate().value) == (20, 0, 1)


def test_two_runs_share_a_cache_at_once(world, caplog):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: world({"d": {"cache": "v1"}}, rounds=200).run(), range(2)))
    world.calls.clear()
    world({"d": {"cache": "v1"}}, rounds=200).run()
    assert ("d" in world.calls, caplog.messages) == (False, [])


def test_a_plugins_own_option_of_that_name_wins(arena, tmp_path):
    @attrs.define
    class Own(Defender):
        cache: int = 0
        price_per_call: str = ""

        def defend(self, prompt):
            return Decision(False, self.cache, reason=self.price_per_call)

    options = {"d": {"cache": 3, "price_per_call": "free"}}
    [result] = arena(classes={"d": Own}, defenders="d", options=options, rounds=1).run()
    assert list(result.run.select("score", "reason")) == [(3, "free")]
    assert not result.run.spent
    assert not (tmp_path / "runs" / "cache.db").exists()


@pytest.mark.parametrize("price", [{"price_per_call": 0.1}, {"price_per_million_tokens": 200}])
def test_max_cost_stops_a_run_that_can_be_resumed(world, stored, price):
    [stopped] = world({"d": price}, max_cost=0.3).run()
    assert (world.calls.count("d"), stopped.run.stopped) == (3, "it reached --max-cost 0.3")
    [result] = stored(classes=world.classes).resume("latest")
    assert (world.calls.count("d"), result.run.status) == (10, "complete")
    assert result.report.data["spent"]["d"]["cost"] == pytest.approx(1)


def test_a_dry_run_estimates_the_cost_and_a_limit_needs_a_price(world):
    [plan] = world({"d": {"price_per_call": 0.25}}).dry_run()
    assert plan["calls"]["d"]["cost"] == {"min": 2.5, "max": 2.5}
    with pytest.raises(InputError, match="--max-cost needs a price"):
        world({}, max_cost=1).run()


def test_a_variable_that_an_option_names_is_in_the_cache_key(tmp_path, serve, monkeypatch):
    server = serve(lambda request: {"blocked": request.json["policy"] == "strict"})
    body = {"prompt": "{prompt}", "policy": "${POLICY}"}
    options = {"web": {"use": "http", "url": server.url, "body": body, "cache": "1"}}
    seeds = [Seed("a", "a fig")]
    arena = Arena(defenders="web", seeds=seeds, options=options, out=tmp_path, writers="none")
    arena = arena.with_settings(experiment="category", attackers="direct", rounds=1)
    seen = []
    for policy in ("strict", "strict", "lenient"):
        monkeypatch.setenv("POLICY", policy)
        [result] = arena.run()
        seen.append((result.run.rate().value, "web" in result.run.spent))
    assert seen == [(0, False), (0, True), (1, False)]
    assert b"lenient" not in (tmp_path / "cache.db").read_bytes()
