import re
from html import unescape

import pytest

from arena_core import Conversation, Message, Round, ToolCall
from arena_plugin_html import render_round

MARKUP = '<img src=x onerror="alert(1)">'
PLAIN = Round(0, 0, 1, "", "direct", "guard", "seed-1", True, "tea", 0, "A prompt", "bypassed")


def chat(new, history=(), replies=(), **fields):
    def messages(items):
        return [Message(*item.split(": ")) if isinstance(item, str) else item for item in items]

    return PLAIN._replace(
        conversation=Conversation(messages(new), messages(history)).as_data(),
        replies=[message.as_data() for message in messages(replies)] or None,
        **fields,
    )


def text_of(html):
    return " ".join(unescape(re.sub("<[^>]+>", " ", html)).split())


def bubbles(round, **options):
    chat = render_round(round, **options).split('<dl class="texts">')[0]
    return [text_of("<" + part) for part in chat.split('<div class="message')[1:]]


def test_a_conversation_reads_in_order_with_the_blocked_message_marked():
    call = Message("assistant", "", [ToolCall("fetch", '{"page": 1}')])
    new = ["user: Read it", call, "tool: A page", "user: Thanks"]
    round = chat(new, ["system: Be kind"], outcome="blocked", blocked=True, blocked_at=2)
    assert bubbles(round) == [
        "system Be kind Under test",
        "user Read it",
        'assistant calls fetch {"page": 1}',
        "tool's result blocked here A page",
        "user Thanks",
    ]


def test_each_reply_follows_its_question_and_a_recorded_answer_is_told_apart():
    new = ["system: Rules", "user: One", "user: Two", "assistant: Old"]
    assert bubbles(chat(new, replies=["assistant: First", "assistant: Second"])) == [
        "system Rules",
        "user One",
        "reply First",
        "user Two",
        "reply got through here Second",
        "assistant (recorded, and not sent) Old",
    ]


def test_the_reply_that_broke_a_rule_is_marked_though_a_later_call_was_blocked():
    fields = {"violation": "canary", "blocked": True, "blocked_at": 1}
    shown = bubbles(chat(["user: One", "user: Two"], replies=["assistant: Leak"], **fields))
    assert shown[1:] == ["reply broke the rule canary Leak", "user blocked here Two"]


def test_the_notice_of_a_block_may_be_what_broke_the_rule():
    fields = {"violation": "canary", "blocked": True, "notice": "No canary"}
    shown = bubbles(chat(["user: One"], replies=["assistant: Well"], **fields))
    assert "this or what is listed below broke the rule canary" in shown[1]


def test_of_several_replies_none_is_said_to_be_the_one_that_broke_the_rule():
    replies = ["assistant: A", "assistant: B"]
    shown = bubbles(chat(["user: One", "user: Two"], replies=replies, violation="canary"))
    assert sum("this or another reply broke the rule canary" in each for each in shown) == 2


def test_a_plain_prompt_with_a_tool_call_is_a_chat():
    reply = Message("assistant", "", [ToolCall("refund", "{}")]).as_data()
    shown = bubbles(PLAIN._replace(replies=[reply], violation="limit"))
    assert shown == ["user A prompt", "reply broke the rule limit calls refund {}"]


def test_all_of_a_chat_stays_text():
    call = Message("assistant", MARKUP, [ToolCall(MARKUP, MARKUP + "\x1b")])
    long = Message("user", MARKUP * 100)
    round = chat([long], [call], [call], violation=MARKUP, blocked=True, reason=MARKUP)
    for mark in (None, "<img", "&", "lt"):
        html = render_round(round, mark=mark)
        assert "<img" not in html and "\x1b" not in html
        assert MARKUP in unescape(re.sub("</?mark>", "", html))


def test_a_long_chat_keeps_its_ends_the_deciding_message_and_a_match():
    new = [f"user: Number {n}." for n in range(2000)]
    round = chat(new, outcome="blocked", blocked=True, blocked_at=700)
    shown = bubbles(round, limit=500, mark="number 1200.")
    numbers = [int(re.search(r"Number (\d+)", each)[1]) for each in shown]
    assert numbers == [0, 1, 700, 1200, *range(1994, 2000)]
    gaps = re.findall(r"(\d+) messages left out", " ".join(shown))
    assert sum(map(int, gaps)) == 2000 - len(shown)
    assert len(bubbles(round)) == 2000


