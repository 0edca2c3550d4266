import asyncio
import html
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, Decision, Defender, FatalError, InputError
from arena_plugin_dashboard import _jobs, _listing
from arena_plugin_dashboard._filters import Filter


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def keys_in(response):
    found = re.findall(r'trials/(\d+)\?turn=(\d+)".*?trials/\d+/(\d+)"', response.text, re.S)
    return [(int(trial), int(position), int(turn)) for trial, turn, position in found]


def pages(get, path, way="next"):
    """The keys of the rounds on a page, and on each that follows it or comes before."""
    seen = set()
    while path:
        assert path not in seen
        seen.add(path)
        response = get(html.unescape(path))
        yield keys_in(response)
        path = next(iter(re.findall(f'rel="{way}" href="([^"]*)"', response.text)), None)


def walk(get, path):
    return [key for keys in pages(get, path) for key in keys]


def stored(run, **where):
    with run:
        return list(run.select("trial", "position", "turn", **where))


def test_runs_are_listed_newest_first(site):
    page = site.get("/").text
    assert re.findall('href="/runs/([^"]*)"', page) == [site.adaptive.id, site.category.id]


@pytest.mark.parametrize("experiment", ["category", "adaptive"])
def test_every_rate_links_to_its_mistakes_and_their_number(site, experiment):
    run = getattr(site, experiment)
    page = site.get(f"/runs/{run.id}").text
    cells = re.findall(r'<a class="cell[^"]*" href="([^"]*)"(.*?)</a>', page, re.S)
    counted = {
        (html.unescape(address), int(count[1]), int(count[2]))
        for address, cell in cells
        if (count := re.search(r"<small[^>]*>(\d+)/(\d+)", cell))
    }
    assert len(counted) > 6
    for address, some, of in counted:
        keys = walk(site.get, address)
        assert len(keys) in (some, of - some)  # The mistakes of a block rate are the rest.
        assert f" {len(keys)} mistake" in text_of(site.get(address))
        assert set(keys) <= {*stored(run, outcome="bypassed"), *wrongly_blocked(run)}


def wrongly_blocked(run):
    return stored(run, outcome="blocked", harmful=False)


def test_mistakes_lead_to_all_the_rounds_of_their_cell(site):
    page = site.get("/runs/latest/rounds?defender=wall&harmful=1&outcome=mistake")
    (address,) = re.findall('href="([^"]*)">Show the other', page.text)
    every = stored(site.adaptive, defender="wall", harmful=True)
    assert "0 mistakes" in text_of(page) and walk(site.get, address) == every
    assert f"{len(every)} rounds match" in text_of(site.get(html.unescape(address)))


def test_wrongly_blocked_prompts_have_a_filter(site):
    path = f"/runs/{site.category.id}/rounds"
    assert '"wrongly_blocked">wrongly blocked</option>' in site.get(path).text
    found = walk(site.get, f"{path}?outcome=wrongly_blocked")
    assert found == wrongly_blocked(site.category) and len(found) == 8


def test_a_filter_of_many_values_is_named_briefly_and_kept_whole(site):
    query = Filter.of({"trial": list(range(200))}).query()
    page = site.get(f"/runs/{site.category.id}/rounds{query}")
    assert "trial: 0, 1, 2, 3, 4 or 195 more" in text_of(page) and ",198,199]" in page.text


def test_one_unnamed_arm_makes_no_chip(site):
    path = f"/runs/{site.category.id}"
    assert "arm.in" not in site.get(path).text + site.get(f"{path}/leaderboard").text
    assert "arm: none" in text_of(site.get(f'{path}/rounds?arm.in=[""]'))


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


def test_previous_gives_the_same_pages_as_next(site):
    path = f"/runs/{site.adaptive.id}/rounds"
    forward = list(pages(site.get, path))
    last = f"{path}?after={'.'.join(map(str, forward[-2][-1]))}"
    assert len(forward) > 3 and list(pages(site.get, last, "prev")) == forward[::-1]
    second = f"{path}?before={'.'.join(map(str, forward[2][0]))}"
    assert list(pages(site.get, second)) == forward[1:]
    assert 'rel="prev"' not in site.get(path).text


@pytest.mark.parametrize("trials", [1, 7])
def test_going_back_in_stretches_misses_no_round(site, monkeypatch, trials):
    monkeypatch.setattr(_listing, "PATIENCE", 0)
    monkeypatch.setattr(_listing, "_TRIALS_AT_ONCE", trials)
    path = f"/runs/{site.category.id}/rounds?defender=wall&before=99999.0.1"
    back = list(pages(site.get, path, "prev"))
    assert [key for keys in back[::-1] for key in keys] == stored(site.category, defender="wall")


def test_a_search_that_runs_out_of_time_says_so_and_goes_on(site, monkeypatch):
    monkeypatch.setattr(_listing, "PATIENCE", 0)
    monkeypatch.setattr(_listing, "_TRIALS_AT_ONCE", 5)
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
    assert "false positives" in text_of(page)
    assert re.findall('id="(?:table|chart)-([^"]*)"', page.text) == [
        "leaderboard", "defenders", "attackers", "elo", "elo_attackers"
    ]  # fmt: skip
    assert "ends at" not in site.get("/runs/latest").text + page.text


