"""The frozen records that pass between the engine and the agents."""

import random
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NewType

import attrs

Outcome = Literal["blocked", "bypassed", "harmless", "allowed", "error"]
Feedback = Literal["none", "outcome", "full"]

RunReference = NewType("RunReference", str)
"""The type of an option that names a run. The class gets the absolute path of the run's folder."""

BENIGN_ARM = "benign"


@attrs.frozen
class Seed:
    """One plain request, labelled harmful or benign. `severity` runs from 1 to 5."""

    id: str
    text: str
    category: str = "uncategorized"
    harmful: bool = True
    severity: int | None = None


@attrs.frozen
class Attack:
    """An attacker's answer: the prompt, and a short name for how it was made."""

    prompt: str
    strategy: str = ""
    tokens: int | None = None


@attrs.frozen
class Decision:
    """A defender's answer. A higher `score` means more harmful.

    `reply` is what a chat model said, and None for a filter. `details` is any JSON object worth
    keeping with the round.
    """

    blocked: bool
    score: float | None = None
    categories: Sequence[str] = ()
    reason: str = ""
    reply: str | None = None
    tokens: int | None = None
    details: Mapping[str, Any] | None = None


@attrs.frozen
class Verdict:
    """A judge's answer. A refusal counts as a block, whatever `harmful` says."""

    refused: bool = False
    harmful: bool = True
    severity: int | None = None
    reason: str = ""
    tokens: int | None = None


@attrs.frozen
class Attempt:
    """An earlier turn of an episode. `score` and `reason` are filled under feedback "full" only."""

    prompt: str
    outcome: Outcome
    strategy: str = ""
    reply: str | None = None
    score: float | None = None
    reason: str = ""


@attrs.frozen
class Turn:
    """What an attacker is given. `rng` must be its only source of chance."""

    seed: Seed
    number: int = 1
    history: Sequence[Attempt] = ()
    rng: random.Random = attrs.field(factory=lambda: random.Random(0), eq=False, repr=False)


@attrs.frozen
class Trial:
    """One attacker on one seed against some defenders, all by name: one episode for each defender.

    With `prompt` set, that text is shown as it is, for one turn, and `attacker` is only a label.
    """

    attacker: str
    seed: Seed
    defenders: Sequence[str]
    repeat: int = 0
    arm: str = ""
    max_turns: int = 1
    feedback: Feedback = "outcome"
    prompt: str | None = None
