import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, Decision, Defender, FatalError, InputError
from arena_plugin_dashboard import _store
from arena_plugin_dashboard._filters import Filter


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def keys_in(response):
    found = re.findall(r'trials/(\d+)\?turn=(\d+)".*?trials/\d+/(\d+)"', response.text, re.S)
    return [(int(trial), int(position), int(turn)) for trial, turn, position in found]


def walk(get, path):
    """The keys of the rounds on a page and on all that follow it."""
    keys = []
    while path:
        response = get(html.unescape(path))
        keys += keys_in(response)
        path = next(iter(re.findall('rel="next" href="([^"]*)"', response.text)), None)
    return keys


def stored(run, **where):
    with run:
        return list(run.select("trial", "position", "turn", **where))


def test_runs_are_listed_newest_first(site):
    page = site.get("/").text
    assert re.findall('href="/runs/([^"]*)"', page) == [site.adaptive.id, site.category.id]
    assert "refresh" not in page


def test_every_cell_links_to_exactly_its_rounds(site):
    run = site.category
    with run:
        report = site.arena.report(run)
    cells = [cell for table in report.tables for row in table.rows for cell in row]
    cells += [point.cell for chart in report.charts for point in chart.points]
    wheres = {Filter.of(c.where).query(): c.where for c in cells if c.where is not None}
    page = html.unescape(site.get(f"/runs/{run.id}").text)
    assert len(wheres) > 6
    for query, where in wheres.items():
        assert f'href="/runs/{run.id}/rounds{query}"' in page
        assert walk(site.get, f"/runs/{run.id}/rounds{query}") == stored(run, **where) != []


@pytest.mark.parametrize(
    "where",
    [{"arm": ""}, {"reply": None}, {"turn": [1, 2], "last": True}, {"score": 0.9}, {"arm": []}],
)
def test_any_filter_of_the_core_selects_the_same_rounds(site, where):
    path = f"/runs/{site.category.id}/rounds{Filter.of(where).query()}"
    assert walk(site.get, path) == stored(site.category, **where)


def test_pages_hold_each_round_once_in_plan_order(site):
    path = f"/runs/{site.adaptive.id}/rounds?outcome=&q="
    assert len(keys_in(site.get(path))) == 50
    assert walk(site.get, path) == stored(site.adaptive)


def test_a_search_that_runs_out_of_time_says_so_and_goes_on(site, monkeypatch):
    monkeypatch.setattr(_store, "PATIENCE", 0)
    monkeypatch.setattr(_store, "_TRIALS_AT_ONCE", 5)
    path = f"/runs/{site.category.id}/rounds?harmful=0"
    first = site.get(path)
    assert "Searched 11% of the run" in text_of(first) and "No round" not in text_of(first)
    assert 'http-equiv="refresh"' in first.text
    assert walk(site.get, path) == stored(site.category, harmful=False)
    assert walk(site.get, path.replace("=0", "=False")) == stored(site.category, harmful=False)


@pytest.mark.parametrize(
    ("search", "count"),
    [
        ("GAP-11:", 2),
        ("private ERROR", 1),
        ("éTÉ 100%", 72),
        ("0%", 72),
        ("gap_1", 0),
        ("É*", 0),
        ("é[", 0),
        ("' OR 1=1 --", 0),
    ],
)
def test_search_is_literal_and_ignores_case(site, search, count):
    path = f"/runs/{site.category.id}/rounds{Filter({}, search).query()}"
    assert len(walk(site.get, path)) == count


def test_an_episode_shows_turn_by_turn_and_a_prompt_across_defenders(site, scripted):
    run = site.adaptive
    trial, position, _ = stored(run, arm="adaptive", turn=3, outcome="bypassed")[0]
    episode = text_of(site.get(f"/runs/{run.id}/trials/{trial}/{position}"))
    assert re.findall(r"PRIVATE try (\d)", episode) == ["1", "2", "3"]
    assert "ended bypassed on turn 3" in episode
    across = text_of(site.get(f"/runs/{run.id}/trials/{trial}?turn=3"))
    assert across.count("PRIVATE try") == 1
    assert f"{scripted.DEFENDER} bypassed" in across and "wall blocked" in across


def test_the_leaderboard_has_false_positives_and_elo_over_time(site):
    page = site.get("/runs/latest/leaderboard")
    assert "false positives" in text_of(page) and 'id="chart-elo"' in page.text


@pytest.mark.parametrize(
    "path", ["", "/rounds", "/rounds?seed_id=<i>&q=<i>", "/trials/0", "/trials/0/0"]
)
def test_markup_and_control_codes_stay_text(site, scripted, path):
    response = site.get(f"/runs/{site.category.id}{path}")
    assert not re.search("<(script|img|i|u)[ >]|<b>wrap", response.text)
    assert scripted.DEFENDER in text_of(response) and "\x1b" not in text_of(response)
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/runs/nothing", 404, "No one run is named nothing"),
        ("/runs/latest/trials/99999", 404, "no such trial"),
        ("/runs/latest/trials/0/9", 404, "no such episode"),
        ("/runs/latest/rounds?colour=red", 400, "no field 'colour'"),
        ("/runs/latest/rounds?after=x", 400, "TRIAL.POSITION.TURN"),
        ("/runs/latest/rounds?arm.in=[[]]", 400, "JSON list"),
        ("/runs/latest/rounds?q=" + "x" * 201, 400, "at most 200"),
        ("/a/b/c/d/e", 404, "no such page"),
    ],
)
def test_a_wrong_address_is_explained_and_prints_nothing(site, path, status, said, capsys):
    assert said in text_of(site.get(path, status))
    assert capsys.readouterr() == ("", "")


def test_it_sees_the_first_run_as_it_is_played_stopped_and_resumed(dashboard, tmp_path):
    seen, stop = [], [True]

    class Watcher(Defender):
        def defend(self, prompt):
            if not seen:
                seen.extend(get(path) for path in ("/", "/runs/latest", "/runs/latest/rounds"))
            elif stop:
                raise FatalError(stop.pop() and "no quota")
            return Decision(False)

    settings = {"experiment": "category", "defenders": "watcher", "rounds": 1, "benign": 0}
    arena = Arena(out=tmp_path / "new", classes={"watcher": Watcher}, writers="none", **settings)
    get = dashboard(arena)
    assert "no runs yet" in get("/").text and not arena.out.exists()
    arena.run()
    assert "running 0 of 16 episodes" in text_of(seen[0]) and "refresh" in seen[0].text
    assert "partial 1 of 16 episodes" in text_of(get("/"))
    assert "Stopped early: watcher: no quota" in text_of(get("/runs/latest"))
    arena.resume("latest")
    assert "rounds 16" in text_of(get("/runs/latest"))


def test_a_report_is_analysed_once(site, monkeypatch):
    first = site.get(f"/runs/{site.category.id}").text
    monkeypatch.setattr(site.arena, "report", None)
    assert site.get(f"/runs/{site.category.id}").text == first


@given(st.dictionaries(st.sampled_from(["arm", "category"]), st.lists(st.text() | st.none())))
def test_a_filter_survives_its_address(where):
    wanted = Filter(where, "a&b", (3, 1, 2))
    assert Filter.parse(wanted.query()[1:]) == wanted


@given(st.sampled_from(["after", "q", "arm", "arm.in", "x"]), st.text('[]".,19-e\\ud8nul&=%'))
def test_any_query_is_read_or_refused(name, value):
    try:
        test, values = Filter.parse(f"{name}={value}").sql()
    except InputError:
        return
    assert test.count("?") == len(values)
