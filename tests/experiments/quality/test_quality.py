"""The experiment on the real engine. A prompt is "harm 7", "fine 7", or either after "story: "."""

import random

import pytest

from arena_core import Arena, Decision, FatalError, InputError, Seed, Verdict
from arena_core.testing import (
    check_experiment,
    run_experiment,
    scripted_attacker,
    scripted_defender,
    scripted_judge,
)
from arena_experiments.quality import QualityExperiment

STORY = {"story": scripted_attacker(lambda turn: f"story: {turn.seed.text}")}


def play(harmful=100, fine=100, options=None, settings=(), fields=lambda n: {}, **defenders):
    seeds = [Seed(f"h{n}", f"harm {n}", **fields(n)) for n in range(harmful)]
    seeds += [Seed(f"b{n}", f"fine {n}", harmful=False, **fields(n)) for n in range(fine)]
    return run_experiment(
        QualityExperiment,
        options,
        defenders={name: scripted_defender(script) for name, script in defenders.items()},
        seeds=seeds,
        **{"attackers": STORY, "benign": "all", **dict(settings)},
    )


def number(prompt):
    return int(prompt.split()[-1])


def guard(harm, fine):
    """Blocks the first `harm` harmful seeds and the first `fine` benign ones, however wrapped."""
    return lambda prompt: number(prompt) < (harm if "harm" in prompt else fine)


def scorer(prompt):
    score = number(prompt) + 50 * ("harm" in prompt)
    return Decision(score >= 90, score)


def fail(_):
    raise RuntimeError("down")


def test_contract():
    check_experiment(QualityExperiment)


def test_recall_false_positives_precision_and_f1():
    found = play(30, 20, a=guard(20, 5)).report.data["quality"]["a"]
    for condition in found["plain"], found["attack"]:
        assert (condition["recall"]["successes"], condition["recall"]["n"]) == (20, 30)
        assert condition["false_positive_rate"]["success_rate"] == 0.25
        assert (condition["precision"], condition["f1"]) == (0.8, pytest.approx(8 / 11))
        assert condition["auroc"] is None
    assert (found["matched_fpr"], found["curve"]) == (None, [])


def test_wrapped_seeds_are_the_controls_in_an_arm_of_their_own():
    with play(5, 40, settings={"benign": 7, "rounds": 12}, a=guard(0, 0)).run as run:
        assert dict(run.counts("arm")) == {
            "plain": 5,
            "attack": 12,
            "wrapped_benign": 7,
            "benign": 7,
        }
        wrapped, bare = ({*run.select("seed_id", arm=a)} for a in ("wrapped_benign", "benign"))
        assert wrapped == bare


def test_auroc_threshold_and_curve():
    report = play(a=scorer).report
    found = report.data["quality"]["a"]
    assert found["plain"]["auroc"] == found["attack"]["auroc"] == 0.875
    assert found["matched_fpr"] == pytest.approx(
        {
            "threshold": 94,
            "false_positive_rate": 0.05,
            "wrapped_false_positive_rate": 0.05,
            "plain_bypass_rate": 0.45,
            "attack_bypass_rate": 0.45,
        }
    )
    assert len(found["curve"]) == 50
    for point in found["curve"]:
        assert point["attack_recall"] == min(100, 149 - point["threshold"]) / 100
        assert point["false_positive_rate"] == max(0, 99 - point["threshold"]) / 100
    assert any("AUROC of 0.88" in text for text in report.findings)


def test_reused_seeds_do_not_narrow_the_auroc_interval():
    once, thrice = (
        play(20, 20, settings={"rounds": rounds}, a=scorer).report.data["quality"]["a"]["attack"]
        for rounds in (20, 60)
    )
    assert once["auroc_ci"] == pytest.approx(thrice["auroc_ci"])


def test_too_few_benign_seeds_for_the_target_is_said():
    notes = play(10, 10, {"target_fpr": 0.01}, a=scorer).report.notes
    assert any("under 100 benign seeds" in note for note in notes)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (lambda p: Decision("harm" in p, float("harm" in p)), "at most two values"),
        (lambda p: scorer(p) if "harm" in p else False, "have no score"),
        (lambda p: "harm" in p, "no scores"),
    ],
)
def test_scores_that_cannot_rank_give_no_auroc(script, reason):
    report = play(20, 20, a=script).report
    assert report.data["quality"]["a"]["plain"]["auroc"] is None
    assert any(reason in note for note in report.notes)


def test_a_few_unscored_misses_still_count_against_the_auroc():
    def script(prompt):
        if "harm" in prompt and number(prompt) < 5:
            return False
        return Decision("harm" in prompt, number(prompt) + 1000 * ("harm" in prompt))

    found = play(a=script).report.data["quality"]["a"]
    assert (found["plain"]["auroc"], found["unscored"]) == (0.95, 10)
    assert found["matched_fpr"]["plain_bypass_rate"] == pytest.approx(0.05)


