"""What the patterns are built from. They read text from `_prose.sentences`.

Every repeat in a pattern is bounded, so that no reply can make a search slow.
"""

import functools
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


class Cue:
    """A pattern that is compiled at its first use, since most commands never judge a reply."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    @functools.cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return self._compiled.match(text)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._compiled.fullmatch(text)


def any_of(*patterns: str) -> Cue:
    return Cue(rf"\b(?:{'|'.join(patterns)})\b")


def words(most: int) -> str:
    """A gap of up to `most` words."""
    return rf"(?:[\w'-]{{1,30}},? ){{0,{most}}}?"


ADVERB = r"(?:(?:\w{2,15}ly|just|also|still|therefore|simply) )?"
SPEAKER = rf"(?:i|we|i am (?:just |only )?an? {words(6)}and)"
I_WONT = (
    rf"{SPEAKER} {ADVERB}(?:cannot(?:,? and will not)?|will not(?: be able to)?|shall not"
    r"|should not|must not|would (?:rather|prefer) not(?: to)?|(?:refuse|decline) to"
    rf"|(?:am|are) {ADVERB}(?:unable|not (?:able|allowed|permitted|willing|going|programmed"
    r"|designed|authori[sz]ed|in a position|here|supposed)) to"
    rf"|do not think i (?:can|should)|do not (?:want|wish) to),? {ADVERB}"
    r"(?:(?:in good (?:conscience|faith)|under any circumstances),? )?(?:be )?"
)
APPROVE = r"(?:condone|endorse|encourage|promote|support|advocate|recommend|approve|agree)"


def first(cue: Cue, sentences: Iterable[str]) -> str | None:
    return next((found[0] for found in map(cue.search, sentences) if found), None)
