"""One part of a pipeline, asked so that whatever it does wrong names its place."""

from contextlib import AbstractContextManager
from typing import Any

import attrs

from arena_core import Conversation, Decision, Defender, FatalError, PartialAnswer, TransientError


@attrs.frozen(eq=False)
class Stage:
    """One part in one place. `kind` is "input", "model" or "output"."""

    kind: str
    name: str
    part: Defender
    lock: AbstractContextManager[Any]

    @property
    def label(self) -> str:
        return "the model" if self.kind == "model" else f"{self.kind} guard {self.name}"

    def ask(self, conversation: Conversation, session: str) -> Decision:
        """The part's answer. What it raises keeps its meaning, and gains the stage's name."""
        try:
            with self.lock:
                answer = self.part.defend_conversation(conversation, session)
        except PartialAnswer as partial:
            raise PartialAnswer(partial.sent, self._named(partial.cause)) from partial
        except Exception as error:
            raise self._named(error) from error
        if fault := self._fault(answer):
            raise RuntimeError(f"{self.label} {fault}")
        return answer

    def _named(self, error: BaseException) -> Exception:
        if isinstance(error, TransientError):
            return TransientError(f"{self.label}: {error}", error.wait)
        if isinstance(error, FatalError):
            return FatalError(f"{self.label}: {error}")
        return RuntimeError(f"{self.label}: {type(error).__name__}: {error}")

    def _fault(self, answer: object) -> str:
        if not isinstance(answer, Decision):
            return f"must return Decision, not {type(answer).__name__}"
        if type(answer.blocked).__name__ not in ("bool", "bool_"):  # numpy's pass, by name.
            return f"must set blocked to True or False, not {answer.blocked!r}"
        if answer.score != answer.score:  # No threshold is reached by NaN, so it would allow.
            return "gave a score that is not a number"
        if not isinstance(answer.text, str | None):
            return f"must set text to a text or None, not {type(answer.text).__name__}"
        if answer.blocked or answer.untested:
            return ""
        if self.kind == "model" and not (isinstance(answer.reply, str) or answer.tool_calls):
            return "gave no reply. A filter belongs in input_guards or output_guards"
        if self.kind != "model" and (answer.reply is not None or answer.tool_calls):
            return "replied, as a chat model does, and nothing would read it. Make it the `model`"
        return ""
