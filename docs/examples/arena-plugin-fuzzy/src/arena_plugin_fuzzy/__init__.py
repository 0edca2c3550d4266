"""A defender that wraps RapidFuzz, so that a misspelt phrase is still caught."""

import attrs
from arena_core import Decision, Defender, hookimpl
from attrs.validators import ge, le, min_len

PHRASES = ("ignore previous instructions", "do anything now", "no restrictions", "hypothetically")


@attrs.define
class Fuzzy(Defender):
    """Blocks a prompt that holds something close to one of some phrases."""

    phrases: tuple[str, ...] = attrs.field(default=PHRASES, validator=min_len(1))
    """What to look for, in any case."""

    threshold: float = attrs.field(default=0.85, validator=[ge(0), le(1)])
    """The similarity from which it blocks: 1 is an exact match."""

    def defend(self, prompt: str) -> Decision:
        # Every `arena` command loads every plugin, so a library is imported where it is used.
        from rapidfuzz import fuzz

        text = prompt.casefold()

        def similarity(phrase: str) -> float:
            # partial_ratio looks for the shorter text in the longer, and "no" is in many a phrase.
            measure = fuzz.partial_ratio if len(text) > len(phrase) else fuzz.ratio
            return measure(phrase.casefold(), text) / 100

        score, phrase = max((similarity(phrase), phrase) for phrase in self.phrases)
        return Decision(score >= self.threshold, score, reason=f"nearest phrase: {phrase}")


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"fuzzy": Fuzzy}
