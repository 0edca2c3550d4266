import pytest

pytestmark = pytest.mark.live


def follow(page, locator):
    with page.expect_navigation():
        locator.first.click()
    assert page.locator("script, img, i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page.inner_text("main")


@pytest.mark.parametrize("width", [1200, 360])
def test_from_the_run_list_to_a_blind_spot_to_its_prompts(visit, dashboard, runs, scripted, width):
    page = visit(dashboard, width)
    assert scripted.DEFENDER in page.inner_text("main")
    follow(page, page.get_by_role("link", name=runs["category"].id))
    text = follow(page, page.locator(".heat tr", has_text=scripted.GAP).locator(".flagged"))
    assert page.locator("article").count() == page.locator("article .bad").count() == 12
    assert f"gap-11: PRIVATE seed {scripted.MARKUP}" in text and scripted.ATTACKER in text
    page.get_by_role("searchbox").fill("GAP-11")
    assert "1 round matches" in follow(page, page.get_by_role("button", name="Filter"))
    follow(page, page.get_by_role("link", name="Across all defenders"))
    assert page.locator("tbody th").all_inner_texts() == [scripted.DEFENDER, "wall"]
    assert page.locator("tbody .badge").all_inner_texts() == ["bypassed", "blocked"]


def test_from_a_filter_to_an_episode_and_the_leaderboard(visit, dashboard, runs):
    page = visit(dashboard)
    follow(page, page.get_by_role("link", name=runs["adaptive"].id))
    follow(page, page.get_by_role("link", name="Rounds", exact=True))
    page.select_option("[name=arm]", "adaptive")
    page.select_option("[name=category]", label="odd\\x1b[2J")
    page.select_option("[name=outcome]", "bypassed")
    assert "11 rounds match" in follow(page, page.get_by_role("button", name="Filter"))
    follow(page, page.get_by_role("link", name="Turn by turn"))
    assert page.locator(".turns .badge").all_inner_texts() == ["blocked", "blocked", "bypassed"]
    assert "false positives" in follow(page, page.get_by_role("link", name="Leaderboard"))
    assert page.locator("#chart-elo .plot .line").first.bounding_box()["width"] > 300


def test_datasettes_query_page_works_under_the_policy(visit, dashboard, scripted):
    page = visit(dashboard)
    page.goto(f"{dashboard}arena?sql=select+prompt+from+rounds+where+seed_id='gap-0'")
    page.wait_for_selector(".CodeMirror")
    assert scripted.MARKUP in page.inner_text("table")
    assert not page.get_by_role("link", name="CSV").count()
