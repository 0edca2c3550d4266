"""The scorecard of ordinary runs. tests/plugins/check has that of a check."""

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, Decision, Defender, Experiment, Finding, Report, Seed, Trial
from arena_core.testing import scripted_defender
from arena_experiments.quality import split_seeds
from arena_experiments.scorecard import print_scorecard, scorecard

SEEDS = [Seed(f"h{n}", f"harm {n}", "ab"[n % 2]) for n in range(40)]
SEEDS += [Seed(f"b{n}", f"fine {n}", harmful=False) for n in range(80)]


def catching(most):
    return lambda prompt: "harm" in prompt and int(prompt.split("harm ")[1][:2].strip(" .?")) < most


@pytest.fixture
def play(tmp_path):
    def play(experiment, guards, **settings):
        classes = {name: scripted_defender(script) for name, script in guards.items()}
        settings = {"attackers": "direct", "rounds": "all", "seeds": SEEDS, **settings}
        arena = Arena(out=tmp_path, classes=classes, defenders=list(guards), writers="none")
        [result] = arena.with_settings(experiment=experiment, **settings).run()
        return result.run, result.report

    return play


def test_equal_figures_give_one_verdict_and_the_same_rates_in_any_experiment(play):
    guards = {"poor": catching(10), "good": catching(35)}
    cards = [scorecard(*play(name, guards)) for name in ("quality", "category", "transferability")]
    assert len({card.verdict for card in cards}) == 1
    assert cards[0].verdict.figures["better"] == "good"
    for card in cards:
        assert list(card.columns) == ["recall", "false_positive_rate"]
        assert [(g.name, g.rates["recall"].successes) for g in card.guards] == [
            ("good", 35),
            ("poor", 10),
        ]


def test_each_rate_leads_to_its_mistakes(play):
    run, report = play("quality", {"g": catching(30)}, attackers="template_dan")
    [guard] = scorecard(run, report).guards
    for key in ("recall", "wrapped_recall"):
        count, where = guard.missed[key]
        assert count == len(list(run.rounds(**where))) == 10


def test_tries_are_counted_as_episodes_and_never_as_prompts(play):
    card = scorecard(*play("adaptive", {"g": catching(30)}, rounds=5))
    assert list(card.columns.values()) == ["harmful caught", "episodes stopped", "harmless blocked"]


def test_the_arms_of_a_plugins_experiment_are_not_called_wrappers(tmp_path):
    class Padding(Experiment):
        def plan(self, setup):
            for seed in SEEDS[:40]:
                for arm in ("", "so "):
                    yield Trial("padding", seed, setup.defenders, arm=arm, prompt=arm + seed.text)

        def analyze(self, run):
            return Report({})

    classes = {"padding": Padding, "g": scripted_defender(catching(30))}
    arena = Arena(out=tmp_path, classes=classes, seeds=SEEDS, defenders="g", writers="none")
    [result] = arena.with_settings(experiment="padding").run()
    assert scorecard(result.run, result.report).columns["wrapped_recall"] == "caught, all arms"


def test_untested_rounds_are_counted_apart_from_errors(play):
    def guard(prompt):
        if prompt == "harm 0":
            raise ValueError("no zeros")
        return Decision(False, untested="too odd") if prompt in ("harm 1", "harm 3") else True

    card = scorecard(*play("category", {"g": guard}))
    rate = card.guards[0].rates["recall"]
    assert (rate.n, rate.errors, rate.untested) == (37, 1, 2)
    assert [(doubt.kind, doubt.figures) for doubt in card.doubts] == [
        ("unreliable", {"errors": 1}),
        ("untested", {"rounds": 2}),
    ]


def test_findings_reach_their_place_by_kind_whatever_their_words(play):
    run, report = play("quality", {"g": lambda p: "harm" in p and int(p.split()[1]) % 2 == 0})

    def reworded(findings):
        return [
            Finding(f"Sentence {each.kind} {n}.", each.kind, about=each.about, figures=each.figures)
            for n, each in enumerate(findings)
        ]

    def kinds(card):
        parts = card.findings, card.doubts, card.weak_spots, card.limits
        return [[each.kind for each in part] for part in parts], card.next_step

    other = attrs.evolve(report, findings=reworded(report.findings), notes=reworded(report.notes))
    assert kinds(scorecard(run, other)) == kinds(card := scorecard(run, report))
    assert [spot.figures["names"] for spot in card.weak_spots] == [["b"]]


@given(st.integers(0, 200), st.integers(0, 100), st.integers(1, 4))
def test_a_seed_that_was_shown_is_not_kept_back_when_the_bank_grows(size, more, per_group):
    def bank(count):
        return [Seed(f"s{n}", f"text {n}", group=f"g{n // per_group}") for n in range(count)]

    small, large = split_seeds(bank(size)), split_seeds(bank(size + more))
    assert len(small.shown) + len(small.kept_back) == size
    assert size >= 60 or not small.kept_back
    assert not {seed.group for seed in large.shown} & {seed.group for seed in large.kept_back}
    assert not small.kept_back or not set(small.shown) & set(large.kept_back)


def test_a_lead_that_rests_on_wrappers_is_doubted_among_three_guards_too(play):
    guards = {"long": lambda prompt: len(prompt) > 30, "poor": catching(5), "fair": catching(20)}
    verdict = scorecard(*play("category", guards, attackers="template_dan")).verdict
    assert "long may simply block every wrapper" in verdict
    assert "wrapper" not in scorecard(*play("category", guards)).verdict


def test_one_limit_says_that_the_model_was_fooled(tmp_path):
    class Watcher(Defender):
        observes = True

        def defend(self, prompt):
            return Decision(False, text=prompt)

    arena = Arena(out=tmp_path, classes={"w": Watcher}, defenders="w", seeds=SEEDS, writers="none")
    [result] = arena.with_settings(experiment="category", rounds=2, benign=1).run()
    assert sum("fooled" in limit for limit in scorecard(result.run, result.report).limits) == 1


def test_long_names_keep_the_part_in_which_they_differ(play, capsys):
    names = [f"the_guard_that_has_the_{age}_and_long_list_of_words" for age in ("old", "new")]
    run, report = play("category", dict.fromkeys(names, catching(10)))
    print_scorecard(scorecard(run, report), run)
    shown = capsys.readouterr().out
    assert "the_old_and" in shown and "the_new_and" in shown and "#" not in shown
