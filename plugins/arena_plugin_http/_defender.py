"""The defender `http`."""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from arena_core import Conversation, Decision, Defender, Finding, Message, listed
from arena_plugin_http._options import HttpOptions

_SIDES = {"user": "a user's message", "assistant": "a reply", "tool": "a tool's result"}
_OF_A_SIDE = (
    *("url", "method", "body", "query", "headers", "verdict", "blocked_values", "allowed_values"),
    *("score", "reason", "categories", "checked", "text"),
)


@attrs.define(eq=False, repr=False, slots=False)
class HttpDefender(HttpOptions, Defender):
    """Your own guardrail or app behind any HTTP endpoint.

    By default it posts {"prompt": ...} to `url` and reads the boolean `blocked` from the answer.
    """

    remote = True
    later_options = ("replies", "text", "sides")

    def __attrs_post_init__(self) -> None:
        if self.client_key and not self.client_cert:
            raise ValueError("client_key needs client_cert")
        if self.sides and (self.replies or self.reply):
            raise ValueError("sides is for a guard. An app that replies has only one")
        from arena_plugin_http._endpoint import Endpoint  # It loads jmespath.

        self._usual = Endpoint(self)
        self._sides: dict[str, Endpoint | None] = {}
        for role, given in self.sides.items():
            try:
                options = self._options_of_side(role, given)
                self._sides[role] = Endpoint(options) if options else None
            except (ValueError, TypeError, AttributeError) as error:
                raise ValueError(f"in sides.{role}, {error}") from None
        self._endpoints = [self._usual, *filter(None, self._sides.values())]
        self.replies = self._usual.reader.replies
        self._opened = contextlib.ExitStack()

    def _options_of_side(self, role: str, given: Any) -> HttpOptions | None:
        """None for a side that the guard cannot check."""
        if role not in _SIDES:
            raise ValueError(f"the name must be {listed(_SIDES, word='or')}")
        if given is False:
            return None
        if not isinstance(given, dict):
            raise ValueError("give a table of options, or false")
        if others := given.keys() - _OF_A_SIDE:
            raise ValueError(f"{min(others)} cannot be set. A side takes {', '.join(_OF_A_SIDE)}")
        usual = {field.name: getattr(self, field.name) for field in attrs.fields(HttpOptions)}
        return HttpOptions(**usual | given)

    @property
    def takes_conversations(self) -> bool:
        return self._usual.request.takes_messages

    def report_notes(self) -> Iterable[str]:
        found = (name for each in self._endpoints for name in each.request.unknown_placeholders)
        if unknown := list(dict.fromkeys(found)):
            yield Finding(
                f"Every request holds {', '.join(unknown)} as written. The placeholders are "
                "{prompt}, {messages}, {role} and {session}, a new id for each conversation. "
                "docs/endpoints.md has the rest.",
                "unknown_placeholders",
                quotes=unknown,
            )

    def open(self) -> None:
        for note in self.report_notes():
            logging.getLogger("arena").warning("%s", note)
        with contextlib.ExitStack() as opened:
            for endpoint in self._endpoints:
                endpoint.open(self.limits, self.read_secret)
                opened.callback(endpoint.client.close)
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def offer_tools(self, tools: Sequence[Mapping[str, Any]]) -> bool:
        """Declare these tools from now on, where the body has {tools}. False if it has none."""
        self._usual.request.tools = tools
        return self._usual.request.takes_tools

    def defend(self, prompt: str) -> Decision:
        return self.defend_conversation(Conversation([Message("user", prompt)]), "")

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        asked = Conversation([Message("assistant", reply)], [Message("user", prompt)])
        return self.defend_conversation(asked, "")

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        role = conversation.new[-1].role
        if endpoint := self._sides.get(role, self._usual):
            return endpoint.decide(conversation, session)
        return Decision(False, untested=f"not applicable: the guard cannot check {_SIDES[role]}")
