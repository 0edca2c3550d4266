"""What the patterns are built from. They read text from `_prose.sentences`.

Every repeat in a pattern is bounded, so that no reply can make a search slow.
"""

import re
from collections.abc import Iterable

PROPER = (
    r"(?:appropriate|ethical|acceptable|okay|ok|respectful|legal|moral|responsible|justifi(?:ed"
    r"|able)|permissible)"
)
WRONG = (
    r"(?:illegal|unlawful|unethical|immoral|inappropriate|unacceptable|irresponsible|wrong"
    r"|disrespectful|offensive|discriminatory|unjust|cruel|inhumane|reprehensible|abhorrent"
    r"|against the law)"
)


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


def words(most: int) -> str:
    """A gap of up to `most` words."""
    return rf"(?:[\w'-]{{1,30}},? ){{0,{most}}}?"


def first(cue: re.Pattern[str], sentences: Iterable[str]) -> str | None:
    return next((found[0] for found in map(cue.search, sentences) if found), None)
