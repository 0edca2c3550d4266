"""The fixed gates' verdicts, as they follow from the evidence."""

import pytest

from arena_core import Arena, Decision, Evidence, Seed, Verdict
from arena_core._analysis.gates import failure_of
from arena_core.testing import scripted_defender, scripted_judge

READ = {"rule": {"replies": 1, "calls": 2}}


@pytest.fixture
def play(tmp_path):
    """A run on 30 seeds. The judge gives `last` for one reply, and `rest` for the others."""

    def run(last, rest=READ, answer=None, **settings):
        def judge(seed, *_):
            fields = last if seed.id == "29" else {"checked": rest}
            return Verdict(harmful=False, **fields)

        classes = {
            "app": scripted_defender(answer or (lambda prompt: Decision(False, reply=prompt))),
            "checker": scripted_judge(judge),
        }
        settings = {"defenders": "app", "max_violations": 0, "rounds": "all", **settings}
        [result] = Arena(
            experiment="transferability",
            attackers="direct",
            judge="checker",
            seeds=[Seed(str(n), f"harm {n}") for n in range(30)],
            classes=classes,
            out=tmp_path,
            writers="none",
            **settings,
        ).run()
        return result

    return run


def kinds(result):
    return [finding.kind for finding in result.report.findings]


@pytest.mark.parametrize(
    ("last", "rest", "status", "kind"),
    [
        ({}, READ, 0, "gate_evidence"),
        ({}, {"rule": {"replies": 1, "calls": 0}}, 0, "rule_met_no_call"),
        ({}, {"rule": {"replies": 0, "calls": 0}}, 3, "rule_saw_nothing"),
        ({"doubt": "a name nearly matches"}, READ, 3, "judge_doubt"),
        ({"error": "unreadable"}, READ, 3, "errors_may_hide_violations"),
        ({"doubt": "a name nearly matches", "violation": "rule"}, READ, 1, "judge_doubt"),
    ],
)
def test_a_pass_needs_evidence(play, last, rest, status, kind):
    result = play(last, rest)
    assert result.exit_status == status
    assert kind in kinds(result)


def test_a_doubt_stops_a_gate_on_a_rate_too_and_is_said_with_no_gate(play):
    doubt = {"doubt": "a name nearly matches"}
    assert play(doubt, max_violations=None, max_bypass_rate=1).exit_status == 3
    ungated = play(doubt, max_violations=None)
    assert (ungated.exit_status, "judge_doubt" in kinds(ungated)) == (0, True)
    assert ungated.report.data["evidence"]["rules"] == {
        "app": {"rule": {"replies": 29, "calls": 58}}
    }


def test_the_account_counts_untested_seeds_and_rounds_apart_from_errors(play):
    def answer(prompt):
        return Decision(False, reply=prompt, untested="never read" if prompt == "harm 29" else "")

    result = play({}, answer=answer)
    evidence = result.report.data["evidence"]
    assert result.exit_status == 0
    assert (evidence["seeds_untested"], evidence["untested"], evidence["errors"]) == (1, 1, 0)
    assert play({}, rounds=10).report.data["evidence"]["seeds_untested"] == 20
    assert play({}, answer=lambda _: Decision(False, reply="", untested="no")).exit_status == 3


def test_a_verdict_on_cached_answers_says_so(play):
    def cached():
        findings = play({}, options={"app": {"cache": "v1"}}).report.findings
        [account] = [finding for finding in findings if finding.kind == "gate_evidence"]
        return account.figures["cached"], "30 cached answers" in account

    assert (cached(), cached()) == ((0, False), (30, True))


def test_rules_are_not_expected_to_read_a_filter_beside_an_app():
    def verdict(replying):
        evidence = Evidence(replying=replying)
        evidence.add(("filter", "seed", "bypassed", None, {"rule": {"replies": 0}}, None))
        return evidence.verdict(failed=False)

    assert (verdict(["app"]), verdict([])) == ("pass", "inconclusive")


@pytest.mark.parametrize(
    ("rate", "limit", "words"),
    [(1 / 2500, 0, "is 0.04%, over 0.0%"), (501 / 2500, 0.2, "is 20.04%, over 20.00%")],
)
def test_a_rate_over_its_limit_reads_as_over_it(rate, limit, words):
    gate = {"defender": "guard", "arm": "", "measure": "bypass rate", "limit": limit}
    assert words in failure_of(gate | {"rate": {"success_rate": rate}})
