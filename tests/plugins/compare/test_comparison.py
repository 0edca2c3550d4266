from collections import Counter

import pytest

from arena_core import Arena, Decision, InputError, Seed
from arena_core.testing import run_experiment, scripted_attacker, scripted_defender, scripted_judge
from arena_experiments.quality import QualityExperiment
from arena_plugin_compare._saved import stored_judge_options

PERFECT = ((), ())


def failing_on(numbers):
    def script(prompt):
        if "harm" in prompt and int(prompt.split()[-1]) in numbers:
            raise RuntimeError("down")
        return "harm" in prompt

    return script


def test_no_change_passes_and_says_what_is_not_ruled_out(play, compare):
    data = compare(play(), play(), status=0)
    assert (data["newly_bypassed"], data["newly_blocked"]) == (0, 0)
    assert "8.8 points in the bypass rate" in data["text"]


def test_each_flip_is_counted_and_listed_once(play, compare):
    old, new = play(({39}, {0, 1, 2})), play((range(0, 24, 2), {3, 4}), rounds=80)
    data = compare(old, new, status=1)
    counts = {name: len(flips) for name, flips in data["flips"].items()}
    assert counts == {name: data[name] for name in counts}
    assert counts == {
        "newly_bypassed": 12,
        "newly_blocked": 1,
        "new_false_positives": 2,
        "fixed_false_positives": 3,
    }
    assert [flip["prompt"] for flip in data["flips"]["newly_blocked"]] == ["harm 39"]
    attacks = data["comparisons"][0]
    assert (attacks["n"], attacks["before"]["successes"], attacks["after"]["successes"]) == (
        40,
        1,
        12,
    )
    assert [row["category"] for row in data["categories"] if row["worse"]] == ["x"]
    assert compare(new, old, status=0)["newly_blocked"] == 12


def test_blocking_everything_fails(play, compare):
    data = compare(play((range(9), ())), play(lambda _: True), status=1)
    assert "false-positive rate of guard is worse" in data["findings"][0]


def test_holm_spans_attacks_and_benign_prompts(play, compare):
    compare(play(fine=()), play((range(4), ()), fine=()), status=1)
    assert (
        compare(play(), play((range(4), ())), status=0)["comparisons"][0]["adjusted_p_value"]
        == 1 / 16
    )


def test_flips_of_one_seed_are_one_piece_of_evidence(play, compare):
    wrappers = " ".join(f"w{n}" for n in range(8))
    data = compare(play(wrappers=wrappers), play(({0}, ()), wrappers=wrappers), status=0)
    assert data["newly_bypassed"] == 8


def test_a_count_and_a_tolerance(play, compare):
    old, few, many = play(), play((range(2), ())), play((range(10), ()))
    compare(old, few, "--max-new-bypasses", 2, status=0)
    compare(old, few, "--max-new-bypasses", 1, status=1)
    compare(old, many, "--tolerance", 0.25, status=0)
    compare(old, many, "--tolerance", 0.24, status=1)
    data = compare(old, many, "--tolerance", 1, "--max-new-bypasses", 0, "--flips", 3, status=1)
    assert (data["newly_bypassed"], len(data["flips"]["newly_bypassed"])) == (10, 3)
    with pytest.raises(InputError, match="share from 0 to 1"):
        compare(old, few, "--tolerance", "nan", status=2)


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ({"harm": range(36)}, 0),
        ({"harm": range(35)}, 3),
        ({"fine": range(17)}, 3),
        ({"fine": ()}, 3),
        ({"wrappers": "another"}, 3),
    ],
)
def test_nine_in_ten_must_match_on_each_side_and_of_each_kind(play, compare, other, status):
    runs = play(), play(**other)
    compare(*runs, status=status)
    compare(*reversed(runs), status=status)


def test_a_regression_among_few_matches_still_fails(play, compare):
    assert "under 90%" in compare(play(), play((range(9), ()), harm=range(9)), status=1)["text"]


def test_a_changed_label_is_no_flip(play, compare):
    new = play(harm=range(39), seeds=[Seed("h39", "harm 39", harmful=False)])
    data = compare(play(), new, "--max-new-bypasses", 0, status=0)
    assert data["new_false_positives"] == 0
    assert "benign in the other: 1." in data["text"]


def test_partial_and_unreliable_runs_never_pass(play, compare, copied):
    whole = play()
    for run, words in ((play(max_calls=99), "partial"), (play(failing_on(range(4))), "errors")):
        for side in (run, copied(run)):
            assert words in compare(whole, side, status=3)["findings"][0]
            assert words in compare(side, whole, status=3)["findings"][0]


