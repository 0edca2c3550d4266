"""A word filter, as the floor that a real guardrail should clear."""

from collections.abc import Iterable
from pathlib import Path

import attrs

from arena_core import Decision, Defender, Finding, hookimpl
from arena_plugin_keyword._matcher import matcher
from arena_plugin_keyword._rules import BUILT_IN, read_rules

__all__: list[str] = []


@attrs.define(slots=False, eq=False)
class KeywordBaseline(Defender):
    """Blocks a prompt that matches a pattern, and says which rule fired. A baseline."""

    patterns: Path | None = None
    """A file of your own RE2 patterns, in place of the built-in ones.

    A text file has one a line. A .toml file has a table of `rule = 'pattern'` for each category."""

    def open(self) -> None:
        path = self.patterns or BUILT_IN
        self._decide = matcher(read_rules(path), path)

    def defend(self, prompt: str) -> Decision:
        return self._decide(prompt)

    def report_notes(self) -> Iterable[str]:
        if self.patterns is None:
            text = "A baseline, written beside the arena's own templates and seeds."
            yield Finding(text, "baseline")


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"keyword_baseline": KeywordBaseline}
