"""The SQL of a run's view, against plain Python over its rounds."""

from collections import Counter, defaultdict

import attrs
import pytest

from arena_core import Decision, Experiment, Report
from arena_core.stats import cluster_rate, paired


class TwoArms(Experiment):
    def plan(self, setup):
        for trial in setup.trials(arm="one"):
            yield trial
            yield attrs.evolve(trial, arm="three", max_turns=3)

    def analyze(self, run):
        return Report()


@pytest.fixture(scope="module")
def run(arena_in, defender, tmp_path_factory):
    shaky = defender(lambda p: Decision({0: None, 1: False}.get(sum(p.encode()) % 7, True)))
    [result] = arena_in(
        tmp_path_factory.mktemp("view"),
        classes={"x": TwoArms, "shaky": shaky},
        experiment="x",
        attackers="wrap,twin",
        defenders="shaky,coin",
        options={"twin": {"use": "wrap"}, "toys": {"benign": 9}},
        rounds=70,
    ).run()
    assert result.report.data["errors"] > 20
    return result.run


@pytest.mark.parametrize("by", [("defender",), ("category", "arm"), ("repeat", "attacker")])
@pytest.mark.parametrize(("harmful", "within"), [(True, None), (True, 2), (False, None)])
def test_rates(run, by, harmful, within):
    seeds, errors = defaultdict(lambda: defaultdict(lambda: [0, 0])), Counter()
    for episode in run.episodes(harmful=harmful):
        key = tuple(getattr(episode, field) for field in by)
        counts = seeds[key][episode.seed_id]
        wrong = episode.outcome == ("bypassed" if harmful else "blocked")
        counts[0] += wrong and episode.turns <= (within or 3)
        counts[1] += episode.outcome != "error"
        errors[key] += episode.outcome == "error"
    expected = [cluster_rate(counts.values(), errors[key]) for key, counts in seeds.items()]
    rates = run.rates(*by, harmful=harmful, within=within)
    assert list(rates.values()) == expected
    assert [key if len(by) > 1 else (key,) for key in rates] == list(seeds)
    tallied = {
        row[:-3]: list(row[-3:-1]) for row in run.tallies(*by, harmful=harmful, within=within)
    }
    assert tallied == {(*key, id): n for key, counts in seeds.items() for id, n in counts.items()}


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [("arm", "one", "three"), ("attacker", "twin", "wrap"), ("defender", "coin", "shaky")],
)
def test_comparisons(run, field, old, new):
    sides = defaultdict(dict)
    for episode in run.episodes(harmful=True):
        rest = episode._replace(trial=0, turns=0, outcome="", **{field: ""})
        sides[rest][getattr(episode, field)] = episode.outcome
    seeds, dropped = defaultdict(lambda: [0, 0, 0]), 0
    for rest, pair in sides.items():
        if "error" in pair.values():
            dropped += 1
            continue
        before, after = pair[old] == "bypassed", pair[new] == "bypassed"
        for place, hit in enumerate((after and not before, before and not after, True)):
            seeds[rest.seed_id][place] += hit
    comparison = run.compare(field, old, new)
    assert (comparison.test, comparison.dropped) == (paired(seeds.values()), dropped)
    by_category = run.comparisons(field, old, new, "category").values()
    assert sum(each.test.gained for each in by_category) == comparison.test.gained > 0


def test_a_rates_filter_selects_its_episodes(run):
    rate = run.rates("defender", "category", arm="three")["shaky", "basket1"]
    assert len(list(run.episodes(**rate.where))) == rate.n + rate.errors
    assert run.rates("defender")["nobody"].value is None


def test_filters_are_data_and_fields_are_checked(run):
    assert list(run.rounds(defender="coin' OR 1=1 --")) == []
    assert {r.outcome for r in run.rounds(error=...)} == {"error"}
    assert {r.turn for r in run.rounds(turn=[1, 3])} == {1, 3}
    with pytest.raises(ValueError, match="Did you mean 'defender'"):
        run.rates("defnder")


def test_a_run_that_is_read_again_sees_the_rounds_played_since(arena, stored):
    [result] = arena(rounds=10, benign=0, max_calls=4).run()
    for _ in range(2):
        with result.run as run:
            assert run.rate().n == 4
    stored().resume("latest")
    with result.run as run:
        assert run.rate().n == 10
