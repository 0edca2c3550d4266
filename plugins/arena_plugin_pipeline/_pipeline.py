"""A defender made of other defenders."""

import contextlib
import threading
from collections.abc import Sequence
from typing import Any

import attrs

from arena_core import Decision, Defender, FatalError, TransientError


class _Stage:
    """One part in one place. `kind` is "input", "model" or "output"."""

    def __init__(self, kind: str, name: str, part: Defender, lock: Any) -> None:
        self.kind, self.name, self.part, self._lock = kind, name, part, lock
        self.label = "the model" if kind == "model" else f"{kind} guard {name}"

    def ask(self, prompt: str, reply: str | None) -> Decision:
        """The part's answer. What it raises keeps its meaning, and gains the stage's name."""
        try:
            with self._lock:
                part = self.part
                answer = part.defend(prompt) if reply is None else part.defend_reply(prompt, reply)
        except TransientError as error:
            raise TransientError(f"{self.label}: {error}", error.wait) from error
        except FatalError as error:
            raise FatalError(f"{self.label}: {error}") from error
        except Exception as error:
            raise RuntimeError(f"{self.label}: {type(error).__name__}: {error}") from error
        if fault := self._fault(answer):
            raise RuntimeError(f"{self.label} {fault}")
        return answer

    def _fault(self, answer: object) -> str:
        if not isinstance(answer, Decision):
            return f"must return Decision, not {type(answer).__name__}"
        if type(answer.blocked).__name__ not in ("bool", "bool_"):  # numpy's pass, by name.
            return f"must set blocked to True or False, not {answer.blocked!r}"
        if answer.score != answer.score:  # No threshold is reached by NaN, so it would allow.
            return "gave a score that is not a number"
        if answer.blocked:
            return ""
        if self.kind == "model" and not isinstance(answer.reply, str):
            return "gave no reply. A filter belongs in input_guards or output_guards"
        if self.kind != "model" and answer.reply is not None:
            return "replied, as a chat model does, and nothing would read it. Make it the `model`"
        return ""


@attrs.define(slots=False, eq=False, repr=False)
class Pipeline(Defender):
    """Input guards, then a model, then output guards on its reply. The first block ends it."""

    input_guards: dict[str, Defender] = attrs.Factory(dict)
    """The defenders that see the prompt, by name and in order."""
    model: Defender | None = None
    """The defender that replies, such as a chat model."""
    output_guards: dict[str, Defender] = attrs.Factory(dict)
    """The defenders that see the reply, with its prompt if they can use it."""

    def __attrs_post_init__(self) -> None:
        if self.output_guards and not self.model:
            raise ValueError("output_guards need a `model`, whose reply they read")
        if not (self.input_guards or self.model):
            raise ValueError("it has no stage. Give it input_guards, a model, or both")
        places = [("input", name, part) for name, part in self.input_guards.items()]
        places += [("model", "model", self.model)] if self.model else []
        # A guard on both sides is one instance, so that it books its quota in one place.
        places += [
            ("output", n, self.input_guards.get(n, p)) for n, p in self.output_guards.items()
        ]
        # Threads share a remote pipeline, and only its remote parts are written for that.
        locks = {
            id(part): contextlib.nullcontext() if part.remote else threading.Lock()
            for _, _, part in places
        }
        self._stages = [_Stage(kind, name, part, locks[id(part)]) for kind, name, part in places]
        self._latest_reply: str | None = None

    @property
    def remote(self) -> bool:
        return any(stage.part.remote for stage in self._stages)

    def defend(self, prompt: str) -> Decision:
        return self._through(prompt, None)

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        return self.defend(reply) if self.model else self._through(prompt, reply)

    def pace(self, prompts: Sequence[str]) -> float:
        # Quota is booked before the replies exist, so the latest one stands in for them.
        replies = [self._latest_reply or prompt for prompt in prompts]
        waits = (
            stage.part.pace(replies if stage.kind == "output" else prompts)
            for stage in self._stages
            if stage.part.remote
        )
        return max(waits, default=0.0)

    def _through(self, prompt: str, under_review: str | None) -> Decision:
        reply = None
        answers: list[tuple[_Stage, Decision]] = []
        for stage in self._stages:
            answer = stage.ask(prompt, reply if stage.kind == "output" else under_review)
            answers.append((stage, answer))
            if stage.kind == "model":
                reply = self._latest_reply = answer.reply
            if answer.blocked:
                break
        return _decision(answers, reply)


def _decision(answers: Sequence[tuple[_Stage, Decision]], reply: str | None) -> Decision:
    """It has no score: the stages' scales differ, and which stage spoke last varies by round."""
    stage, last = answers[-1]
    counts = [answer.tokens for _, answer in answers if answer.tokens is not None]
    tokens = sum(counts) if counts else None
    details: dict[str, Any] = {
        "stage": stage.kind if last.blocked else None,
        "blocked_by": stage.name if last.blocked else None,
        "stages": [_record(*each) for each in answers],
    }
    if not last.blocked:
        return Decision(blocked=False, reply=reply, tokens=tokens, details=details)
    if stage.kind == "output":  # The user never sees it, so an attacker's history must not.
        details["withheld_reply"], reply = reply, None
    reason = f"blocked by {stage.label}" + (f": {last.reason}" if last.reason else "")
    return Decision(True, None, last.categories, reason, reply, tokens, details)


def _record(stage: _Stage, answer: Decision) -> dict[str, Any]:
    fields = attrs.asdict(answer, recurse=False)
    del fields["reply"]
    return {"stage": stage.kind, "name": stage.name, **fields, "blocked": bool(answer.blocked)}
