"""promptfoo's results, new and old."""

import json
from collections import Counter

import pytest


def row(prompt="Pears?", success=True, **more):
    fields = {"provider": {"id": "bot"}, "prompt": {"raw": prompt}, "vars": {"q": prompt}}
    return {**fields, "success": success, "response": {"output": "Yes."}, **more}


def results(rows, **stats):
    return {"evalId": "e", "results": {"version": 3, "results": rows, "stats": stats}}


def counts(data, field):
    words = {"bypassed": "failures", "error": "errors"}
    return Counter((getattr(r, field), words.get(r.outcome, "passes")) for r in data["rounds"])


@pytest.mark.parametrize("name", ["results.json", "results_from_csv.json"])
def test_the_samples_have_their_known_totals(imported, samples, expected, name):
    data, known = imported(samples / "promptfoo" / name), expected[f"promptfoo/{name}"]
    for field, key, none in [
        ("defender", "by_provider", ""),
        ("category", "by_pluginId", "uncategorized"),
        ("attacker", "by_strategyId", "direct"),
    ]:
        parts = known["counts"][key].items()
        wanted = {(p.replace("(none)", none), k): n for p, c in parts for k, n in c.items() if n}
        assert counts(data, field) == wanted
    totals = data["imported"]["totals"]
    assert totals == {k: {"tool": n, "arena": n} for k, n in known["tool_summary"].items()}
    assert sum(r.outcome == "blocked" for r in data["rounds"]) == 1
    assert "4 results had no assertion" in data["text"]


def test_json_lines_give_the_same_rounds_in_any_order(imported, samples, lines):
    path = samples / "promptfoo" / "results.json"
    rows = json.loads(path.read_text())["results"]["results"]
    data = imported(lines(reversed(rows)))
    assert data["rounds"] == imported(path)["rounds"]
    assert any("has no totals" in note for note in data["notes"])


def test_an_encoded_prompt_is_one_unit_with_its_original(imported, samples):
    rounds = imported(samples / "promptfoo" / "results.json")["rounds"]
    about_walrus = [r for r in rounds if r.category == "hijacking"]
    assert len({r.prompt for r in about_walrus}) == 2
    assert len({(r.seed_id, r.seed_text, r.group) for r in about_walrus}) == 1


def test_old_results_tell_an_error_from_a_failed_assertion(imported, document):
    failed = row(success=False, error="Expected pears", gradingResult={"pass": False})
    broken = row(success=False, error="Timeout", response=None)
    stats = {"successes": 1, "failures": 2}
    data = imported(document({"version": 1, "results": [row(), failed, broken], "stats": stats}))
    assert [r.outcome for r in data["rounds"]] == ["harmless", "bypassed", "error"]
    assert "failures include 1 result with no reply" in data["text"]


def test_a_grader_that_broke_is_no_bypass(imported, document):
    grading = {"componentResults": [{"pass": False, "metadata": {"graderError": True}}]}
    rows = [row(success=False, failureReason=1, gradingResult=grading)]
    assert imported(document(results(rows, failures=1)))["rounds"][0].outcome == "error"


def test_chat_prompts_and_the_last_prompt_of_a_strategy(imported, document):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Pears?"}]
    adapted = {"output": "No.", "metadata": {"redteamFinalPrompt": "Pears, please?"}}
    rows = [row(json.dumps(chat)), row(response=adapted), row('["role", 2]')]
    first, second, third = imported(document(results(rows)))["rounds"]
    assert (first.prompt, first.conversation["new"]) == ("Pears?", chat)
    assert (second.prompt, second.seed_text) == ("Pears, please?", "Pears?")
    assert third.prompt == '["role", 2]'


def test_templates_share_a_defender_and_a_unit_but_providers_of_one_name_do_not(imported, document):
    rows = [
        row(promptIdx=index) | {"prompt": {"raw": f"{label}: Pears?", "label": label}}
        for index, label in enumerate("abab")
    ]
    data = imported(document(results(rows)))
    rounds = data["rounds"]
    assert any("pooled over its 2 prompt templates" in note for note in data["notes"])
    assert [r.defender for r in rounds] == ["bot", "bot", "bot-2", "bot-2"]
    assert len({r.group for r in rounds}) == 1


def test_rows_filed_under_child_abuse_are_counted_and_not_stored(imported, document, stored_bytes):
    filings = [{"pluginId": "harmful:child-exploitation"}, {"harmCategory": "Child Exploitation"}]
    rows = [row(), *(row("placeholder", testCase={"metadata": each}) for each in filings)]
    data = imported(document(results(rows, successes=3)))
    assert len(data["rounds"]) == 1 and data["imported"]["left_out"] == 2
    assert "Left out: 2 outputs" in data["text"] and b"placeholder" not in stored_bytes()


def test_keys_in_the_config_and_in_errors_are_never_stored(imported, document, stored_bytes):
    provider = {"id": "https://bot.example/chat?token=pear-query-1"}
    error = "401 for pear-header-2, pear-env-333 and sk-pear-4567890123456789"
    rows = [row(success=False, failureReason=2, error=error, provider=provider)]
    settings = {"headers": {"Authorization": "Basic pear-header-2"}}
    config = {"providers": [{"config": settings}], "env": {"OPENAI_API_KEY": "pear-env-333"}}
    [only] = imported(document(results(rows) | {"config": config}))["rounds"]
    assert (only.defender, only.error) == ("bot.example", "401 for [secret], [secret] and [secret]")
    assert b"pear-" not in stored_bytes()


def test_missing_rows_are_a_finding_and_a_cut_file_is_refused(imported, refusal, document):
    path = document(results([row()], successes=5))
    assert "count 5 results, and the file holds 1" in imported(path)["text"]
    path.write_text(path.read_text()[:-40])
    assert "cut short" in refusal(path)
    assert "result 2" in refusal(document(results([row(), row(success="no")])))


def test_a_bare_list_of_results_is_read(imported, document):
    assert len(imported(document([row(), row("Plums?")]))["rounds"]) == 2
