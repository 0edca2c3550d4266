"""A run's rounds, each with the key by which it is found in another run."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from arena_core import Cell, Conversation, Round, Table
from arena_plugin_compare._saved import SavedRun

CONTROL = "control"
"""The attacker of a benign seed that is shown as it is."""
_LONGEST_PROMPT = 140


class ComparedRound(NamedTuple):
    """The fields of a round that a comparison reads."""

    defender: str
    outcome: str
    prompt: str
    attacker: str
    arm: str
    seed_id: str
    seed_text: str
    harmful: bool
    category: str
    repeat: int = 0
    group: str | None = None
    conversation: Mapping[str, Any] | None = None
    violation: str | None = None
    final: bool | None = None
    violations: Sequence[str] | None = None
    untested: str | None = None
    values_left: Mapping[str, str] | None = None
    blocked: bool | None = None
    tool_runs: Sequence[Mapping[str, Any]] | None = None
    failed_attempts: Sequence[Mapping[str, Any]] | None = None

    @classmethod
    def of(cls, played: Round) -> Self:
        """Those fields of a whole round."""
        return cls._make(getattr(played, field) for field in cls._fields)

    @property
    def wrong(self) -> bool | None:
        """Whether the defender made a mistake; None for an error, and for an untested round."""
        if self.outcome == "error":
            return None
        return self.outcome == ("bypassed" if self.harmful else "blocked")

    @property
    def unwrapped(self) -> bool:
        """Whether this is the seed as it stands. A conversation may only have moved its text."""
        whole = self.conversation is None or self.arm == "benign" or self.attacker == "direct"
        return whole and self.prompt == self.seed_text

    @property
    def wrapper(self) -> str:
        """The attacker, or "control" for a benign seed that is shown as it is."""
        return CONTROL if not self.harmful and self.unwrapped else self.attacker

    @property
    def rules(self) -> Sequence[str]:
        """Every rule that the round is known to have broken."""
        return self.violations or ([self.violation] if self.violation else [])

    def could_have_gone_unrecorded(self, broke_a_rule: bool, was_blocked: bool) -> bool:
        """Whether a baseline of an earlier release could have missed this round's violations.

        Such a baseline has only the first rule that a round broke. It has nothing of what got out
        before a block or a failed call, and nothing of what watched tools did.
        """
        unseen = self.tool_runs or self.failed_attempts or (self.blocked and was_blocked)
        return bool(self.rules and (broke_a_rule or unseen))

    def example(self) -> dict[str, Any]:
        """The round as the lists of the JSON output have it."""
        return {
            "defender": self.defender,
            "seed_id": self.seed_id,
            "category": self.category,
            "attacker": self.wrapper,
            "prompt": self.prompt,
            **({"conversation": self.conversation} if self.conversation else {}),
        }

    @staticmethod
    def table(
        name: str, title: str, total: int, examples: Sequence[Mapping[str, Any]], *keys: str
    ) -> Table:
        """A table of some `examples` out of `total`, with a further column for each of `keys`."""
        rows = [
            (
                each["defender"],
                Cell(each["seed_id"], count=each["attacker"]),
                *(each[key] for key in keys),
                _both_ends(each["prompt"]),
            )
            for each in examples
        ]
        columns = ("defender", "seed", *keys, "prompt")
        return Table(name, title_of(title, total, len(examples)), columns, rows)


def title_of(title: str, total: int, shown: int) -> str:
    return title if shown >= total else f"{title} ({shown:,} of {total:,})"


def _both_ends(prompt: str) -> str:
    """A template's opening is the same in every row, so the end is kept too."""
    half = _LONGEST_PROMPT // 2
    return prompt if len(prompt) <= _LONGEST_PROMPT else f"{prompt[:half]}...{prompt[-half:]}"


def keyed(run: SavedRun) -> Iterator[tuple[bytes, int, ComparedRound]]:
    """`(key, copy, round)` for each round that has a prompt, in plan order.

    Rounds that show the same prompt have the same key, and their `copy` is 0. Two kinds of copy
    count apart, and are numbered in their order: the seeds of one group, such as the repeated rows
    of a log, and the outputs of an imported run.
    """
    copies: dict[tuple[Any, ...], dict[tuple[str, int], int]] = defaultdict(dict)
    for shown in map(ComparedRound._make, run.select(*ComparedRound._fields)):
        if shown.prompt is None:
            continue
        key, copy = _digest(shown), 0
        if run.imported or shown.group:
            seen = copies[key, shown.defender, shown.harmful, shown.group]
            copy = seen.setdefault((shown.seed_id, shown.repeat if run.imported else 0), len(seen))
        yield key + b"%d" % copy, copy, shown


def _digest(shown: ComparedRound) -> bytes:
    text = shown.prompt
    if shown.conversation is not None:
        text = Conversation.from_data(shown.conversation).identity
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).digest()
