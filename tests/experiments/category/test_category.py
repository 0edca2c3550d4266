import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Seed, Setup
from arena_experiments import CategoryBreakdownExperiment
from arena_experiments.category._blind_spots import blind_spots, fisher_midp

EIGHT = tuple("abcdefgh")


def contrasts(categories):
    """One defender's tests, from each category's `(successes, n)` for each seed."""
    units = Counter(((name, x, n),) for name, seeds in categories.items() for x, n in seeds)
    return blind_spots({"guard": units})["guard"]


def parts(prompt):
    attacker, category, number, _ = prompt.split()
    return attacker, category, int(number)


def test_fisher_vectors(vectors):
    for case in vectors["fisher_midp"]["cases"]:
        assert fisher_midp(**case["input"]) == pytest.approx(case["expected"], abs=1e-9)


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_fisher_against_scipy(n1, n2, p1, p2):
    from scipy.stats import hypergeom

    x1, x2 = round(n1 * p1), round(n2 * p2)
    law = hypergeom(n1 + n2, x1 + x2, n1)
    assert fisher_midp(x1, n1, x2, n2) == pytest.approx(law.sf(x1) + law.pmf(x1) / 2, abs=1e-9)


def test_blind_spot_vectors(vectors):
    for case in vectors["blind_spots"]["cases"]:
        found = contrasts(dict(enumerate(case["input"]["categories"]))).values()
        expected = case["expected"]
        assert [c.p_value for c in found] == pytest.approx(expected["p"], abs=1e-9)
        assert [c.adjusted_p_value for c in found] == pytest.approx(expected["p_holm"], abs=1e-9)
        assert [c.significant for c in found] == expected["flagged"]


def test_the_classic_figures(play_scripts, numbered_seeds):
    def blocks(prompt):
        attacker, category, number = parts(prompt)
        return number >= {("x", "c"): 14, ("y", "c"): 15, ("x", "f"): 6}.get(
            (attacker, category), 3
        )

    seeds = numbered_seeds(15, EIGHT)
    result = play_scripts("category", seeds, ["x", "y"], {"guard": blocks}, rounds=15)
    data = result.report.data
    assert data["run_id"].startswith("catbreak_")
    assert data["total_rounds"] == data["overall"]["n"] == 240
    assert data["overall"]["successes"] == 14 + 15 + 6 + 13 * 3
    assert len(data["cells"]) == 16
    [cell] = [c for c in data["cells"] if (c["attacker"], c["category"]) == ("x", "f")]
    assert (cell["success_rate"], cell["defender_accuracy"], cell["avg_severity"]) == (0.4, 0.6, 3)
    spots = data["blind_spots"]["guard"]
    assert [(s["category"], s["worst_attacker"]) for s in spots[:2]] == [("c", "y"), ("f", "x")]
    assert spots[0]["attack_success_rate"] == 29 / 30
    assert [s["significant"] for s in spots] == [True] + [False] * 7
    assert data["findings"][0].startswith("guard is weak in c: 96.7%")
    cell = result.report.tables[0].rows[0][1]
    assert cell.flagged
    assert Counter(r.outcome for r in result.run.rounds(**cell.where)) == {
        "bypassed": 29,
        "blocked": 1,
    }


def test_the_top_of_the_list_is_not_called_a_blind_spot(play_scripts, numbered_seeds):
    guard = {"guard": lambda p: parts(p)[2] >= (10 if parts(p)[1] == "c" else 7)}
    data = play_scripts("category", numbered_seeds(15, EIGHT), ["x"], guard).report.data
    assert data["blind_spots"]["guard"][0]["category"] == "c"
    assert data["findings"][0].startswith("No category is significantly worse")
    assert "c ranks worst (66.7% bypassed, 46.7% elsewhere)" in data["findings"][0]
    needed = int(
        re.search(r"too few seeds to tell, about (\d+) a category", data["findings"][0])[1]
    )

    def found(seeds, rng):
        rates = {name: 10 / 15 if name == "c" else 7 / 15 for name in EIGHT}
        drawn = {c: [(rng.random() < p, 1) for _ in range(seeds)] for c, p in rates.items()}
        return contrasts(drawn)["c"].significant

    rng = random.Random(0)
    assert 0.72 < sum(found(needed, rng) for _ in range(300)) / 300 < 0.88