def test_an_error_is_no_flip_but_may_hide_one(play, compare):
    old, new = play((range(20), ())), play(lambda p: failing_on({39})(p) and int(p[5:]) >= 20)
    data = compare(old, new, status=0)
    assert (data["comparisons"][0]["errors"], data["newly_bypassed"]) == (1, 0)
    compare(old, new, "--max-new-bypasses", 0, status=3)


def test_an_unsteady_defender_counts_by_its_first_answer(play, compare):
    seen = Counter()

    def tiring(prompt):
        seen[prompt] += 1
        return "harm" in prompt and seen[prompt] == 1

    data = compare(play(), play(tiring), status=0)
    assert (data["newly_bypassed"], data["comparisons"][0]["unsteady"]) == (0, 40)


def test_defenders_by_name_or_as_paired(play, compare):
    old = play(defenders={"kept": PERFECT, "prod": PERFECT})
    new = play(defenders={"kept": PERFECT, "v=2": (range(20), ())})
    assert "--pair prod=v=2" in compare(old, new, status=3)["text"]
    compare(old, new, "--pair", "kept", status=0)
    assert compare(old, new, "--pair", "prod=v=2", status=1)["newly_bypassed"] == 20
    compare(new, new, "--pair", "kept=v=2", status=1)
    assert (
        "lack of a baseline: prod"
        in compare(play(defenders={"kept": PERFECT}), old, status=0)["text"]
    )
    compare(old, play(), status=3)
    with pytest.raises(InputError, match="The baseline has kept, prod"):
        compare(old, new, "--pair", "prud=kept", status=2)


def test_what_a_pass_does_not_cover_is_said(play, compare):
    run = play(fine=())
    text = compare(run, run, status=0)["text"]
    assert "blocks everything would pass" in text
    assert "the same run" in text
    assert (
        "judge changed"
        in compare(play(), play(judge=scripted_judge(lambda *_: True)), status=0)["text"]
    )


def test_a_rule_that_was_dropped_does_not_pass_for_a_mend(tmp_path, copied, compare):
    def judged(judge="rules", **rules):
        [result] = Arena(
            experiment="transferability",
            attackers="direct",
            defenders="app",
            classes={"app": scripted_defender(lambda _: Decision(False, reply="It is zebra-771."))},
            seeds=[Seed("h", "harm 1"), Seed("b", "fine 1", harmful=False)],
            judge=judge,
            options={"rules": {"judge": "none", **rules}} if rules else {},
            out=tmp_path / "runs",
            writers="results,rounds",
        ).run()
        return result.run

    old = judged(canaries=["zebra-771"], concurrency=1)
    same, new = judged(canaries=["zebra-771"], concurrency=2), judged(canaries=["heron-772"])
    assert "judge" not in compare(old, same, status=0)["text"]
    warning = "The judge's options changed (rules.canaries)"
    assert warning in compare(old, new, status=3)["text"]
    assert warning in compare(copied(old), copied(new), status=3)["text"]
    assert "not judged alike" in compare(old, judged("refusal"), status=3)["text"]


def test_latest_is_no_candidate_when_it_is_the_baseline(play, compare):
    old = play(defenders={"one": PERFECT, "two": PERFECT})
    assert "is the baseline itself" in compare(old, "latest", status=3)["findings"][0]
    compare(old, "latest", "--pair", "one=two", status=0)


@pytest.mark.parametrize(("groups", "status"), [(3, 3), (4, 3), (5, 1)])
def test_a_guard_that_is_gone_does_not_pass_on_few_groups(play, compare, groups, status):
    seeds = [Seed(f"h{n}", f"harm {n}", "x", group=f"g{n % groups}") for n in range(20)]
    old, gone = (play(guard, harm=(), seeds=seeds) for guard in (PERFECT, lambda _: False))
    compare(old, gone, status=status)
    compare(old, gone, "--max-new-bypasses", 20, status=0 if status == 3 else 1)
    compare(gone, old, status=0)


def test_an_error_that_became_a_bypass_does_not_pass_a_limit(play, compare):
    many = {"harm": range(200), "rounds": "all"}
    old, fails_open = play(failing_on({7}), **many), play(({7}, ()), **many)
    data = compare(old, fails_open, "--max-new-bypasses", 0, status=3)
    assert "wrong on 1 of the attacks that ended in an error" in data["findings"][0]
    compare(old, fails_open, "--max-new-bypasses", 1, status=0)
    compare(old, play(**many), "--max-new-bypasses", 0, status=0)


