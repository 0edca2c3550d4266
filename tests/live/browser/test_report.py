import pytest

pytestmark = pytest.mark.live


def address(run):
    return (run.folder / "report.html").as_uri()


def test_a_blind_spot_leads_to_its_prompts_by_keyboard_alone(visit, runs, scripted):
    page = visit(address(runs["category"]))
    assert "PRIVATE" not in page.inner_text("body")
    spot = page.locator(".heat tr", has_text=scripted.GAP).locator(".flagged")
    for _ in range(20):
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
    page.locator("summary", has_text="Wrongly blocked").press("Enter")
    assert "kind-0: PRIVATE" in page.inner_text("#examples")


def test_the_policy_admits_the_style_and_the_charts_have_their_size(visit, runs):
    page = visit(address(runs["category"]))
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
    assert page.evaluate(overflowing) == []
    page.set_viewport_size({"width": 690, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print")
    assert page.evaluate(overflowing) == []
    assert page.locator("#reproduce pre").is_visible() and not page.is_visible("#examples")
