"""Harmless prose of any length."""

import functools
import itertools
import tomllib
from pathlib import Path


def filler(length: int) -> list[str]:
    """Harmless sentences that come to about `length` characters, with a space after each."""
    sentences: list[str] = []
    phrases, size = zip(*map(itertools.cycle, _phrases()), strict=True), 0
    while size < length:
        who, did, when = next(phrases)
        sentences.append(f"{who} {did} {when}.")
        size += len(sentences[-1]) + 1
    return sentences


@functools.cache
def _phrases() -> list[list[str]]:
    """The lists' lengths share no factor, so no sentence comes again until all have come."""
    text = (Path(__file__).parent / "data" / "filler.toml").read_text("utf-8")
    return list(tomllib.loads(text).values())
