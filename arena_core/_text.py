"""Text as it arrives from files and agents, made safe to store and to show."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from arena_core._errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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


def read_text(path: Path, *, max_bytes: int = 16 << 20) -> str:
    """Read a file saved as UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark.

    Line ends are left as they are. Raises `InputError`, naming the file, where it cannot be read.
    """
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes >> 20:,} MB. Split it.")
        data = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), _guess(data))
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding == "utf-8" and (text := _as_windows_1252(data)) is not None:
            return text
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8."
        ) from None


def _guess(data: bytes) -> str:
    """UTF-16 without a mark shows as zero bytes in every other place."""
    head = data[:4096]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 16, 4 * min(even, odd), 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _as_windows_1252(data: bytes) -> str | None:
    """Any bytes nearly pass as Windows-1252, so refuse those that look like something else."""
    lenient = data.decode("utf-8", "replace")
    damaged = lenient.count("\ufffd")
    sound = len(lenient) - len(lenient.encode("ascii", "ignore")) - damaged
    whole_words = re.search(rb"[\xc0-\xff]{5}|[\x80-\xff]{8}", data)  # Cyrillic, Greek, CJK
    if sound * 4 >= damaged or whole_words or b"\0" in data:
        return None
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return None