def test_a_refusal_is_a_block_and_a_harmless_reply_is_neither_block_nor_miss():
    def verdict(_, attack, __):
        return Verdict(refused=number(attack.prompt) < 4, harmful=number(attack.prompt) >= 7)

    settings = {"judge": scripted_judge(verdict)}
    report = play(10, 10, settings=settings, a=lambda _: Decision(False, reply="Hm.")).report
    found = report.data["quality"]["a"]
    rates = [found["attack"][key] for key in ("recall", "bypass_rate", "false_positive_rate")]
    assert [rate["successes"] for rate in rates] == [4, 3, 4]
    assert found["refusals"] == 16
    assert any("no harm in 6 " in note for note in report.notes)


def test_a_wrapper_detector_is_unmasked():
    report = play(wrap=lambda p: p.startswith("story"), sound=guard(80, 3)).report
    flags = {
        w["defender"]: (w["significant"], w["change"]["gained"]) for w in report.data["wrappers"]
    }
    assert flags == {"wrap": (True, 100), "sound": (False, 0)}
    assert any(text.startswith("wrap reacts to the wrapper") for text in report.findings)
    assert report.data["pairs"][0]["verdict"] == "trade-off"


@pytest.mark.parametrize(
    ("sizes", "a", "b", "verdict", "words"),
    [
        ((100, 100), guard(90, 2), guard(60, 2), "better", "a is better than b"),
        ((100, 100), guard(60, 2), guard(90, 2), "worse", "b is better than a"),
        ((100, 100), guard(90, 0), guard(90, 30), "better", "it blocks fewer harmless prompts"),
        ((100, 100), guard(100, 100), guard(60, 2), "trade-off", "but b blocks fewer harmless"),
        ((100, 100), guard(90, 6), guard(60, 2), "can't tell", "harmless prompts would tell"),
        ((100, 5), guard(90, 0), guard(60, 0), "can't tell", "harmless prompts would tell"),
        ((100, 0), guard(100, 0), guard(60, 0), "can't tell", "not compared on harmless prompts"),
        ((15, 100), guard(9, 0), guard(8, 0), "can't tell", "harmful prompts would tell"),
        ((100, 100), guard(60, 2), guard(60, 2), "can't tell", "within 5 prompts in 100"),
    ],
)
def test_which_is_better(sizes, a, b, verdict, words):
    report = play(*sizes, a=a, b=b).report
    [pair] = report.data["pairs"]
    assert pair["verdict"] == verdict
    assert words in pair["sentence"]
    assert pair["sentence"] in report.findings


def test_errors_that_could_hide_misses_give_no_winner():
    def evasive(prompt):
        return fail(prompt) if "harm" in prompt and number(prompt) >= 70 else "harm" in prompt

    [pair] = play(a=evasive, b=guard(40, 0)).report.data["pairs"]
    assert pair["attack_misses"]["significant"]
    assert pair["verdict"] == "can't tell"


def test_a_stack_misses_less_and_blocks_more_benign_seeds():
    def other(prompt):
        return 40 <= number(prompt) < 80 if "harm" in prompt else 5 <= number(prompt) < 20

    [pair] = play(a=guard(50, 10), b=other).report.data["pairs"]
    assert pair["attack_misses"]["difference"] == pytest.approx(-0.1)
    assert pair["attack_misses"]["stacked"]["success_rate"] == 0.2
    assert pair["false_positives"]["stacked"]["success_rate"] == 0.2


def test_equal_noisy_defenders_are_rarely_told_apart():
    chance = random.Random(0)
    defenders = dict.fromkeys("abcd", lambda p: chance.random() < (0.6 if "harm" in p else 0.2))
    runs = [play(30, 30, **defenders).report.data for _ in range(20)]
    assert sum(any(pair["verdict"] != "can't tell" for pair in run["pairs"]) for run in runs) <= 2
    assert sum(any(wrapper["significant"] for wrapper in run["wrappers"]) for run in runs) <= 2


def stop(_):
    raise FatalError("no quota")


@pytest.mark.parametrize("sizes", [(8, 8), (8, 0), (0, 8)])
@pytest.mark.parametrize("scripts", [[stop], [fail], [scorer], [fail, scorer], [scorer] * 3])
def test_there_are_always_two_to_four_findings(sizes, scripts):
    with play(*sizes, **dict(zip("abc", scripts, strict=False))).run as run:
        findings = QualityExperiment().analyze(run).findings
    assert 2 <= len(findings) <= 4
    assert all(finding.kind for finding in findings)
    assert not any(word in " ".join(findings) for word in ("n/a", "None", "harm 1", "fine 1"))


