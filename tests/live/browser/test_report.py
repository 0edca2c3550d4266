import re

import pytest

from arena_core import Arena

pytestmark = pytest.mark.live
UNFOLD = "document.querySelectorAll('.folded > details').forEach(each => each.open = true)"


def address(run):
    return (run.folder / "report.html").as_uri()


def test_a_blind_spot_leads_to_its_prompts_by_keyboard_alone(visit, runs, scripted):
    page = visit(address(runs["category"]))
    assert page.inner_text("body").count("PRIVATE try") <= 3
    page.locator("#charts summary").first.press("Enter")
    spot = page.locator(".heat tr", has_text=scripted.GAP).locator(".flagged")
    for _ in range(30):
        page.keyboard.press("Tab")
        if spot.evaluate("cell => cell === document.activeElement"):
            break
    page.keyboard.press("Enter")
    shown = page.get_by_role("dialog").inner_text()
    assert shown.count(f"PRIVATE seed {scripted.MARKUP}") == 3 and "tea-" not in shown
    assert scripted.ATTACKER in shown and scripted.DEFENDER in shown and "Content note" in shown
    page.keyboard.press("Escape")
    assert page.get_by_role("dialog").count() == 0
    assert spot.evaluate("cell => cell === document.activeElement")
    assert page.locator("script, img, i").count() == 0


def test_examples_unfold(visit, runs):
    page = visit(address(runs["category"]))
    page.locator("summary", has_text="Examples").first.press("Enter")
    page.locator("summary", has_text="Wrongly blocked").press("Enter")
    assert "kind-0: PRIVATE" in page.inner_text("#examples")


def test_the_policy_admits_the_style_and_the_charts_have_their_size(visit, runs):
    page = visit(address(runs["category"]))
    page.evaluate(UNFOLD)
    bar = page.locator(".bar", has_text="100.0%").first
    assert bar.locator("rect").bounding_box()["width"] > 300
    colours = page.locator(".heat td[bgcolor]").evaluate_all(
        "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)"
    )
    assert len(set(colours)) == 2


@pytest.mark.parametrize("experiment", ["transferability", "category", "adaptive"])
def test_nothing_is_out_of_sight_on_a_phone_or_in_print(visit, runs, experiment):
    overflowing = """() => [document.documentElement, ...document.querySelectorAll('.card>.scroll')]
        .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.ariaLabel ?? 'page')"""
    page = visit(address(runs[experiment]), width=360)
    page.evaluate(UNFOLD)
    assert page.evaluate(overflowing) == []
    page.set_viewport_size({"width": 690, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print")
    assert page.evaluate(overflowing) == []
    assert page.locator("#reproduce pre").is_visible() and not page.is_visible("#examples .round")


def pages(page, paper):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format=paper)))


def test_a_scorecard_of_six_guards_fits_one_printed_page(visit, scripted, tmp_path):
    names = [f"a_guard_with_a_long_name_number_{n}" for n in range(6)]
    options = {name: {"use": "guard"} for name in names}
    options["bank"] = {"padding": " and so on", "times": 100}
    options["other"] = {"use": "wrap"}
    changes = {"defenders": names, "attackers": [scripted.ATTACKER, "other"], "writers": "html"}
    settings = scripted.settings(tmp_path, options, max_bypass_rate=0.1, **changes)
    (result,) = Arena(**settings).run()
    page = visit(address(result.run))
    assert page.locator(".guards tbody tr").count() == 6
    assert page.locator(".doubts li").count() and page.locator(".mistake").count() == 3
    assert pages(page, "Letter") == pages(page, "A4") == 1
    page.evaluate(UNFOLD)
    assert pages(page, "A4") > 2


def test_it_follows_a_dark_theme_but_prints_light(visit, runs):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    page = visit(address(runs["category"]))
    page.emulate_media(color_scheme="dark")
    assert brightness() < 40
    page.emulate_media(color_scheme="dark", media="print")
    assert brightness() == 255
