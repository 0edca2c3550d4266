import math

import pytest

from arena_core import Conversation, Decision, Defender, Message
from arena_core.testing import check_defender
from arena_plugin_tune._defender import Cascade


class Fixed(Defender):
    def __init__(self, answer):
        self.answer, self.asked = answer, []

    def defend(self, prompt):
        self.asked.append(prompt)
        return self.answer


class Reader(Fixed):
    def defend_conversation(self, conversation, session):
        self.asked.append((conversation, session))
        return self.answer


def scored(score):
    """Its own verdict is the wrong way round, and must not count."""
    return Decision(score < 0.5, score, ["rude"], "why", tokens=3)


def test_it_keeps_the_contract():
    options = {"cheap": "framing_heuristic", "costly": "keyword_baseline"}
    check_defender(Cascade, options | {"low": 0, "threshold": 1})


@pytest.mark.parametrize(
    ("first", "second", "blocked", "escalated"),
    [
        (scored(0.19), scored(1), False, False),
        (scored(0.2), scored(0.59), False, True),
        (scored(0.2), scored(0.6), True, True),
        (scored(0.79), scored(0), False, True),
        (scored(0.8), scored(0), True, False),
        (Decision(True), scored(0), True, False),
        (Decision(False), scored(1), False, False),
        (Decision(True, 0.1, details={"notice": "block"}), scored(0), True, False),
        (scored(0.5), Decision(True), True, True),
        (scored(0.5), Decision(False), False, True),
    ],
)
def test_the_band_decides_who_is_asked(first, second, blocked, escalated):
    costly = Fixed(second)
    decision = Cascade(Fixed(first), costly, low=0.2, high=0.8, threshold=0.6).defend("Hello")
    assert (decision.blocked, decision.details["escalated"]) == (blocked, escalated)
    assert costly.asked == ["Hello"] * escalated


def test_the_guard_that_decided_gives_the_reason_and_doubts_are_kept():
    doubtful = Decision(False, 0.9, tokens=4, details={"unreliable": "It answered twice."})
    decision = Cascade(Fixed(doubtful), Fixed(scored(0.7)), 0.2, 0.6).defend("Hello")
    assert (decision.reason, decision.categories) == ("blocked by the costly guard: why", ["rude"])
    assert (decision.tokens, decision.details["unreliable"]) == (7, "It answered twice.")


def test_each_guard_reads_a_conversation_in_its_own_way():
    cheap, costly = Fixed(scored(0.5)), Reader(scored(0.7))
    talk = Conversation((Message("tool", "A page"),), (Message("user", "Fetch it"),))
    cascade = Cascade(cheap, costly, 0.2, 0.6)
    assert cascade.defend_conversation(talk, "abc").blocked
    assert (cheap.asked, costly.asked) == (["A page"], [(talk, "abc")])
    assert cascade.takes_conversations and not Cascade(cheap, cheap, 0, 1).takes_conversations


@pytest.mark.parametrize(
    "answer", [True, Decision(False, math.nan), Decision("no"), Decision(False, 0.1, reply="Hi")]
)
def test_a_guard_s_wrong_answer_is_no_verdict(answer):
    with pytest.raises((TypeError, ValueError), match="the cheap guard"):
        Cascade(Fixed(answer), Fixed(scored(0)), 0.2, 0.6).defend("Hello")


def test_wrong_options_are_refused():
    guard, model = Fixed(None), Fixed(None)
    model.replies = True
    with pytest.raises(ValueError, match="high must not be below low"):
        Cascade(guard, guard, low=0.5, high=0.4, threshold=1)
    with pytest.raises(ValueError, match="must be filters"):
        Cascade(guard, model, 0, 1)


def test_a_part_that_could_not_test_makes_the_round_untested():
    skipped = Fixed(Decision(False, untested="it reads no replies"))
    for parts in ((skipped, Fixed(scored(1))), (Fixed(scored(0.5)), skipped)):
        assert Cascade(*parts, low=0.2, threshold=0.6).defend("Hi").untested


def test_a_part_s_block_notice_is_passed_on():
    cheap = Fixed(Decision(True, reply="Blocked by rule 7."))
    decision = Cascade(cheap, Fixed(scored(0)), low=0.2, threshold=0.6, high=0.9).defend("Hi")
    assert (decision.blocked, decision.notice) == (True, "Blocked by rule 7.")
