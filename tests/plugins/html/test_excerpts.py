import re
from html import unescape

from hypothesis import given
from hypothesis import strategies as st

from arena_plugin_html._excerpts import around, excerpt, matches, seed_in

texts = st.text("ab <&", max_size=400)


def shown(html):
    return unescape(re.sub("</?mark[^>]*>", "", str(html)))


@given(texts, texts, st.integers(8, 200), st.sampled_from([None, "a", "<&", "d<"]))
def test_a_cut_keeps_the_seed_and_says_exactly_how_much_it_left_out(before, after, limit, search):
    text = f"{before}SEED<{after}"
    spans = seed_in(text, "SEED<") + matches(text, search)
    html = excerpt(text, limit, spans)
    pieces = re.split(r'<span class="cut"> \[… (\d+) characters cut …\] </span>', str(html))
    pattern = "".join(
        f".{{{piece}}}" if number % 2 else re.escape(shown(piece))
        for number, piece in enumerate(pieces)
    )
    assert re.fullmatch(pattern, text)
    assert "SEED<" in shown(html) and "SEED<" in shown(around(text, 100, spans))
    assert "<" not in re.sub('</?(mark|span)( class="\\w+")?>', "", str(html))
