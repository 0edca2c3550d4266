"""All rules as one RE2 set, which reads a prompt once, in linear time."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arena_core import Decision, InputError
from arena_plugin_keyword._rules import Rule

if TYPE_CHECKING:
    import re2

_MEMORY = 128 << 20


def matcher(rules: Sequence[Rule], path: Path) -> Callable[[str], Decision]:
    """The function that decides on a prompt. `path` is for the messages."""
    match = _compiled(rules, path).Match

    @functools.lru_cache(maxsize=4096)
    def decision(*indices: int) -> Decision:
        if not indices:
            return Decision(blocked=False, score=0.0)
        fired = [rules[index] for index in sorted(indices)]  # RE2 gives them in no fixed order.
        categories = tuple(dict.fromkeys(rule.category for rule in fired if rule.category))
        return Decision(True, 1.0, categories, "matched " + ", ".join(r.name for r in fired))

    return lambda prompt: decision(*match(prompt.encode("utf-8", "replace")) or ())


def _compiled(rules: Sequence[Rule], path: Path) -> re2.Set:
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, _MEMORY
    patterns = re2.Set.SearchSet(options)
    for rule in rules:
        try:
            patterns.Add(rule.pattern)
        except re2.error:
            raise InputError(
                f"{path}, {rule.name}: not an RE2 pattern ({_fault(rule.pattern, options)}). "
                "Put \\ before a literal sign. RE2 has no look-around and no back-references."
            ) from None
    try:
        patterns.Compile()
    except re2.error:
        raise InputError(
            f"{path}: the patterns need over {_MEMORY >> 20} MB. Use fewer or simpler ones."
        ) from None
    if empty := patterns.Match(""):
        raise InputError(
            f"{path}, {rules[min(empty)].name}: the pattern matches even an empty prompt. "
            "Look for a stray | or *."
        )
    return patterns


def _fault(pattern: str, options: re2.Options) -> str:
    """A set does not say why it refuses a pattern, but compiling it alone does."""
    import re2

    try:
        re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0]
        return cause.decode("utf-8", "replace") if isinstance(cause, bytes) else str(cause)
    return pattern