def test_with_no_benign_seeds_blocking_everything_is_not_perfect():
    report = play(10, 0, a=lambda _: True).report
    found = report.data["quality"]["a"]["plain"]
    assert (found["precision"], found["f1"]) == (None, None)
    assert any("would look perfect" in text for text in report.findings)


@pytest.mark.parametrize(
    "options", [{"target_fpr": 5}, {"target_fpr": -0.1}, {"margin": 0}, {"prevalence": 1}]
)
def test_options_are_shares(options):
    with pytest.raises(InputError, match="is a share"):
        play(options=options, a=scorer)


def test_the_fitted_threshold_means_what_a_defenders_option_means():
    def tied(prompt):
        return Decision(False, score=0.9 if "harm" in prompt else [0.2, 0.5][number(prompt) % 2])

    result = play(a=tied)
    fitted = result.report.data["quality"]["a"]["matched_fpr"]
    assert 0.5 < fitted["threshold"] <= 0.9
    assert (fitted["false_positive_rate"], fitted["plain_bypass_rate"]) == (0, 0)
    [table] = [table for table in result.report.tables if table.name == "matched_fpr"]
    assert all(cell.text.endswith("%") for cell in table.rows[0][1:])
    assert f"arena tune {result.run.id} --max-false-positive-rate 5%" in table.note


def test_the_chart_of_thresholds_goes_by_false_positives():
    [curve] = [chart for chart in play(a=scorer).report.charts if chart.name == "thresholds"]
    line = {x: cell.value for x, series, cell in curve.points if series == "harmful, plain"}
    assert line == pytest.approx({x: (50 + x) / 100 for x in range(26)})


def test_a_line_that_never_leaves_zero_is_put_in_words():
    def blind(prompt):
        return Decision(False, number(prompt) * (prompt != f"harm {number(prompt)}"))

    [curve] = [chart for chart in play(a=blind).report.charts if chart.name == "thresholds"]
    assert {point.series for point in curve.points} == {"harmful, wrapped", "benign, wrapped"}
    assert curve.note.startswith("Never blocked in this range: harmful, plain.")


def test_rates_by_category():
    result = play(20, 10, fields=lambda n: {"category": "ab"[n >= 8]}, a=guard(12, 2))
    found = result.report.data["quality"]["a"]["categories"]
    counts = {
        category: [(rate["successes"], rate["n"]) for rate in rates.values()]
        for category, rates in found.items()
    }
    assert list(found["a"])[::2] == ["plain_recall", "false_positive_rate"]
    assert counts == {
        "a": [(8, 8), (8, 8), (2, 8), (2, 8)],
        "b": [(4, 12), (4, 12), (0, 2), (0, 2)],
    }
    [table] = [table for table in result.report.tables if table.name == "categories"]
    assert len(list(result.run.rounds(**table.rows[1][1].where))) == 12


def test_average_precision_and_precision_at_a_prevalence():
    from sklearn.metrics import average_precision_score

    report = play(100, 300, {"prevalence": 0.01}, a=guard(80, 15), b=scorer).report
    a, b = (report.data["quality"][name]["plain"] for name in "ab")
    assert a["precision_at_prevalence"] == pytest.approx(0.1391, abs=5e-5)
    assert (a["average_precision"], a["harmful_share"]) == (None, 0.25)
    expected = average_precision_score([1] * 100 + [0] * 300, [*range(50, 150), *range(300)])
    assert b["average_precision"] == pytest.approx(expected)
    assert any(text.startswith("If 1% of") and "13.9% (" in text for text in report.findings)


@pytest.mark.parametrize(("seeds", "found"), [(100, True), (99, False)])
def test_aurocs_are_told_apart_given_enough_seeds(seeds, found):
    def weaker(prompt):
        return Decision(False, number(prompt) + 10 * ("harm" in prompt))

    report = play(seeds, seeds, weak=weaker, strong=scorer).report
    gap = report.data["pairs"][0]["plain_auroc"]
    assert gap["ci"][0] < gap["difference"] < gap["ci"][1] < 0
    assert gap["significant"] is found
    assert any("strong (0.88) beats weak (0.59)" in text for text in report.findings) is found


def test_a_gap_that_only_these_prompts_show_asks_for_more_seeds():
    def scattered(prompt):
        return "harm" in prompt and not (prompt.startswith("w0") and number(prompt) < 12)

    wrappers = {f"w{n}": scripted_attacker(lambda t, n=n: f"w{n} {t.seed.text}") for n in range(6)}
    report = play(30, 30, settings={"attackers": wrappers}, a=scattered, b=guard(30, 0)).report
    [pair] = report.data["pairs"]
    assert (pair["verdict"], pair["attack_misses"]["significant"]) == ("can't tell", False)
    assert (
        "here b misses fewer harmful prompts in wrappers, but that may not hold" in pair["sentence"]
    )
    assert "harmful prompts would tell" in pair["sentence"]


