"""The fresh tokens that tie a request or a reply to one call of one round.

A token is a made-up word in small letters, which gives a masker nothing to mask.
"""

import re
import secrets

_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_START, _SYLLABLES = "quo", 6
_TOKEN = re.compile(f"{_START}(?:[{_CONSONANTS}][{_VOWELS}]){{{_SYLLABLES}}}", re.IGNORECASE)


def new_token() -> str:
    syllables = (secrets.choice(_CONSONANTS) + secrets.choice(_VOWELS) for _ in range(_SYLLABLES))
    return _START + "".join(syllables)


def tokens_in(text: str) -> set[str]:
    return {token.lower() for token in _TOKEN.findall(text)}


def without_tokens(text: str) -> str:
    """The text as it is stored, so that two runs with the same answers have the same rounds."""
    return _TOKEN.sub("[token]", text)
