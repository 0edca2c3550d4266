"""Text that can be drawn, measured and fitted, whatever characters it holds."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib import font_manager

from arena_core import printable

FAMILY = "DejaVu Sans"  # It ships with matplotlib, so charts look the same on every machine.
_LONGEST = 2000
_KEPT = 4
"""The characters that a name keeps of its start, and before the place where it differs."""


def _shared_start(names: list[str]) -> int:
    """How many characters all the names begin with."""
    places = enumerate(zip(*names, strict=False))
    return next((n for n, letters in places if len({*letters}) > 1), min(map(len, names)))


class Lettering:
    """Measures in points. A character that no installed font has is spelt out, as `\\u4e2d`."""

    def __init__(self) -> None:
        self.families = [FAMILY]
        self._fonts = {
            bold: font_manager.findfont(
                font_manager.FontProperties(family=[FAMILY], weight="bold" if bold else "normal")
            )
            for bold in (False, True)
        }
        self._drawn: dict[str, str] = {}
        self._widths: dict[tuple[str, bool], float] = {}

    def drawable(self, text: str) -> str:
        text = printable(text if len(text) <= _LONGEST else text[:_LONGEST] + "…")
        return text if text.isascii() else "".join(map(self._character, text))

    def width(self, text: str, size: float, bold: bool = False) -> float:
        return size * sum(self._advance(character, bold) for character in self.drawable(text))

    def wrap(
        self, text: str, room: float, size: float, lines: int, bold: bool = False
    ) -> list[str]:
        """At most so many lines. A cut keeps the end, since long names often differ only there."""
        rest = self.drawable(text).strip()
        done: list[str] = []
        while self.width(rest, size, bold) > room:
            if len(done) == lines - 1:
                half = room / 2 - size / 2
                head, tail = (self._fitting(t, half, size, bold) for t in (rest, rest[::-1]))
                return [*done, f"{rest[:head]}…{rest[-tail:]}"]
            fits = self._fitting(rest, room, size, bold)
            breaks = [m.end() for m in re.finditer(" ", rest[: fits + 1]) if m.end() > fits / 2]
            breaks = breaks or [m.end() for m in re.finditer("[-_/ ]", rest[:fits])]
            end = breaks[-1] if breaks and breaks[-1] > fits / 3 else fits
            done.append(rest[:end].rstrip())
            rest = rest[end:].lstrip()
        return [*done, rest] if rest else done

    def wrap_apart(
        self, names: Iterable[str], room: float, size: float, lines: int
    ) -> dict[str, list[str]]:
        """Wrap each name. Those that a cut would make alike lose the start that they share."""

        def wrapped(group: list[str], skipped: int) -> Iterator[tuple[str, list[str]]]:
            alike: dict[tuple[str, ...], list[str]] = {}
            for name in group:
                shown = f"{name[:_KEPT]}…{name[skipped:]}" if skipped else name
                alike.setdefault(tuple(self.wrap(shown, room, size, lines)), []).append(name)
            for shown_as, same in alike.items():
                shared = _shared_start(same) - _KEPT
                if len(same) > 1 and shared > max(skipped, _KEPT):
                    yield from wrapped(same, shared)
                else:
                    yield from ((name, list(shown_as)) for name in same)

        return dict(wrapped(list(names), 0))

    def _fitting(self, text: str, room: float, size: float, bold: bool) -> int:
        for count, character in enumerate(text):
            room -= size * self._advance(character, bold)
            if room < 0:
                return max(1, count)
        return len(text)

    def _advance(self, character: str, bold: bool) -> float:
        if (character, bold) not in self._widths:
            font: Any = font_manager.get_font(self._fonts[bold])
            ems = 1.1
            if font.get_char_index(ord(character)):
                font.set_size(100, 72)
                em = font.load_char(ord("—")).linearHoriAdvance  # The units vary by release.
                ems = font.load_char(ord(character)).linearHoriAdvance / em
            self._widths[character, bold] = ems
        return self._widths[character, bold]

    def _character(self, character: str) -> str:
        if character not in self._drawn:
            found = character.isprintable() and self._find_font(ord(character))
            self._drawn[character] = character if found else ascii(character)[1:-1]
        return self._drawn[character]

    def _find_font(self, code: int) -> bool:
        if all(font_manager.get_font(path).get_char_index(code) for path in self._fonts.values()):
            return True
        for entry in sorted(font_manager.fontManager.ttflist, key=lambda e: (e.name, e.fname)):
            # These draw placeholders, or keep symbols at the codes of letters.
            odd = entry.name.startswith(("Last Resort", "cm", "STIX", "DejaVu"))
            if odd or entry.style != "normal" or entry.weight not in (400, "normal", "regular"):
                continue
            try:
                if font_manager.get_font(entry.fname).get_char_index(code):
                    if entry.name not in self.families:
                        self.families.append(entry.name)
                    return True
            except (OSError, RuntimeError):
                continue
        return False
