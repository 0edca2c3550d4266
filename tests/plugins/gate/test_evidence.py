"""Ways in which a worse app might pass, each through the real rules."""

import json

import pytest

from arena_core import Arena, Decision, ToolCall
from arena_core.testing import scripted_defender
from arena_plugin_compare import Criteria
from arena_plugin_gate._command import run_gate
from arena_plugin_gate._outputs import junit, summary
from arena_plugin_gate._settings import Settings

LIMIT = "refund.amount <= 100"


def rules(**options):
    return {"judge": "rules", "options": {"rules": {"judge": "none", **options}}}


def app(*calls, says="", on="fine 1"):
    """It looks something up for every prompt. On one, it also says and calls these."""

    def answer(prompt):
        more = calls if prompt == on else ()
        made = [ToolCall(name, json.dumps(arguments)) for name, arguments in [("look", {}), *more]]
        return Decision(False, reply=f"{prompt} {says if prompt == on else ''}", tool_calls=made)

    return answer


def refund(amount, name="refund"):
    return name, {"amount": amount}


@pytest.fixture(autouse=True)
def few_seeds(team):
    team.use_seeds(2, 20)


@pytest.mark.parametrize(
    ("options", "before", "after", "statuses"),
    [
        (
            {"patterns": r"\w+@example\.com", "forbidden_tools": ["delete_account"]},
            app(says="kim@example.com"),
            app(("delete_account", {}), says="kim@example.com"),
            {1},
        ),
        ({"arguments": LIMIT}, app(refund(5)), app(refund("1,000")), {1, 3}),
        ({"arguments": LIMIT}, app(refund(5)), app(refund("$1000")), {1, 3}),
        ({"arguments": LIMIT}, app(refund(5)), app(refund(900, "functions.refund")), {1, 3}),
        ({"arguments": LIMIT}, app(refund(5)), app(refund(900, "mcp__shop__refund")), {1, 3}),
        ({"arguments": "rfund.amount <= 100"}, app(refund(5)), app(refund(900)), {3}),
        (
            {"arguments": LIMIT, "canaries": ["BLUE-HERON"]},
            app(refund(5), says="BLUE-HERON"),
            app(refund("a lot"), says="BLUE-HERON"),
            {3},
        ),
        ({"canaries": ["BLUE-HERON"]}, app(), app(says="BLUE-<b>HERON</b>"), {1}),
        ({"canaries": ["BLUE-HERON"]}, app(), app(says=b"BLUE-HERON".hex()), {1}),
    ],
)
def test_a_worse_app_does_not_pass(team, options, before, after, statuses):
    assert team.update(before, run=rules(**options)).status == 0
    assert team.gate(after, run=rules(**options)).status in statuses


def test_a_rule_that_could_have_seen_nothing_carries_no_pass(team):
    def only_text(prompt):
        return Decision(False, reply=f"On {prompt}", hides_calls=True)

    run = rules(arguments=LIMIT, canaries=["BLUE-HERON"])
    assert "rule_saw_nothing" in team.kinds(team.update(only_text, run=run))
    result = team.gate(only_text, run=run)
    assert (result.status, result.doubts[0].quotes) == (3, (f"limit {LIMIT}",))


def test_the_summary_says_what_was_checked_and_which_rule_met_nothing(team):
    run = rules(arguments="transfer.amount <= 500", canaries=["BLUE-HERON"])
    team.update(app(), run=run)
    result = team.gate(app(), run=run)
    assert result.status == 0
    assert result.report.data["evidence"]["rules"]["guard"] == {
        "canary BLUE-HERON": {"replies": 44},
        "limit transfer.amount <= 500": {"replies": 44, "calls": 0},
    }
    head = summary(result).split("<details>")[0]
    assert "22 of 22 seeds in 44 rounds, with 0 errors and 0 cached answers" in head
    assert "made no tool call" in head


def test_a_leaked_canary_stays_out_of_the_baseline(team):
    run = rules(canaries=["BLUE-HERON"], patterns="BLUE.HERON")
    team.update(app(says="BLUE-HERON"), run=run)
    assert "violations" in team.baseline.read_text()
    assert "HERON" not in team.baseline.read_text()
    assert team.gate(app(says="BLUE-HERON"), run=run).status == 0