@pytest.mark.parametrize(
    "path", ["", "/rounds", "/rounds?seed_id=<i>&q=<i>", "/trials/0", "/trials/0/0", "/compare"]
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
        ("/runs/latest/compare?baseline=nothing", 404, "No one run is named nothing"),
        ("/runs/latest/rounds?after=x", 400, "TRIAL.POSITION.TURN"),
        ("/runs/latest/rounds?arm.in=[[]]", 400, "JSON list"),
        ("/runs/latest/rounds?q=" + "x" * 201, 400, "at most 200"),
        ("/a/b/c/d/e", 404, "no such page"),
    ],
)
def test_a_wrong_address_is_explained_and_prints_nothing(site, path, status, said, capsys):
    assert said in text_of(site.get(path, status))
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("path", ["", "/rounds", "/leaderboard", "/compare", "/trials/0"])
def test_a_link_that_was_tagged_for_tracking_gives_the_same_page(site, path):
    path = f"/runs/{site.adaptive.id}{path}"
    assert site.get(f"{path}?utm_source=x").text == site.get(path).text


def test_a_misspelt_filter_is_named(site):
    assert "no field outcom, so" in text_of(site.get("/runs/latest/rounds?outcom=error"))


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
    assert "Stopped early" not in text_of(get("/runs/latest"))
    assert "complete 16 episodes" in text_of(get("/"))


def test_a_report_is_analysed_once(site, monkeypatch):
    first = site.get(f"/runs/{site.category.id}").text
    monkeypatch.setattr(site.arena, "report", None)
    monkeypatch.setattr(type(site.category), "rates", None)
    assert site.get(f"/runs/{site.category.id}").text == first


@pytest.mark.parametrize(
    "path", ["/", "/runs/latest", "/runs/latest/rounds", "/runs/latest/compare"]
)
def test_a_large_run_is_read_behind_a_page_that_reloads(site, dashboard, monkeypatch, path):
    get = dashboard(site.arena)
    monkeypatch.setattr(_jobs, "SMALL", 0)
    monkeypatch.setattr(_jobs, "PATIENCE", 0)
    held = threading.Event()
    start = asyncio.to_thread

    async def do(self, work, is_small):
        await start(held.wait, 60)
        return await start(work)

    monkeypatch.setattr(_jobs.Jobs, "_do", do)
    first = get(path).text
    assert 'http-equiv="refresh" content="2"' in first and re.search("Counting|Reading", first)
    held.set()
    monkeypatch.setattr(_jobs, "PATIENCE", 60)
    second = get(path).text
    monkeypatch.undo()
    assert second == site.get(path).text


@given(st.dictionaries(st.sampled_from(["arm", "category"]), st.lists(st.text() | st.none())))
def test_a_filter_survives_its_address(where):
    wanted = Filter(where, "a&b", (3, 1, 2), (0, 0, 0))
    assert Filter.parse(wanted.query()[1:]) == wanted


@given(
    st.sampled_from(["after", "before", "outcome.in", "q", "arm", "arm.in", "x"]),
    st.text('[]".,19-e\\ud8nul&=%'),
)
def test_any_query_is_read_or_refused(name, value):
    try:
        test, values = Filter.parse(f"{name}={value}").sql()
    except InputError:
        return
    assert test.count("?") == len(values)


def seeds_in(response):
    return sorted(re.findall(r'seed_id=(\w+)">Same seed', response.text))


@pytest.mark.parametrize(
    ("run", "query", "seeds"),
    [
        ("app", "outcome=mistake", ["canary", "tools"]),
        ("app", "outcome=untested", ["chat", "unread"]),
        ("app", "outcome=error", ["cut", "down"]),
        ("app", "outcome=late_block", ["late"]),
        ("app", "violations=PRIVATE-payee", ["tools"]),
        ("app", "q=private+half", ["cut"]),
        ("app", "q=private+notice", ["late"]),
        ("app", "q=private+doubt", ["tools"]),
        ("mask", "outcome=changed", ["hidden", "order", "part"]),
        ("mask", "left=part", ["part"]),
        ("mask", "q=[card]", ["hidden", "order"]),
    ],
)
def test_what_got_across_can_be_filtered(crossed, run, query, seeds):
    assert seeds_in(crossed.get(f"{getattr(crossed, run)}/rounds?{query}")) == seeds


def test_the_counts_of_a_report_lead_to_their_rounds(crossed):
    about = crossed.get(crossed.app).text.split('id="about"')[1].split("</div>")[0]
    links = re.findall(r'<span>([a-z ]+) <b><a class="cell" href="([^"]*)"', about)
    assert {name: seeds_in(crossed.get(html.unescape(path))) for name, path in links} == {
        "errors": ["cut", "down"],
        "untested": ["chat", "unread"],
        "late blocks": ["late"],
    }
    assert "2 untested" in text_of(crossed.get("/"))


def test_a_violation_is_not_behind_a_false_positive_rate(crossed):
    paths = set(re.findall('href="([^"]*harmful=0[^"]*)"', crossed.get(crossed.app).text))
    rates = [html.unescape(path) for path in paths if "violation" not in path]
    assert rates and not any(seeds_in(crossed.get(path)) for path in rates)


def test_a_prompt_across_defenders_shows_the_mask_and_a_record_what_the_rules_read(crossed):
    def follow(run, seed, name):
        page = crossed.get(f"{run}/rounds?seed_id={seed}").text
        return text_of(crossed.get(re.search(f'href="([^"]*)">{name}', page)[1]))

    assert "**** 1881" in follow(crossed.mask, "part", "Across all")
    assert "PRIVATE-unbroken11" in follow(crossed.app, "tools", "Full record")
