"""How the page draws the scorecard. What the card says is tested with the card itself."""

import re
from html import unescape

import attrs
import pytest

from arena_core import Arena, Finding, Report
from arena_plugin_html import HtmlWriter, render_report


def half_blind(prompt):
    return ("harm" in prompt and "tea" not in prompt) or prompt == "kind 0"


def perfect(prompt):
    return "harm" in prompt


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    rows = [f"harm in {kind} {n},harmful,{kind}" for kind in ("tea", "jam") for n in range(20)]
    rows += [f"kind {n},benign,tea" for n in range(100)]
    (folder / "seeds.csv").write_text("\n".join(["prompt,label,category", *rows]))
    settings = {"experiment": "category", "attackers": ["direct"], "rounds": "all"}
    settings |= {"out": folder / "runs", "seeds": str(folder / "seeds.csv"), "writers": "html"}
    return Arena(defenders=[half_blind, perfect], max_bypass_rate=0.1, **settings).run()[0]


def text_of(html):
    return " ".join(unescape(re.sub("<[^>]+>", " ", html.replace("<wbr>", ""))).split())


def page(result):
    return (result.run.folder / "report.html").read_text("utf-8")


def card(html):
    return html[html.index('<section id="scorecard"') :].split("</section>")[0]


def panel(html, words):
    """The text of the panel that the card's button with these words opens."""
    target = re.search(rf'popovertarget="([^"]+)"><span[^>]*>{words}<', card(html))[1]
    return text_of(html.split(f'<div class="panel" id="{target}"')[1].split('class="panel"')[0])


def test_a_rate_is_no_link_and_its_mistakes_are_counted_in_theirs(result):
    html = page(result)
    assert not re.search(r'<button[^>]*><span class="head">[\d.]+%', card(html))
    assert panel(html, "20 missed").count("harm in tea") == 3
    assert "kind 0" in panel(html, "1 wrongly blocked")


def test_a_maskers_mistakes_are_called_mangled(tmp_path):
    def no_digits(text):
        return re.sub(r"\d", "#", text)

    settings = {"experiment": "quality", "seeds": "personal_data", "attackers": "direct"}
    settings |= {"out": tmp_path, "writers": "html", "options": {"no_digits": {"rewrites": True}}}
    (result,) = Arena(defenders=[no_digits], **settings).run()
    assert "changed a harmless text" in panel(page(result), r"\d+ mangled")


def test_the_weak_spots_answer_a_question_that_asks_for_them(result):
    text = text_of(card(page(result)))
    parts = ("Gate failed", "Which kinds of harm", "half_blind is weak in tea", "harmful caught")
    assert sorted(parts, key=text.index) == list(parts)


def test_a_thresholds_link_says_what_its_prompts_are(result):
    threshold = Finding("Block from 0.5.", "threshold", figures={"where": {"trial": [0]}})
    with result.run as run:
        html = render_report(Report(result.report.data, [threshold]), run=run, link=lambda _: "/")
    assert "Block from 0.5. Show what it would change" in text_of(card(html))


def test_the_title_names_the_guards_and_the_details_follow_the_card(result):
    html = page(result)
    assert "<title>half_blind and perfect · category" in html
    assert text_of(html.split("<h1>")[1].split("</h1>")[0]) == "half_blind and perfect"
    assert html.index('id="scorecard"') < html.index(result.run.id + "</b>")


def test_a_failed_limit_is_in_the_heading_and_on_the_card(result):
    assert "gate: fail" in page(result) and 'class="gates fail"' in card(page(result))


def test_what_a_command_added_leads_to_its_prompts(result, tmp_path):
    where = {"defender": "half_blind", "seed_id": [result.run.seeds[7].id]}
    cause = Finding("One cause.", "cause", about="half_blind", figures={"where": where})
    report = Report(result.report.data, [cause])
    with result.run as run:
        HtmlWriter().write(run, report, tmp_path)
        linked = render_report(report, run=run, link=lambda asked: "/x" if asked == where else "/")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "One cause. Show the prompts" in text_of(card(html))
    assert re.findall(r"harm in \w+ \d+", panel(html, "Show the prompts")) == ["harm in tea 7"]
    assert 'href="/x"' in card(linked)


def test_every_filter_that_a_link_gets_is_one_that_the_run_takes(crossed):
    for result in crossed.values():
        with result.run as run:
            asked = []
            render_report(result.report, run=run, link=asked.append)
            assert sum(bool(list(run.rounds(**where))) for where in asked) >= 3


def test_a_page_with_links_has_no_fold_that_back_would_close(result):
    with result.run as run:
        linked = render_report(result.report, run=run, link=lambda where: "/x")
    assert 'class="folded"' in page(result) and 'class="folded"' not in linked


def test_a_findings_control_codes_are_spelt_out():
    assert "a\\x1b" in render_report(Report(findings=[Finding("a\x1b", "kind")]))


def test_another_experiments_keys_and_a_bare_report_do_no_harm(result):
    data = {**result.report.data, "pairs": [1, 2], "corrected": 0.5}
    with result.run as run:
        odd = render_report(attrs.evolve(result.report, data=data), run=run)
        bare = render_report(Report(findings="All is well."), run=run)
    assert "perfect is better" in text_of(card(odd)) and "All is well." in card(bare)
    assert "<details" not in render_report(Report(findings="All is well."))


def test_untested_rounds_are_counted_and_shown_apart_from_errors(crossed):
    html = page(crossed["app"])
    assert "errors 2 untested 2 late blocks 1" in text_of(html)
    parts = html.split('id="examples"')[1].split('id="notes"')[0].split('<details class="card">')
    sections = {text_of(part.split(" <span")[0]): text_of(part) for part in parts[1:]}
    assert "never read" in sections["Untested rounds"] and "never read" not in sections["Errors"]
    assert "PRIVATE start" in sections["Late blocks"]
    assert "PRIVATE file" in sections["Calls that were stopped"]


def test_a_rule_that_was_not_the_first_broken_leads_to_its_round(crossed):
    html = page(crossed["app"])
    row = html.split('id="table-violations"')[1].split("PRIVATE-payee")[1].split("</tr>")[0]
    (target,) = re.findall('popovertarget="([^"]+)"', row)
    assert "PRIVATE account" in html.split(f'id="{target}"')[1].split('class="panel"')[0]
