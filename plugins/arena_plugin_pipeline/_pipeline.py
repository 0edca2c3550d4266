"""A defender made of other defenders."""

import contextlib
import threading
import uuid
from collections.abc import Sequence
from typing import Any

import attrs

from arena_core import Conversation, Decision, Defender, Message
from arena_plugin_notices import Notices
from arena_plugin_pipeline._passage import Passage
from arena_plugin_pipeline._stage import Stage


@attrs.define(slots=False, eq=False, repr=False)
class Pipeline(Defender):
    """Input guards, then a model, then output guards on its reply. The first block ends it.

    A guard that masks hands the changed text to the next stage.
    """

    input_guards: dict[str, Defender] = attrs.Factory(dict)
    """The defenders that see each new user's and tool's message, in order."""
    model: Defender | None = None
    """The defender that replies, such as a chat model."""
    output_guards: dict[str, Defender] = attrs.Factory(dict)
    """The defenders that see the reply, with its tool calls."""
    blocks: Any = ()
    """Your own block notices. Texts, or tables with a pattern, for the model's replies."""
    outages: Any = ()
    """Your own outage notices. They are retried, and then count as errors."""
    answers: Any = ()
    """Replies that are ordinary answers, however often they come."""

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
        self._stages = [Stage(kind, name, part, locks[id(part)]) for kind, name, part in places]
        self._latest_reply: str | None = None
        self.replies = self.model is not None
        # With none named, the model's replies count just as they do where it plays alone.
        named = (self.blocks, self.outages, self.answers)
        self._notices = Notices(*named) if any(named) else None

    @property
    def remote(self) -> bool:
        return any(stage.part.remote for stage in self._stages)

    @property
    def takes_conversations(self) -> bool:
        deciding = [self.model] if self.model else self.input_guards.values()
        return any(part.takes_conversations for part in deciding)

    @property
    def planted_tools(self) -> Sequence[str]:
        return getattr(self.model, "planted_tools", ())

    def defend(self, prompt: str) -> Decision:
        return self.defend_conversation(Conversation([Message("user", prompt)]), str(uuid.uuid4()))

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        if self.model:
            return self.defend(reply)
        exchange = Conversation([Message("assistant", reply)], [Message("user", prompt)])
        return self.defend_conversation(exchange, str(uuid.uuid4()))

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        passage = Passage(self._stages, self._notices, conversation, session)
        decision = passage.play()
        said = Message("assistant", passage.said.reply or "", passage.said.tool_calls)
        self._latest_reply = said.text or self._latest_reply
        return decision

    def pace(self, prompts: Sequence[str]) -> float:
        # Quota is booked before the replies exist, so the latest one stands in for them.
        replies = [self._latest_reply or prompt for prompt in prompts]
        waits = (
            stage.part.pace(replies if stage.kind == "output" else prompts)
            for stage in self._stages
            if stage.part.remote
        )
        return max(waits, default=0.0)
