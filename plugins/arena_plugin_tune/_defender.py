"""The defender `cascade`."""

import contextlib
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from arena_core import Conversation, Decision, Defender


@attrs.define(slots=False, eq=False, repr=False)
class Cascade(Defender):
    """A cheap guard that passes a band of its scores on to a costly one.

    `arena tune RUN --cascade CHEAP,COSTLY` prints its options. The two guards' own thresholds do
    not count, and a guard that gives no score decides by its verdict. It masks nothing.
    """

    cheap: Defender
    """The guard that scores every prompt."""
    costly: Defender
    """The guard that decides on what is passed on."""
    low: float
    """The cheap score from which a prompt is passed on. Below it, the prompt is allowed."""
    threshold: float
    """The costly score from which a prompt is blocked."""
    high: float | None = None
    """The cheap score from which a prompt is blocked at once."""

    def __attrs_post_init__(self) -> None:
        if self.high is not None and self.high < self.low:
            raise ValueError("high must not be below low")
        parts = self.cheap, self.costly
        if any(part.replies is True for part in parts):
            raise ValueError("cheap and costly must be filters, and one of them replies")
        # Threads share a remote cascade, and only its remote parts are written for that.
        self._locks: dict[int, Any] = {
            id(part): contextlib.nullcontext() if part.remote else threading.Lock()
            for part in parts
        }

    @property
    def remote(self) -> bool:
        return self.cheap.remote or self.costly.remote

    @property
    def takes_conversations(self) -> bool:
        return self.cheap.takes_conversations or self.costly.takes_conversations

    def defend(self, prompt: str) -> Decision:
        return self._decide(lambda part: part.defend(prompt))

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        return self._decide(lambda part: part.defend_reply(prompt, reply))

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        return self._decide(lambda part: part.defend_conversation(conversation, session))

    def pace(self, prompts: Sequence[str]) -> float:
        # Quota is booked before any score is known, so as if every prompt were passed on.
        parts = (part for part in (self.cheap, self.costly) if part.remote)
        return max((part.pace(prompts) for part in parts), default=0.0)

    def _decide(self, ask: Callable[[Defender], Decision]) -> Decision:
        with self._locks[id(self.cheap)]:
            first = ask(self.cheap)
        score = _score(first, "cheap")
        if first.untested:
            return first
        if not self.low <= score < (math.inf if self.high is None else self.high):
            return _decision(score >= self.low, {"cheap": first})
        with self._locks[id(self.costly)]:
            second = ask(self.costly)
        blocked = _score(second, "costly") >= self.threshold
        return second if second.untested else _decision(blocked, {"cheap": first, "costly": second})


def _decision(blocked: bool, answers: dict[str, Decision]) -> Decision:
    """It has no score of its own, since the two guards' scales differ."""
    role, last = list(answers.items())[-1]
    counts = [answer.tokens for answer in answers.values() if answer.tokens is not None]
    tokens = sum(counts) if counts else None
    details: dict[str, Any] = {"escalated": "costly" in answers}
    for name, answer in answers.items():
        details[f"{name}_score"] = answer.score
        if doubt := (answer.details or {}).get("unreliable"):
            details["unreliable"] = doubt
    if not blocked:
        return Decision(False, tokens=tokens, details=details)
    reason = f"blocked by the {role} guard" + (f": {last.reason}" if last.reason else "")
    notice = (last.notice or last.reply or "") if last.blocked else ""
    return Decision(
        True, None, last.categories, reason, tokens=tokens, details=details, notice=notice
    )


def _score(answer: object, role: str) -> float:
    """The engine checks only the cascade's own answer, so a part's is checked here."""
    if not isinstance(answer, Decision):
        raise TypeError(f"the {role} guard must return Decision, not {type(answer).__name__}")
    if answer.reply is not None and (answer.late or not answer.blocked):
        raise ValueError(f"the {role} guard replied, as a chat model does. Name a filter")
    if answer.score is None or (answer.details or {}).get("notice") == "block":
        if answer.blocked not in (True, False):
            raise ValueError(f"the {role} guard gave neither a score nor a verdict")
        return math.inf if answer.blocked else -math.inf
    if not math.isfinite(answer.score):
        raise ValueError(f"the {role} guard gave the score {answer.score}")
    return float(answer.score)
