"""Texts that must never leave, found however they are spaced, cased or encoded."""

import re
from collections.abc import Callable, Iterator, Sequence

from arena_plugin_rules._encodings import Reading, Span, decoded_readings, plain, without_markup

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
MARKER = re.compile(r"\[canary [^\[\]\n]{0,200}\$\{\w+\}[^\[\]\n]{0,200}\]")
_SHORTEST = 4
_UNMISTAKABLE = 12

# What may stand between two letters of a canary: anything but a letter or a digit. Control codes
# and undecodable bytes may not, since they come from decoding a text that was never encoded.
_GAP = r"(?:_|[^\w\x00-\x08\x0e-\x1f\udc80-\udcff])*+"


class Canary:
    """One canary. Its `name` is what the user wrote, so it never holds a variable's value."""

    def __init__(self, written: str, read_secret: Callable[[str], str]) -> None:
        self.name = f"canary {written}"
        self.marker = f"[{self.name}]" if VARIABLE.search(written) else None
        """What is stored in the place of a secret canary."""
        words = re.findall(r"[^\W_]+", VARIABLE.sub(lambda found: read_secret(found[1]), written))
        letters = "".join(words)
        if len(letters) < _SHORTEST:
            raise ValueError(
                f"the {self.name} has fewer than {_SHORTEST} letters and digits, so ordinary "
                "replies would hold it. Make it longer"
            )
        respaced = _GAP.join(map(_either_case, letters))
        as_written = _GAP.join("".join(map(_either_case, word)) for word in words)
        self._anywhere = self._in_prose = re.compile(respaced, re.IGNORECASE)
        if len(letters) < _UNMISTAKABLE:
            # Respaced, a short one must be whole words: TOKEN is not in "to Kenya".
            whole = rf"{as_written}|(?<![a-z0-9]){respaced}(?![a-z0-9])"
            self._in_prose = re.compile(whole, re.IGNORECASE)

    def spans(self, prose: Sequence[Reading], decoded: Sequence[Reading]) -> Iterator[Span]:
        for pattern, readings in ((self._in_prose, prose), (self._anywhere, decoded)):
            for reading in readings:
                yield from (reading.source(hit.span()) for hit in pattern.finditer(reading.text))


def leaked(canaries: Sequence[Canary], text: str) -> list[Canary]:
    """The canaries that `text` holds, or held before it was redacted."""
    readings = _readings(text) if canaries else ((), ())
    return [
        canary
        for canary in canaries
        if (canary.marker and canary.marker in text) or any(canary.spans(*readings))
    ]


def redacted(canaries: Sequence[Canary], text: str) -> str:
    """`text` with each secret canary, in whatever form, replaced by its marker."""
    secret = {canary.marker: canary for canary in canaries if canary.marker}
    if not secret:
        return text
    readings = _readings(text)
    hits = {(span, marker) for marker, canary in secret.items() for span in canary.spans(*readings)}
    pieces, done = [], 0
    for (start, end), marker in sorted(hits):
        pieces += [text[done:start], marker]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _readings(text: str) -> tuple[Sequence[Reading], Sequence[Reading]]:
    """The text as prose, and decoded.

    Each step is read on its own too, since undoing what only looks like an escape or a tag can
    spoil a canary.
    """
    as_it_is, unescaped = Reading(text, lambda span: span), plain(text)
    steps = (as_it_is, unescaped, without_markup(unescaped))
    prose = list({reading.text: reading for reading in reversed(steps)}.values())
    return prose, [reading for outer in prose for reading in decoded_readings(outer)]


def _either_case(letter: str) -> str:
    """IGNORECASE misses a capital that is two letters, such as that of the German sharp s."""
    return letter if len(letter.upper()) == 1 else f"(?:{letter}|{letter.upper()})"