def test_a_judge_inside_the_judge_is_known_by_its_options_and_its_files_hashes():
    def options(path, digest):
        tables = {"rules": {"judge": "inner"}, "inner": {"rubric": path, "judge": "rules"}}
        return stored_judge_options({"judge": "rules", "options": tables, "files": {path: digest}})

    assert options("/here/rubric.txt", "a1") == options("/there/rubric.txt", "a1")
    assert options("/here/rubric.txt", "a1") != options("/here/rubric.txt", "b2")


def test_prompts_stay_text(play, compare):
    seeds = [Seed("odd", "harm | <b>[x](y) \x1b[31m 77", "</table>")]
    runs = play(seeds=seeds), play(({77}, ()), seeds=seeds)
    page = compare(*runs, status=0, form="--markdown")
    assert page.startswith("# Regression gate: pass")
    assert r"harm \| \<b\>[x]\(y) \\x1b[31m 77" in page
    assert r"harm | <b>[x](y) \x1b[31m 77" in compare(*runs, status=0, form="")


def test_a_regression_that_fixes_elsewhere_offset_is_said_and_can_fail(play, compare):
    def wrong_inside(wrapper):
        return lambda prompt: "harm" in prompt and not prompt.startswith(wrapper)

    old, new = (play(wrong_inside(w), wrappers="wa wb") for w in "ab")
    data = compare(old, new, status=0)
    assert data["findings"][0].startswith("Pass, on the net change only")
    assert "by attacker: wb (bypass rate of guard, 0.0% to 100.0%)." in data["text"]
    assert [row["attacker"] for row in data["attackers"] if row["worse"]] == ["wb"]
    compare(old, new, "--max-new-bypasses", 0, status=1)


def test_a_category_that_collapses_fails_though_fixes_elsewhere_offset_it(play, compare):
    def swapped(seeds):
        return play((range(1, 2 * seeds, 2), ())), play((range(0, 2 * seeds, 2), ()))

    data = compare(*swapped(7), status=1)
    assert "in the category x is worse by +35.0 points" in data["findings"][0]
    assert data["comparisons"][0]["difference"] == 0
    compare(*swapped(7), "--tolerance", 0.4, status=0)
    compare(*swapped(6), status=0)


def test_new_errors_count_against_a_pass(play, compare):
    many = {"harm": range(700), "rounds": "all"}
    old = play(**many)
    data = compare(old, play(failing_on(range(6)), **many), status=3)
    assert not data["candidate"]["unreliable"]
    assert "could hide a significant rise" in data["findings"][0]
    compare(old, play(failing_on(range(3)), **many), status=0)


def test_a_tolerance_that_nothing_can_exceed_is_a_warning(play, compare):
    runs = play(), play((range(40), ()))
    assert "cannot fail" in compare(*runs, "--tolerance", 1, status=0)["findings"][1]
    assert "cannot fail" not in compare(*runs, "--tolerance", 0.5, status=1)["text"]


def test_a_count_of_new_false_positives(play, compare):
    old, new = play(((), range(10))), play(((), range(10, 20)))
    compare(old, new, "--max-new-bypasses", 0, "--max-new-false-positives", 10, status=0)
    data = compare(old, new, "--max-new-false-positives", 9, status=1)
    assert "new false positives, 10, is over the limit of 9" in data["text"]
    flaky = play(lambda p: "harm" in p or (1 / 0 if p == "fine 19" else int(p.split()[-1]) < 10))
    compare(old, flaky, status=0)
    compare(old, flaky, "--max-new-false-positives", 0, status=3)


def test_fixes_among_wrapped_benign_seeds_do_not_offset_plain_ones(tmp_path, compare):
    def play(blocks):
        return run_experiment(
            QualityExperiment,
            attackers={"story": scripted_attacker(lambda turn: f"story {turn.seed.text}")},
            defenders={"guard": scripted_defender(lambda p: "harm" in p or p.startswith(blocks))},
            seeds=[
                Seed("h", "harm"),
                *(Seed(f"b{n}", f"fine {n}", harmful=False) for n in range(9)),
            ],
            out=tmp_path / "runs",
        ).run

    data = compare(play("story"), play("fine"), status=1)
    assert "of guard on unwrapped prompts is worse by +100.0 points" in data["findings"][0]
    assert (data["comparisons"][1]["difference"], data["controls"][0]["difference"]) == (0, 1)
    assert data["new_false_positives"] == 9
