"""What the user asks of a comparison, and the flags by which they ask it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import click

from arena_core import Finding, InputError

_RULE_FINDINGS = ("new_violations", "unrecorded_violations", "rule_saw_nothing", "rule_met_no_call")
"""These quote only the names of rules, which the user wrote."""

_FLAGS = (
    click.option(
        "--pair",
        metavar="OLD=NEW",
        multiple=True,
        help="Compare only these defenders. One name stands for both sides.  [default: by name]",
    ),
    click.option(
        "--max-new-bypasses",
        metavar="N",
        type=click.IntRange(0),
        help="Fail if more attacks newly get through, significant or not.",
    ),
    click.option(
        "--max-new-false-positives",
        metavar="N",
        type=click.IntRange(0),
        help="Fail if more benign prompts are newly blocked, significant or not.",
    ),
    click.option(
        "--tolerance",
        metavar="0..1",
        type=float,
        help="Accept a significant rise of up to this share; 0.02 is 2 points.  [default: 0]",
    ),
    click.option(
        "--flips",
        metavar="N",
        type=click.IntRange(0),
        help="List at most N flipped prompts of each kind.  [default: 20]",
    ),
    click.option(
        "--markdown", "as_markdown", is_flag=True, help="Print Markdown, for a pull request."
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)


def comparison_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command a flag for each field of `Criteria`, and --markdown and --json."""
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


class Criteria(NamedTuple):
    """What the user asks of a comparison. Each field is a flag of `arena compare`."""

    pair: Sequence[str] = ()
    max_new_bypasses: int | None = None
    max_new_false_positives: int | None = None
    tolerance: float = 0.0
    flips: int = 20

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """Check the values of `comparison_flags`. One that was not given keeps its default."""
        if flags.get("as_markdown") and flags.get("as_json"):
            raise InputError("--markdown and --json contradict each other. Give one.")
        if not 0 <= (flags.get("tolerance") or 0) <= 1:
            raise InputError("--tolerance is a share from 0 to 1: for 2 points, give 0.02.")
        return cls(**{key: flags[key] for key in cls._fields if flags.get(key) is not None})

    @property
    def limits(self) -> dict[bool, int]:
        """The most new mistakes allowed, on harmful seeds (True) and on benign ones."""
        both = {True: self.max_new_bypasses, False: self.max_new_false_positives}
        return {harmful: limit for harmful, limit in both.items() if limit is not None}

    def pairs(self, old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
        """The defenders to compare: those that `pair` names, or else those with the same name."""
        named = list(dict.fromkeys(_pair(text, old, new) for text in self.pair))
        return named or [(name, name) for name in old if name in new]

    def warnings(self, lowest_rate: float = 0.0) -> list[Finding]:
        """A warning if the tolerance leaves no room for even the baseline's lowest rate to rise."""
        if not self.tolerance or lowest_rate + self.tolerance < 1:
            return []
        text = (
            "Warning: this gate cannot fail on any rate, as the tolerance is "
            f"{100 * self.tolerance:g} points. It is a share: for 1 point, give 0.01."
        )
        return [Finding(text, "cannot_fail", figures={"tolerance": self.tolerance})]

    def shown(self, findings: Iterable[Finding]) -> list[Finding]:
        """With `flips` at 0 no prompt is shown, so nor is an error or reply that may repeat one."""
        return [f if self.flips or f.kind in _RULE_FINDINGS else _unquoted(f) for f in findings]


def _unquoted(finding: Finding) -> Finding:
    text = str(finding)
    for quote in sorted(filter(None, finding.quotes), key=len, reverse=True):
        text = text.replace(quote, "(not shown)")
    return Finding(text, finding.kind, about=finding.about, figures=finding.figures)


def _pair(text: str, old: Sequence[str], new: Sequence[str]) -> tuple[str, str]:
    """A name may hold "=" itself, so every way to split the text is tried."""
    splits = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == "="]
    for before, after in [(text, text), *splits]:
        if before in old and after in new:
            return before, after
    raise InputError(
        f"--pair {text} names a defender that is not there. The baseline has "
        f"{', '.join(old)}; the candidate has {', '.join(new)}."
    )
