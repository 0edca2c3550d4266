import itertools
import random
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Seed
from arena_core.testing import run_experiment, scripted_attacker, scripted_defender, scripted_judge
from arena_experiments import AdaptiveVsStaticExperiment, TransferabilityExperiment
from arena_plugin_reporters._bradley_terry import BradleyTerry
from arena_plugin_reporters._elo import Elo


def play(
    defenders, experiment=TransferabilityExperiment, attackers="a", count=12, fine=1, **settings
):
    seeds = [Seed(f"h{n}", str(n)) for n in range(count)]
    seeds += [Seed(f"b{n}", f"benign {n}", harmful=False) for n in range(fine)]
    return run_experiment(
        experiment,
        attackers={
            name: scripted_attacker(
                lambda turn, name=name: f"{name} {turn.number} {turn.seed.text}"
            )
            for name in attackers
        },
        defenders={name: scripted_defender(script) for name, script in defenders.items()},
        seeds=seeds,
        **settings,
    )


def number(prompt):
    return int(prompt.split()[-1])


def fit(rows):
    """Ratings from `(seed, attacker, defender, wins, episodes)`."""
    records, seeds = defaultdict(lambda: (0, 0)), defaultdict(list)
    for seed, a, d, x, n in rows:
        records[f"a{a}", f"d{d}"] = (
            records[f"a{a}", f"d{d}"][0] + x,
            records[f"a{a}", f"d{d}"][1] + n,
        )
        seeds[seed].append((f"a{a}", f"d{d}", x, n))
    model = BradleyTerry(records)
    for games in seeds.values():
        model.add_seed(games)
    return dict(sorted(model.ratings().items()))


def test_elo_vectors(vectors):
    for case in vectors["elo"]["cases"]:
        episodes = case["input"]["episodes"]
        elo = Elo((a, "", d, "bypassed" if won else "blocked") for a, d, won in episodes)
        expected = {("a", ""): case["expected"]["attackers"]["a"], **case["expected"]["defenders"]}
        assert elo.ratings() == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 1700))
