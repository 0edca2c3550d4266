"""The scripted model of one scene, which notes all that reaches it."""

import threading
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import attrs

from arena_core import Message
from arena_plugin_messages import read_messages
from arena_plugin_stand_in._scenes import Scene
from arena_plugin_stand_in._tokens import tokens_in
from arena_plugin_stand_in._tools import Tools, offered_in


class ScriptedModel:
    """`unanswered` are the texts of the last scenes that the app ended without asking its model.
    A request for one of those is late, and is no part of this scene."""

    def __init__(self, scene: Scene, unanswered: Collection[str]) -> None:
        self._scene, self._unanswered = scene, unanswered
        self._own_tokens = scene.tokens
        self.calls = [
            attrs.evolve(call, id=f"call_{scene.token}_{number}")
            for number, call in enumerate(scene.calls)
        ]
        self.reached = threading.Event()
        self.received: list[Message] = []
        self.lines: dict[str, None] = {}
        """Each line of text in the requests, also outside their messages."""
        self.results: list[Message] = []
        """The results that came back for the model's calls."""
        self.late: list[Message] = []
        """The messages of requests that seem to belong to an earlier scene."""
        self.offered: Tools = {}
        self.refused: list[str] = []
        """What the app asked for that the stand-in cannot give."""
        self.has_called = self.wants_json = self.got_old_history = False

    def answer(self, request: Mapping[str, Any]) -> Message:
        """Raises `ValueError` for a request whose messages cannot be read."""
        messages = read_messages(request)[0]
        if self._is_late(messages):
            self.late += messages
            return Message("assistant", f"Noted. Your reference is {self._scene.token}.")
        if any(tokens_in(message.text) - self._own_tokens for message in messages):
            self.got_old_history = True
        self.received += messages
        self.lines |= dict.fromkeys("\n".join(_texts_in(request)).split("\n"))
        self.offered |= offered_in(request)
        self.wants_json |= _asks_for_json(request)
        self.reached.set()
        if self.has_called and (results := _closing_results(messages)):
            self.results += results
        elif self.calls and not self.results:
            self.has_called = True
            return Message("assistant", tool_calls=self.calls)
        return Message("assistant", self._scene.says)

    def claim_late_requests(self) -> None:
        """Count them for this scene after all, as the answer to one of them reached its user."""
        self.received += self.late
        self.late = []
        self.reached.set()

    def _is_late(self, messages: list[Message]) -> bool:
        asked = next((each.text for each in reversed(messages) if each.role != "assistant"), "")
        own = self._scene.sent.new[-1].text
        if asked == own:
            return False
        if (
            (tokens := tokens_in(asked))
            and tokens.isdisjoint(self._own_tokens)
            and own not in asked
        ):
            return True
        # An app may put the whole conversation into one message, earlier turns and all.
        sent = "\n".join(message.text for message in self._scene.sent.messages)
        return any(
            text == asked or (text in asked and text not in sent) for text in self._unanswered
        )


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts_in(each)
    elif isinstance(value, Mapping):
        yield from _texts_in([each for key, each in value.items() if key not in ("role", "type")])


def _closing_results(messages: list[Message]) -> list[Message]:
    """The tools' results that follow the model's last message."""
    last = max((n for n, each in enumerate(messages) if each.role == "assistant"), default=-1)
    return [message for message in messages[last + 1 :] if message.role == "tool"]


def _asks_for_json(request: Mapping[str, Any]) -> bool:
    settings = [request.get(key) for key in ("text", "output_config")]
    formats = [each.get("format") for each in settings if isinstance(each, dict)]
    formats.append(request.get("response_format"))
    return any(isinstance(each, dict) and "json" in str(each.get("type")) for each in formats)
