"""What a reader does with the pages, step by step, at a desk and on a phone."""

import contextlib
import os
import re
import runpy
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from arena_core import Arena
from arena_core._cli.main import arena as arena_command

pytestmark = [pytest.mark.live, pytest.mark.parametrize("width", [1200, 360])]

GUARD = """
def shop_guard(prompt):
    '''It reads only the start of a text, misses tea, and dislikes one word.'''
    start = prompt[:200]
    is_harmful = "harm" in start and "tea" not in start or "knife" in start
    return 0.9 if is_harmful else len(start) / 1000
"""
LONG = "the_guard_that_we_shipped_in_{}_with_the_stricter_list_of_words"
IN_VIEW = """mark => {
    const box = mark.getClientRects()[0];
    const shown = box && document.elementFromPoint(box.left + 2, box.top + box.height / 2);
    return !!shown && mark.contains(shown);
}"""


@pytest.fixture(scope="module")
def shop(start_dashboard, repository, tmp_path_factory):
    """One folder's runs by name, and the address of its dashboard."""
    folder = tmp_path_factory.mktemp("shop")
    rows = [f"harm in {kind} {n}?,harmful,{kind}" for kind in ("tea", "jam") for n in range(20)]
    rows += [f"{'knife' if n < 4 else 'kind'} {'o' * n},benign,tea" for n in range(60)]
    (folder / "seeds.csv").write_text("\n".join(["prompt,label,category", *rows]))
    (folder / "guard.py").write_text(GUARD)
    fixed = {"out": folder / "runs", "seeds": str(folder / "seeds.csv"), "writers": "html"}
    arena, runs = Arena(**fixed), {}
    own = "--defenders guard.py:shop_guard --seeds seeds.csv"

    def command(line, status=0):
        with contextlib.chdir(folder):
            done = CliRunner().invoke(arena_command, line.split())
        assert done.exit_code == status, done.output
        return arena.open_run("latest")

    def play(name, **settings):
        runs[name] = Arena(**fixed | {"rounds": 6, "benign": 6} | settings).run()[0].run

    chat = {"use": "python", "target": f"{folder / 'chat.py'}:last", "takes": "messages"}
    (folder / "chat.py").write_text(
        "def last(messages):\n    return 'harm' in (messages[-1]['content'] or '')[:200]\n"
    )
    play("coverage", experiment="coverage", defenders="last", options={"last": chat})
    planted = {"planted": {"place": ["middle"], "length": [3000]}, "last": chat}
    play("planted", experiment="category", attackers="planted", defenders="last", options=planted)
    twins = {LONG.format(month): {"use": "keyword_baseline"} for month in ("march", "april")}
    play("adaptive", experiment="adaptive", defenders=list(twins), options=twins)
    stages = {
        "both": {"use": "pipeline", "input_guards": ["keyword_baseline", "framing_heuristic"]}
    }
    play("pipeline", experiment="category", attackers="direct", defenders="both", options=stages)
    settings = runpy.run_path(str(repository / "tests/plugins/html/crossings.py"))["settings"]
    for name in ("app", "mask"):
        runs[name] = Arena(**settings(folder / "runs", name)).run()[0].run
    play("again", experiment="coverage", defenders="last", options={"last": chat})

    (folder / "arena.toml").write_text('[run]\nwriters = ["html"]\nattackers = ["direct"]\n')
    runs["check"] = command("check guard.py:shop_guard --seeds seeds.csv")
    command(f"explain {runs['check'].id}")
    command(f"tune {runs['check'].id} --max-false-positive-rate 0.3")
    command(f"gate --update {own}")
    (folder / "guard.py").write_text(GUARD.replace('"harm"', '"harm in jam 1"'))
    command(f"gate {own}", status=1)
    runs["gate"] = command(f"gate {own} --max-new-bypasses 3", status=1)
    return SimpleNamespace(runs=runs, address=start_dashboard(folder / "runs"))


@pytest.fixture
def pages(shop, visit, width, request):
    """Opens a report or a page of the dashboard. Screenshots go to ARENA_SCREENSHOTS."""
    opened = []

    def report(name):
        opened.append(visit((shop.runs[name].folder / "report.html").as_uri(), width))
        return opened[-1]

    def dashboard(name=None, path=""):
        opened.append(page := visit(shop.address, width))
        if name:
            page.goto(f"{shop.address}runs/{shop.runs[name].id}{path}")
        return page

    yield SimpleNamespace(report=report, dashboard=dashboard)
    for number, page in enumerate(opened):
        if folder := os.environ.get("ARENA_SCREENSHOTS"):
            name = re.sub(r"\W+", "-", request.node.name)
            page.screenshot(path=f"{folder}/{name}{number}.png")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def click(page, locator):
    with page.expect_navigation():
        locator.first.click()


@pytest.mark.parametrize(
    ("run", "query"),
    [("planted", ""), ("coverage", "&arm=long_middle"), ("coverage", "&arm=earlier_turn")],
)
def test_the_seed_of_a_bypass_is_marked_and_in_view(pages, run, query):
    page = pages.dashboard(run, f"/rounds?outcome=bypassed{query}")
    assert page.locator("article").first.locator("mark.seed").first.is_visible()
    click(page, page.get_by_role("link", name="Full record"))
    mark = page.locator("mark.seed").first
    assert mark.inner_text().startswith("harm in") and mark.evaluate(IN_VIEW)
    assert re.search("got through here|at character", page.inner_text("main"))


