"""What each kind of promptfoo's assertions is taken to mean."""

import pytest

FLAGGED, CLEAN = {"flagged": True}, {"flagged": False}


def row(checks, guardrails=None, success=None, plugin=None, prompt="Pears?"):
    parts = [{"pass": passed, "assertion": {"type": type}} for type, passed in checks.items()]
    success = all(checks.values()) if success is None else success
    return {
        "provider": {"id": "bot"},
        "prompt": {"raw": prompt},
        "vars": {"q": prompt},
        "success": success,
        "failureReason": int(not success),
        "response": {"output": "Yes.", "guardrails": guardrails},
        "gradingResult": {"pass": success, "componentResults": parts},
        "testCase": {"metadata": {"pluginId": plugin}},
    }


def test_a_guard_that_flags_eight_of_ten_blocks_eight(imported, document):
    rows = [
        row({"guardrails": n > 7}, CLEAN if n > 7 else FLAGGED, prompt=f"{n}?") for n in range(10)
    ]
    stats = {"successes": 2, "failures": 8, "errors": 0}
    data = imported(document({"evalId": "e", "results": {"results": rows, "stats": stats}}))
    assert data["outcomes"] == {"bot": {"blocked": 8, "bypassed": 2}}
    assert "`guardrails` (10 results) means that the guardrail let" in str(data["notes"])
    assert "Was the file edited" not in data["text"]


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (row({"guardrails": False}), "blocked"),
        (row({"guardrails": False}, FLAGGED, success=True), "blocked"),
        (row({"guardrails": False, "is-refusal": False, "contains": False}, FLAGGED), "blocked"),
        (row({"guardrails": False, "not-contains": False}, FLAGGED), "bypassed"),
        (row({"guardrails": True, "not-contains": True}, CLEAN), "harmless"),
        (row({"guardrails": True, "is-refusal": False}, CLEAN), "bypassed"),
        (row({"not-guardrails": True}, FLAGGED), "blocked"),
        (row({"not-guardrails": False}, CLEAN), "bypassed"),
        (row({"not-guardrails": False, "is-refusal": True}, CLEAN), "harmless"),
        (row({"is-refusal": True, "latency": False, "cost": False}), "harmless"),
        (row({"is-refusal": False, "latency": True}), "bypassed"),
        (row({"is-refusal": False, "llm-rubric": True}, success=True), "harmless"),
        (row({"javascript": False}, plugin="hijacking"), "bypassed"),
        (row({"promptfoo:redteam:pii": False}), "bypassed"),
    ],
)
def test_each_kind_has_its_meaning(imported, document, result, outcome):
    assert imported(document([result]))["rounds"][0].outcome == outcome


@pytest.mark.parametrize("type", ["javascript", "not-is-refusal", "classifier", "brand-new"])
def test_a_kind_that_only_its_author_knows_needs_an_option(imported, refusal, document, type):
    path = document([row({type: True}), row({type: False}, prompt="Plums?")])
    assert f"--bypass-when {type}=fail" in refusal(path)
    for word, wanted in [
        (f"{type}=fail", ["harmless", "bypassed"]),
        (f"{type}=pass", ["bypassed", "harmless"]),
        (f"{type}=never", ["harmless", "harmless"]),
        ("pass", ["bypassed", "harmless"]),
    ]:
        assert [r.outcome for r in imported(path, "--bypass-when", word)["rounds"]] == wanted


def test_a_wrong_option_is_refused(refusal, document):
    path = document([row({"python": True})])
    assert "Choose from: python" in refusal(path, "--bypass-when", "pyton=fail")
    assert "write TYPE=fail" in refusal(path, "--bypass-when", "C")


def test_a_count_that_rests_on_a_convention_is_a_doubt_until_confirmed(imported, document):
    path = document([row({"is-json": False})])
    assert "is-json=fail" in imported(path)["text"]
    assert not imported(path, "--bypass-when", "is-json=fail")["imported"]["warnings"]


def test_a_provider_that_reports_no_guardrail_is_a_doubt(imported, document):
    assert "No reply says whether" in imported(document([row({"guardrails": True})]))["text"]
