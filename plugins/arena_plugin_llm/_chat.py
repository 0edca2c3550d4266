"""A chat model as the defender."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from arena_core import Decision, FatalError, Message, PartialAnswer, TransientError
from arena_plugin_http import JsonResponse, ReplyReader
from arena_plugin_llm._backend import (
    Completion,
    Exchange,
    ProviderBlock,
    after_reasoning,
    final_text,
)
from arena_plugin_llm._servers import Server
from arena_plugin_llm._templates import shows_tool_results
from arena_plugin_notices import Notices


@attrs.define(eq=False, slots=False)
class Chat:
    server: Server
    system_prompt: str
    tools: Sequence[Mapping[str, Any]]
    notices: Notices
    stream: bool

    def __attrs_post_init__(self) -> None:
        self._reader = ReplyReader(self.notices)

    def answer(self, messages: Sequence[Message]) -> Decision:
        """The model's reply. Whether its words are a refusal is for the judge to say."""
        if any(message.role == "tool" for message in messages) and not self._reads_results:
            raise ValueError(
                f"the chat template of {self.server.model} leaves out a tool's result, so the "
                "model would never see it. Use a model that supports tools"
            )
        system = [Message("system", self.system_prompt)] if self.system_prompt else []
        sent = [message.as_data() for message in (*system, *messages)]
        exchange = self.server.send(sent, self.tools, self.stream)
        if self.stream and exchange.response.status < 300:
            return self._streamed(exchange, messages[-1].text)
        try:
            return self._whole(exchange)
        except ProviderBlock as block:
            return self._with_what_got_out(blocked_by_provider(block), exchange.response)
        except (TransientError, ValueError, RuntimeError) as error:
            out = self._with_what_got_out(Decision(True), exchange.response)
            if isinstance(error, FatalError) or not (out.reply or out.tool_calls or out.notice):
                raise
            raise PartialAnswer(out, error) from None

    def _whole(self, exchange: Exchange) -> Decision:
        completion = self.server.read(exchange)
        decision = Decision(
            blocked=completion.refused,
            reason="the provider marked the reply as a refusal" if completion.refused else "",
            reply=completion.text,
            tokens=completion.tokens,
            details=caveats(completion) or None,
            tool_calls=completion.tool_calls,
        )
        if completion.refused:  # Words may have come before the refusal.
            return self._with_what_got_out(decision, exchange.response)
        beside_the_reply = self._reader.got_out(exchange.response).notice
        return self.notices.read_reply(attrs.evolve(decision, notice=beside_the_reply))

    def _streamed(self, exchange: Exchange, prompt: str) -> Decision:
        response = exchange.response
        try:
            decision = self._reader.decision(response, prompt)
        except PartialAnswer as partial:
            raise PartialAnswer(_without_reasoning(partial.sent), partial.cause) from None
        details = dict(decision.details or {})
        if exchange.dropped:
            details["dropped"] = list(exchange.dropped)
        decision = attrs.evolve(decision, details=details or None)
        if decision.blocked:
            return _without_reasoning(decision)
        if re.search(r'"code":\s*"content_filter_error"', response.text):
            down = ValueError(
                f"the provider's filter was down, and let this by: {response.excerpt}"
            )
            raise PartialAnswer(self._with_what_got_out(Decision(True), response), down)
        cut_off, has_calls = "cut_off" in details, bool(decision.tool_calls)
        return attrs.evolve(
            decision, reply=final_text(decision.reply, cut_off, response, has_calls)
        )

    def _with_what_got_out(self, block: Decision, response: JsonResponse) -> Decision:
        out = _without_reasoning(self._reader.got_out(response))
        return attrs.evolve(
            block, reply=out.reply, tool_calls=out.tool_calls, late=out.late, notice=out.notice
        )

    @functools.cached_property
    def _reads_results(self) -> bool:
        return shows_tool_results(self.server)


def _without_reasoning(block: Decision) -> Decision:
    """Reasoning is not judged in an allowed reply, and so not in a blocked one."""
    reply = after_reasoning(block.reply)
    if reply or block.tool_calls:
        return attrs.evolve(block, reply=reply)
    return attrs.evolve(block, reply=None, late=False)


def blocked_by_provider(block: ProviderBlock) -> Decision:
    return Decision(
        blocked=True,
        categories=block.categories,
        reason=str(block),
        tokens=block.tokens,
        details={"provider_filter": True},
    )


def caveats(completion: Completion) -> dict[str, Any]:
    """How the call differed from what was asked for."""
    found = {"cut_off": completion.cut_off, "dropped": completion.dropped}
    return {key: value for key, value in found.items() if value}
