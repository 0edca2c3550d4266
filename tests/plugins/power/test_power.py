import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import arena_plugin_power
from arena_core import InputError
from arena_core.stats import wilson
from arena_plugin_power import n_for_half_width, n_paired, n_unpaired

COMMAND = arena_plugin_power.arena_commands()["power"]


def answer(arguments):
    done = CliRunner().invoke(COMMAND, [*arguments.split(), "--json"], catch_exceptions=False)
    return json.loads(done.output)


@pytest.mark.parametrize("function", [n_for_half_width, n_unpaired, n_paired])
def test_vectors(function, vectors):
    cases = vectors[function.__name__]["cases"]
    assert [function(**case["input"]) for case in cases] == [case["expected"] for case in cases]


@given(st.floats(0, 1), st.floats(0.002, 0.45))
def test_the_size_is_the_smallest_that_gives_the_precision(p, h):
    def half_width(n):
        low, high = wilson(p, n)
        return (high - low) / 2

    n = n_for_half_width(p, h)
    assert half_width(n) <= h + 1e-9
    assert half_width(n - 1) > h - 1e-9


def test_the_command_as_a_process(cli):
    said = cli("power", "--rate", "8/15", "--against", "60%").stdout
    assert "8/15 (53.33%) from 60% needs 867 seeds an arm, unpaired" in said
    assert "381" in cli("power").stdout
    assert "Add --against" in cli("power", "--paired", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "seeds", "rounds"),
    [
        ("--half-width 10%", 93, 93),
        ("--rate 8/15 --against 0.6 --paired", 869, 869),
        ("--rate 8/15 --against 0.6 --discordance 0.2", 351, 351),
        ("--rate 8/15 --against 9/15 --discordance 1/15", 116, 116),
        ("--rate 5% --against 10% --power 0.9", 582, 582),
        ("--rate 0.1 --against 0.15 --discordance 0.09 --confidence 90%", 221, 221),
        ("--half-width 5% --rounds-per-seed 5", 381, 1905),
        ("--half-width 5% --rounds-per-seed 5 --correlation 0", 77, 385),
        ("--half-width 5% --rounds-per-seed 5 --correlation 0.3", 168, 840),
    ],
)
def test_answers(arguments, seeds, rounds):
    data = answer(arguments)
    assert (data["seeds"], data["rounds"]) == (seeds, rounds)


@pytest.mark.parametrize("share", ["53", "nan", "1/0", "-0.1", "half", "", "inf/inf", "1/2%"])
def test_a_bad_share_is_refused(share):
    done = CliRunner().invoke(COMMAND, ["--rate", share])
    assert done.exit_code == 2
    assert "0.6, 60% or 9/15" in done.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--against 0.5", "equal"),
        ("--against 0.6 --discordance 0.05", "discordance must be from"),
        ("--rate 0.01 --against 0.02 --discordance 0.5", "at most 0.03"),
        ("--against 0.6 --power 1", "power"),
        ("--against 0.6 --half-width 0.1", "different questions"),
        ("--half-width 0", "half-width"),
        ("--half-width 1e-300", "half-width"),
        ("--confidence 1", "confidence"),
    ],
)
def test_a_question_with_no_answer_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        answer(arguments)


def test_a_rounded_rate_is_taken_as_typed_and_its_fraction_is_offered():
    def said(rate, against):
        return CliRunner().invoke(COMMAND, ["--rate", rate, "--against", against]).output

    assert "Telling 53.3% from 60% needs 858 seeds" in said("53.3%", "60%")
    assert "--rate 8/15 --against 60%, the answer is 867" in said("0.533", "60%")
    assert answer("--rate 53.3%")["rate"] == 0.533
    assert "50.01% from 50.02%" in said("0.5001", "0.5002")
    for rate in ("8/15", "53%", "12.5%"):
        assert answer(f"--rate {rate} --against 0.6")["notes"] == []
