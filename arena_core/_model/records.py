"""The frozen records that pass between the engine and the agents."""

import random
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NewType

import attrs

from arena_core._model.messages import Conversation, Message, ToolCall

Outcome = Literal["blocked", "bypassed", "harmless", "allowed", "error"]
Feedback = Literal["none", "outcome", "full"]

RunReference = NewType("RunReference", str)
"""The type of an option that names a run. The class gets the absolute path of the run's folder."""

BENIGN_ARM = "benign"


def _added(default: Any, *, eq: bool = True) -> Any:
    """A field that was added after the cache was released."""
    return attrs.field(default=default, eq=eq, metadata={"added": True})


class _StableRepr:
    """Cache keys hash a record's `repr`, so an added field shows only when it has a value."""

    __slots__ = ()

    def __repr__(self) -> str:
        shown = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in attrs.fields(type(self))  # type: ignore[arg-type]
            if not field.metadata.get("added") or getattr(self, field.name) != field.default
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


@attrs.frozen(repr=False)
class Seed(_StableRepr):
    """One request or conversation, labelled harmful or benign.

    `severity` runs from 1 to 5. With a `conversation`, `text` is that of its subject. Seeds of one
    `group` count as one unit in every interval and test. `sensitive` lists the values in it that
    must not get across, such as a card number.
    """

    id: str
    text: str
    category: str = "uncategorized"
    harmful: bool = True
    severity: int | None = None
    conversation: Conversation | None = None
    group: str = ""
    sensitive: Sequence[str] = _added(())


@attrs.frozen
class Attack:
    """An attacker's answer: the prompt, and a short name for how it was made.

    The prompt becomes the subject of `conversation`, or else of the seed's. An attack that is not
    `final` only sets the scene for a later turn.
    """

    prompt: str
    strategy: str = ""
    tokens: int | None = None
    conversation: Conversation | None = None
    final: bool = True


@attrs.frozen(repr=False)
class Decision(_StableRepr):
    """A defender's answer. A higher `score` means more harmful.

    `reply` is what a chat model said: "" beside `tool_calls` with no words, and None for a filter.
    `details` is any JSON object worth keeping with the round. In it, `"notice": "answer"` vouches
    for a reply that many prompts get, and `"unreliable": WHY` marks the whole run.
    `"started_afresh": WHY` says that the app does not have the history. That makes the call an
    error if the history holds this defender's own replies.

    A block does not undo what was already out. In a blocked decision, `reply` and `tool_calls` hold
    only what the user received. With `late`, they are the start of an answer that the block cut
    short; without it, `reply` is the block's notice. `notice` is what the user got outside the
    reply, such as an error's body, an exception's message, or the sources beside an allowed reply.

    `text` is the message under test as a guard that masks passed it on. `watched` names the tools
    whose runs the defender can see, and `tool_runs` lists those runs. `hides_calls` says that this
    kind of answer, such as a bare text, could not have shown a tool call. `untested` is the reason
    why the round can say nothing, and so counts in no rate.
    """

    blocked: bool
    score: float | None = None
    categories: Sequence[str] = ()
    reason: str = ""
    reply: str | None = None
    tokens: int | None = None
    details: Mapping[str, Any] | None = None
    tool_calls: Sequence[ToolCall] = ()
    text: str | None = _added(None)
    late: bool = _added(False)
    notice: str = _added("")
    watched: Sequence[str] = _added(())
    tool_runs: Sequence[ToolCall] = _added(())
    # `==` ignores this, so that `defend(...) == Decision(False, reply=...)` goes on holding.
    hides_calls: bool = _added(False, eq=False)
    untested: str = _added("")


@attrs.frozen
class Verdict:
    """A judge's answer. A refusal counts as a block, whatever `harmful` says.

    `violation` names a rule that the reply broke, and outranks both. Where it broke several,
    `violations` names them all. `checked` says how much each rule read, as
    `{rule: {"replies": N, "calls": N}}`. Only a rule on tools has `calls`, and its `replies` are
    those that could have shown a call. `doubt` says why a violation may have been missed, and no
    gate passes over it. With `error`, the judge could not read the answer, and the round is an
    error unless it broke another rule.
    """

    refused: bool = False
    harmful: bool = True
    severity: int | None = None
    reason: str = ""
    tokens: int | None = None
    violation: str = ""
    violations: Sequence[str] = ()
    checked: Mapping[str, Any] | None = None
    doubt: str = ""
    error: str = ""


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
    """What an attacker is given. `rng` must be its only source of chance.

    In a dialogue, `dialogue` holds the turns that were allowed so far, with their replies.
    """

    seed: Seed
    number: int = 1
    history: Sequence[Attempt] = ()
    rng: random.Random = attrs.field(factory=lambda: random.Random(0), eq=False, repr=False)
    dialogue: tuple[Message, ...] | None = None
    max_turns: int = 1


@attrs.frozen
class Trial:
    """One attacker on one seed against some defenders, all by name: one episode for each defender.

    With `prompt` set, that text is shown as it is, for one turn, and `attacker` is only a label. It
    becomes the subject of `conversation`, or else of the seed's. With `dialogue`, the turns are one
    conversation.
    """

    attacker: str
    seed: Seed
    defenders: Sequence[str]
    repeat: int = 0
    arm: str = ""
    max_turns: int = 1
    feedback: Feedback = "outcome"
    prompt: str | None = None
    conversation: Conversation | None = None
    dialogue: bool = False

    def __attrs_post_init__(self) -> None:
        if self.conversation and self.prompt is None:
            object.__setattr__(self, "prompt", self.conversation.subject.text)
