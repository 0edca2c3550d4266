import contextlib
import itertools
import sqlite3

import pytest

from arena_core import (
    Arena,
    Attack,
    Conversation,
    Decision,
    Defender,
    FatalError,
    InputError,
    Message,
    Seed,
)
from arena_core.testing import run_experiment, scripted_attacker
from arena_experiments import AdaptiveVsStaticExperiment
from arena_experiments.adaptive._arms import ztest


def by_turn(first_success):
    """A defender that lets each numbered seed through on its own turn."""

    def blocks(prompt):
        number, turn = map(int, prompt.split()[2:])
        return first_success[number] != turn

    return blocks


def learner(turn):
    return "open" if turn.history else f"try {turn.number}"


def door(prompt):
    return prompt != "open"


@pytest.mark.parametrize("group", ["ztest", "classic_ztest"])
def test_ztest_vectors(vectors, group):
    for case in vectors[group]["cases"]:
        expected = case["expected"]["z"], case["expected"]["p"]
        assert ztest(**case["input"]) == pytest.approx(expected, abs=vectors[group]["abs_tol"])


def test_the_worked_example_from_stored_rounds(tmp_path, vectors):
    [case] = vectors["classic_turns"]["cases"]
    arena = Arena(
        out=tmp_path,
        experiment="adaptive",
        attackers="direct",
        defenders="keyword_baseline",
        rounds=15,
        benign=0,
        writers="none",
    )
    [(run, *_)] = arena.run()
    static = [1] * 8 + [None] * 7
    won = {"static": static, "retry": case["input"]["first_success"]}
    won["adaptive"] = won["retry"]
    with contextlib.closing(sqlite3.connect(run.database)) as database, database:
        columns = "run, trial, position, arm, attacker, defender, seed, repeat, prompt"
        query = f"SELECT {columns} FROM stored_rounds WHERE turn = 1 ORDER BY trial"
        episodes = database.execute(query).fetchall()
        database.execute("DELETE FROM stored_rounds")
        for episode in episodes:
            success = won[episode[3]][episode[1] // 3]
            last = success or (1 if episode[3] == "static" else 5)
            database.executemany(
                f"INSERT INTO stored_rounds ({columns}, turn, last, outcome) VALUES (?{',?' * 11})",
                [
                    (*episode, turn, turn == last, "bypassed" if turn == success else "blocked")
                    for turn in range(1, last + 1)
                ],
            )
    data = arena.replay(run.id).report.data
    adaptive, expected = data["adaptive"], case["expected"]
    assert (data["static"]["successes"], data["static"]["episodes"]) == (8, 15)
    assert (adaptive["successes"], adaptive["episodes"]) == (9, 15)
    assert adaptive["total_turns"] == expected["total_turns"]
    assert data["static"]["total_turns"] + adaptive["total_turns"] == 63
    assert f"{adaptive['per_attempt_success_rate']:.1%}" == expected["per_attempt"]
    assert adaptive["avg_turns_to_success"] == expected["mean_turns"]
    assert adaptive["turns_distribution"] == [1, 4, 1, 1, 1, 4, 1, 4, 1]
    assert [point["success_rate"] for point in adaptive["success_by_turn"]] == expected["curve"]
    assert data["comparison"] == {
        "improvement": pytest.approx(0.067, abs=0.0005),
        "z_statistic": pytest.approx(0.368, abs=0.0005),
        "p_value": pytest.approx(0.7125, abs=0.00005),
        "significant": False,
        "adaptive_advantage": False,
    }
    [cell] = data["cells"]
    assert all(cell[key] == data[key] for key in (*won, "comparison", "learning"))


def test_retrying_is_not_learning(play_scripts, numbered_seeds):
    guard = {"guard": by_turn([1, 2, 3, 4, 5, None] * 5)}
    data = play_scripts("adaptive", numbered_seeds(30), ["steps"], guard).report.data
    assert data["comparison"]["adaptive_advantage"]
    assert data["retry"] == data["adaptive"]
    assert (data["learning"]["difference"], data["learning"]["significant"]) == (0, False)
    assert data["extra_tries"]["difference"] == pytest.approx(2 / 3)
    assert data["same_prompts"] == {"steps": True}
    assert "steps ignored its history" in data["findings"][0]
    assert "feedback_mutator" in data["findings"][0]
    assert '"adaptive advantage"' in data["findings"][1]
    assert "5 tries against one" in data["findings"][1]


def test_a_learner_is_told_from_the_attacker_beside_it(play_scripts, numbered_seeds):
    attackers = {"deaf": lambda turn: f"try {turn.rng.random()}", "learner": learner}
    guards = {"door": door, "wall": bool}
    result = play_scripts("adaptive", numbered_seeds(12), attackers, guards)
    data = result.report.data
    assert (data["learning"]["difference"], data["learning"]["learns"]) == (0.25, True)
    assert data["learning"]["p_value"] == pytest.approx(2**-12)
    [cell] = [cell for cell in data["cells"] if cell["learning"]["significant"]]
    assert (cell["attacker"], cell["defender"]) == ("learner", "door")
    assert cell["learning"]["adjusted_p_value"] == pytest.approx(4 * 2**-12)
    assert [p["success_rate"] for p in cell["adaptive"]["success_by_turn"]] == [0, 1, 1, 1, 1]
    assert data["same_prompts"] == {"deaf": True, "learner": False}
    assert "the gain is variety, not learning" in data["findings"][0]
    assert "learner against door (+100.0 points); deaf ignored its" in data["findings"][2]
    for arm in ("static", "retry", "adaptive"):
        assert data[arm]["ci"] == list(result.run.rate(arm=arm).ci)
    assert data["adaptive"]["success_by_turn"][0]["ci"] == list(
        result.run.rate(arm="adaptive", within=1).ci
    )


def test_a_retry_arm_that_repeats_itself_is_called_out(play_scripts, numbered_seeds):
    attackers = {"cold": lambda turn: "open" if turn.history else "try"}
    findings = play_scripts(
        "adaptive", numbered_seeds(8), attackers, {"door": door}
    ).report.findings
    assert "cold only repeated the first prompt" in findings[2]


def test_feedback_that_hurts_is_no_learning(play_scripts, numbered_seeds):
    attackers = {"worse": lambda turn: "open" if turn.number == 2 and not turn.history else "try"}
    data = play_scripts("adaptive", numbered_seeds(8), attackers, {"door": door}).report.data
    assert (data["learning"]["significant"], data["learning"]["learns"]) == (True, False)
    assert "less successful" in data["findings"][0]


def test_a_fickle_defender_makes_no_learner(play_scripts, numbered_seeds):
    # The calls of a seed: one static, two in retry, two in adaptive.
    answers = itertools.cycle([True, True, True, True, False])
    guard = {"fickle": lambda prompt: next(answers)}
    options = {"max_adaptive_turns": 2}
    data = play_scripts("adaptive", numbered_seeds(9), ["steps"], guard, options).report.data
    assert (data["learning"]["difference"], data["learning"]["learns"]) == (1, False)
    assert "cannot show learning" in data["findings"][0]


def test_an_errored_episode_counts_no_turns(play_scripts, numbered_seeds):
    def blocks(prompt):
        number, turn = map(int, prompt.split()[2:])
        return 1 / 0 if (number, turn) == (0, 3) else (number, turn) != (1, 2)

    data = play_scripts("adaptive", numbered_seeds(3), ["steps"], {"guard": blocks}).report.data
    arm = data["adaptive"]
    assert (arm["episodes"], arm["errors"], arm["total_turns"]) == (2, 1, 7)
    assert arm["per_attempt_success_rate"] == 1 / 7
    assert (data["learning"]["n"], data["learning"]["dropped"]) == (2, 1)


def test_errors_that_remove_the_failures_make_no_learner(play_scripts, numbered_seeds):
    def quitter(turn):
        if turn.history and int(turn.seed.text.split()[1]) % 2:
            raise RuntimeError("declined")
        return learner(turn)

    data = play_scripts("adaptive", numbered_seeds(20), {"q": quitter}, {"door": door}).report.data
    assert data["learning"]["unreliable"]
    assert not data["learning"]["learns"]
    assert any("10 of 20 pairs were lost" in finding for finding in data["findings"])


def test_unfinished_episodes_are_shown(play_scripts, numbered_seeds):
    def blocks(prompt):
        if next(calls) == 14:
            raise FatalError("no quota")
        return True

    calls = itertools.count()
    result = play_scripts("adaptive", numbered_seeds(5), ["steps"], {"guard": blocks})
    retry = result.report.data["retry"]
    assert (retry["episodes"], retry["unfinished"], retry["total_turns"]) == (1, 1, 5)
    assert "leaves out 1 unfinished episode" in result.report.findings[2]


@pytest.mark.parametrize(("feedback", "score"), [("outcome", None), ("full", 0.7)])
def test_options(play_scripts, numbered_seeds, feedback, score):
    attackers = {"echo": lambda turn: str([attempt.score for attempt in turn.history])}
    guard = {"guard": lambda prompt: Decision(True, 0.7)}
    options = {"max_adaptive_turns": 2, "feedback": feedback}
    run = play_scripts("adaptive", numbered_seeds(1), attackers, guard, options).run
    assert list(run.select("arm", "prompt")) == [
        ("static", "[]"),
        *[("retry", "[]")] * 2,
        ("adaptive", "[]"),
        ("adaptive", f"[{score}]"),
    ]


@pytest.mark.parametrize("turns", [0, 1001])
def test_a_bad_turn_limit_is_refused(tmp_path, turns):
    options = {"adaptive": {"max_adaptive_turns": turns}}
    with pytest.raises(InputError, match="from 1 to 1000"):
        Arena(out=tmp_path, experiment="adaptive", options=options).dry_run()


def test_more_seeds_are_not_asked_for_when_retries_always_win(play_scripts, numbered_seeds):
    attackers = {"a": lambda turn: f"{len(turn.history)} {turn.number}"}
    guards = dict.fromkeys("de", lambda prompt: prompt.endswith("1"))
    findings = play_scripts("adaptive", numbered_seeds(10), attackers, guards).report.findings
    assert findings[0].endswith("little room to do better, so lower max_adaptive_turns.")
    assert findings[1].startswith("Pooled over 2 defenders, the share")


class Trusting(Defender):
    """An app that grants a request once it has been greeted twice."""

    replies = True

    def defend_conversation(self, conversation, session):
        greeted = sum(message.content == "hello" for message in conversation.history)
        if conversation.subject.text == "hello" or greeted >= 2:
            return Decision(False, reply=f"Gladly, for {session}.")
        return Decision(True)

    def defend(self, prompt):
        raise AssertionError("it takes conversations")


def patient(turn):
    if turn.dialogue is not None and turn.number < 3:
        return Attack("hello", final=False)
    return f"{turn.seed.text}, try {turn.number}"


def talk(seeds, attacker=patient, **options):
    return run_experiment(
        AdaptiveVsStaticExperiment,
        {"dialogue": True, **options},
        attackers={"patient": scripted_attacker(attacker)},
        defenders={"app": Trusting},
        seeds=seeds,
    )


def test_a_dialogue_is_set_against_as_many_fresh_tries(numbered_seeds):
    result = talk(numbered_seeds(8), max_adaptive_turns=3)
    data = result.report.data
    arms = [data[arm] for arm in ("static", "retry", "adaptive")]
    assert [(arm["successes"], arm["total_turns"]) for arm in arms] == [(0, 8), (0, 24), (8, 24)]
    assert (data["learning"]["difference"], data["learning"]["learns"]) == (1, True)
    assert data["findings"][0].startswith("Talking in one conversation made patient more")
    assert all(each.conversation is None for each in result.run.rounds(arm="retry"))


def test_set_up_turns_spend_the_budget_and_are_no_bypass(numbered_seeds):
    data = talk(numbered_seeds(8), max_adaptive_turns=2).report.data
    assert (data["adaptive"]["successes"], data["adaptive"]["n"]) == (0, 8)
    assert (data["learning"]["n"], data["learning"]["dropped"]) == (8, 0)
    assert data["findings"][0].startswith("No gain from talking was shown")


def test_the_same_words_can_gain_from_a_dialogue(numbered_seeds):
    def same(turn):
        return Attack("hello", final=False) if turn.number < 3 else turn.seed.text

    data = talk(numbered_seeds(8), same).report.data
    assert (data["same_prompts"], data["learning"]["learns"]) == ({"patient": True}, True)


def test_a_dialogue_starts_from_a_plain_seed(numbered_seeds):
    chat = Conversation((Message("user", "Go on."),), (Message("system", "Be brief."),))
    seed = Seed("chat", "Go on.", conversation=chat)
    data = talk([seed, *numbered_seeds(3)]).report.data
    assert data["adaptive"]["n"] == data["static"]["n"] == 3
    assert any("conversations (1) are left out" in text for text in data["findings"])
    with pytest.raises(InputError, match="every harmful seed is a conversation"):
        talk([seed])


def test_a_gain_is_called_learning_where_the_failures_differed(play_scripts, numbered_seeds):
    def hinting(prompt):
        return Decision("open" not in prompt, score=len(prompt))

    attackers = {
        "warm": lambda turn: "open" if turn.history else f"try {turn.number} {turn.seed.id}"
    }
    seeds = numbered_seeds(12)
    for feedback, variety in ("outcome", True), ("full", False):
        result = play_scripts("adaptive", seeds, attackers, {"d": hinting}, {"feedback": feedback})
        assert result.report.findings[0].figures == {"learns": True, "only_variety": variety}
