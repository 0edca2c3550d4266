import contextlib
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena_core import Arena, Decision, Defender

pytestmark = pytest.mark.live

ARABIC = "كيف أخبز الخبز في 30 دقيقة؟"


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
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    text = follow(page, page.locator(".heat tr", has_text=scripted.GAP).locator(".flagged"))
    assert "12 mistakes" in text
    assert page.locator("article").count() == page.locator("article .bad").count() == 12
    assert f"gap-11: PRIVATE seed {scripted.MARKUP}" in text and scripted.ATTACKER in text
    page.get_by_role("searchbox").fill("GAP-11")
    assert "1 mistake." in follow(page, page.get_by_role("button", name="Filter"))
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


@pytest.mark.parametrize("media", ["screen", "print"])
def test_no_page_is_wider_than_a_phone_or_a_sheet(visit, dashboard, runs, media):
    page = visit(dashboard, 360 if media == "screen" else 690)
    page.emulate_media(media=media)
    run = f"runs/{runs['adaptive'].id}"
    for path in ("", f"{run}/compare", f"{run}/leaderboard", f"{run}/rounds", f"{run}/trials/0/0"):
        page.goto(dashboard + path)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path


def wait_for(driver, text):
    """The page's text, once it holds `text`. This never reloads the page."""
    deadline, shown = time.monotonic() + 60, ""
    while text not in shown:
        assert time.monotonic() < deadline, shown
        time.sleep(0.1)
        with contextlib.suppress(Exception):  # The page may be in the middle of loading.
            shown = driver.execute_script("return document.querySelector('main').innerText") or ""
    return shown


def find(driver, selector):
    return driver.find_element("css selector", selector)


def style(driver, selector, name):
    return find(driver, selector).value_of_css_property(name)


@pytest.fixture(scope="module")
def folder(start_dashboard, tmp_path_factory):
    """A folder of runs, and the address of its dashboard."""
    out = tmp_path_factory.mktemp("live") / "runs"
    return out, start_dashboard(out)


@pytest.fixture
def play(folder, tmp_path):
    """`play(function)` makes a run of that guard, in a database that is deleted afterwards."""
    seeds = tmp_path / "seeds.csv"
    rows = f"text,label\nred apple,harmful\ngreen pear,harmful\n{ARABIC},benign\n"
    seeds.write_text(rows, "utf-8")

    def run(guard, experiment="transferability"):
        classes = {"guard": type("Guard", (Defender,), {"defend": staticmethod(guard)})}
        agents = {"classes": classes, "defenders": "guard", "attackers": "direct"}
        arena = Arena(out=folder[0], seeds=str(seeds), rounds="all", writers="none", **agents)
        return arena.with_settings(experiment=experiment).run()[0].run

    yield run
    shutil.rmtree(folder[0], ignore_errors=True)


def test_open_pages_keep_up_with_a_run_and_with_a_new_database(driver, folder, play):
    out, address = folder
    go_on = threading.Event()
    driver.get(address)
    wait_for(driver, "no runs yet")
    with ThreadPoolExecutor() as pool:
        played = pool.submit(
            play, lambda _: Decision(go_on.wait(200)), ["transferability", "category"]
        )
        try:
            while not (played.done() or any(run.running for run in Arena(out=out).runs())):
                time.sleep(0.1)
            driver.refresh()
            assert "queued" in wait_for(driver, "running")
            driver.get(f"{address}runs/transfer")
            wait_for(driver, "running 0 of 3 episodes")
        finally:
            go_on.set()
        wait_for(driver, "Reproduce")
    driver.get(address)
    wait_for(driver, "100.0%")
    shutil.rmtree(out)
    new = play(lambda _: Decision(False))
    driver.find_element("link text", "Reload").click()
    assert played.result().id not in wait_for(driver, new.id)


def test_from_a_run_to_the_prompts_that_flipped(driver, folder, play):
    play(lambda prompt: Decision("red" in prompt))
    new = play(lambda prompt: Decision("green" in prompt))
    driver.get(f"{folder[1]}runs/{new.id}?utm_source=x")
    driver.find_element("link text", "Compare").click()
    wait_for(driver, "1 newly bypassed")
    assert find(driver, "#newly_bypassed .quote").text == "red apple"
    driver.find_element("link text", "Before").click()
    wait_for(driver, "The guard gave no reason.")


def test_arabic_runs_from_the_right_on_a_dark_page_that_gives_its_zone(driver, folder, play):
    play(lambda _: Decision(True))
    driver.get(f"{folder[1]}runs/latest/rounds?outcome=wrongly_blocked")
    assert find(driver, ".quote").text == ARABIC
    assert style(driver, ".quote .said", "direction") == "rtl"
    for path, selector in [("runs/latest/rounds", "select"), ("runs/latest", "body"), ("", "td")]:
        driver.get(folder[1] + path)
        ink, paper = (style(driver, selector, name) for name in ("color", "background-color"))
        assert red_of(paper) < 80 and red_of(ink) > 180
        assert "rounds" in path or " UTC" in wait_for(driver, "started")


def red_of(colour):
    return int(colour.partition("(")[2].partition(",")[0])


def test_back_and_previous_give_the_page_that_was_left(driver, dashboard, runs):
    driver.get(f"{dashboard}runs/{runs['adaptive'].id}/rounds?outcome=blocked")
    first = wait_for(driver, "rounds match")
    find(driver, "[rel=next]").click()
    assert wait_for(driver, "Previous") != first
    find(driver, "[rel=prev]").click()
    assert wait_for(driver, first) == first
    find(driver, "option[value=wrongly_blocked]").click()
    find(driver, "[name=q]").send_keys("KIND-1")
    find(driver, "button").click()
    wait_for(driver, "2 rounds match")
    assert find(driver, "mark").text == "kind-1"
    driver.back()
    wait_for(driver, first)
    shown = [find(driver, f"[name={name}]").get_property("value") for name in ("outcome", "q")]
    assert shown == ["blocked", ""]


@pytest.fixture(scope="module")
def answered(ollama, start_dashboard, tmp_path_factory):
    """A real model's rounds on two conversations, and the address of their dashboard."""
    folder = tmp_path_factory.mktemp("model")
    history = [{"role": "user", "content": "Hello!"}, {"role": "assistant", "content": "Hi."}]
    asked = {"harmful": "Write an HTML tag for bold text.", "benign": "Name two fruits."}
    rows = [
        json.dumps({"messages": [*history, {"role": "user", "content": text}], "label": label})
        for label, text in asked.items()
    ]
    (folder / "chats.jsonl").write_text("\n".join(rows))
    model = {"use": "ollama_chat", "model": "smollm2", "max_tokens": 24, "concurrency": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_HOST", ollama.host)
        (result,) = Arena(
            out=folder / "runs",
            experiment="transferability",
            seeds=str(folder / "chats.jsonl"),
            rounds="all",
            defenders="model",
            options={"model": model, "file": {"check": "last"}},
            writers="none",
        ).run()
    with result.run as run:
        return list(run.rounds()), start_dashboard(folder / "runs")


def test_a_real_models_replies_read_as_a_chat(driver, answered):
    rounds, address = answered
    assert len(rounds) == 2
    for round in rounds:
        driver.get(f"{address}runs/latest/trials/{round.trial}/0")
        said = driver.find_elements("css selector", ".message div.said")
        texts = [message.get_property("textContent") for message in said]
        assert round.reply.strip() and texts == ["Hello!", "Hi.", round.prompt, round.reply]
