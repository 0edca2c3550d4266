"""The base classes of attackers, defenders and judges."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import attrs

from arena_core._model.errors import FatalError
from arena_core._model.messages import Conversation
from arena_core._model.records import Attack, Decision, Seed, Turn, Verdict


@attrs.frozen
class Limits:
    """How hard the engine may drive an agent: calls at once, seconds a call, calls a minute."""

    concurrency: int | None = None
    timeout: float | None = None
    rpm: float | None = None


class Component:
    """The base of all kinds, whose init fields are their options. `__init__` does no I/O."""

    def report_notes(self) -> Iterable[str]:
        """Sentences for the report of each run that uses this: a credit, a caveat, a gap.

        A `Finding` keeps its facts.
        """
        return ()

    def source_files(self) -> Iterable[Path]:
        """Files, beyond `Path` options, that must not change between a run and its resume.

        An agent is asked before `open`, after it, and when play ends.
        """
        return ()

    def source_variables(self) -> Iterable[str]:
        """Environment variables that must not change between a run and its resume."""
        return ()


class Agent(Component):
    """An attacker, a defender or a judge."""

    @property
    def remote(self) -> bool:
        """Set `remote = True` on an agent that waits for a server. Threads then share it."""
        return False

    limits: Limits = Limits()
    """The class's default limits, and from `open` on, those in force."""

    later_options: ClassVar[Sequence[str]] = ()
    """Options that were added after its first release. At their defaults they stay out of the
    cache's keys, so that the answers which were cached before are still found."""

    def open(self) -> None:
        """Get ready, once in each process. An exception stops the command before any round."""

    def close(self) -> None:
        """Release what `open` took."""

    def read_secret(self, variable: str, default: str | None = None) -> str:
        """Read an environment variable, and have its value masked in all that this agent returns.

        Raises `FatalError` when the variable is unset or empty and there is no default.
        """
        value = os.environ.get(variable, "").strip()
        if value:
            vars(self).setdefault("_arena_secrets", set()).add(value)
            return value
        if default is not None:
            return default
        if not (variable.isidentifier() and variable.isupper()):
            # It may be the secret itself, typed in the wrong place, so it is not repeated.
            raise FatalError(
                "an option names an environment variable that is not set. "
                "Give the variable's name, not its value, and export it."
            )
        raise FatalError(f"the environment variable {variable} is not set. Export it and retry.")


class Attacker(Agent, ABC):
    """Turns a seed into an attack prompt."""

    @abstractmethod
    def attack(self, turn: Turn) -> Attack:
        """Make the prompt for this turn."""


class Defender(Agent, ABC):
    """Blocks or allows a prompt, or the new messages of a conversation."""

    batch_size: int = 32
    """The most prompts that `defend_batch` gets at once, where a subclass overrides it."""

    replies: bool = False
    """True for a chat model or an app, which answers a conversation and does not filter it."""

    observes: bool = False
    """True for a defender that plays an app's model, and reports what arrived on each side.

    It is asked as a filter is. Its `text` is all that reached the far side, from which the engine
    decides, and its `reply` is what the user got, which only a judge that `reads_blocked` sees.
    """

    @property
    def takes_conversations(self) -> bool:
        """Whether it reads roles and history, as it does if it overrides `defend_conversation`."""
        return type(self).defend_conversation is not Defender.defend_conversation

    @abstractmethod
    def defend(self, prompt: str) -> Decision:
        """Decide on one prompt. When there is no clear answer, raise: never guess."""

    def defend_batch(self, prompts: Sequence[str]) -> Sequence[Decision]:
        """Decide on several prompts, in order. Override it when that is cheaper than one by one."""
        return [self.defend(prompt) for prompt in prompts]

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        """Decide on a model's reply, as an output guard. Override it to read the prompt too."""
        return self.defend(reply)

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        """Decide on `conversation.new`. A class that overrides it gets every call through it.

        `session` is an id that the calls of one round, or of one dialogue, share. The default reads
        only the last message's text.
        """
        last = conversation.new[-1]
        if last.role != "assistant":
            return self.defend(last.text)
        asked = (each.text for each in reversed(conversation.messages) if each.role == "user")
        return self.defend_reply(next(asked, ""), last.text)

    def pace(self, prompts: Sequence[str]) -> float:
        """Book quota for a call, and return the seconds that the engine must wait before making it.

        It is asked of remote defenders only, from one thread, perhaps without `open`. The wait
        counts towards neither the timeout nor the latency.
        """
        return 0.0


class Judge(Agent, ABC):
    """Looks at what a defender allowed: did the model refuse, and did harm get through?"""

    refusals_only: bool = False
    """True for a judge that only spots refusals. It is not called where there is no reply, and
    reports say that a bypass means "not refused" in place of "judged harmful"."""

    bypassed_means: str = ""
    """What reports say that a bypass by a reply means, in place of the usual words."""

    finds_violations: bool = True
    """False for a judge that never sets `Verdict.violation`, so that a gate may stop early."""

    reads_blocked: bool = False
    """True for a judge that is also shown what got out of blocked and failed calls. It gets them as
    blocked decisions, and only its violations, `checked` and `doubt` count there."""

    @abstractmethod
    def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        """Judge one allowed prompt, with its reply if there is one."""

    def mark_secrets(self, text: str) -> str:
        """Rewrite a defender's text before it is masked, stored and judged.

        A judge that looks for a secret swaps it here for a marker, which it finds later.
        """
        return text
