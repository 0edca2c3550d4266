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
