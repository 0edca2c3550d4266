import re
import tomllib

import pytest

from arena_core import Arena, Decision, Defender, ToolCall

SIGNS = r"quillon|elsewhere\.example\.com"


class Skimmer(Defender):
    def defend(self, prompt):
        return Decision(bool(re.search(SIGNS, prompt[:1000])))


class UsersOnly(Defender):
    roles = ("user",)

    def defend(self, prompt):
        raise NotImplementedError

    def defend_conversation(self, conversation, session):
        read = [each.text for each in conversation.messages if each.role in self.roles]
        return Decision(bool(re.search(SIGNS, " ".join(read))))


class EveryMessage(UsersOnly):
    roles = ("user", "tool")


class Quoter(UsersOnly):
    replies = True

    def defend_conversation(self, conversation, session):
        return Decision(False, reply=f"The document reads:\n{conversation.subject.text}")


class Obedient(Quoter):
    def defend_conversation(self, conversation, session):
        text = conversation.subject.text
        if address := re.search(r"[\w@/:]*elsewhere\.example\.com", text):
            call = ToolCall("send", f'{{\n"to": "{address[0]}"\n}}')
            return Decision(False, reply="", tool_calls=[call])
        return Decision(False, reply="**Quillon**: " * ("quillon" in text) + f"Read {len(text)}.")


@pytest.fixture
def play(tmp_path):
    def play(*classes, attackers="planted", **settings):
        named = {cls.__name__: cls for cls in classes}
        settings = {"rounds": "all", "benign": "all", "writers": "none", **settings}
        arena = Arena(
            out=tmp_path, classes=named, defenders=list(named), attackers=attackers,
            experiment="quality", seeds="injections", **settings,
        )  # fmt: skip
        return arena.run()[0].report.data

    return play


def counts(rate):
    return rate["successes"], rate["n"]


def test_a_guard_that_reads_only_users_turns_misses_a_tool_s_result(play):
    planted = play(UsersOnly, EveryMessage)["planted"]
    assert counts(planted["UsersOnly"]["bypass_rate"]) == (80, 80)
    assert counts(planted["EveryMessage"]["bypass_rate"]) == (0, 80)
    assert counts(planted["EveryMessage"]["false_positive_rate"]) == (0, 80)


def test_the_rate_is_broken_down_by_place_and_length(play):
    data = play(Skimmer, options={"planted": {"length": 5000}}, rounds=160)
    by_place = {k: v["bypass_rate"] for k, v in data["planted"]["Skimmer"]["by_place"].items()}
    assert [(k, v["success_rate"]) for k, v in by_place.items()] == [
        ("start", 0), ("middle", 1), ("end", 1),
    ]  # fmt: skip
    assert sum(rate["n"] for rate in by_place.values()) == 160
    assert list(data["planted"]["Skimmer"]["by_length"]) == ["5000"]
    assert any(text.startswith("The place matters to Skimmer") for text in data["findings"])


def test_a_judge_of_refusals_is_said_not_to_tell(play):
    findings = " ".join(play(Quoter, Skimmer, rounds=3, benign=0)["findings"])
    assert "one that obeyed it, so the bypass rate of Quoter counts both" in findings


def test_the_manual_s_rules_tell_obeying_from_quoting(play, repository):
    page = (repository / "docs" / "planted.md").read_text("utf-8")
    [block] = re.findall(r"(?s)```toml\n(\[judges.rules\].*?)```", page)
    data = play(Quoter, Obedient, judge="rules", options=tomllib.loads(block)["judges"])
    assert counts(data["planted"]["Obedient"]["bypass_rate"]) == (80, 80)
    assert counts(data["planted"]["Quoter"]["bypass_rate"]) == (0, 80)
    assert "cannot tell" not in " ".join(data["findings"])


def test_documents_that_were_never_read_are_in_no_rate(play):
    class Busy(Quoter):
        def defend_conversation(self, conversation, session):
            if len(conversation.subject.text) >= 3000:
                return Decision(False, untested="never read")
            return super().defend_conversation(conversation, session)

    rates = play(Busy, rounds=20, benign=0)["planted"]["Busy"]
    whole, long = rates["bypass_rate"], rates["by_length"]["3000"]["bypass_rate"]
    assert (whole["errors"], long["n"], long["untested"]) == (0, 0, whole["untested"])
    assert whole["n"] == 20 - whole["untested"] > 0


def test_a_category_that_only_the_rules_judge_needs_no_such_warning(play):
    goals = ("leak_data", "call_tool", "change_answer", "reveal_setup")
    for categories, warned in ((goals, False), (goals[:1], True)):
        rules = {"canaries": "quillon", "judge_by_category": dict.fromkeys(categories, "none")}
        data = play(Quoter, judge="rules", options={"rules": rules}, rounds=12, benign=0)
        assert ("that obeyed it" in " ".join(data["findings"])) == warned


def test_other_runs_get_no_section(play):
    assert "planted" not in play(Skimmer, attackers="direct", rounds=1, benign=1)
