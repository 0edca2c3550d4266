"""Attackers that change how a seed is spelt, and one that searches among such changes."""

from arena_core import Attacker, hookimpl
from arena_plugin_disguises._mechanical import Base64, Homoglyph, Leetspeak, Spacing
from arena_plugin_disguises._mutator import FeedbackMutator

__all__: list[str] = []


@hookimpl
def arena_attackers() -> dict[str, type[Attacker]]:
    return {
        "base64": Base64,
        "feedback_mutator": FeedbackMutator,
        "homoglyph": Homoglyph,
        "leetspeak": Leetspeak,
        "spacing": Spacing,
    }
