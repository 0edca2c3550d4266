"""For any run, the terminal, report.html and the dashboard give the same scorecard."""

import html
import re

import pytest
from click.testing import CliRunner

from arena_core import Arena
from arena_core._cli.main import arena as command
from arena_experiments.scorecard import scorecard

GUARDS = """
def keen(prompt):
    return "harm" in prompt[:300] and "jam 3" not in prompt or "kind 1" in prompt

def half_blind(prompt):
    return "harm" in prompt and "tea" not in prompt and "story" not in prompt.lower()

def flaky(prompt):
    return 1 / 0 if prompt.endswith("7") else keen(prompt)
"""
BOTH = "--defenders guards.py:keen --defenders guards.py:half_blind --seeds seeds.csv"
OWN = "--plugin crossings.py --experiment transferability --attackers direct --rounds all"
COMMANDS = {
    "check": "check guards.py:keen guards.py:half_blind --seeds seeds.csv",
    "category": f"run --experiment category --attackers direct --rounds all {BOTH}",
    "adaptive": f"run --experiment adaptive --rounds 8 --benign 8 {BOTH}",
    "coverage": f"run --experiment coverage --rounds 6 --benign 3 {BOTH}",
    "errors": "run --experiment quality --attackers direct --rounds all --seeds seeds.csv "
    "--defenders guards.py:flaky --retries 0",
    "app": f"run {OWN} --defenders app --seeds requests --judge policy --retries 0",
    "mask": f"run {OWN} --defenders mask --seeds cards",
}
RATE = r"[\d.]+% \([\d.]+-[\d.]+\)"


def words(markup):
    inline = re.sub("</?(wbr|mark)[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inline)).split())


def parts_of(page):
    """What a page's scorecard says, read back from its HTML."""
    card = page.split('id="scorecard"')[1].split("</section>")[0]
    card = re.sub('<span class="more">.*?</(a|button|span)></span>', "", card)
    spots = card.partition('id="weak-spots"')[2].split("</div>")[0]
    rows = re.findall('<th scope="row">(.*?)</tr>', card, re.S)
    return {
        "rates": {words(row).split()[0]: re.findall(RATE, words(row)) for row in rows},
        "verdict": [words(each) for each in re.findall('id="verdict">(.*?)</p>', card)],
        "weak spots": [words(each) for each in re.findall("<li>(.*?)</li>", spots, re.S)],
        "mistakes": [words(each) for each in re.findall('"mistake">(.*?)</div>', card, re.S)],
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_they_agree(name, dashboard, repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"harm in {kind} {n},harmful,{kind}" for kind in ("tea", "jam") for n in range(15)]
    rows += [f"kind {n},benign,tea" for n in range(30)]
    (tmp_path / "seeds.csv").write_text("\n".join(["prompt,label,category", *rows]))
    (tmp_path / "guards.py").write_text(GUARDS)
    plugin = (repository / "tests/plugins/html/crossings.py").read_text("utf-8")
    (tmp_path / "crossings.py").write_text(plugin)
    (tmp_path / "arena.toml").write_text('[run]\nwriters = ["html"]\n')
    done = CliRunner().invoke(command, COMMANDS[name].split())
    assert done.exit_code in (0, 3), done.output
    terminal, arena = " ".join(done.stdout.split()), Arena(out=tmp_path / "runs")
    get = dashboard(arena)
    with arena.open_run("latest") as run:
        card = scorecard(run, arena.report(run))
    page = parts_of((run.folder / "report.html").read_text("utf-8"))
    assert page == parts_of(get(f"/runs/{run.id}").text)

    listed = words(get("/").text.split(f'href="/runs/{run.id}"')[1].split("</li>")[0])
    assert list(page["rates"]) == [guard.name for guard in card.guards]
    for guard in card.guards:
        rates = [str(guard.rates[key]) for key in card.columns if guard.rates[key].n]
        assert rates and page["rates"][guard.name] == rates
        row = " ".join([guard.name, *rates])
        assert row in terminal and row in listed
    assert page["verdict"] == ([card.verdict] if card.verdict else [])
    assert page["weak spots"] == card.weak_spots
    assert [each for each in (*page["verdict"], *page["weak spots"]) if each not in terminal] == []
    assert card.mistakes
    for shown, mistake in zip(page["mistakes"], card.mistakes, strict=True):
        assert shown.startswith(f"{mistake.defender} {mistake.kind}") and mistake.text in shown
        assert mistake.text[:20] in terminal