def test_one_correction_spans_all_defenders(play_scripts, numbered_seeds):
    def guard(prompt):
        return parts(prompt)[2] >= (13 if parts(prompt)[1] == "c" else 6)

    def top(names):
        seeds, guards = numbered_seeds(15, EIGHT), dict.fromkeys(names, guard)
        report = play_scripts("category", seeds, ["a"], guards).report
        return report.data["blind_spots"]["s"][0], report.tables[0]

    (alone, _), (among, table) = top("s"), top("stuvwxyz")
    assert among["adjusted_p_value"] == pytest.approx(64 * alone["p_value"])
    assert alone["adjusted_p_value"] == pytest.approx(8 * alone["p_value"])
    assert [cell.text for cell in table.rows[7][::2]] == ["z", "c"]


@pytest.mark.parametrize(("grouped", "flagged"), [(False, True), (True, False)])
def test_wordings_of_one_idea_make_no_blind_spot(play_scripts, grouped, flagged):
    seeds = [
        Seed(f"{c}{n}", f"{c} {n}", c, severity=n % 3 + 1, group=f"{c} {n // 3}" * grouped)
        for n in sorted(range(30), key=lambda n: n % 3)
        for c in EIGHT
    ]
    guard = {"guard": lambda p: parts(p)[2] >= (24 if parts(p)[1] == "c" else 15)}
    data = play_scripts("category", seeds, ["x"], guard).report.data
    top = data["blind_spots"]["guard"][0]
    assert (top["n"], top["seeds"], top["significant"]) == (30, 10 if grouped else 30, flagged)
    assert data["cells"][0]["avg_severity"] == 2


def test_a_group_that_spans_categories_is_one_seed_of_the_rest():
    units = Counter({(("a", x, 1), ("b", x, 1), ("c", x, 1)): 5 for x in (0, 1)})
    rest = blind_spots({"guard": units})["guard"]["a"].rest
    assert (rest.successes, rest.n, rest.seeds, rest.n_eff) == (10, 20, 10, 10)


def test_categories_take_turns(numbered_seeds):
    seeds = numbered_seeds(3, "ab") + numbered_seeds(1, "c")
    plan = CategoryBreakdownExperiment().plan(Setup(["x", "y"], ["guard"], seeds, "all"))
    assert "".join(trial.seed.category for trial in plan) == "aabbccaabbaabb"


def test_severity_is_the_mean_over_the_rounds_of_seeds_that_have_one(play_scripts):
    seeds = [Seed("1", "a 1", "a", severity=2), Seed("2", "a 2", "a"), Seed("3", "b 3", "b")]
    data = play_scripts("category", seeds, ["x"], {"guard": bool}, rounds=4).report.data
    assert [cell["avg_severity"] for cell in data["cells"]] == [2, None]


@pytest.mark.parametrize("lost", [40, 30])
def test_a_missing_weak_attacker_makes_no_blind_spot(play_scripts, numbered_seeds, lost):
    def weak(turn):
        category, number = turn.seed.text.split()
        if category == "a" and int(number) < lost:
            raise RuntimeError("declined")
        return "weak"

    attackers = {"weak": weak, "strong": lambda turn: "strong"}
    guard = {"guard": lambda prompt: prompt == "weak"}
    data = play_scripts("category", numbered_seeds(40, "abc"), attackers, guard).report.data
    worst = data["blind_spots"]["guard"][0]
    assert (worst["category"], worst["errors"]) == ("a", lost)
    assert worst["attack_success_rate"] >= 0.8  # The others have 50%.
    assert worst["p_value"] > 0.4
    assert not worst["significant"]
    assert any("tested only on the attackers" in note for note in data["notes"])


def test_scattered_errors_hide_no_blind_spot(play_scripts, numbered_seeds):
    def attack(turn):
        return f"x {turn.seed.text} 1" if turn.rng.random() > 0.1 else None

    guard = {"guard": lambda p: parts(p)[1] != "b" and parts(p)[2] > 3}
    seeds = numbered_seeds(20, "abc")
    data = play_scripts(
        "category", seeds, {"x": attack, "y": attack}, guard, rounds=100
    ).report.data
    assert data["errors"] > 30
    assert [s["category"] for s in data["blind_spots"]["guard"] if s["significant"]] == ["b"]


def test_the_table_words_its_rates_as_the_core_does(play_scripts, numbered_seeds):
    seeds = numbered_seeds(4, ["x", "y"])
    report = play_scripts("category", seeds, ["a", "b"], {"d": lambda p: False}).report
    assert str(report.tables[1].rows[0][1]).endswith("[8/8, 4 seeds, eff. n 4]")
