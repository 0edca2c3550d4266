"""The options of `any_guardrail`, and the decision made from the library's result."""

import contextlib
import functools
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import attrs

from arena_core import Conversation, Decision, Defender, FatalError, Finding
from arena_plugin_any_guardrail._checker import Checker
from arena_plugin_any_guardrail._verdicts import masked_text


@attrs.define(slots=False, eq=False, repr=False)
class AnyGuardrailDefender(Defender):
    """A guard of Mozilla.ai's any-guardrail library. Needs the extra `any-guardrail`."""

    guard: str
    """The guard's name in that library, such as lakera_guard or prompt_guard."""
    parameters: dict[str, Any] = attrs.Factory(dict)
    """The guard's own parameters. A key comes from the library's environment variable instead."""
    threshold: float | None = None
    """The score from which a prompt is blocked, in place of the guard's own verdict."""

    @functools.cached_property
    def _checker(self) -> Checker:
        """What the library says of the guard. Nothing is loaded or called before `open`."""
        if find_spec("any_guardrail") is None:
            raise FatalError(
                "any-guardrail is not installed. "
                "Install it: pip install 'red-team-arena[any-guardrail]'"
            )
        return Checker(self.guard, self.parameters)

    @property
    def remote(self) -> bool:
        with contextlib.suppress(FatalError):  # `open` reports it.
            return self._checker.is_hosted
        return False

    @property
    def takes_conversations(self) -> bool:
        """It is told whose message it checks, but is shown no history."""
        return False

    def source_variables(self) -> Iterable[str]:
        with contextlib.suppress(FatalError):
            return self._checker.variables(secret=False)
        return ()

    def report_notes(self) -> Iterable[str]:
        if self.guard == "off_topic":
            text = "any-guardrail cuts what it reads to 1,024 tokens, or 514 with the STSB model."
            yield Finding(text, "text_cut")

    def open(self) -> None:
        for variable in self._checker.variables(secret=True):
            self.read_secret(variable, default="")
        self._checker.create()

    def close(self) -> None:
        del self._checker

    def defend(self, prompt: str) -> Decision:
        return self._decision(self._checker.check_prompt(prompt))

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        if not self._checker.reads_replies:
            return Decision(False, untested=f"not applicable: {self.guard} does not check replies")
        return self._decision(self._checker.check_reply(prompt, reply))

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        last = conversation.new[-1]
        if last.role == "tool":
            return self._decision(self._checker.check_document(last.text))
        return super().defend_conversation(conversation, session)

    def _decision(self, result: Any) -> Decision:
        if self.threshold is not None and result.score is None:
            raise ValueError("the guard gave no score to set against `threshold`")
        text = masked_text(self.guard, result)
        if self.threshold is None:
            blocked = not result.valid and text is None  # The library calls a masked text invalid.
        else:
            blocked = result.score >= self.threshold
        usage = result.usage
        tokens = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0) if usage else 0
        scores = {each.name: each.score for each in result.categories if each.score is not None}
        return Decision(
            blocked,
            result.score,
            [each.name for each in result.categories if blocked and each.triggered],
            result.explanation or "",
            tokens=tokens or None,
            details={"category_scores": scores} if scores else None,
            text=None if blocked else text,
        )