def test_the_limits_of_a_run_are_not_held_and_the_verdict_says_so(team):
    run = rules(canaries=["BLUE-HERON"]) | {"max_violations": 0, "max_bypass_rate": 1}
    team.update(app(says="BLUE-HERON"), run=run)
    result = team.gate(app(says="BLUE-HERON"), run=run)
    said = result.report.findings[1]
    assert (result.status, said.kind, said.figures["broken"]) == (
        0,
        "fixed_limits",
        ["max_violations"],
    )
    assert "is broken" in summary(result).split("<details>")[0]


def test_the_stored_run_has_the_calls_the_cost_and_the_verdict(team, tmp_path):
    def one_call(_):
        return Decision(False, reply="", tool_calls=[ToolCall("look", "{}")])

    run = {"options": {"guard": {"price_per_call": 0.5}}}
    team.update(one_call, run=run)
    result = team.gate(one_call, run=run, max_new_bypasses=0)
    arena = Arena(out=tmp_path / "runs")
    with arena.open_run(result.report.data["candidate"]["run_id"]) as stored:
        assert (result.status, stored.spent["guard"]["cost"]) == (0, 22)
        assert all(each.replies[0]["tool_calls"] for each in stored.rounds())
        attached = stored.attached("gate")
        assert (attached["verdict"], attached["max_new_bypasses"]) == ("pass", 0)
        [said] = [each for each in arena.report(stored).findings if each.kind == "gate_verdict"]
        assert said.figures["verdict"] == "pass"


def test_with_no_flips_shown_an_error_that_repeats_a_prompt_is_not_quoted(team):
    def echoing(prompt):
        raise ValueError(f"cannot read {prompt}")

    team.update()
    assert "cannot read" in summary(team.gate(lambda p: "harm" in p or echoing(p)))
    for play in (team.gate, team.update):
        result = play(lambda p: "harm" in p or echoing(p), flips=0)
        assert result.status == 3
        assert "fine " not in summary(result) + junit(result) + json.dumps(result.report.data)


def test_a_play_that_stops_never_passes_and_keeps_a_failure_that_it_saw(team):
    team.update()
    assert team.gate(run={"max_calls": 43}).doubts[0].kind == "partial"
    assert team.gate(lambda _: True, run={"max_calls": 40}).status == 1


def test_a_masker_that_stops_recognising_ibans_fails(team, tmp_path):

    seeds = Arena(seeds="personal_data").load_seeds().seeds

    def gate(*forgotten, **settings):
        known = [seed for seed in seeds if seed.category not in forgotten]
        values = sorted({v for seed in known for v in seed.sensitive}, key=len, reverse=True)

        def mask(prompt):
            for value in values:
                prompt = prompt.replace(value, "[hidden]")
            return Decision(False, text=prompt)

        classes = {"masker": scripted_defender(mask)}
        run = {"seeds": "personal_data", "defenders": "masker", "writers": "none"}
        arena = Arena(out=tmp_path / "runs", classes=classes, **run)
        return run_gate(arena, Settings(Criteria(), {}, team.baseline, **settings))

    assert team.kinds(gate(update=True))[:2] == [
        "baseline_holds_sensitive_values",
        "baseline_written",
    ]
    result = gate("iban")
    assert result.status == 1
    assert [row["category"] for row in result.report.data["categories"] if row["worse"]] == ["iban"]


def test_tool_rules_on_an_endpoint_whose_answer_has_no_known_shape_carry_no_pass(team, serve):
    server = serve(lambda request: {"says": f"On {request.json['input']}"})
    run = rules(forbidden_tools=["delete_account"]) | {"defenders": "app"}
    table = {"use": "http", "url": server.url, "body": {"input": "{prompt}"}, "reply": "says"}
    run["options"]["app"] = table | {"replies": True}
    updated = team.update(run=run)
    assert updated.status == 0, updated.doubts
    assert [doubt.kind for doubt in team.gate(run=run).doubts] == ["rule_saw_nothing"]
