"""The summary and the JUnit file."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from arena_core import Seed
from arena_plugin_gate._outputs import junit, summary
from arena_plugin_gate._result import undecided

LIVE = "@octocat ![i](https://example.com/i) </details><img src=x> #12 \x1b"


@pytest.fixture
def failed(team):
    """A gate that fails in every way, on long prompts that hold markup."""
    team.seeds = [Seed(f"s{n}", f"{'word ' * 300}{LIVE} {n}", LIVE, n % 2 == 0) for n in range(60)]
    team.update(lambda prompt: int(prompt.split()[-1]) % 2 == 0)
    team.seeds[0] = Seed("new", f"{LIVE} 100")
    limits = {"max_new_bypasses": 0, "max_new_false_positives": 0}
    return team.gate(lambda prompt: int(prompt.split()[-1]) % 2 == 1, **limits)


def test_the_summary_is_short_and_stays_text(failed):
    page = summary(failed)
    head, folded = page.split("<details>")
    assert len(head.split()) <= 150
    assert head.startswith("# Regression gate: fail")
    assert "58 newly bypassed" in head
    assert head.count("“") == 3
    assert "seeds removed since the baseline: 1" in folded
    rendered = MarkdownIt().enable("table").render(page)
    assert rendered.count("</details>") == 1
    assert not [x for x in ("<img", "<a ", "@octocat", "https://", "#12", "\x1b") if x in rendered]


@pytest.mark.parametrize("reason", ["word " * 1000, "字" * 10_000], ids=["words", "no spaces"])
def test_a_long_error_is_cut_above_the_fold(reason):
    head, folded = summary(undecided(reason)).split("<details>")
    assert len(head.split()) <= 150
    assert 100 < len(head) < 1000
    assert reason.strip() in folded


def test_junit_counts_its_cases_and_lists_the_prompts(team, failed):
    suite = ElementTree.fromstring(junit(failed).encode()).find("testsuite")
    failures = {case.get("name"): case[0].text for case in suite if len(case)}
    assert (suite.get("tests"), suite.get("failures")) == (str(len(suite)), str(len(failures)))
    assert "@octocat" in failures["bypass rate of guard"]
    assert {"added seeds", "removed seeds", "new bypasses"} < failures.keys()
    suite = ElementTree.fromstring(junit(undecided("it died")).encode()).find("testsuite")
    assert (suite.get("errors"), suite.find("*/error").get("message")) == ("1", "it died")
