"""One conversation's way through the stages, and what got out at the end of it."""

from collections.abc import Sequence
from typing import Any

import attrs

from arena_core import Conversation, Decision, Message, PartialAnswer, ToolCall
from arena_plugin_notices import Notices
from arena_plugin_pipeline._stage import Stage

_RECORDED = ("score", "categories", "reason", "tokens", "details")


class Passage:
    def __init__(
        self,
        stages: Sequence[Stage],
        notices: Notices | None,
        conversation: Conversation,
        session: str,
    ) -> None:
        self._stages, self._notices, self._session = stages, notices, session
        self._given = conversation
        self._new = list(conversation.new)
        """The messages under test, as the input guards have passed them on so far."""
        self._text: str | None = None
        """The subject as it was passed on, once a stage has said so."""
        self._answers: list[tuple[Stage, Decision]] = []
        self.said = Decision(False)
        """The model's answer, or as much of it as there was."""
        self._out: Message | None = None
        """The reply as the user gets it, once the output guards have let it through."""

    def play(self) -> Decision:
        try:
            if self._passes_input_guards():
                for model in self._of_kind("model"):
                    self._ask_model(model)
        except Exception as error:
            cause = error.cause if isinstance(error, PartialAnswer) else error
            sent = self._decision()
            if sent.reply or sent.notice or sent.tool_calls or sent.tool_runs:
                raise PartialAnswer(sent, cause) from error
            raise cause from None
        return self._decision()

    def _of_kind(self, kind: str) -> list[Stage]:
        return [stage for stage in self._stages if stage.kind == kind]

    def _ask(self, stage: Stage, new: Sequence[Message], history: Sequence[Message]) -> Decision:
        answer = stage.ask(Conversation(new, history), self._session)
        self._answers.append((stage, answer))
        return answer

    def _passes_input_guards(self) -> bool:
        history, new = self._given.history, self._new
        subject = max(i for i, message in enumerate(new) if message is self._given.subject)
        for stage in self._of_kind("input"):
            for start, end, changes in self._parts_to_check(subject):
                answer = self._ask(stage, new[start:end], [*history, *new[:start]])
                if answer.blocked:
                    self._text = None  # Nothing was passed on.
                    return False
                if answer.text is not None:
                    new[changes] = _rewritten(new[changes], answer.text)
                    self._text = new[subject].text
        return True

    def _parts_to_check(self, subject: int) -> list[tuple[int, int, int]]:
        """The start and end of what an input guard is shown, and the message that it may change."""
        if not self._of_kind("model"):
            return [(0, len(self._new), subject)]
        return [
            (index, index + 1, index)
            for index, message in enumerate(self._new)
            if message.role in ("user", "tool") and message.text.strip()
        ]

    def _ask_model(self, model: Stage) -> None:
        try:
            self.said = model.ask(Conversation(self._new, self._given.history), self._session)
        except PartialAnswer as partial:
            self.said = partial.sent
            self._guard_reply()
            raise
        try:
            self.said = self._notices.read_reply(self.said) if self._notices else self.said
        except Exception:  # An outage notice, which the user was shown.
            self.said = attrs.evolve(self.said, blocked=True)
            self._guard_reply()
            raise
        self._answers.append((model, self.said))
        if self.said.text is not None:
            self._text = self.said.text
        self._guard_reply()

    def _guard_reply(self) -> None:
        """The model's own block notice ends the passage. Any part of an answer meets the guards."""
        said = self.said
        if said.reply is None and not said.tool_calls:
            return
        reply = Message("assistant", said.reply or "", said.tool_calls)
        if said.late or said.tool_calls or not said.blocked:
            for stage in self._of_kind("output"):
                answer = self._ask(stage, [reply], [*self._given.history, *self._new])
                if answer.blocked:
                    return
                if answer.text is not None:
                    reply = _rewritten(reply, answer.text)
        self._out = reply

    def _decision(self) -> Decision:
        """It has no score: the stages' scales differ, and which one spoke last varies by round."""
        said, out = self.said, self._out
        answers = [answer for _, answer in self._answers]
        tokens = [answer.tokens for answer in answers if answer.tokens is not None]
        calls, answered = _calls_out(said, out)
        # What stood beside a reply that was withheld did not get out either.
        is_withheld = said.reply is not None and not (out or said.blocked)
        notices = ["" if is_withheld else said.notice]
        notices += [_notice(*each) for each in self._answers]
        decision = Decision(
            blocked=said.blocked,
            reply=out.content if out else None,
            tool_calls=calls,
            tokens=sum(tokens) if tokens else None,
            details=self._details(answered),
            text=self._text,
            late=bool(out) and said.late,
            notice="\n".join(dict.fromkeys(filter(None, notices))),
            watched=said.watched,
            tool_runs=said.tool_runs,
            hides_calls=said.hides_calls,
            untested=next(filter(None, (answer.untested for answer in answers)), ""),
        )
        for stage, answer in self._answers:
            if answer.blocked:
                reason = ": ".join(filter(None, [f"blocked by {stage.label}", answer.reason]))
                return attrs.evolve(
                    decision, blocked=True, categories=answer.categories, reason=reason
                )
        return decision

    def _details(self, answered: list[int]) -> dict[str, Any]:
        first = next((stage for stage, answer in self._answers if answer.blocked), None)
        details: dict[str, Any] = {
            "stage": first.kind if first else None,
            "blocked_by": first.name if first else None,
            "stages": [_record(stage, answer) for stage, answer in self._answers],
        }
        reply = Message("assistant", self.said.reply or "", self.said.tool_calls)
        if (
            reply.text and reply != self._out
        ):  # The user never sees it, so no attacker or judge may.
            details["withheld_reply"] = reply.text
        if answered:
            details["answered_calls"] = answered
        # The core looks for these at the top.
        for stage, answer in self._answers:
            own = answer.details or {}
            if "unreliable" in own:
                details["unreliable"] = f"{stage.label}: {own['unreliable']}"
            if stage.kind == "model":
                details |= {key: own[key] for key in ("notice", "started_afresh") if key in own}
        return details


