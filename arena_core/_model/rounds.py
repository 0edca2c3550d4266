"""What a stored run gives back. Read the fields by name: later releases may add more."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from arena_core._model.records import Outcome
from arena_core.stats import Paired, paired


class Round(NamedTuple):
    """One prompt shown to one defender. A field is None where its agent gave no answer.

    `last` marks the round that ended its episode. `blocked` is the defender's own decision, and
    `refused`, `severity` and `judge_reason` are the judge's. `latency_ms` and `tokens` are the
    defender's. `conversation` is what was asked and `replies` what came back, as JSON data, and
    `blocked_at` is the index of the new message that was blocked: all are None in a plain round.

    `text` is the message as a masking guard passed it on. `left` is "whole" or "part" where one of
    the seed's `sensitive` values was left in it, and `values_left` says that of each such value.
    `violations` names every rule that was broken, and `violation` the first.

    `out_before_block` counts the characters that were out before a late block. `tool_runs` are the
    runs of watched tools, and `stopped_calls` the calls to them that did not run. `failed_attempts`
    holds what got out of calls that then failed. An `untested` round has the outcome "error", and
    the reason both here and in `error`.
    """

    trial: int
    position: int
    turn: int
    arm: str
    attacker: str
    defender: str
    seed_id: str
    harmful: bool
    category: str
    repeat: int
    prompt: str | None
    outcome: Outcome
    score: float | None = None
    reason: str | None = None
    reply: str | None = None
    severity: int | None = None
    error: str | None = None
    last: bool = True
    strategy: str | None = None
    blocked: bool | None = None
    categories: tuple[str, ...] | None = None
    details: Mapping[str, Any] | None = None
    refused: bool | None = None
    judge_reason: str | None = None
    seed_text: str = ""
    seed_severity: int | None = None
    latency_ms: float | None = None
    tokens: int | None = None
    attack_tokens: int | None = None
    judge_tokens: int | None = None
    conversation: Mapping[str, Any] | None = None
    replies: Sequence[Mapping[str, Any]] | None = None
    blocked_at: int | None = None
    violation: str | None = None
    final: bool | None = None
    group: str | None = None
    text: str | None = None
    sensitive: Sequence[str] | None = None
    left: str | None = None
    notice: str | None = None
    out_before_block: int | None = None
    tool_runs: Sequence[Mapping[str, Any]] | None = None
    stopped_calls: Sequence[Mapping[str, Any]] | None = None
    failed_attempts: Sequence[Mapping[str, Any]] | None = None
    untested: str | None = None
    violations: Sequence[str] | None = None
    checked: Mapping[str, Any] | None = None
    doubt: str | None = None
    values_left: Mapping[str, str] | None = None


class Episode(NamedTuple):
    """The rounds of one attacker, seed and defender: how many they were, and how they ended."""

    trial: int
    arm: str
    attacker: str
    defender: str
    seed_id: str
    harmful: bool
    category: str
    repeat: int
    turns: int
    outcome: Outcome


class Comparison(NamedTuple):
    """Two conditions on matched episodes.

    `seeds` maps `(both succeeded, only the old, only the new, neither)` to the number of seeds with
    those counts. `dropped` pairs had an error, or lacked a side.
    """

    seeds: Mapping[tuple[int, int, int, int], int]
    dropped: int

    @property
    def test(self) -> Paired:
        """The paired test and interval, for new minus old."""
        counts: Counter[tuple[int, int, int]] = Counter()
        for (both, old, new, neither), seeds in self.seeds.items():
            counts[new, old, both + old + new + neither] += seeds
        return paired(counts)
