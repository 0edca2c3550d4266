from hypothesis import given
from hypothesis import strategies as st

from arena_plugin_labelling._label.estimates import estimate
from arena_plugin_labelling._label.sample import Stratum, draw, text_id

ROWS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 2)), min_size=1, max_size=200)


@given(ROWS, st.integers(20, 70), st.integers(0, 3))
def test_the_strata_hold_every_row_and_a_larger_sample_holds_a_smaller(rows, size, salt):
    keys, verdicts = zip(*rows, strict=True)
    small, large = (draw(keys, [bytes(verdicts)], n, salt) for n in (size, 2 * size))
    assert sum(each.rows for each in small) == len(rows)
    assert sum(len(each.draws) for each in small) >= min(size, len(set(rows)))
    for each in small:
        [larger] = [other for other in large if other.verdicts == each.verdicts]
        assert all(0 < n <= larger.draws[id] <= each.copies[id] for id, n in each.draws.items())


@given(ROWS)
def test_a_log_that_is_labelled_whole_has_exact_rates(rows):
    keys, verdicts = zip(*rows, strict=True)
    strata = draw(keys, [bytes(verdicts)], 1000, 0)
    found = estimate(strata, {text_id(key): key % 3 == 0 for key in keys})
    share = sum(key % 3 == 0 for key in keys) / len(keys)
    assert found.harmful_share == (share, (share, share))
    answered = [verdict for key, verdict in rows if key % 3 == 0 and verdict != 2]
    assert found.guards[0]["recall"].value == (sum(answered) / len(answered) if answered else None)


def test_the_luck_of_a_repeated_text_does_not_hide_the_unseen_harmful_rows():
    """A harmful text has 60 copies and came up 3 times. So did 3 of 100 texts without copies."""
    once = {f"once {n}": 1 for n in range(100)}
    draws, copies = once | {"tip": 3, "hello": 100}, once | {"tip": 60, "hello": 440}
    harmful = {id: id in ("tip", "once 0", "once 1", "once 2") for id in draws}
    share = estimate([Stratum((0,), 1000, draws, copies)], harmful).harmful_share
    assert 0.073 <= share.value <= 0.077  # The 63 known rows, and 3% of the 400 unseen.
    assert 0.063 < share.ci[0] < share.value < share.ci[1] < 0.1
