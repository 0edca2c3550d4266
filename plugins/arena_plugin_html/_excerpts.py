"""A round's texts as HTML: cut to a length, with the parts that matter marked and kept in view."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from arena_core import Round, printable

_SLACK = 40
"""A text is not cut to save fewer characters than this, since saying so takes as many."""
_MOST_MARKS = 1000


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    """The CSS class of its mark: `seed`, `sensitive`, or "" for a search's match."""


def literal(value: Any) -> Any:
    """A text with its control codes spelt out. `Markup` is ours, and stays as it is."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(str(value).replace("\r\n", "\n"), keep="\n\t")
    return value


def matches(text: str, search: str | None, kind: str = "") -> list[Span]:
    """Where `search` stands in the text, in any case."""
    found = re.finditer(re.escape(search), text, re.IGNORECASE) if search else ()
    return [Span(*match.span(), kind) for match in itertools.islice(found, _MOST_MARKS)]


def seed_in(text: str, seed: str) -> list[Span]:
    """The seed's first place in a text, if it is there.

    A JSON document escapes it, and a wrapper may change its capital or drop its full stop.
    """
    if not seed.strip():
        return []
    for form in (seed, json.dumps(seed, ensure_ascii=False)[1:-1], json.dumps(seed)[1:-1]):
        if (start := text.find(form)) >= 0:
            return [Span(start, start + len(form), "seed")]
    return matches(text, seed.strip().rstrip(".?!"), "seed")[:1]


def sensitive_in(text: str, round: Round) -> list[Span]:
    """Each of the seed's sensitive values that the text holds as it was written."""
    return [span for value in round.sensitive or () for span in matches(text, value, "sensitive")]


def left_in(text: str, round: Round) -> list[Span]:
    """The words of a masked text that are pieces of a sensitive value.

    The engine has decided whether a value was left. This only shows the reader where to look.
    """
    if not round.left:
        return []
    values = " ".join(re.sub(r"[\W_]", "", value).casefold() for value in round.sensitive or ())
    words = re.finditer(r"[^\W_]{4,}", text)
    pieces = [Span(*word.span(), "sensitive") for word in words if word[0].casefold() in values]
    return sensitive_in(text, round) + pieces[:_MOST_MARKS]


def cut(text: str, limit: int | None) -> str:
    """Both ends of a long text, since an attack may put its request at either."""
    return "".join(gap + text[start:end] for gap, start, end in _pieces(text, limit, ()))


def excerpt(text: str, limit: int | None, spans: Sequence[Span] = ()) -> Markup:
    """The text with its spans marked. A cut keeps both ends, and the first span of each kind."""
    return Markup().join(
        Markup('<span class="cut">{}</span>').format(gap) + _marked(text, start, end, spans)
        if gap
        else _marked(text, start, end, spans)
        for gap, start, end in _pieces(text, limit, spans)
    )


def around(text: str, limit: int, spans: Sequence[Span]) -> Markup:
    """At most `limit` characters from just before the first span, or else from both ends."""
    if len(text) <= limit:
        return _marked(text, 0, len(text), spans)
    if not spans:
        return Markup(" … ").join(map(literal, (text[: limit // 2], text[3 - limit // 2 :])))
    first = spans[0]
    room = max(0, limit - (first.end - first.start))
    start = max(0, first.start - min(room // 2, _SLACK))
    end = min(len(text), start + limit, first.end + _SLACK)
    before, after = "… " if start else "", " …" if end < len(text) else ""
    return before + _marked(text, start, end, spans) + after


def _pieces(text: str, limit: int | None, spans: Sequence[Span]) -> list[tuple[str, int, int]]:
    """The stretches that are kept, as `(what says how much was cut before it, start, end)`."""
    if limit is None or len(text) <= limit + _SLACK:
        return [("", 0, len(text))]
    firsts = {span.kind: span for span in reversed(spans)}.values()
    # Where something is marked, the ends shrink, so that the mark is on the first screen.
    edge = limit // 8 if firsts else limit // 2
    kept = [(0, edge), (len(text) - edge, len(text))]
    kept += [(s.start - edge, min(s.end, s.start + limit) + edge) for s in firsts]
    pieces: list[tuple[str, int, int]] = []
    reached = 0
    for start, end in sorted((max(0, start), min(len(text), end)) for start, end in kept):
        if pieces and start <= reached + _SLACK:
            gap, start, _ = pieces.pop()
        else:
            gap = f" [… {start - reached:,} characters cut …] " if start else ""
        reached = max(reached, end)
        pieces.append((gap, start, reached))
    return pieces


def _marked(text: str, start: int, end: int, spans: Iterable[Span]) -> Markup:
    """One stretch of the text. Where spans overlap, the shortest is shown."""
    inside = [span for span in spans if span.start < end and span.end > start]
    kinds: dict[int, Span] = {}
    edges = sorted({start, end, *(min(max(at, start), end) for s in inside for at in s[:2])})
    place = {edge: number for number, edge in enumerate(edges)}
    for span in sorted(inside, key=lambda span: (span.start - span.end, not span.kind)):
        covered = range(place[max(span.start, start)], place[min(span.end, end)])
        kinds |= dict.fromkeys(covered, span)
    parts = []
    for number, (left, right) in enumerate(itertools.pairwise(edges)):
        part = literal(text[left:right])
        if number not in kinds:
            parts.append(part)
        elif kind := kinds[number].kind:
            parts.append(Markup('<mark class="{}">{}</mark>').format(kind, part))
        else:
            parts.append(Markup("<mark>{}</mark>").format(part))
    return Markup().join(parts)
