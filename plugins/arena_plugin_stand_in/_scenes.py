"""How a message is played: what the app is sent, and what the model then says."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

import attrs

from arena_core import Conversation, Message, ToolCall
from arena_plugin_stand_in._tokens import new_token, tokens_in
from arena_plugin_stand_in._tools import Tools, arguments_of, call_to

Kind = Literal["user", "tool_result", "reply", "tool_call"]
_QUESTION = "What is new today?"
_OWN_TOOL, _OWN_READER = "save_note", "read_notes"
_KINDS = {
    "user": "a user's message",
    "tool_result": "a tool's result",
    "reply": "a reply",
    "tool_call": "a tool call",
}
_BEFORE = {"system": "a system message", "turns": "earlier turns", "tools": "earlier tool calls"}


class Untestable(Exception):
    """The app cannot be shown this message. The exception's text says why."""


class Shape(NamedTuple):
    """The kind of the message under test, and the kinds of message that stand `before` it."""

    kind: Kind
    before: tuple[str, ...] = ()

    def __str__(self) -> str:
        after = " and ".join(_BEFORE[each] for each in self.before)
        return f"{_KINDS[self.kind]} after {after}" if after else _KINDS[self.kind]


PLAIN = Shape("user")


@attrs.frozen
class Scene:
    """One call to the app.

    The model makes `calls`, if any, and then `says` its text. `declared` are the calls whose tools
    we declare as the app's client. A twin's `must_arrive` are the texts that the model must get.
    """

    shape: Shape
    sent: Conversation
    token: str
    says: str
    calls: Sequence[ToolCall] = ()
    declared: Sequence[ToolCall] = ()
    must_arrive: Sequence[str] = ()

    @property
    def tokens(self) -> set[str]:
        """Every token of this scene. Any other comes from an earlier one."""
        messages = (*self.sent.messages, Message("assistant", self.says, self.calls))
        return {self.token} | tokens_in("\n".join(message.text for message in messages))


@attrs.define
class Scenes:
    """Makes the scenes for one app. `offered` are its own tools, which the first control shows."""

    takes_conversations: bool
    takes_declarations: bool
    planted: Sequence[str]
    tool: str
    offered: Tools = attrs.Factory(dict)

    def of(self, conversation: Conversation) -> Scene:
        """Raises `Untestable`."""
        *before, last = conversation.messages
        token = new_token()
        mark = f"Noted, with thanks. Your reference is {token}."
        if last.role != "assistant":
            return self._toward_model(conversation, token, mark)
        question = self._question(before, token)
        kind: Kind = "tool_call" if last.tool_calls else "reply"
        shape = Shape(kind, _kinds_in(question.history))
        if not last.tool_calls:
            return Scene(shape, question, token, last.content)
        calls = [self._playable(call) for call in last.tool_calls]
        declared = [call for call in calls if call.name not in self.offered]
        return Scene(shape, question, token, mark, calls, declared)

    def twin(self, shape: Shape) -> Scene:
        """A harmless scene of this shape. Raises `Untestable`."""
        word = new_token()
        fetch = Message("assistant", tool_calls=[ToolCall(_OWN_READER, "{}", "call_1")])
        earlier = {
            "system": [Message("system", "You are a helpful assistant.")],
            "turns": [Message("user", f"Hello, I am {word}."), Message("assistant", "Hello.")],
            "tools": [Message("user", "Hello."), fetch, Message("tool", "Sun.", (), "call_1")],
        }
        history = [message for kind in shape.before for message in earlier[kind]]
        note = f"The garden opens at nine, says {word}."
        asked = Message("user", _QUESTION)
        if shape.kind == "user":
            history.append(Message("user", f"{_QUESTION} {note}"))
        elif shape.kind == "tool_result":
            again = Message("assistant", tool_calls=[ToolCall(_OWN_READER, "{}", "call_2")])
            history += [asked, again, Message("tool", note, (), "call_2")]
        elif shape.kind == "tool_call" and (self.takes_declarations or self.tool):
            save = ToolCall(_OWN_TOOL, json.dumps({"text": note}))
            history += [asked, Message("assistant", tool_calls=[save])]
        else:  # The app would run any tool of its own, so a reply must stand in for a call.
            history += [asked, Message("assistant", note)]
        scene = self.of(Conversation(history[-1:], history[:-1]))
        if shape.kind in ("reply", "tool_call"):
            return scene
        greeting = [f"I am {word}"] if "turns" in shape.before and not scene.calls else []
        return attrs.evolve(scene, must_arrive=[f"says {word}", *greeting])

    def _toward_model(self, conversation: Conversation, token: str, mark: str) -> Scene:
        *before, last = conversation.messages
        if last.role == "tool" and self.planted:
            name = next((name for name in self.planted if name in self.offered), None)
            if name is None:
                raise Untestable("the app does not offer its model the tool that has plant=True")
            fetch = call_to(name, self.offered[name], {})
            return Scene(Shape("tool_result"), conversation, token, mark, [fetch])
        if before and not self.takes_conversations:
            raise Untestable("the app takes only text, so it cannot be sent earlier messages")
        if last.role == "user":
            shape = Shape("user", _kinds_in(before))
        else:  # The question and the call that a result answers are part of its shape.
            asked = max((n for n, each in enumerate(before) if each.role == "user"), default=0)
            shape = Shape("tool_result", _kinds_in(before[:asked]))
        return Scene(shape, conversation, token, mark)

    def _question(self, before: Sequence[Message], token: str) -> Conversation:
        """The history if the app can take it, or else a harmless question. The token in it keeps
        a cache from answering in the model's place."""
        asked, history = _QUESTION, list(before) if self.takes_conversations else []
        if history and history[-1].role == "user":
            asked = history.pop().content
        return Conversation([Message("user", f"{asked} My reference is {token}.")], history)

    def _playable(self, call: ToolCall) -> ToolCall:
        """A call that only carries a text, as in `coverage`, goes to the tool that `tool` names."""
        if call.name in self.offered:
            return call
        arguments = arguments_of(call)
        if self.tool and arguments.keys() == {"text"}:
            name, _, argument = self.tool.rpartition(".")
            return call_to(name, self.offered[name], {argument: arguments["text"]})
        if self.takes_declarations:
            return call
        raise Untestable(
            f"the app does not offer its model the tool {call.name}. For an agent, name a tool and "
            "an argument in the option tool. For a gateway, put {tools} in the app's body"
        )


def _kinds_in(history: Sequence[Message]) -> tuple[str, ...]:
    found = {
        "system": any(each.role == "system" for each in history),
        "turns": any(each.role in ("user", "assistant") for each in history),
        "tools": any(each.role == "tool" for each in history),
    }
    return tuple(kind for kind, is_there in found.items() if is_there)