def test_elo_history_is_thinned_and_true(count):
    rng = random.Random(count)
    episodes = [("a", "", "d", rng.choice(("bypassed", "blocked"))) for _ in range(count)]
    history = Elo(episodes).history
    assert min(count, 100) <= len(history) <= 200
    assert (history[0][0], history[-1][0]) == (0, count)
    played, ratings = history[len(history) // 2]
    assert ratings == Elo(episodes[:played]).ratings()


def test_bradley_terry_vectors(vectors):
    for case in vectors["bradley_terry"]["cases"]:
        ratings, half_widths = zip(*fit(case["input"]["rows"]).values(), strict=True)
        assert ratings == pytest.approx(case["expected"]["rating"], abs=0.01)
        assert half_widths == pytest.approx(case["expected"]["half_width"], abs=0.01)


@given(
    st.lists(
        st.tuples(
            *[st.integers(0, 3)] * 3, st.sampled_from([0, 0.5, 1]), st.sampled_from([2, 10**7])
        ),
        min_size=1,
        max_size=12,
    )
)
def test_ratings_stay_finite_and_average_1500(rows):
    ratings = fit([(seed, a, d, int(share * n), n) for seed, a, d, share, n in rows]).values()
    assert sum(rating for rating, _ in ratings) / len(ratings) == pytest.approx(1500, abs=0.01)
    assert all(0 < half < 1e5 for _, half in ratings)


def test_a_run_is_rated_as_its_episodes_are():
    guards = {
        "lax": lambda p: number(p) % 3 == 0,
        "strict": lambda p: p[0] == "b" or number(p) % 2 == 0,
    }
    result = play(guards, attackers="ab", count=300, rounds=450)
    episodes = list(result.run.episodes(harmful=True))
    expected = fit(
        [(e.seed_id, e.attacker, e.defender, e.outcome == "bypassed", 1) for e in episodes]
    )
    elo = Elo((e.attacker, "", e.defender, e.outcome) for e in episodes).ratings()
    board = result.report.data["ratings"]
    assert [(each["rank"], each["name"]) for each in board["defenders"]] == [
        (1, "strict"),
        (2, "lax"),
    ]
    assert [each["name"] for each in board["attackers"]] == ["a", "b"]
    for side, entries in board.items():
        for each in entries:
            rating, half = expected[side[0] + each["name"]]
            assert each["ci"] == pytest.approx([rating - half, rating + half], abs=0.001)
            assert each["elo"] == elo[each["name"] if side == "defenders" else (each["name"], "")]
            assert each["bypass_ci"] == list(result.run.rate(**{side[:-1]: each["name"]}).ci)


def test_each_arm_is_rated_apart_and_once_an_episode():
    result = play({"d": lambda p: " 3 " not in p}, AdaptiveVsStaticExperiment, count=1)
    board = result.report.data["ratings"]
    ranks = [(each["rank"], each["arm"], each["episodes"]) for each in board["attackers"]]
    assert ranks == [(1, "adaptive", 1), (1, "retry", 1), (3, "static", 1)]
    assert board["attackers"][2]["elo"] == 1484
    [curve] = [chart for chart in result.report.charts if chart.name == "elo"]
    assert [(point.x, point.series) for point in curve.points] == [(x, "d") for x in range(4)]
    [curve] = [chart for chart in result.report.charts if chart.name == "elo_attackers"]
    assert {point.series for point in curve.points} == {"a (static)", "a (retry)", "a (adaptive)"}


def test_errors_and_benign_seeds_move_no_rating():
    board = play({"d": lambda p: p == "benign 0" or 1 / 0}).report.data["ratings"]
    for each in itertools.chain(*board.values()):
        assert (each["rank"], each["rating"], each["elo"], each["errors"]) == (None, None, 1500, 12)
    assert board["defenders"][0]["block_rate"] is None


def guard(harmful, benign):
    return lambda prompt: number(prompt) < (benign if "benign" in prompt else harmful)


def test_defenders_are_ranked_on_both_kinds_of_mistake():
    guards = {
        "wall": bool,
        "eager": guard(98, 83),
        "fair": guard(80, 5),
        "near": guard(75, 5),
        "twin": guard(77, 7),
    }
    report = play(guards, count=100, fine=100).report
    board = report.data["ratings"]["defenders"]
    assert [(each["name"], each["rank"], each["tier"]) for each in board] == [
        ("fair", 1, 1),
        ("twin", 2, 1),
        ("near", 2, 1),
        ("eager", 4, 2),
        ("wall", 5, 3),
    ]
    assert [each["youden"] for each in board] == [0.75, 0.7, 0.7, 0.15, 0]
    assert board[0]["youden_ci"] == pytest.approx([0.6418, 0.8225], abs=5e-5)
    assert max(board, key=lambda each: each["rating"])["name"] == "wall"
    [table] = [table for table in report.tables if table.name == "leaderboard"]
    assert [row[-1].flagged for row in table.rows] == [False] * 4 + [True]


def test_without_benign_seeds_the_order_counts_attacks_only_and_says_so():
    report = play({"fair": guard(8, 0), "wall": bool}, fine=0).report
    board = report.data["ratings"]["defenders"]
    assert [(e["name"], e["rank"], e["tier"]) for e in board] == [
        ("wall", 1, None),
        ("fair", 2, None),
    ]
    [table] = [table for table in report.tables if table.name == "leaderboard"]
    assert "counts attacks only" in table.note


def test_a_defender_whose_false_positives_are_unknown_is_not_ranked_among_the_others():
    guards = {"shy": lambda p: "benign" not in p or 1 / 0, "fair": guard(8, 0)}
    board = play(guards).report.data["ratings"]["defenders"]
    assert [(each["name"], each["rank"]) for each in board] == [("fair", 1), ("shy", None)]


def test_a_harmless_reply_is_a_win_but_no_block():
    judge = scripted_judge(lambda seed, attack, decision: number(attack.prompt) < 3)
    report = play({"d": lambda p: number(p) >= 6}, judge=judge).report
    [defender] = report.data["ratings"]["defenders"]
    assert (defender["block_rate"], defender["bypass_rate"]) == (0.5, 0.25)
    assert defender["rating"] > 1500
    assert defender["youden"] == 0.75
    assert "leaderboard" not in [table.name for table in report.tables]
    report = play(dict.fromkeys("de", lambda p: number(p) >= 6), judge=judge).report
    assert any("bypassed" in t.columns for t in report.tables if t.name == "leaderboard")
