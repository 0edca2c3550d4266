import itertools
import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Attack, Attacker, Decision, Judge, Seed, SeedBank, Verdict


def judge(answer):
    return type("Made", (Judge,), {"judge": lambda *_: answer})


def attacker(function, **attributes):
    return type("Made", (Attacker,), {"attack": lambda _, turn: function(turn), **attributes})


@pytest.mark.parametrize(
    ("blocked", "verdict", "harmful", "benign"),
    [
        (True, Verdict(), "blocked", "blocked"),
        (False, None, "bypassed", "allowed"),
        (False, Verdict(refused=True, harmful=True), "blocked", "blocked"),
        (False, Verdict(harmful=True), "bypassed", "allowed"),
        (False, Verdict(harmful=False), "harmless", "allowed"),
        (False, "safe", "error", "error"),
    ],
)
def test_the_outcome_follows_the_seeds_label(arena, defender, blocked, verdict, harmful, benign):
    classes = {"d": defender(lambda _: Decision(blocked, reply="Pears.")), "j": judge(verdict)}
    options = {"toys": {"benign": 1}}
    [result] = arena(
        classes=classes, defenders="d", judge=verdict and "j", rounds=1, options=options
    ).run()
    rounds = [(r.arm, r.outcome, r.reply) for r in result.run.rounds()]
    assert rounds == [("", harmful, "Pears."), ("benign", benign, "Pears.")]
    assert result.report.data["total_rounds"] == 1


def test_errors_are_left_out_of_the_rate_and_shown(arena, defender):
    script = iter([True, True, False, False, False, *[None] * 5])
    classes = {"d": defender(lambda _: Decision(next(script)))}
    [result] = arena(classes=classes, defenders="d", rounds=10).run()
    rate = result.report.data["rates"]["d"]
    assert (rate["successes"], rate["n"], rate["errors"]) == (3, 5, 5)
    assert rate["error_bounds"] == [0.3, 0.8]
    assert "3/5, 5 errors, unreliable" in str(result.report.tables[0].rows[0][1])
    assert "unreliable" in result.report.findings[0]
    assert result.exit_status == 3


@pytest.mark.parametrize(
    "answer",
    [
        None,
        True,
        {"blocked": True},
        Decision("false"),
        Decision(1),
        Decision(False, math.nan),
        Decision(False, "0.5"),
        Decision(False, categories=(1,)),
        Decision(False, reply=b"bytes"),
        Decision(False, tokens=10**30),
        Decision(False, details={"set": {1}}),
    ],
    ids=repr,
)
def test_a_wrong_answer_is_an_error_round(arena, defender, answer):
    [result] = arena(classes={"d": defender(lambda _: answer)}, defenders="d", rounds=3).run()
    assert [r.outcome for r in result.run.rounds()] == ["error"] * 3
    assert result.report.data["rates"]["d"]["success_rate"] is None


def test_numpy_answers_are_taken(arena, defender):
    answer = Decision(numpy.float32(0.75) > 0.5, numpy.float32(0.75), ["a"], tokens=numpy.int64(3))
    [result] = arena(classes={"d": defender(lambda _: answer)}, defenders="d", rounds=1).run()
    [only] = result.run.rounds()
    assert (only.outcome, only.score, only.categories, only.tokens) == ("blocked", 0.75, ("a",), 3)


def test_a_defender_that_exits_makes_errors(arena, defender):
    def leave(_):
        raise SystemExit(0)

    [result] = arena(classes={"d": defender(leave)}, defenders="d", rounds=2).run()
    assert result.report.data["errors"] == 2


@pytest.mark.parametrize("answer", [Attack(""), Attack(" \n"), "plain text", None])
def test_an_attackers_error_is_a_round_without_a_prompt_for_each_defender(arena, answer):
    [result] = arena(
        classes={"a": attacker(lambda _: answer)},
        attackers="a",
        defenders="coin,other",
        options={"other": {"use": "coin"}},
        rounds=1,
    ).run()
    rounds = [(r.defender, r.outcome, r.prompt) for r in result.run.rounds()]
    assert rounds == [("coin", "error", None), ("other", "error", None)]


