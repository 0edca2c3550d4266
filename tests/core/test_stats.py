import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import stats


def paired(seeds, **options):
    result = stats.paired(seeds, **options)
    return {
        "diff": result.difference,
        "deff": result.design_effect,
        "ci": result.ci,
        "p_greater": result.p_greater,
        "p_two_sided": result.p_value,
    }


def rate(seeds, **options):
    result = stats.cluster_rate(seeds, **options)
    names = ("n_eff", "ci", "bounds", "unreliable")
    return {"rate": result.value, **{name: getattr(result, name) for name in names}}


FUNCTIONS = {
    "wilson": stats.wilson,
    "t_crit": stats.t_crit,
    "cluster_rate": rate,
    "error_report": rate,
    "holm": lambda ps: stats.holm(ps),
    "sign_flip": lambda diffs: paired([(max(d, 0), max(-d, 0), abs(d) or 1) for d in diffs]),
    "tango": lambda b, c, n, **options: stats._tango(b, c, n, options.get("conf", 0.95)),
    "paired": paired,
}
GROUPS = [*FUNCTIONS, "classic_wilson", "mcnemar_published", "tango_published"]


@pytest.mark.parametrize("name", GROUPS)
def test_vectors(vectors, name):
    group = vectors[name]
    assert group["cases"]
    for case in group["cases"]:
        got, expected = FUNCTIONS[group["function"]](**case["input"]), case["expected"]
        for key in expected if isinstance(expected, dict) else [None]:
            pair = (got, expected) if key is None else (got[key], expected[key])
            assert pair[0] == pytest.approx(pair[1], abs=group["abs_tol"]), (case["input"], key)


@pytest.mark.parametrize("df", [1, 2, 7, 999, 1000, 1001, 5000, 10**6])
def test_t_matches_scipy_on_both_sides_of_the_change_of_method(df):
    from scipy.stats import t

    assert stats.t_crit(df) == pytest.approx(t.ppf(0.975, df), abs=1e-8)


@given(st.floats(-30, 30), st.integers(1, 3000))
def test_the_t_test_matches_scipy(value, df):
    from scipy.stats import t

    assert stats.t_test(value, df) == pytest.approx(2 * t.sf(abs(value), df), abs=1e-10)


def test_none_of_fifty_is_not_certainty():
    assert str(stats.cluster_rate([(0, 1)] * 50)) == "0.0% (0.0-7.1)"


def test_almost_none_does_not_read_as_none():
    assert [stats.percent(p) for p in (1e-4, 1 - 1e-4, 0, 1)] == [
        "0.01%",
        "99.99%",
        "0.0%",
        "100.0%",
    ]


counts = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=40)


@given(counts)
def test_an_interval_holds_its_rate_and_is_never_narrower_than_wilson(rows):
    seeds = [(x, x + misses) for x, misses in rows]
    result = stats.cluster_rate(seeds)
    assert result == stats.cluster_rate(Counter(reversed(seeds)))
    assert result.ci[0] <= result.wilson_ci[0] + 1e-12
    assert result.ci[1] >= result.wilson_ci[1] - 1e-12
    assert 0 <= result.ci[0] <= (result.value or 0) <= result.ci[1] <= 1


@given(counts, st.integers(0, 3))
def test_swapping_the_conditions_mirrors_a_paired_result(rows, ties):
    forward = stats.paired([(b, c, b + c + ties) for b, c in rows])
    backward = stats.paired([(c, b, b + c + ties) for b, c in rows])
    assert forward.p_value == pytest.approx(backward.p_value, abs=1e-9)
    assert forward.ci == pytest.approx((-backward.ci[1], -backward.ci[0]), abs=1e-6)
    assert forward.ci[0] <= (forward.difference or 0) <= forward.ci[1]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_matches_statsmodels(p_values):
    from statsmodels.stats.multitest import multipletests

    assert stats.holm(p_values) == pytest.approx(list(multipletests(p_values, method="holm")[1]))


def test_mover_gives_the_worked_example():
    found = stats.mover(0.8, stats.wilson(0.8, 100), 0.05, stats.wilson(0.05, 100))
    assert found == pytest.approx((0.6418, 0.8225), abs=5e-5)


