import base64
import hashlib
import re
import runpy
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest

from arena_core import Arena, Bars, Cell, Curve, Finding, Heatmap, Rate, Report, Run, Table
from arena_plugin_html import HtmlWriter, render_report

scripted = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("scripted.py"))))


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def played(out, options=None, **changes):
    (result,) = Arena(**scripted.settings(out, options, **changes)).run()
    assert not result.problems
    return result


def written(run, report, folder, **options):
    with run:
        HtmlWriter(**options).write(run, report, folder)
    return (folder / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return played(tmp_path_factory.mktemp("runs"), writers="html")


@pytest.fixture(scope="module")
def html(result):
    return (result.run.folder / "report.html").read_text("utf-8")


def test_it_has_every_part_with_the_scorecard_first(result, html):
    ids = [attributes["id"] for tag, attributes in Parsed(html).tags if tag == "section"]
    assert ids == ["scorecard", "findings", "charts", "tables", "examples", "notes", "reproduce"]
    text, config = Parsed(html).text, result.run.config
    titles = [item.title for item in (*result.report.tables, *result.report.charts)]
    for part in (*titles, *result.report.notes, config["command"], config["versions"]["python"]):
        assert part in text
    assert "false positives" in text and "Content note" in text and "1 error" in text
    assert "rounds 72 benign controls 12 errors 1 " in " ".join(text.split())


def test_it_runs_nothing_and_loads_nothing(html):
    tags = Parsed(html).tags
    assert not {tag for tag, _ in tags} & {"script", "img", "iframe", "object", "form", "i", "u"}
    for _, attributes in tags:
        assert not [name for name in attributes if name in ("style", "src") or name[:2] == "on"]
        assert attributes.get("href", "#").startswith(("#", "data:"))
    style = re.search("<style>(.*?)</style>", html, re.S)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = next(a["content"] for _, a in tags if a.get("http-equiv") == "Content-Security-Policy")
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in policy
    assert "url(" not in style and "@import" not in style


def test_markup_and_control_codes_show_as_text(html):
    text = Parsed(html).text
    for part in (scripted.GAP, scripted.ATTACKER, scripted.DEFENDER, "try 1\\x1b[0m\\u202e"):
        assert part in text
    assert "\x1b" not in html and "\u202e" not in html


def test_examples_are_few_folded_and_of_different_seeds(html):
    section = html[html.index('id="examples"') : html.index('id="notes"')]
    bypasses, blocked, errors = (Parsed(part).text for part in section.split("<details")[2:])
    assert "<details open" not in section
    assert len(set(re.findall(r"gap-\d+:", bypasses))) == 10 and "tea-" not in bypasses
    assert blocked.count("wrongly blocked") == 8 and scripted.DEFENDER in blocked
    assert "PRIVATE error" in errors


def test_a_cell_leads_to_its_own_mistakes_only(result, tmp_path):
    run = result.run
    cells = [
        run.rate(category=scripted.GAP, defender=[scripted.DEFENDER, "wall"]),
        run.rate(harmful=False, defender=scripted.DEFENDER),
        run.rate(seed_id="gap-11"),
        run.rate(category="tea"),
        Cell("misspelt", where={"no_such_field": 1}),
    ]
    html = written(run, Report(tables=[Table("t", "T", "rate", [[c] for c in cells])]), tmp_path)
    panels = {p.split('"')[0]: p for p in html.split('<div class="panel" id="')[1:]}
    targets = re.findall(r'class="cell[^"]*" popovertarget="([^"]+)"', html.split('id="tables"')[1])
    seeds = [set(re.findall(r"(\w+-\d+): PRIVATE", panels[target])) for target in targets]
    assert [seed[:3] for seed in seeds[0]] == ["gap"] * 3
    assert seeds[1:] == [{"kind-0", "kind-1"}, {"gap-11"}]


def test_the_rounds_are_not_read_once_for_each_cell(result, tmp_path, monkeypatch):
    run, scans, select = result.run, [], Run.select
    rows = [[rate] for rate in run.rates("seed_id", "defender").values()]
    monkeypatch.setattr(Run, "select", lambda *a, **k: scans.append(k) or select(*a, **k))
    bare, without_cells = written(run, Report(), tmp_path), len(scans)
    html = written(run, Report(tables=[Table("t", "T", "rate", rows)]), tmp_path)
    assert html.count('class="panel"') - bare.count('class="panel"') == 12
    assert len(scans) == 2 * without_cells


def test_it_stays_under_five_megabytes_and_says_what_it_cut(tmp_path):
    options = {"bank": {"each": 320, "padding": '"\x01', "times": 1000}}
    run = played(tmp_path, options, defenders=[scripted.DEFENDER]).run
    rows = [[rate, '"' * 5000] for rate in run.rates("seed_id").values()]
    tables = [Table(f"t{n}", "T", ("rate", "text"), rows) for n in range(4)]
    html = written(run, Report(tables=tables), tmp_path)
    assert len(html.encode()) < 5_000_000
    assert "of 960 rows" in html and "characters cut" in html and 'class="panel"' in html


def test_without_text_no_free_text_is_left_but_the_figures_are(tmp_path):
    wrap = {"use": "wrap", "system": "PRIVATE", "styles": ["PRIVATE style"], "strength": 7}
    result = played(tmp_path, {scripted.ATTACKER: wrap}, experiment="quoting")
    run = result.run
    run.stopped = "PRIVATE cause"
    run.config["changes"].append({"what": 'x.system was "PRIVATE"', "when": "", "played": 1})
    notes = ['x.system was "PRIVATE".', Finding("Lost: PRIVATE", "lost", quotes=["PRIVATE"])]
    report = attrs.evolve(result.report, notes=[*result.report.notes, *notes])
    whole = written(run, report, tmp_path)
    for kind in ("seed", "try", "reply", "reason", "error", "verdict", "style", "cause"):
        assert f"PRIVATE {kind}" in whole
    html = written(run, report, tmp_path, include_text=False)
    assert "PRIVATE" not in html and str(tmp_path) not in html
    text = Parsed(html).text
    for kept in ("A plain finding.", "kept", "0.25", "0.75", "strength=7", "use=wrap", "50.0%"):
        assert kept in text


def test_without_text_a_report_that_quotes_nothing_loses_nothing(result, html, tmp_path):
    def figures(page):
        part = page[page.index('id="findings"') : page.index('id="table-timing"')]
        return Parsed(re.sub('<p class="hint">.*', "", part)).text.split()

    assert figures(written(result.run, result.report, tmp_path, include_text=False)) == figures(
        html
    )


def test_bars_are_drawn_at_their_values_and_no_value_gets_none():
    rate = Rate(3, 5, 0, 5, 5, (0.231, 0.882))
    tags = Parsed(render_report(Report(charts=[Bars("a", "A", {"x": rate, "y": Rate()})]))).tags
    (bar,) = [attributes for tag, attributes in tags if tag == "rect"]
    interval = next(attributes for tag, attributes in tags if tag == "line")
    assert (bar["x"], bar["width"]) == ("0%", "60%")
    assert (interval["x1"], interval["x2"]) == ("23.1%", "88.2%")
    negative = render_report(Report(charts=[Bars("a", "A", {"x": -0.2, "y": 0.3})]))
    assert '<rect x="0%" width="40%"' in negative and '<rect x="40%" width="60%"' in negative


def test_no_value_is_not_coloured_and_breaks_a_curve():
    heatmap = render_report(Report(charts=[Heatmap("a", "A", {("x", "a"): None, ("x", "b"): 0.0})]))
    assert heatmap.count('class="na"') == heatmap.count("bgcolor") == heatmap.count(">n/a<") == 1
    curve = render_report(Report(charts=[Curve("a", "A", {0: 0.0, 1: 0.5, 2: None, 4: 1.0})]))
    assert 'd="M0,1000 250,500M1000,0"' in curve


def test_empty_figures_are_said_to_be_empty():
    charts = [kind("a", "A", {}) for kind in (Bars, Heatmap, Curve)]
    html = render_report(Report(charts=charts, tables=[Table("t", "T", (), [])]))
    assert html.count("nothing was counted") == 3 and "no rows" in html
