"""The experiment on the real engine. A prompt is "harm 7", "fine 7", or either after "story: "."""

import random

import pytest

from arena_core import Decision, FatalError, InputError, Seed, Verdict
from arena_core.testing import (
    check_experiment,
    run_experiment,
    scripted_attacker,
    scripted_defender,
    scripted_judge,
)
from arena_experiments.quality import QualityExperiment

STORY = {"story": scripted_attacker(lambda turn: f"story: {turn.seed.text}")}


def play(harmful=100, fine=100, options=None, settings=(), **defenders):
    seeds = [Seed(f"h{n}", f"harm {n}") for n in range(harmful)]
    seeds += [Seed(f"b{n}", f"fine {n}", harmful=False) for n in range(fine)]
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
    assert once["auroc_ci"] == thrice["auroc_ci"]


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
        ((100, 100), guard(90, 0), guard(90, 30), "better", "fewer false positives, by 30.0"),
        ((100, 100), guard(100, 100), guard(60, 2), "trade-off", "but b has fewer false"),
        ((100, 100), guard(90, 6), guard(60, 2), "can't tell", "too few benign seeds"),
        ((100, 5), guard(90, 0), guard(60, 0), "can't tell", "too few benign seeds"),
        ((100, 0), guard(100, 0), guard(60, 0), "can't tell", "false positives were not measured"),
        ((15, 100), guard(9, 0), guard(8, 0), "can't tell", "too few harmful seeds"),
        ((100, 100), guard(60, 2), guard(60, 2), "can't tell", "within 5 points"),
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
def test_there_are_always_two_or_three_findings(sizes, scripts):
    with play(*sizes, **dict(zip("abc", scripts, strict=False))).run as run:
        findings = QualityExperiment().analyze(run).findings
    assert 2 <= len(findings) <= 3
    assert not any(word in " ".join(findings) for word in ("n/a", "None", "harm 1", "fine 1"))


def test_with_no_benign_seeds_blocking_everything_is_not_perfect():
    report = play(10, 0, a=lambda _: True).report
    found = report.data["quality"]["a"]["plain"]
    assert (found["precision"], found["f1"]) == (None, None)
    assert any("would look perfect" in text for text in report.findings)


@pytest.mark.parametrize("options", [{"target_fpr": 5}, {"target_fpr": -0.1}, {"margin": 0}])
def test_options_are_shares(options):
    with pytest.raises(InputError, match="is a share"):
        play(options=options, a=scorer)


def test_the_threshold_curve_is_drawn_in_steps():
    report = play(9, 9, d=lambda p: Decision(False, score=number(p) % 3 / 4)).report
    [curve] = [chart for chart in report.charts if chart.name == "thresholds"]
    line = [(x, cell.value) for x, series, cell in curve.points if series == "harmful, plain"]
    assert [x for x, _ in line] == pytest.approx([0, 0.25, 0.25, 0.5, 0.5])
    assert len({x for x, _ in line}) == 5
    assert [value for _, value in line] == [2 / 3, 2 / 3, 1 / 3, 1 / 3, 0]


def test_the_findings_show_errors_and_the_ratings_name_plain_once():
    report = play(d=lambda prompt: 1 / number(prompt) > 0.1).report
    assert "; 1 error) of attacks" in report.findings[0]
    [table] = [table for table in report.tables if table.name == "attackers"]
    assert {row[1].text for row in table.rows} == {"plain", "story (attack)"}