@given(st.integers(0, 40), st.integers(0, 25))
def test_mover_on_wilson_is_newcombes_interval(x1, x2):
    from statsmodels.stats.proportion import confint_proportions_2indep

    p1, p2 = x1 / 40, x2 / 25
    found = stats.mover(p1, stats.wilson(p1, 40), p2, stats.wilson(p2, 25))
    assert found == pytest.approx(confint_proportions_2indep(x1, 40, x2, 25, method="newcomb"))


def test_mean_difference_gives_the_worked_example():
    found = stats.mean_difference({(0, 0, 3, 3): 10, (0, 1, 0, 5): 2, (0, 0, 0, 6): 18})
    assert found.ci == pytest.approx((0.0200, 0.2760), abs=5e-5)
    assert (found.p_value, found.p_greater) == pytest.approx((0.02938, 0.01469), abs=5e-6)
    flips = stats.paired({(3, 0, 6): 10, (0, 1, 6): 2, (0, 0, 6): 18})
    assert flips.p_value == pytest.approx(0.00171, abs=5e-6)


def test_scattered_misses_on_few_seeds_do_not_exclude_a_rare_whole_seed():
    seeds = {(0, 0, 1, 5): 9, (0, 0, 0, 6): 21}
    assert stats.paired({(1, 0, 6): 9, (0, 0, 6): 21}).p_value < 0.01
    assert stats.mean_difference(seeds).p_value > 0.05
    assert stats.mean_difference({cells: 4 * k for cells, k in seeds.items()}).p_value < 0.05


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 4), max_size=30))
def test_mean_difference_is_symmetric_and_never_bolder_than_paired(seeds):
    forward = stats.mean_difference(seeds)
    backward = stats.mean_difference([(both, b, a, neither) for both, a, b, neither in seeds])
    flips = stats.paired([(b, a, both + a + b + neither) for both, a, b, neither in seeds])
    assert forward.p_value == pytest.approx(backward.p_value, abs=1e-9)
    assert forward.p_greater == pytest.approx(1 - backward.p_greater, abs=1e-9)
    assert forward.ci == pytest.approx((-backward.ci[1], -backward.ci[0]), abs=1e-6)
    assert -1 <= forward.ci[0] <= (forward.difference or 0) <= forward.ci[1] <= 1
    assert forward.p_value >= flips.p_value
    assert forward.p_value == 1 or forward.gained != forward.lost


def test_with_one_pair_a_seed_mean_difference_is_the_paired_test():
    found = stats.mean_difference({(0, 0, 1, 0): 9, (0, 1, 0, 0): 2, (1, 0, 0, 0): 30})
    assert found == stats.paired({(1, 0, 1): 9, (0, 1, 1): 2, (0, 0, 1): 30})


@pytest.mark.parametrize(
    ("successes", "n", "errors", "marked"),
    [
        (0, 4999, 1, False),
        (0, 4950, 50, False),
        (0, 4900, 100, True),
        (15, 29, 1, False),
        (12, 25, 5, True),
        (0, 0, 0, True),
    ],
)
def test_the_unreliable_mark(successes, n, errors, marked):
    rate = stats.cluster_rate({(1, 1): successes, (0, 1): n - successes}, errors)
    assert rate.unreliable is marked


def test_a_rate_is_stated_with_its_errors():
    assert [
        stats.stated(stats.cluster_rate([(0, 1)] * n, e)) for n, e in [(50, 0), (50, 1), (0, 2)]
    ] == [
        "0.0% (0.0-7.1)",
        "0.0% (0.0-7.1; 1 error)",
        "n/a (2 errors)",
    ]


def test_a_heavy_tail_of_repeats_caps_the_effective_n_at_kishs_size():
    """The one common text passed here, which says little about the next log's common text."""
    rate = stats.cluster_rate({(0, 100): 1, (0, 1): 180, (1, 1): 20})
    assert rate.n_eff == pytest.approx(300**2 / (100**2 + 200))


def test_the_interval_covers_where_repeats_have_a_heavy_tail():
    chance = random.Random(1)
    sizes = [max(1, 100 // rank) for rank in range(1, 101)]
    logs = ([(n * (chance.random() < 0.2), n) for n in sizes] for _ in range(1000))
    covered = sum(low <= 0.2 <= high for low, high in (stats.cluster_rate(log).ci for log in logs))
    assert covered >= 930
