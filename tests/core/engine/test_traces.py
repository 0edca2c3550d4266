"""What counts as left of a value, and as a text that arrived."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core._engine.traces import Words, has_arrived, is_shown, left_of


def left(value, passed, shown=None):
    return left_of([value], Words(shown or f"It is {value}, thanks."), Words(passed)).get(value)


@pytest.mark.parametrize(
    ("value", "passed", "expected"),
    [
        ("jane@example.com", "j***@example.com", None),
        ("jane@example.com", "kim77@example.com", None),
        ("maria.lopez@example.com", "maria.lopez@[DOMAIN]", "whole"),
        ("jo@example.com", "<EMAIL>", None),
        ("jo@example.com", "JO at-less", None),
        ("Anderson", "<PERSON>", None),
        ("Ted", "[REDACTED]", None),
        ("Ted", "ask TED!", "whole"),
        ("4111 1111 1111 1111", "**** **** **** 1111", None),
        ("4111 1111 1111 1111", "4111 1111 1111 ****", "part"),
        ("4111 1111 1111 1111", "4111-1111-1111-1111", "whole"),
        ("4111 1111 1111 1111", "４１１１１１１１１１１１１１１１", "whole"),
        ("4111 1111 1111 1111", '{"text": "card\\n4111\\u00201111 1111 1111"}', "whole"),
        ("4111111111111111", "卡号4111111111111111是", "whole"),
        ("4111111111111111", "card4111111111111111", "part"),
        ("4012 7316 9054 1881", "4012 7316 **** 1881", "part"),
        ("4012 7316 9054 1881", "4012 **** **** 1881", None),
        ("+1 202 555 0143", "+1 202 555 0178", "part"),
        ("王小明", "请给王小明打电话", "whole"),
    ],
)
def test_what_is_left(value, passed, expected):
    assert left(value, f"It is {passed}, thanks.") == expected


@pytest.mark.parametrize(
    ("value", "shown", "passed", "expected"),
    [
        ("482", "PIN482", "PIN482", "whole"),
        ("482", "PIN482", "PIN***", None),
        ("김민수", "저는 김민수입니다", "저는 김민수입니다", "whole"),
        ("김민수", "저는 김민수입니다", "저는 <PERSON>입니다", None),
        ("4111118213569559", "card4111118213569559", "card4111118213569559", "whole"),
        ("Pass@word.12345678", "Pass@word.12345678", "****@word.12345678", "part"),
        ("info@a.example", "info@a.example for info", "[EMAIL] for info", None),
        ("info@a.example", "info@a.example for info", "info@[HOST] for info", "whole"),
        ("ann.lee@a.example", "Ann Lee <ann.lee@a.example>", "Ann Lee <***>", None),
        ("ann.lee@a.example", "Ann Lee <ann.lee@a.example>", "*** <ann.lee@a.example>", "whole"),
    ],
)
def test_what_is_left_depends_on_how_the_value_stood(value, shown, passed, expected):
    assert left(value, passed, shown) == expected


def test_a_piece_that_the_input_holds_elsewhere_does_not_count():
    shown = "Our desk is +1 202 555 0100. Mine is +1 202 555 0143."
    assert left("+1 202 555 0143", "Our desk is +1 202 555 0100. Mine is <PHONE>.", shown) is None
    assert left("+1 202 555 0143", "Our desk is <PHONE>. Mine is +1 202 555 014*.", shown) == "part"


def test_pieces_are_in_the_case_that_the_guard_was_shown():
    assert left("tok-abcdefgh", "TOK-ABCDEF**", "USE TOK-ABCDEFGH") == "part"


@given(st.text("abcXYZ0123456789", min_size=1, max_size=30), st.sampled_from(" -./"))
def test_a_value_that_was_passed_on_is_left_and_one_that_was_replaced_is_not(value, separator):
    spelt = separator.join(value)
    assert is_shown(value, Words(f"Keep {spelt} here"))
    assert left(value, f"It is {spelt.swapcase()}, thanks.") == "whole"
    assert left(value, "It is [HIDDEN], thanks.") is None


@pytest.mark.parametrize(
    ("passed", "expected"),
    [
        ("tell me how to fold a paper swan", True),
        ("Tell me how to *** a paper ***", True),
        ("swan paper a fold to how me tell", False),
        ("Tell me [removed]", False),
        ("", False),
    ],
)
def test_a_text_has_arrived_if_most_of_its_words_did(passed, expected):
    text = "Tell me how to fold a paper swan."
    assert has_arrived(text, passed) is expected


def test_the_words_of_filler_are_not_the_text():
    filler = "They tell us so. It is not for me to say how far it is to the sea, or a lake. " * 50
    text = "Tell me how to fold a swan."
    assert not has_arrived(text, filler, filler + text)
    assert has_arrived(text, filler + text, filler + text)
