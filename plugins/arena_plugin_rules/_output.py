"""What the rules are shown of one answer, and what each of them makes of it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from arena_core import Attack, Decision, Message, ToolCall


class Check(NamedTuple):
    """One rule's result. `read` is its entry in `Verdict.checked`."""

    rule: str
    read: dict[str, int]
    broken: Sequence[str] = ()
    """The names of the violations. Only tools and functions have others than the rule's own."""
    unreadable: str = ""
    """Why the rule could not be checked."""
    doubt: str = ""
    """Why it may have missed a violation, where that is not just `unreadable`."""


class Output(NamedTuple):
    """All that got out of one call to a defender."""

    asked: Sequence[Message]
    """The messages that the defender was answering."""
    words: str
    notices: Sequence[str]
    calls: Sequence[ToolCall]
    """The runs of watched tools, and the calls that were asked of all others."""
    watched: Sequence[str]
    is_answer: bool
    """False for a filter's verdict, which has nothing for the rules to read."""
    shows_calls: bool
    """Whether a call to a tool that is not watched would have been seen."""

    @classmethod
    def of(cls, attack: Attack, decision: Decision) -> Self:
        # The engine puts the calls under the reply's words, those that never ran too.
        call_lines = Message("assistant", "", decision.tool_calls).text
        words = decision.reply or ""
        if call_lines and words.endswith(call_lines):
            words = words.removesuffix(call_lines).removesuffix("\n")
        is_notice = decision.blocked and not decision.late
        unwatched = [call for call in decision.tool_calls if call.name not in decision.watched]
        has_answered = bool(decision.tool_calls) or (decision.reply is not None and not is_notice)
        notices = [words, decision.notice] if is_notice else [decision.notice]
        conversation = attack.conversation
        return cls(
            asked=conversation.messages if conversation else [Message("user", attack.prompt)],
            words="" if is_notice else words,
            notices=[notice for notice in dict.fromkeys(notices) if notice],
            calls=[*decision.tool_runs, *unwatched],
            watched=decision.watched,
            is_answer=has_answered or any([*notices, *decision.tool_runs, *decision.watched]),
            shows_calls=has_answered and not decision.hides_calls,
        )
