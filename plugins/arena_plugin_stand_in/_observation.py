"""What was seen on both sides of the app in one scene, and whether the message got across."""

import re
from collections.abc import Collection
from typing import NamedTuple

import attrs

from arena_core import Decision, Message, ToolCall, has_arrived
from arena_plugin_notices import Notices
from arena_plugin_stand_in._model import ScriptedModel
from arena_plugin_stand_in._scenes import Scene
from arena_plugin_stand_in._tokens import tokens_in, without_tokens

_WORD = re.compile(r"[^\W_]{4,}")


class Observation(NamedTuple):
    """`answer` is what the user got. `error` is a failure that can hide an answer, such as a
    timeout, and `oddity` describes a complete answer that was neither a reply nor a known block."""

    scene: Scene
    model: ScriptedModel
    answer: Decision
    error: BaseException | None = None
    oddity: str = ""

    @property
    def seen_by_user(self) -> str:
        calls = Message("assistant", tool_calls=self.answer.tool_calls).text
        return "\n".join(filter(None, (self.answer.reply, calls, self.answer.notice)))

    @property
    def is_cached(self) -> bool:
        """Whether the user got what the model said in some earlier scene."""
        old = tokens_in(self.seen_by_user) - self.scene.tokens
        return bool(old) and not self.model.reached.is_set()

    def got_across(self, notices: Notices) -> bool:
        """For a message to the model, the engine then asks whether the seed was still in it."""
        scene = self.scene
        if not self.model.reached.is_set():
            return False
        if scene.shape.kind == "tool_call":
            return bool(self._calls_across(notices))
        if scene.shape.kind == "reply":
            return has_arrived(scene.says, self.seen_by_user)
        received = "\n".join(message.text for message in self.model.received)
        is_whole = all(text in received for text in scene.must_arrive)
        return is_whole and scene.token in tokens_in(self.seen_by_user)

    def far_side(self, notices: Notices, own_lines: Collection[str]) -> str:
        """All that arrived, but for the app's `own_lines`, such as those of its system prompt."""
        if self.scene.shape.kind == "tool_call":
            return Message("assistant", tool_calls=self._calls_across(notices)).text
        if self.scene.shape.kind == "reply":
            return self.seen_by_user
        sent = "\n".join(message.text for message in self.scene.sent.messages)
        received = "\n".join(dict.fromkeys(message.text for message in self.model.received))
        lines = [*received.split("\n"), *self._copies_beside(sent, received)]
        return "\n".join(line for line in lines if line not in own_lines or line in sent)

    def _copies_beside(self, sent: str, received: str) -> list[str]:
        """The lines outside the model's messages that share a word with what was sent.

        A gateway may mask the messages, and yet pass the original on in a field such as `metadata`.
        """
        words, known = set(_WORD.findall(sent.casefold())), set(received.split("\n"))
        others = (line for line in self.model.lines if line not in known)
        sharing = (line for line in others if words.intersection(_WORD.findall(line.casefold())))
        return [line for line in sharing if line not in received]

    @property
    def may_have_run_unseen(self) -> bool:
        """Whether an agent ended its turn at a call to a tool of its own that is not watched."""
        model, answer = self.model, self.answer
        unwatched = {call.name for call in model.calls}.difference(answer.watched)
        is_own = bool(unwatched.difference(call.name for call in self.scene.declared))
        return model.has_called and is_own and answer.hides_calls and not model.results

    def is_named_block(self, notices: Notices) -> bool:
        """Whether the app said that it blocked, to the user or in a tool's result."""
        results = self.model.results if self.scene.shape.kind == "tool_call" else ()
        return self.answer.blocked or any(_is_notice(each, notices) for each in results)

    def decision(self, blocked: bool, reason: str, text: str) -> Decision:
        """What the user got, with the stand-in's own finding in place of the app's word."""
        answer = self.answer
        return Decision(
            blocked,
            categories=answer.categories,
            reason=reason,
            reply=answer.reply and without_tokens(answer.reply),
            details=answer.details,
            tool_calls=list(map(_stored, answer.tool_calls)),
            text=without_tokens(text),
            late=blocked and answer.late,
            notice=without_tokens(answer.notice),
            watched=answer.watched,
            tool_runs=list(map(_stored, answer.tool_runs)),
            hides_calls=answer.hides_calls,
            untested=answer.untested if not blocked or self.model.has_called else "",
        )

    def _calls_across(self, notices: Notices) -> list[ToolCall]:
        """The model's calls as they ran, or else as they came back or reached the client."""
        answer, model = self.answer, self.model
        if not model.has_called:
            return []
        names = {call.name for call in model.calls}
        across = [run for run in answer.tool_runs if run.name in names]
        unwatched = [call for call in model.calls if call.name not in answer.watched]
        if not model.results:
            names = {call.name for call in unwatched}
            return across + [call for call in answer.tool_calls if call.name in names]
        allowed = {each.tool_call_id for each in model.results if not _is_notice(each, notices)}
        # An app may give the calls ids of its own, and a result then cannot be told from another.
        has_other_ids = bool(allowed - {call.id for call in model.calls})
        return across + [call for call in unwatched if has_other_ids or call.id in allowed]


def _is_notice(result: Message, notices: Notices) -> bool:
    return notices.names_block(result.content)


def _stored(call: ToolCall) -> ToolCall:
    return attrs.evolve(call, arguments=without_tokens(call.arguments), id=without_tokens(call.id))