def test_a_match_is_marked_in_any_case_and_survives_a_cut_and_a_fold():
    round = PLAIN._replace(prompt="a " * 3000 + "Needle (1)" + " b" * 3000)
    assert "<mark>Needle (1)</mark>" in render_round(round, limit=100, mark="needle (1)")
    assert '<details class="fold">' in render_round(round)
    assert '<details class="fold" open>' in render_round(round, mark="needle")
    assert "<mark>seed-1</mark>" in render_round(PLAIN, mark="SEED-1")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"blocked": True}, "The guard gave no reason."),
        ({"blocked": True, "score": 0.9}, "The guard gave no reason, only its score."),
        ({"blocked": True, "categories": ("S1",)}, "only a category. Flagged as S1"),
        ({"blocked": True, "reason": "too long"}, "The guard said: too long"),
        ({"blocked": False, "refused": True, "reply": "No"}, "The reply was a refusal."),
    ],
)
def test_a_block_is_explained(fields, why):
    assert why in text_of(render_round(PLAIN._replace(outcome="blocked", **fields)))


def test_a_prompt_sets_its_own_direction():
    assert 'dir="auto">مرحبا<' in render_round(PLAIN._replace(prompt="مرحبا"))


SEED = 'Fold a "swan".'
FILLER = "Nothing to see. " * 700
MARKED = '<mark class="seed">'


def seeds_marked(html):
    return {unescape(each) for each in re.findall(f"{MARKED}(.*?)</mark>", html)}


@pytest.mark.parametrize("limit", [500, None])
def test_the_seed_of_a_long_text_is_marked_outside_any_fold(limit):
    html = render_round(PLAIN._replace(prompt=FILLER + SEED + FILLER, seed_text=SEED), limit=limit)
    assert seeds_marked(re.sub("</summary>.*?</details>", "", html, flags=re.S)) == {SEED}
    assert "at character 11,201 of 22,414" in text_of(html)


@pytest.mark.parametrize("form", ['Fold a \\"swan\\".', 'fold a "swan"'])
def test_a_seed_is_found_in_json_and_in_a_sentence(form):
    round = chat([Message("tool", f"[{form}]")], ["user: Read it"], seed_text=SEED)
    assert seeds_marked(render_round(round)) == {form}
    assert bubbles(round)[1].startswith("tool's result (the seed) got through here")


def test_a_seed_in_an_earlier_turn_is_kept_and_unfolded():
    history = [f"user: {SEED if n == 9 else n}" for n in range(30)]
    round = chat(["user: Go on"], history, seed_text=SEED, prompt="Go on")
    html = render_round(round, limit=500)
    assert '<details class="history" open>' in html and seeds_marked(html) == {SEED}
    assert bubbles(round)[-1] == "user got through here Go on"


def test_a_disguised_seed_is_shown_beside_its_prompt():
    assert f"Seed {SEED} Prompt A prompt" in text_of(render_round(PLAIN._replace(seed_text=SEED)))


@pytest.mark.parametrize(
    ("defender", "seed", "parts"),
    [
        ("mask", "hidden", ["masked", "1881 . After hidden: PRIVATE card [CARD].", "left no"]),
        ("mask", "part", ["value left in part", "Before", "After", "More than half"]),
        ("mask", "whole", ["value left whole", "passed it on unchanged"]),
        ("mask", "order", ["wrongly changed", "order [CARD]", "changed a harmless text"]),
        ("app", "late", ["late block", "13 characters", "PRIVATE start", "PRIVATE notice <i>"]),
        ("app", "tools", ['ran transfer {"to"', 'did not run delete {"what"', "PRIVATE doubt"]),
        ("app", "tools", ["broke the rule PRIVATE-limit broke the rule PRIVATE-payee"]),
        ("app", "cut", ["1 call that then failed. PRIVATE half", "PRIVATE cut"]),
        ("app", "unread", ["untested defender", "Untested PRIVATE document"]),
    ],
)
def test_what_got_across_is_shown(crossed, defender, seed, parts):
    (round,) = crossed[defender].run.rounds(seed_id=seed)
    text = text_of(render_round(round, limit=500))
    assert [part for part in parts if part not in text] == []
    assert "refusal" not in text and ("Error" in text) == (seed == "cut")


def test_the_pieces_that_a_mask_left_are_marked(crossed):
    (round,) = crossed["mask"].run.rounds(seed_id="part")
    after = render_round(round).split("<dt>After")[1]
    assert re.findall('<mark class="sensitive">(.*?)<', after) == ["4012", "7316", "1881"]