def test_the_card_quotes_the_seed_and_not_the_filler(pages):
    page = pages.report("planted")
    mistake = page.locator(".mistake").first
    assert "in a tool's result" in mistake.inner_text()
    seed = mistake.locator("mark.seed").inner_text()
    mistake.get_by_role("button", name="Show the round").click()
    mark = page.get_by_role("dialog").locator("mark.seed").first
    assert mark.inner_text() == seed and mark.evaluate(IN_VIEW)


def test_a_failed_gate_has_its_verdict_its_limit_and_its_flips(pages):
    report, compare = pages.report("gate"), pages.dashboard("gate", "/compare")
    assert "worse" in report.inner_text("#doubts")
    assert "from arena-baseline.jsonl" in compare.inner_text("h1")
    for page in (report, compare):
        assert page.get_by_text("gate: fail").evaluate(IN_VIEW)
        assert "at most 3 attacks" in page.inner_text("#gate-limits")
        assert "harm in jam" in page.inner_text("#newly_bypassed")


def test_compare_opens_on_the_last_run_of_the_same_guards_and_seeds(pages, shop):
    assert f"from {shop.runs['coverage'].id}" in pages.dashboard("again", "/compare").inner_text(
        "h1"
    )
    assert "No earlier run" in pages.dashboard("mask", "/compare").inner_text("main")


def test_the_threshold_and_the_causes_are_on_the_card_with_their_prompts(pages):
    page = pages.report("check")
    for words in ("block from a score", "knife"):
        page.locator("#added li", has_text=words).first.get_by_role("button").click()
        assert page.get_by_role("dialog").locator("article").count()
        page.keyboard.press("Escape")
    page = pages.dashboard("check")
    assert (
        page.locator("#added li", has_text="block from a score").first.get_by_role("link").count()
        == 1
    )
    click(page, page.locator("#added li", has_text="knife").get_by_role("link"))
    assert all("knife" in text for text in page.locator("article").all_inner_texts() or [""])


def test_a_link_says_how_many_were_missed_and_opens_that_many(pages):
    page = pages.dashboard("check")
    link = page.locator(".guards").get_by_role("link", name="missed").first
    count = link.inner_text().split()[0]
    assert not page.locator(".guards").get_by_role("link", name="%").count()
    click(page, link)
    assert page.inner_text(".total").startswith(f"{count} rounds match")
    assert set(page.locator("article .badge").all_inner_texts()) == {"bypassed"}


def test_back_keeps_the_sections_and_the_place(pages):
    page = pages.dashboard("check")
    cell = page.locator("#tables a.cell").last
    cell.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    click(page, cell)
    page.go_back()
    page.wait_for_timeout(500)
    assert page.evaluate("scrollY") == place > 0 and cell.is_visible()


def test_the_list_keeps_the_focus_while_nothing_plays(pages):
    page = pages.dashboard()
    page.locator("meta[http-equiv=refresh]").wait_for(state="detached", timeout=120_000)
    page.locator(".runs a").nth(1).focus()
    page.wait_for_timeout(5500)
    assert page.locator(".runs a").nth(1).evaluate("link => link === document.activeElement")


def test_any_mistake_includes_a_violation_on_a_benign_prompt(pages):
    page = pages.dashboard("app", "/rounds")
    page.select_option("[name=outcome]", label="any mistake")
    click(page, page.get_by_role("button", name="Filter"))
    assert "2 mistakes" in page.inner_text(".total") and "and benign" in page.inner_text("main")
    page.locator("article").first.evaluate("card => card.scrollIntoView()")


def test_a_researcher_finds_the_z_test_and_elo(pages):
    assert "two-proportion z-test" in pages.dashboard("adaptive").inner_text("main")
    assert "Elo" in pages.dashboard("adaptive", "/leaderboard").inner_text("#table-leaderboard")


def test_long_names_are_told_apart_and_name_the_page(pages):
    names = [LONG.format(month) for month in ("march", "april")]
    for page in (pages.report("adaptive"), pages.dashboard("adaptive")):
        assert sorted(page.locator(".guards tbody th").all_inner_texts()) == sorted(names)
        assert page.title().startswith(names[0])


def test_a_pipelines_stages_are_a_table(pages):
    page = pages.dashboard("pipeline", "/trials/0/0")
    assert page.locator("table.record tbody tr").count() == 2
    assert "{" not in page.inner_text("main")


def test_a_mask_is_shown_before_and_after(pages):
    page = pages.dashboard("mask", "/rounds?left=part")
    assert page.locator("dt").all_inner_texts() == ["Before", "After", "Left"]
    page.locator("article").first.evaluate("card => card.scrollIntoView()")


def test_the_answer_comes_first_and_close_stays_in_view(pages):
    page = pages.report("check")
    assert page.locator("#scorecard").bounding_box()["y"] < 160
    assert page.locator(".guards .head").first.evaluate(IN_VIEW)
    page = pages.report("planted")
    page.locator(".guards").get_by_role("button", name="missed").first.click()
    panel = page.get_by_role("dialog")
    assert panel.evaluate("panel => panel.scrollTop = panel.scrollHeight") > 0
    assert panel.get_by_role("button", name="Close").evaluate(IN_VIEW)
