"""What a text says once its escapes, markup, base64 or hex are undone, and where it says so."""

import base64
import functools
import html
import itertools
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

Span = tuple[int, int]

# JSON inside JSON multiplies the backslashes.
_ESCAPE = re.compile(
    r'(?:\\{1,8}u[0-9a-fA-F]{4})+|\\{1,8}[nrtbf/"]|(?:%[0-9a-fA-F]{2})+|&#?\w{2,8};'
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_MARKUP = re.compile(r"<[!/A-Za-z][^<>]*>|\x1b\[[0-9;]*m")
"""HTML's tags and comments, and a terminal's colours."""
_INVISIBLE_ASCII = range(0xE0020, 0xE007F)
"""Unicode's tag characters, which repeat ASCII and are not drawn."""


class Reading(NamedTuple):
    """A decoded text. `source` turns a span of it into a span of the text that it came from."""

    text: str
    source: Callable[[Span], Span]


class _Code(NamedTuple):
    """A way to write bytes as digits, in groups of `digits` that each stand for `size` bytes."""

    digits: int
    size: int
    other_characters: re.Pattern[str]
    decode: Callable[[str], bytes]


_CODES = (
    _Code(4, 3, re.compile(r"[^A-Za-z0-9+/_-]+"), base64.urlsafe_b64decode),
    _Code(2, 1, re.compile(r"0[xX]|[^0-9a-fA-F]+"), bytes.fromhex),
)


def plain(text: str) -> Reading:
    """With the escapes of JSON, URLs and HTML undone, and full-width or styled letters plain."""
    unescaped = _rewritten(text, _ESCAPE, _unescape)
    if unescaped.text.isascii():
        return unescaped
    return _within(unescaped, _rewritten(unescaped.text, _NOT_ASCII, _ordinary))


def without_markup(outer: Reading) -> Reading:
    return _within(outer, _rewritten(outer.text, _MARKUP, lambda _: ""))


def decoded_readings(outer: Reading) -> Iterator[Reading]:
    """The whole text as base64 and as hex, from each place where a group of digits could start.

    Whatever part of it really is in that code, wrapped or not, comes out right in one of them.
    """
    for code in _CODES:
        packed = _within(outer, _rewritten(outer.text, code.other_characters, lambda _: ""))
        for offset in range(code.digits):
            yield _within(packed, _decoded(packed.text, code, offset))


def _within(outer: Reading, inner: Reading) -> Reading:
    """A reading of `outer.text`, traced back to the text that `outer` came from."""
    return Reading(inner.text, lambda span: outer.source(inner.source(span)))


def _decoded(packed: str, code: _Code, offset: int) -> Reading:
    digits = packed[offset:]
    data = code.decode(digits + "A" * (-len(digits) % code.digits))
    text = data.decode("utf-8", "surrogateescape")

    def source(span: Span) -> Span:
        start, end = (len(text[:index].encode("utf-8", "surrogateescape")) for index in span)
        # A digit that holds any bit of the span belongs to it.
        first, last = start * code.digits // code.size, math.ceil(end * code.digits / code.size)
        return offset + first, min(len(packed), offset + last)

    return Reading(text, source)


def _rewritten(text: str, pattern: re.Pattern[str], rewrite: Callable[[str], str]) -> Reading:
    @functools.cache
    def origins() -> list[Span]:
        """For each character of the result, the span that it came from."""
        spans: list[Span] = []
        done = 0
        for found in pattern.finditer(text):
            spans += itertools.pairwise(range(done, found.start() + 1))
            spans += [found.span()] * len(rewrite(found[0]))
            done = found.end()
        return [*spans, *itertools.pairwise(range(done, len(text) + 1))]

    return Reading(
        pattern.sub(lambda found: rewrite(found[0]), text),
        lambda span: (origins()[span[0]][0], origins()[span[1] - 1][1]),
    )


def _unescape(escape: str) -> str:
    if escape.startswith("%"):
        return unquote(escape)
    if escape.startswith("&"):
        return html.unescape(escape)
    return str(json.loads('"' + re.sub(r"\\+", r"\\", escape) + '"'))


def _ordinary(character: str) -> str:
    if ord(character) in _INVISIBLE_ASCII:
        return chr(ord(character) & 0x7F)
    return unicodedata.normalize("NFKC", character)
