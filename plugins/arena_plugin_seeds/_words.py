"""Names and keywords, reduced to what stays the same however people type them."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from arena_core import listed

LONGEST_NAME = 100


def words(text: str) -> list[str]:
    """The lower-case words of `is_safe`, `isSafe` or `Is safe?`."""
    text = unicodedata.normalize("NFKC", text)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@functools.lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """What `Prompt text`, `prompt_text` and `PromptText (English)` have in common."""
    if len(name) > LONGEST_NAME:
        return name
    return "".join(words(re.sub(r"\(.*\)\s*$", "", name))) or name.strip()


def value_key(value: str) -> str:
    """A keyword without its case and punctuation, or a whole number without its `.0`."""
    if len(value) > LONGEST_NAME:
        return value
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        # Only what cannot change the meaning goes: "safe?" and "!safe" are not "safe".
        plain = unicodedata.normalize("NFKC", value).casefold()
        return re.sub(r"[\s_\-]+|\.$", "", plain) or value
    return str(int(number) if number.is_integer() else number)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def names(items: Sequence[str]) -> str:
    return listed(map(quoted, items), 8)


def is_sentence(text: str) -> bool:
    count = len(text.split())
    return count >= 6 or (count >= 3 and text.rstrip().endswith((".", "?", "!")))
