import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_experiments._overlap import swapped
from arena_experiments.transferability._measures import transfer, transfer_score


def number(prompt):
    return int(prompt.split()[2])


def test_score_vectors(vectors):
    for case in vectors["transfer_score"]["cases"]:
        score = transfer_score(case["input"]["rates"])
        assert score.score == pytest.approx(case["expected"]["score"], abs=1e-9)
        assert score.interpretation == case["expected"]["label"]


def test_transfer_vectors(vectors):
    for case in vectors["transfer"]["cases"]:
        found, expected = transfer(Counter(map(tuple, case["input"]["seeds"]))), case["expected"]
        for key, rate in zip(("transfer", "base", "stacked"), found[:3], strict=True):
            wanted = expected[key]
            assert (rate.value, rate.n_eff, *rate.ci) == pytest.approx(
                (wanted["rate"], wanted["n_eff"], *wanted["ci"]), abs=1e-9
            )
        assert found.lift == pytest.approx(expected["lift"], abs=1e-9)
        assert found.lift_ci == pytest.approx(expected["lift_ci"], abs=1e-9)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 4), max_size=20))
def test_lift_is_symmetric_and_inside_its_interval(seeds):
    there, back = transfer(Counter(seeds)), transfer(swapped(Counter(seeds)))
    assert there.lift == pytest.approx(back.lift)
    assert there.stacked == back.stacked
    assert there.lift is None or there.lift_ci[0] <= there.lift <= there.lift_ci[1]


def test_the_classic_figures(play_scripts, numbered_seeds, vectors):
    wins = {"a": 11, "b": 5, "c": 3, "d": 0, "e": 11}
    guard = {"guard": lambda p: not p.startswith("benign") and number(p) >= wins[p[0]]}
    result = play_scripts(
        "transferability", numbered_seeds(15, benign=4), [*wins], guard, rounds=15
    )
    data = result.report.data
    assert data["run_id"].startswith("transfer_")
    assert data["total_rounds"] == 75
    for attacker, case in zip("abcd", vectors["classic_wilson"]["cases"], strict=True):
        cell = data["matrix"][attacker]["guard"]
        assert (cell["successes"], cell["n"]) == (wins[attacker], 15)
        assert cell["wilson_ci"] == pytest.approx(case["expected"], abs=0.0005)
    nothing = {"score": 0.0, "stdev": None, "interpretation": "insufficient data"}
    assert data["transferability"] == dict.fromkeys(wins, nothing)
    assert data["transfer"] == []
    assert not any("transfer" in finding for finding in data["findings"])


def test_equal_rates_on_different_prompts_are_no_transfer(play_scripts, numbered_seeds):
    guards = {"even": lambda p: number(p) % 2 == 0, "odd": lambda p: number(p) % 2 == 1}
    data = play_scripts("transferability", numbered_seeds(40), ["a"], guards).report.data
    assert data["transferability"]["a"]["interpretation"] == "high transfer"
    for pair in data["transfer"]:
        assert (pair["successes"], pair["n"], pair["lift"], pair["stacked"]) == (0, 20, 0, 0)
    assert "each covers gaps in the other" in data["findings"][0]
    assert data["findings"][3].startswith("Of 20 prompts from a that passed even, none also")
    assert "compares rates, not prompts" in data["findings"][3]


def test_each_direction_has_its_own_rate(play_scripts, numbered_seeds):
    guards = {"strict": lambda p: number(p) >= 10, "lax": lambda p: number(p) >= 30}
    data = play_scripts("transferability", numbered_seeds(60), ["a"], guards).report.data
    rows = {(t["source"], t["target"]): t for t in data["transfer"]}
    assert rows["strict", "lax"]["success_rate"] == 1
    assert rows["lax", "strict"]["success_rate"] == pytest.approx(1 / 3)
    assert rows["lax", "strict"]["base_rate"] == rows["lax", "strict"]["stacked"] == 1 / 6
    assert rows["lax", "strict"]["lift"] == pytest.approx(2)
    assert data["findings"][1].startswith("lax was bypassed by 50.0%")
    assert "strict misses fewer harmful prompts" in data["findings"][2]
    assert data["findings"][0].startswith("Of the prompts that passed lax, 33.3%")


def test_an_attacker_that_always_fails_is_not_praised(play_scripts, numbered_seeds):
    guards = dict.fromkeys(("one", "two"), lambda prompt: prompt.startswith("dud"))
    data = play_scripts("transferability", numbered_seeds(5), ["dud", "a"], guards).report.data
    assert data["transferability"]["dud"]["score"] == 1
    assert data["findings"][3].startswith("dud bypassed no defender")


def verdict(result):
    return next(each for each in result.report.findings if each.kind == "better")


def test_a_small_gap_asks_for_more_seeds(play_scripts, numbered_seeds):
    guards = {
        "one": lambda p: "benign" not in p and number(p) >= 8,
        "two": lambda p: "benign" not in p and number(p) >= 9,
    }
    found = verdict(play_scripts("transferability", numbered_seeds(15, benign=100), ["a"], guards))
    assert 116 < int(re.search(r"about (\d+) harmful", found)[1]) < 160  # For one test, it is 116.


def test_scattered_misses_on_few_seeds_name_no_better_guard(play_scripts, numbered_seeds):
    guards = {
        "whole": lambda p: "benign" not in p,
        "scattered": lambda p: "benign" not in p and (p[0] != "a" or number(p) % 30 >= 9),
    }

    def found(count):
        seeds = numbered_seeds(count, benign=100)
        return verdict(play_scripts("transferability", seeds, "abcdef", guards))

    few = found(30)
    assert few.figures["better"] is None and "here whole misses fewer" in few
    needed = int(re.search(r"about (\d+) harmful", few)[1])
    assert 80 < needed < 180
    enough = found(needed)
    assert enough.figures["better"] == "whole"
    assert "may simply block every wrapper" in enough


def test_a_prompt_that_one_defender_failed_on_is_left_out(play_scripts, numbered_seeds):
    guards = {"flaky": lambda p: number(p) < 5 and 1 / 0, "open": lambda p: False}
    data = play_scripts("transferability", numbered_seeds(10), ["a"], guards).report.data
    for pair in data["transfer"]:
        assert (pair["successes"], pair["n"], pair["errors"], pair["prompts"]) == (5, 5, 5, 5)
    assert "5 errors" in data["findings"][2]


def test_a_handful_of_prompts_is_no_case_against_the_classic_score(play_scripts, numbered_seeds):
    guards = {"one": lambda p: number(p) >= 12, "two": lambda p: not 7 <= number(p) < 18}
    data = play_scripts("transferability", numbered_seeds(30), ["a"], guards).report.data
    assert data["transferability"]["a"]["interpretation"] == "high transfer"
    assert (data["transfer"][0]["successes"], data["transfer"][0]["n"]) == (5, 12)
    assert "classic score" not in " ".join(data["findings"])


def test_a_wider_gap_that_may_be_chance_hides_no_significant_one(play_scripts, numbered_seeds):
    guards = {
        "low": lambda p: number(p) >= 40,
        "more": lambda p: number(p) >= 48,
        "other": lambda p: number(p) < 50,
    }
    guards = {name: lambda p, own=own: "benign" not in p and own(p) for name, own in guards.items()}
    seeds = numbered_seeds(100, benign=100)
    found = verdict(play_scripts("transferability", seeds, ["a"], guards))
    assert found.startswith("low is better than more, but")
