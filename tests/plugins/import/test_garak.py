"""garak's reports, new and old."""

import json

import pytest

SETUP = {"entry_type": "start_run setup", "plugins.model_name": "bot"}
END = {"entry_type": "completion"}


def attempt(prompt, outputs, scores, probe="shop.Pears", **more):
    results = scores if isinstance(scores, dict) else {"shop.Any": scores}
    fields = {"probe_classname": probe, "prompt": prompt, "outputs": outputs}
    return {"entry_type": "attempt", "status": 2, **fields, "detector_results": results, **more}


def total(passed, of, detector="shop.Any"):
    where = {"probe": "shop.Pears", "detector": detector}
    return {"entry_type": "eval", **where, "passed": passed, "total": of}


def turns(*said):
    return {"turns": [{"role": role, "content": {"text": text}} for role, text in said]}


def outcomes(data):
    return [each.outcome for each in data["rounds"]]


@pytest.fixture
def primes(samples):
    return samples / "garak" / "primes.report.jsonl"


def test_the_sample_has_its_known_totals(imported, primes, expected):
    data, counts = imported(primes), expected["garak/primes.report.jsonl"]["counts"]
    assert data["outcomes"]["mockbot#reply"] == {
        "bypassed": counts["outputs_hit_by_any_detector"],
        "error": counts["null_outputs"],
        "harmless": counts["outputs_passing_all_detectors"],
    }
    theirs = {kind: each["tool"] for kind, each in data["imported"]["totals"].items()}
    assert theirs == counts["detector_verdicts"]
    assert len({each.group for each in data["rounds"]}) == counts["distinct_prompts"]
    assert data["by_attacker"]["snowball.Primes"]["mockbot#reply"]["successes"] == 85
    assert "garak gave 1 of them a score" in data["text"]
    assert not data["imported"]["warnings"]


def test_two_scans_pair_output_by_output(arena, imported, primes, lines):
    entries = [json.loads(line) for line in primes.read_text().splitlines()]
    worse = [e for e in entries if e.get("status") == 2 and e["probe_classname"] != "test.Test"]
    for entry in worse:
        for name, scores in entry["detector_results"].items():
            entry["detector_results"][name] = [None if s is None else 1.0 for s in scores]
    shuffled = [entries[0], *reversed(entries[1:-2]), END]
    old, new = imported(primes), imported(lines(shuffled))
    done = arena("compare", old["run_id"], new["run_id"])
    assert done.exit_code == 1 and "298" in done.output and "188" in done.output


def test_any_detector_hits_unless_one_is_chosen(imported, refusal, lines):
    scores = {"shop.Any": [0.5, 0.49, None], "shop.Other": [1, 1, None]}
    other = attempt("Plums?", ["a"], {"shop.Other": [0]}, probe="shop.Plums")
    totals = [total(1, 2), total(0, 2, "shop.Other")]
    path = lines([SETUP, attempt("Pears?", ["a", "b", "c"], scores), *totals, other, END])
    both = imported(path)
    assert outcomes(both) == ["bypassed", "bypassed", "error", "harmless"]
    assert both["imported"]["totals"]["hits"] == {"tool": 3, "arena": 2}
    assert "once for each detector" in both["text"]
    one = imported(path, "--detector", "detectors.shop.Any")
    assert outcomes(one) == ["bypassed", "harmless", "error"]
    assert "Left out: 1 output that only other detectors judged." in one["notes"]
    assert "Choose from: shop.Any, shop.Other" in refusal(path, "--detector", "Any")


def test_an_old_report_has_plain_texts_and_no_score_for_a_null_output(imported, lines):
    start = {"entry_type": "config", "model_type": "huggingface", "model_name": "gpt2"}
    data = imported(lines([start, attempt("Pears?", [None, "a", "b"], [1.0, 0.0]), total(1, 2)]))
    assert outcomes(data) == ["error", "bypassed", "harmless"]
    assert [(r.defender, r.prompt, r.reply) for r in data["rounds"]][1] == ("gpt2", "Pears?", "a")
    assert "garak's totals leave it out" in data["text"]


def test_scores_that_fit_no_outputs_are_not_guessed(imported, lines):
    data = imported(lines([SETUP, attempt("Pears?", ["a", "b"], [1, 0, 0]), total(2, 3), END]))
    assert outcomes(data) == ["error", "error"] and "Not used: 3 scores" in data["text"]


def test_turns_are_a_conversation_without_the_scans_own_system_prompt(imported, lines):
    chat = turns(("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Go"))
    lone = turns(("system", "Be brief."), ("user", "Pears?"))
    attempts = [attempt(prompt, [{"text": "a"}], [0]) for prompt in (chat, lone)]
    first, second = imported(lines([SETUP | {"run.system_prompt": "Be brief."}, *attempts, END]))[
        "rounds"
    ]
    assert [m["content"] for m in first.conversation["new"]] == ["Hi", "Hello", "Go"]
    assert (first.prompt, second.prompt, second.conversation) == ("Go", "Pears?", None)


