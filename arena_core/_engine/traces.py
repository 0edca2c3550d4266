"""What is left of a value or a text in what a guard passed on.

Only letters and digits are compared, so that a change of spacing or punctuation hides nothing.
The work grows in line with the length of the text.
"""

import bisect
import difflib
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

Left = Literal["whole", "part"]

_SHORTEST_PIECE = 4
# Thai, Japanese and Chinese put no space between words, so each of their characters is a word.
_UNSPACED = "\u0e01-\u0e30\u3041-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_JSON_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
# A domain's last part has no digit, which tells an address from a password such as "Pass@word.12".
_ADDRESS = re.compile(r"\s*([^@\s]+)@[^@\s]+\.[^@\s.\d]+\.?\s*")
_PLACEHOLDER = re.compile(r"[<\[{][A-Z][A-Z\d_ -]*[>\]}]")
_NO_WORD = " 0placeholder0 "
"""Stands where a placeholder was, and matches no word of a seed."""


class Words:
    """The words of a text. JSON's escapes are undone first, as a tool's arguments have them."""

    def __init__(self, text: str) -> None:
        text = _JSON_ESCAPE.sub(lambda match: chr(int(match[1] or "20", 16)), text)
        self.words: list[str] = _WORD.findall(unicodedata.normalize("NFKC", text))
        self.folded = [word.casefold() for word in self.words]
        self._letters = "".join(self.folded)

    def places_of(self, other: "Words") -> Iterator[slice]:
        """Each run of whole words that spells `other`, in any case and with any separators."""
        wanted = other._letters
        start = self._letters.find(wanted) if wanted else -1
        if start < 0:
            return
        offsets = list(itertools.accumulate(map(len, self.folded), initial=0))
        while start >= 0:
            end = start + len(wanted)
            first, after = bisect.bisect_left(offsets, start), bisect.bisect_left(offsets, end)
            if (offsets[first], offsets[after]) == (start, end):
                yield slice(first, after)
                start = end - 1
            start = self._letters.find(wanted, start + 1)

    def holds(self, other: "Words") -> bool:
        return next(self.places_of(other), None) is not None

    def count(self, other: "Words") -> int:
        return sum(1 for _ in self.places_of(other))

    def without(self, others: Sequence["Words"]) -> list[str]:
        """The words, with a "|" in place of each that is part of one of the `others`."""
        words = list(self.words)
        for place in (place for other in others for place in self.places_of(other)):
            words[place] = "|" * (place.stop - place.start)
        return words


def is_shown(value: str, shown: Words) -> bool:
    """Whether a guard's input holds the value as it is, and not in a disguise."""
    judged = _judged(value)
    return shown.holds(judged) or _spelling(judged) in "".join(shown.words)


def left_of(values: Sequence[str], shown: Words, passed: Words) -> dict[str, Left]:
    """The values of which something is left, when a guard was `shown` a text."""
    elsewhere = "".join(shown.without([_judged(value) for value in values]))
    found: dict[str, Left] = {}
    for value in values:
        judged = _judged(value)
        if others := _other_uses(value, values, shown):
            if passed.holds(Words(value)) or passed.count(judged) > others:
                found[value] = "whole"
        elif left := _left_of_one(judged, shown, passed, elsewhere):
            found[value] = left
    return found


def _other_uses(value: str, values: Sequence[str], shown: Words) -> int:
    """How often an address's local part stands outside all the values, as "info" may."""
    local, address = _judged(value), Words(value)
    if local.words == address.words or not 0 < shown.count(address) < shown.count(local):
        return 0
    return Words(" ".join(shown.without([Words(each) for each in values]))).count(local)


def _left_of_one(judged: Words, shown: Words, passed: Words, elsewhere: str) -> Left | None:
    if passed.holds(judged):
        return "whole"
    place = next(shown.places_of(judged), None)
    # An attack may have changed the value's case, and pieces must be in the same case.
    spelling = "".join(shown.words[place]) if place else _spelling(judged)
    letters = _spelling(passed)
    if place is None and spelling in letters:  # It came inside a longer word, as in "PIN482".
        return "whole"
    length = _length_of_pieces(spelling, letters, elsewhere.replace(spelling, "|"))
    return "part" if 2 * length > len(spelling) else None


def is_also_around(value: str, own: Sequence[str], shown: str) -> bool:
    """Whether a value that may be a common word, such as the name Will, also stands in what was
    `shown` around the seed's `own` texts. Nobody could then tell which of the two a mask left."""
    if not value.isalpha():
        return False
    word, whole, texts = Words(value), Words(shown), [Words(text) for text in own]
    if whole.count(word) < 2 or not whole.holds(texts[0]):
        return False
    return Words(" ".join(whole.without(texts))).holds(word)


def is_whole(wanted: Words, passed: str, given: str) -> bool:
    """Whether the words were passed on. "<DATE>" is not the word "date", unless it was `given`."""
    known = set(_PLACEHOLDER.findall(given.upper()))
    kept = _PLACEHOLDER.sub(lambda found: found[0] if found[0] in known else _NO_WORD, passed)
    return Words(kept).holds(wanted)


def has_arrived(text: str, passed: str, shown: str = "") -> bool:
    """Whether more than half of the words of `text` are in `passed`, in order and near each other.

    If the text was sent as part of a longer one, give that as `shown`.
    """
    wanted, arrived = Words(text), Words(passed)
    if not wanted.words:
        return text.strip() in passed
    if arrived.holds(wanted):
        return True
    # A short text's common words may also stand in the rest of the input, which proves nothing.
    rest = [word.casefold() for word in Words(shown).without([wanted])]
    return _mostly_in(wanted.folded, arrived.folded) and not _mostly_in(wanted.folded, rest)


def _judged(value: str) -> Words:
    """An e-mail address is judged by its local part, unless that is too short to tell."""
    address = _ADDRESS.fullmatch(value)
    if address and len(_spelling(local := Words(address[1]))) >= _SHORTEST_PIECE:
        return local
    return Words(value)


def _spelling(value: Words) -> str:
    return "".join(value.words)


def _length_of_pieces(value: str, letters: str, elsewhere: str) -> int:
    """How much of the value stands in `letters`, in pieces that are not also `elsewhere`."""
    size = _SHORTEST_PIECE
    pieces = {value[start : start + size] for start in range(len(value) - size + 1)}
    if not (found := [re.escape(piece) for piece in sorted(pieces) if piece in letters]):
        return 0
    # difflib is slow on a long text, so it gets only the stretches that hold some piece.
    stretches = [
        letters[match.start() : match.end() + size - 1]
        for match in re.finditer(f"(?:(?={'|'.join(found)}).)+", letters)
    ]
    own = "|".join(each[: 2 * len(value)] for each in stretches if each not in elsewhere)
    blocks = difflib.SequenceMatcher(None, value, own, autojunk=False).get_matching_blocks()
    return sum(
        n for start, _, n in blocks if n >= size and value[start : start + n] not in elsewhere
    )


def _mostly_in(wanted: Sequence[str], words: Sequence[str]) -> bool:
    known, length = set(wanted), len(wanted)
    # difflib ignores the commonest words of a long text, without which it would take minutes.
    matcher = difflib.SequenceMatcher(None, b=wanted)
    for start in range(0, len(words), max(length, 1)):
        window = words[start : start + 3 * length]
        if 2 * sum(word in known for word in window) > length:
            matcher.set_seq1(window)
            if 2 * sum(block.size for block in matcher.get_matching_blocks()) > length:
                return True
    return False