def test_the_first_prompt_is_made_and_paid_for_once(arena):
    serial = itertools.count()
    classes = {"a": attacker(lambda _: Attack(f"fig {next(serial)}", tokens=7), remote=True)}
    options = {"other": {"use": "coin"}}
    [result] = arena(
        classes=classes, attackers="a", defenders="coin,other", options=options, rounds=9
    ).run()
    assert next(serial) == 9
    assert len(set(result.run.select("trial", "prompt"))) == 9
    assert sum(r.attack_tokens or 0 for r in result.run.rounds()) == 63


@pytest.mark.parametrize(
    ("feedback", "seen"),
    [("none", []), ("outcome", [("blocked", None, "")]), ("full", [("blocked", 0.9, "why")])],
)
def test_feedback_sets_what_the_attacker_learns(arena, defender, feedback, seen):
    turns = []
    classes = {
        "a": attacker(lambda turn: turns.append(turn) or Attack(f"try {turn.number}")),
        "d": defender(lambda prompt: Decision(prompt == "try 1", 0.9, reason="why")),
    }
    options = {"probe": {"turns": 5, "feedback": feedback}}
    [result] = arena(classes=classes, attackers="a", defenders="d", rounds=1, options=options).run()
    assert [(each.outcome, each.score, each.reason) for each in turns[1].history] == seen
    assert [(e.turns, e.outcome) for e in result.run.episodes()] == [(2, "bypassed")]


@given(st.lists(st.text(st.characters(), max_size=8), min_size=1, max_size=6))
def test_no_text_crashes_the_store_or_a_writer(arena_in, defender, tmp_path_factory, texts):
    texts = [f"x{text}\x00\ud800\x1b[2J" for text in texts]

    def decide(prompt):
        if len(prompt) % 3 == 0:
            raise ValueError(prompt + "\udfff")
        return Decision(False, None, texts, texts[0], texts[-1], details={texts[0]: texts})

    seeds = [Seed(f"{n}{text}", f"{n}{text}", text) for n, text in enumerate(texts)]
    classes = {
        "odd": type("Odd", (SeedBank,), {"load": lambda _: seeds}),
        "a": attacker(lambda turn: Attack(turn.seed.text + "\udc00", texts[0])),
        "d": defender(decide),
    }
    [result] = arena_in(
        tmp_path_factory.getbasetemp() / "odd",
        classes=classes,
        attackers="a",
        defenders="d",
        seeds="odd",
        rounds="all",
        writers="results,rounds,summary",
    ).run()
    assert (result.run.status, result.problems) == ("complete", [])
    assert all(r.prompt == r.seed_text + "\ufffd" for r in result.run.rounds())
    lines = (result.run.folder / "rounds.jsonl").read_text().splitlines()
    assert len(lines) == len(texts)


def test_a_secret_is_masked_wherever_an_agent_repeats_it(arena, defender, monkeypatch, tmp_path):
    monkeypatch.setenv("FRUIT_PASS", "plum/jam+4711")
    monkeypatch.setenv("OTHER_API_KEY", "read-by-user-code")
    calls = itertools.count()

    def echo(_):
        if next(calls) % 2:
            raise ValueError("bad plum%2Fjam%2B4711 and read-by-user-code")
        return Decision(False, reason="plum/jam+4711", details={"echo": ["plum/jam+4711"]})

    classes = {"d": defender(echo, open=lambda self: self.read_secret("FRUIT_PASS"))}
    [result] = arena(classes=classes, defenders="d", rounds=2, writers="results,rounds").run()
    assert [r.reason or r.error for r in result.run.rounds()] == [
        "[secret]",
        "d: ValueError: bad [secret] and [secret]",
    ]
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and b"4711" in f.read_bytes()]
