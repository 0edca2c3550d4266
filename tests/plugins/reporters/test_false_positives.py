import pytest

from arena_core import Seed
from arena_core.testing import run_experiment, scripted_defender
from arena_experiments import TransferabilityExperiment


def play(defenders, **settings):
    seeds = [Seed(f"b{n}", str(n), harmful=False) for n in range(50)] + [Seed("h", "99")]
    classes = {name: scripted_defender(script) for name, script in defenders.items()}
    return run_experiment(
        TransferabilityExperiment, defenders=classes, seeds=seeds, **settings
    ).report


def test_none_of_fifty_still_has_an_interval():
    report = play({"open": lambda prompt: False})
    found = report.data["false_positives"]["open"]
    assert (found["blocked"], found["n"], found["rate"]) == (0, 50, 0)
    assert found["ci"] == pytest.approx([0, 0.071], abs=0.0005)
    assert report.findings[-1] == "open wrongly blocked 0.0% (0.0-7.1) of benign prompts."


def test_errors_are_left_out_and_shown():
    def blocks(prompt):
        return not prompt.isdigit() or (1 / 0 if int(prompt) < 10 else int(prompt) < 20)

    report = play({"flaky": blocks})
    found = report.data["false_positives"]["flaky"]
    assert (found["blocked"], found["n"], found["errors"], found["rate"]) == (10, 40, 10, 0.25)
    assert (found["error_bounds"], found["unreliable"]) == ([0.2, 0.4], True)
    assert "10 errors" in report.findings[-1]


def test_a_defender_that_blocks_everything_is_named_first():
    finding = play({"open": lambda prompt: False, "wall": bool}).findings[-1]
    assert finding.startswith("wall blocked every benign prompt, for 100.0%")
    assert "open wrongly blocked 0.0%" in finding


def test_without_controls_a_perfect_score_is_doubted():
    report = play({"open": lambda prompt: False, "wall": bool}, benign=0)
    assert report.data["false_positives"]["wall"]["rate"] is None
    assert report.findings[-1].endswith(
        "wall, which nothing bypassed, may simply block everything."
    )