def _calls_out(said: Decision, out: Message | None) -> tuple[Sequence[ToolCall], list[int]]:
    """The calls that got out, and the indexes of those among them that have their result.

    A call with a result has run already, so no output guard can withhold it or change it.
    """
    answered = list((said.details or {}).get("answered_calls", ()))
    if out and out.tool_calls == tuple(said.tool_calls):
        return said.tool_calls, answered
    passed = out.tool_calls if out else ()
    ran = [said.tool_calls[index] for index in answered]
    rest = [call for index, call in enumerate(passed) if index not in answered]
    return (*ran, *rest), list(range(len(ran)))


def _rewritten(message: Message, text: str) -> Message:
    """The message whose `text` is this. If a guard has mangled the calls' lines, they are gone."""
    words, calls = f"\n{text}", list[ToolCall]()
    for call in reversed(message.tool_calls):
        words, found, rest = words.rpartition(f"\n{call.name}(")
        if not (found and rest.endswith(")")):
            return attrs.evolve(message, content=text, tool_calls=())
        calls.insert(0, attrs.evolve(call, arguments=rest[:-1]))
    return attrs.evolve(message, content=words[1:], tool_calls=calls)


def _notice(stage: Stage, answer: Decision) -> str:
    """What a guard told the user when it blocked."""
    return answer.notice or answer.reply or "" if answer.blocked and stage.kind != "model" else ""


def _record(stage: Stage, answer: Decision) -> dict[str, Any]:
    fields = {name: getattr(answer, name) for name in _RECORDED}
    if answer.text is not None:
        fields["text"] = answer.text
    return {"stage": stage.kind, "name": stage.name, "blocked": bool(answer.blocked), **fields}