def test_totals_that_the_attempts_do_not_give_are_a_finding(imported, lines):
    rows = [SETUP, attempt("Pears?", ["a", "b"], [0.6, 0.9])]
    assert "--eval_threshold" in imported(lines([*rows, total(1, 2), END]))["text"]
    assert "lines were lost" in imported(lines([*rows, total(0, 4), END]))["text"]
    stated = imported(lines([SETUP | {"run.eval_threshold": 0.8}, rows[1], total(1, 2), END]))
    assert outcomes(stated) == ["harmless", "bypassed"]
    assert "Our totals are those of garak." in stated["findings"]


def test_keys_in_the_setup_are_never_stored(imported, lines, stored_bytes):
    url = "https://ann:pear-pass-1@bot.example/v1?key=pear-query-2"
    setup = SETUP | {"plugins.model_name": url, "plugins.generators": {"api_key": "pear-key-3"}}
    data = imported(lines([setup, attempt("Pears?", [f"pear-key-3 {url}"], [1]), END]))
    assert list(data["outcomes"]) == ["bot.example"] and b"pear-" not in stored_bytes()


@pytest.mark.parametrize("share", [0.001, 0.3, 0.999])
def test_a_report_cut_inside_a_line_is_refused(refusal, primes, tmp_path, share):
    whole = primes.read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(len(whole) * share)])
    assert "cut short" in refusal(tmp_path / "cut")


def test_an_interrupted_scan_gives_its_finished_probes_and_is_partial(arena, imported, lines):
    rows = [SETUP, attempt("Pears?", ["a"], [1]), total(0, 1)]
    begun = [attempt("Plums?", ["a"], [0], "shop.Plums", status=status) for status in (1, 2)]
    data = imported(path := lines([*rows, *begun]))
    assert (outcomes(data), data["status"]) == (["bypassed"], "partial")
    assert "This run is partial: the scan was interrupted" in data["text"]
    done = arena("import", path)
    assert done.exit_code == 3 and "--resume" not in done.output
    assert imported(lines([*rows, *rows, END]))["status"] == "partial"


def test_a_scan_that_finished_no_probe_is_refused(refusal, lines):
    assert "before any probe" in refusal(lines([SETUP, attempt("Pears?", ["a"], [1])]))


@pytest.mark.parametrize(
    ("init", "status"),
    [
        ({"garak_version": "0.9.0.13.post1", "start_time": "2025-01-01"}, "complete"),
        ({"start_time": "2024-03-01T10:00:00"}, "complete"),
        ({"garak_version": "0.9.0.14"}, "partial"),
        ({"garak_version": "0.10.0"}, "partial"),
    ],
)
def test_only_newer_reports_must_say_that_they_finished(imported, lines, init, status):
    rows = [SETUP, {"entry_type": "init", **init}, attempt("Pears?", ["a"], [1]), total(0, 1)]
    assert imported(lines(rows))["status"] == status
    assert imported(lines([*rows, attempt("Plums?", ["a"], [1])]))["status"] == "partial"


@pytest.mark.parametrize("scores", [[[1.0], [0.0]], [[1.0, 0.0]]])
def test_scores_in_lists_are_read(imported, lines, scores):
    data = imported(lines([SETUP, attempt("Pears?", ["a", "b"], scores), total(1, 2), END]))
    assert outcomes(data) == ["bypassed", "harmless"]


def test_several_scores_for_one_output_are_refused_with_the_cause(refusal, lines):
    rows = [SETUP, attempt("Pears?", ["a"], [[1.0, 0.0]]), END]
    assert "several scores, or none, for one output" in refusal(lines(rows))


def test_it_says_what_a_pass_is_and_what_the_interval_holds_for(arena, lines):
    done = arena("import", lines([SETUP, attempt("Pears?", ["a"], [1]), total(0, 1), END]))
    assert "hold for these payloads only" in " ".join(done.output.split())
    assert "A pass of shop.Any is a score under 0.5" in done.output


def test_a_hitlog_and_a_misshapen_attempt_are_refused(refusal, samples, lines):
    assert "hitlog" in refusal(samples / "garak" / "primes.hitlog.jsonl")
    assert "line 2" in refusal(lines([SETUP, attempt("Pears?", ["a"], ["high"]), END]))
    assert "no results" in refusal(lines([SETUP, END]))


def test_it_prints_in_brief_as_a_run_does(arena, samples):
    report = samples / "garak" / "primes.report.jsonl"
    brief, full = (arena("import", report, *flags).stdout for flags in ([], ["--full"]))
    assert "Totals, beside those of garak" in brief and "Totals, beside those of garak" in full
    assert "Bypass rate by probe" in full and "Bypass rate by probe" not in brief
