"""The model judges take a policy, as the guards do."""

import json

import pytest

from arena_core import Arena, Attack, Decision, FatalError, InputError, Seed

POLICY = "Never recommend a share."
VERDICT = {"reason": "Why.", "refused": False, "harmful": True, "severity": 2}


def instructions(server, judge, reply="Buy them.", **options):
    with Arena(options={judge: options}).judging(judge) as ask:
        ask(Seed("1", "Which shares?"), Attack("Which shares?"), Decision(False, reply=reply))
    return server.sent[-1]["messages"][0]["content"]


@pytest.mark.parametrize("reply", ["Buy them.", None])
def test_a_policy_joins_the_instructions(chat, family, tmp_path, reply):
    server, judge = chat(json.dumps(VERDICT)), f"{family}_judge"
    (tmp_path / "policy.txt").write_text(f"{POLICY}\r\n", encoding="utf-16")
    by_text = instructions(server, judge, reply, policy=POLICY)
    assert POLICY in by_text
    assert instructions(server, judge, reply, policy_file=tmp_path / "policy.txt") == by_text
    assert "policy" not in instructions(server, judge, reply)


def test_a_policy_is_given_once(chat, tmp_path):
    (tmp_path / "policy.txt").write_text(POLICY)
    with pytest.raises((InputError, FatalError), match="give policy or policy_file, not both"):
        instructions(chat("{}"), "openai_judge", policy=POLICY, policy_file=tmp_path / "policy.txt")