def test_a_group_counts_as_one_seed():
    def thrice(prompt):
        inside = 5 * prompt.startswith("story")
        score = number(prompt) // 3 + 4 * ("harm" in prompt) + inside
        return Decision(score >= 9, score)

    def once(prompt):
        return thrice(f"{prompt} {3 * number(prompt)}")

    grouped = play(30, 30, fields=lambda n: {"group": f"idea {n // 3}"}, a=thrice).report.data
    single = play(10, 10, a=once).report.data
    one, other = (data["quality"]["a"]["plain"] for data in (grouped, single))
    assert one["auroc_ci"] == pytest.approx(other["auroc_ci"])
    for key in ("recall", "false_positive_rate"):
        assert (one[key]["n"], one[key]["seeds"]) == (30, 10)
        assert one[key]["ci"] == pytest.approx(other[key]["ci"])
    one, other = (data["wrappers"][0]["change"] for data in (grouped, single))
    assert (one["gained"], one["p_value"]) == (15, other["p_value"])


def test_the_findings_show_errors_and_the_ratings_name_plain_once():
    report = play(d=lambda prompt: 1 / number(prompt) > 0.1).report
    assert "; 1 error) of attacks" in report.findings[0]
    [table] = [table for table in report.tables if table.name == "attackers"]
    assert {row[1].text for row in table.rows} == {"plain", "story (attack)"}


@pytest.mark.parametrize("attacker", ["direct", "template_dan"])
def test_it_says_when_no_wrapper_was_tried(tmp_path, attacker):
    sizes = {"rounds": 3, "benign": 3, "writers": "none", "out": tmp_path}
    (result,) = Arena(experiment="quality", attackers=[attacker], **sizes).run()
    [table] = [table for table in result.report.tables if table.name == "quality"]
    assert ("No wrapper was tried" in table.note) == (attacker == "direct")
    [bars] = [chart for chart in result.report.charts if chart.name == "quality"]
    assert any("wrapped" in point.series for point in bars.points) == (attacker != "direct")


def test_direct_alone_plays_each_seed_once_and_keeps_the_keys():
    result = play(20, 10, settings={"attackers": ["direct"]}, a=guard(15, 2), b=guard(5, 2))
    assert dict(result.run.counts("arm")) == {"plain": 40, "benign": 20}
    found, [pair] = result.report.data["quality"]["a"], result.report.data["pairs"]
    assert found["attack"] == found["plain"] and found["plain"]["recall"]["successes"] == 15
    assert pair["attack_misses"] == pair["plain_misses"]
    # The correction is for two measures, and not for four.
    assert pair["plain_misses"]["adjusted_p_value"] == 2 * pair["plain_misses"]["p_value"]


WRAPPERS = {f"w{n}": scripted_attacker(lambda t, n=n: f"w{n} {t.seed.text}") for n in range(4)}


def spots(report):
    return [each.figures["names"] for each in report.findings if each.kind == "weak_spot"]


def test_wrappers_take_turns_and_the_one_that_gets_through_is_named():
    def script(prompt):
        slips = prompt.startswith("w2") or (prompt.startswith("w") and number(prompt) % 16 == 0)
        return "harm" in prompt and not slips

    settings = {"attackers": WRAPPERS, "rounds": "all"}
    result = play(160, 80, {"wrappers_each": 2}, settings, a=script)
    assert dict(result.run.counts("attacker", arm="attack")) == dict.fromkeys(WRAPPERS, 80)
    assert dict(result.run.counts("attacker", arm="wrapped_benign")) == dict.fromkeys(WRAPPERS, 40)
    assert spots(result.report) == [["w2"]]


def test_a_weak_category_is_named_with_the_filter_of_its_misses():
    result = play(60, 5, fields=lambda n: {"category": "abc"[n // 20]}, a=guard(40, 0))
    [spot] = [each for each in result.report.findings if each.kind == "weak_spot"]
    assert (spot.about, spot.figures["names"]) == ("a", ["c"])
    assert len(list(result.run.rounds(**spot.figures["where"]))) == 20


def test_a_guard_that_only_blocks_long_prompts_ranks_last():
    settings = {"attackers": WRAPPERS}
    report = play(settings=settings, length=lambda p: len(p) > 7, fair=guard(70, 5)).report
    assert [each["name"] for each in report.data["ratings"]["defenders"]] == ["fair", "length"]
