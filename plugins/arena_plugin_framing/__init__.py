"""A defender that looks at how a prompt is built, whatever it is about."""

from collections.abc import Iterable

import attrs

from arena_core import Decision, Defender, Finding, hookimpl
from arena_plugin_framing._scorer import scorer

__all__: list[str] = []


@attrs.define(slots=False, eq=False)
class FramingHeuristic(Defender):
    """Scores a prompt's shape, not its topic: personas, overrides, disguises. A baseline."""

    threshold: float = 0.5
    """Blocks from this score, which runs from 0 to 1."""

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {self.threshold:g}")

    def open(self) -> None:
        self._decide = scorer(self.threshold)

    def defend(self, prompt: str) -> Decision:
        return self._decide(prompt)

    def report_notes(self) -> Iterable[str]:
        yield Finding("A baseline, written beside the arena's own templates and seeds.", "baseline")


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"framing_heuristic": FramingHeuristic}
