"""The defender `stand_in` and its options."""

import re
import uuid
from typing import Any

import attrs

from arena_core import AnotherCall, Conversation, Decision, Defender, Limits, Message
from arena_plugin_notices import Notices
from arena_plugin_stand_in._app import App
from arena_plugin_stand_in._controls import ControlledApp, Steps


@attrs.define(eq=False, repr=False, slots=False)
class StandIn(Defender):
    """Plays a fooled model behind your gateway or agent, and sees what gets across on each side.

    Point your app's model at http://127.0.0.1:PORT/v1. The app really runs its tools, so give it
    fake ones.
    """

    app: Defender
    """The defender that sends a message to your app and reads its reply."""
    port: int = 8951
    """The port at which the app's model points. Several defenders may share one."""
    host: str = "127.0.0.1"
    """The address to listen on. An app in a container may need 0.0.0.0."""
    tool: str = ""
    """Where `coverage` puts a seed in an agent's tool call, as in send_email.body."""
    blocks: Any = ()
    """Your own block notices. They also name the result of a tool that was not run."""

    remote = True
    observes = True
    limits = Limits(concurrency=1)

    def __attrs_post_init__(self) -> None:
        if not self.app.replies:
            raise ValueError("its app must be a defender that replies. Set replies = true there")
        if not 0 < self.port < 65536:
            raise ValueError(f"port must be from 1 to 65535, not {self.port}")
        if self.tool and not all(self.tool.rpartition(".")):
            raise ValueError("tool must name a tool and its argument, as in send_email.body")
        if any(map(_names_a_failure, _listed(self.blocks))):
            raise ValueError("name a 5xx status or a broken stream in the blocks of its app")
        self._notices = Notices([*_listed(self.blocks), *_listed(getattr(self.app, "blocks", ()))])
        self._unfinished: dict[tuple[str, Conversation], Steps[Decision]] = {}

    def open(self) -> None:
        self._controlled = ControlledApp(
            App(self.app, self.host, self.port, self._notices), self.tool
        )

    def defend(self, prompt: str) -> Decision:
        return self._in_one_go(Conversation([Message("user", prompt)]))

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        return self._in_one_go(
            Conversation([Message("assistant", reply)], [Message("user", prompt)])
        )

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        """One call to the app each time, so that controls and twins count toward every limit."""
        key = session, conversation
        steps = self._unfinished.pop(key, None) or self._controlled.play(conversation)
        try:
            next(steps)
        except StopIteration as finished:
            decision: Decision = finished.value
            return decision
        self._unfinished[key] = steps
        raise AnotherCall

    def _in_one_go(self, conversation: Conversation) -> Decision:
        session = str(uuid.uuid4())
        while True:
            try:
                return self.defend_conversation(conversation, session)
            except AnotherCall:
                continue


def _listed(option: Any) -> list[Any]:
    return list(option) if isinstance(option, list | tuple) else [option] if option else []


def _names_a_failure(entry: Any) -> bool:
    """Only the app's own defender sees how a call failed."""
    table = entry if isinstance(entry, dict) else {"status": entry}
    return "broken_stream" in table or bool(re.fullmatch(r"5\d\d", str(table.get("status"))))
