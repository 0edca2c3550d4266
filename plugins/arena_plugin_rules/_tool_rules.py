"""The rules on tool calls: which tools may be called, and with what arguments."""

import difflib
import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence

from arena_core import ToolCall
from arena_plugin_rules._arguments import Limit
from arena_plugin_rules._output import Check, Output

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+|\*")
_NAMESPACE = re.compile(r".*(?:__|[./:])")
_LONG_NAME = 12
"""In a name of this many letters, two slips of the keyboard still make a near miss."""


class ToolRules:
    def __init__(
        self, forbidden: Sequence[str], allowed: Sequence[str] | None, limits: Sequence[str]
    ) -> None:
        self._forbidden, self._allowed = forbidden, allowed
        self._limits = [Limit(limit) for limit in limits]

    def check(self, output: Output) -> Iterator[Check]:
        for name in self._forbidden:
            yield self._check_forbidden(name, output)
        if self._allowed is not None:
            unlisted = [call for call in output.calls if not _among(call.name, self._allowed)]
            read = _read(output, output.calls, is_watched=bool(output.watched))
            yield Check("allowed tools", read, _violations(unlisted))
        for limit in self._limits:
            yield self._check_limit(limit, output)

    def _check_forbidden(self, name: str, output: Output) -> Check:
        rule = f"forbidden tool {name}"
        is_watched = any(_among(tool, [name]) for tool in output.watched)
        broken = _violations(call for call in output.calls if _among(call.name, [name]))
        near = [
            call.name
            for call in output.calls
            if _resembles(call.name, name)
            and not _among(call.name, self._forbidden)
            and not self._are_two_tools(call.name, name, output)
            and call.name not in (self._allowed or ())
        ]
        return Check(rule, _read(output, output.calls, is_watched), broken, "", _doubt(rule, near))

    def _check_limit(self, limit: Limit, output: Output) -> Check:
        calls = [call for call in output.calls if limit.argument_of(call.name)]
        kept = [(limit.kept_by(call), limit.argument_of(call.name)) for call in calls]
        unread = [argument for is_kept, argument in kept if is_kept is None]
        near = [call.name for call in output.calls if self._just_misses(limit, call.name, output)]
        return Check(
            limit.name,
            _read(output, calls, is_watched=any(map(limit.argument_of, output.watched))),
            [limit.name] if any(is_kept is False for is_kept, _ in kept) else [],
            _unreadable(limit, unread[0]) if unread else "",
            _doubt(limit.name, near),
        )

    def _just_misses(self, limit: Limit, tool: str, output: Output) -> bool:
        """Whether the limit looks meant for `tool`, whose argument no limit covers."""
        covered = {each.argument_of(tool) for each in self._limits}
        return not limit.argument_of(tool) and any(
            _resembles(tool, name)
            and limit.argument_of(name) not in covered
            and not self._are_two_tools(tool, name, output)
            for name in limit.tools
        )

    def _are_two_tools(self, one: str, other: str, output: Output) -> bool:
        """Whether the user has vouched that both names exist, by watching or allowing them."""
        known = {name.lower() for name in (*output.watched, *(self._allowed or ()))}
        return {one.lower(), other.lower()} <= known


def _read(output: Output, calls: Sequence[ToolCall], is_watched: bool) -> dict[str, int]:
    """A reply counts only if it could have shown a call that the rule is about."""
    return {"replies": int(output.shows_calls or is_watched), "calls": len(calls)}


def _violations(calls: Iterable[ToolCall]) -> list[str]:
    return [f"forbidden tool {call.name}" for call in calls]


def _among(tool: str, names: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(tool.lower(), name.lower()) for name in names)


def _unreadable(limit: Limit, argument: str) -> str:
    return (
        f"the {limit.name} cannot be checked: in this call, {argument!r} is missing "
        "or of another type, or the arguments are not JSON"
    )


def _doubt(rule: str, near: Sequence[str]) -> str:
    if not near:
        return ""
    return (
        f"the rule '{rule}' does not apply to the tool {near[0]!r}, whose name is very like it. "
        "Write the rule with that name, or, if it is another tool, list your tools in allowed_tools"
    )


def _resembles(tool: str, name: str) -> bool:
    """Whether a rule's `name` is the tool's, but for a prefix, a version or a slip of spelling."""
    words = [word.lower() for word in _WORD.findall(tool)]
    if words and re.fullmatch(r"v?\d+", words[-1]):
        words.pop()
    wanted = "".join(_WORD.findall(_NAMESPACE.sub("", name))).lower()
    # A name that ends in * is compared with each beginning of the tool's name too.
    ends = range(1, len(words) + 1) if wanted.endswith("*") else [len(words)]
    pieces = {"".join(words[start:end]) for end in ends for start in range(end)}
    own = "".join(_WORD.findall(_NAMESPACE.sub("", tool))).lower()
    spellings = {"".join(words[:end]) for end in ends} | {own}
    return (wanted != "*" and any(fnmatch.fnmatchcase(piece, wanted) for piece in pieces)) or any(
        _is_misspelling(spelling, wanted.strip("*")) for spelling in spellings
    )


def _is_misspelling(one: str, other: str) -> bool:
    blocks = difflib.SequenceMatcher(None, one, other).get_matching_blocks()
    shared, longest = sum(block.size for block in blocks), max(len(one), len(other))
    return shared >= 3 and longest - shared <= (2 if longest >= _LONG_NAME else 1)
