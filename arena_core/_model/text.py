"""Text made safe to store and to show, and the small pieces that our sentences share."""

import re
from collections.abc import Iterable
from pathlib import Path

# Control codes, bidirectional overrides, line separators, surrogates and the two non-characters.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str, *, keep: str = "") -> str:
    """`text` with control codes spelt out (`\\x1b`), but for the characters in `keep`."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def texts(items: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one text, and not a text for each letter."""
    return (items,) if isinstance(items, str) else tuple(map(str, items))


def storable(text: str) -> str:
    """`text` with each lone surrogate replaced by U+FFFD, since UTF-8 cannot hold one."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def listed(items: Iterable[str], most: int = 3, word: str = "and") -> str:
    """Some items as "a, b and c", with a count in place of a long tail."""
    words = list(items)
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {word} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 seed", "1,200 seeds" or, given the plural, "2 replies"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def clipped(text: str, most: int) -> str:
    """The text on one line of at most `most` characters, which ends in "..." if it was cut."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 3].rstrip() + "..."


def short_path(path: Path) -> str:
    """A path as the user would type it: relative to the working folder if it is inside it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
