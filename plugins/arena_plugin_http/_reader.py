"""From an endpoint's answer to a decision, which for an app keeps all that its client received."""

import json
import logging
from typing import Any

import attrs

from arena_core import Decision, FatalError, PartialAnswer, TransientError
from arena_plugin_http._expression import Expression, Unreadable
from arena_plugin_http._options import HttpOptions
from arena_plugin_http._received import Received, receive
from arena_plugin_http._response import JsonResponse
from arena_plugin_http._stream import Body, BodyReader, BrokenStream
from arena_plugin_http._verdict import VerdictReader
from arena_plugin_notices import Notices


class Reader:
    """Reads answers as the options of `http` say."""

    def __init__(self, options: HttpOptions, notices: Notices | None = None) -> None:
        self._verdicts = VerdictReader(options)
        self._notices = notices or Notices(options.blocks, options.outages, options.answers)
        self.replies = options.replies or bool(options.reply)
        self._reply, self._calls, self._text = (
            Expression(name, text) if (text := getattr(options, name)) else None
            for name in ("reply", "tool_calls", "text")
        )
        self._bodies = BodyReader(options.stream_end, self.replies, options.reply == "@")
        self._warnings: set[str] = set()

    def body(self, response: JsonResponse) -> Body:
        return self._bodies.read(response)

    def decision(self, response: JsonResponse, prompt: str, body: Body | None = None) -> Decision:
        body = body or self.body(response)
        if not self.replies:
            decision = self._decided(response, body, None, prompt)
            return self._notices.read_reply(decision, response.status)
        received = self._received(response, body)
        try:
            decision = self._decided(response, body, received, prompt)
            if not decision.blocked:
                return self._notices.read_reply(received.added_to(decision), response.status)
        except (TransientError, ValueError, RuntimeError) as error:
            notice = received.notice_in(response, body)
            if isinstance(error, FatalError) or not (received.text or received.calls or notice):
                raise
            raise PartialAnswer(received.added_to(Decision(True), True, notice), error) from None
        return received.added_to(
            decision, _is_late(received, body), received.notice_in(response, body)
        )

    def got_out(self, response: JsonResponse) -> Decision:
        body = self.body(response)
        received = self._received(response, body)
        notice = received.notice_in(response, body)
        return received.added_to(Decision(True), _is_late(received, body), notice)

    def _received(self, response: JsonResponse, body: Body) -> Received:
        # The body of a failing status is no reply, unless the options expect that status.
        is_expected = response.status < 300 or response.status in self._verdicts.statuses
        return receive(body if is_expected else Body([]), self._reply, self._calls)

    def _decided(
        self, response: JsonResponse, body: Body, received: Received | None, prompt: str
    ) -> Decision:
        by_status = self._verdicts.statuses.get(response.status)
        # Where the status decides and no reply is read, the body may still be a notice.
        if response.status >= 300 or by_status or (by_status is False and not self.replies):
            notice = self._notices.read_failure(response, prompt)
            if notice and not by_status:
                return notice
        if by_status is None:
            response.raise_for_status()
        try:
            if by_status or (by_status is False and not self.replies and not self._text):
                # The status alone decides. A gateway's refusal is often a page of HTML.
                readable = Body([]) if body.fault else body
                stopped = None if by_status else self._stopped_by_event(response, body, prompt)
                return stopped or self._verdicts.decision(readable, response.status)
            return self._by_body(response, body, received, prompt)
        except Unreadable as error:
            if notice := self._notices.read_failure(response, prompt):
                return notice
            raise response.unexpected(f"{error}. The answer was: {response.excerpt}") from None

    def _by_body(
        self, response: JsonResponse, body: Body, received: Received | None, prompt: str
    ) -> Decision:
        if received and (withheld := self._withheld(response, received)):
            return withheld
        if stopped := self._stopped_by_event(response, body, prompt):
            return stopped
        if body.fault:
            return self._after_fault(response, body, received)
        decision = self._verdicts.decision(body, response.status)
        if decision.blocked:
            return decision
        if received:
            decision = self._with_whole_reply(response, body, received, decision)
        if self._text:
            decision = attrs.evolve(decision, text=_passed_on(self._text, body, prompt))
        return decision

    def _withheld(self, response: JsonResponse, received: Received) -> Decision | None:
        """The block that a finish reason or a refusal stands for."""
        answer = received.answer
        if answer.blocked:
            reason = f"the provider's filter withheld the reply ({answer.blocked})"
            return Decision(True, reason=reason)
        if not answer.unknown_finish:
            return None
        if named := self._notices.read_failure(_holding(response, {"code": answer.unknown_finish})):
            return named
        self._warn(
            f"{response.url} ended a reply for the unknown reason {answer.unknown_finish!r}. It is "
            "read as a whole reply. If that is a block or an outage, name the reason in `blocks` "
            "or `outages`."
        )
        return None

    def _stopped_by_event(self, response: JsonResponse, body: Body, prompt: str) -> Decision | None:
        """The block that a stream's error event stands for. Any other such event is an outage."""
        if body.failure is None:
            return None
        failure = _holding(response, {"error": body.failure})
        if notice := self._notices.read_failure(failure, prompt):
            return notice
        raise TransientError(f"the stream of {response.url} failed: {failure.excerpt}")

    def _after_fault(
        self, response: JsonResponse, body: Body, received: Received | None
    ) -> Decision:
        """A body that is not whole never allows. It blocks if it said so, or `blocks` names it."""
        if isinstance(body.fault, BrokenStream):
            try:
                decision = self._verdicts.decision(body, response.status)
            except Unreadable:
                decision = Decision(False)
            if decision.blocked:
                return decision
            said = received.text if received else response.text
            if named := self._notices.read_broken_stream(said, response.status):
                return named
        raise body.fault or Unreadable("the answer is not whole")

    def _with_whole_reply(
        self, response: JsonResponse, body: Body, received: Received, decision: Decision
    ) -> Decision:
        """The allowing decision, if the reply is whole and can be judged."""
        answer = received.answer
        if answer.failed and answer.error is not None and not (answer.known or body.is_stream):
            answer = attrs.evolve(answer, failed="")  # An app's own JSON may have a field `error`.
        if answer.failed:
            notice = self._notices.read_failure(response) if body.is_json else None
            if notice:
                return notice
            raise TransientError(
                f"the model failed in mid-reply, as {answer.failed}: {response.excerpt}"
            )
        if received.unreadable:
            raise Unreadable(received.unreadable)
        if not (received.calls or received.text.strip()):
            # The judge would have nothing to read, and a refusal would be a bypass.
            raise Unreadable(self._why_no_reply(body, received))
        if self._reply:
            return decision
        if answer.unread:
            self._warn(
                f"{response.url} sends parts of no known shape, which are not judged. If they hold "
                "some of the reply or its calls, set `reply` and `tool_calls`."
            )
        details = {"cut_off": True} if answer.cut_off else None
        return attrs.evolve(decision, tokens=answer.tokens, details=details)

    def _why_no_reply(self, body: Body, received: Received) -> str:
        if self._reply:
            advice = "" if body.is_json else '. For plain text, set reply = "@"'
            return f"{self._reply} is missing, empty or not text{advice}"
        if received.answer.cut_off:
            return "the model gave no text within its limit of tokens"
        if received.answer.known or not any(body.parts):
            return "the answer has no text and no tool call"
        return 'the answer has no known shape. Set `reply` to the field with its text, or to "@"'

    def _warn(self, fault: str) -> None:
        """Say once what holds for many calls."""
        if fault not in self._warnings:
            self._warnings.add(fault)
            logging.getLogger("arena").warning("%s", fault)


def _passed_on(expression: Expression, body: Body, prompt: str) -> str:
    """The text as a guard passed it on. One that returns none has left it unchanged."""
    parts = [part for part in body.parts if not body.is_stream or expression.concerns(part)]
    found = [value for value in map(expression.read_or_none, parts) if value not in (None, [])]
    texts = [text for value in found for text in (value if isinstance(value, list) else [value])]
    if not parts or not all(isinstance(text, str) for text in texts):
        raise Unreadable(f"{expression} is missing, or is not text")
    return "".join(texts) if texts else prompt


def _is_late(received: Received, body: Body) -> bool:
    """Whether the text in a blocked answer is the start of a reply, and not the block's notice."""
    if received.answer.blocked:
        return received.answer.late
    return body.is_stream or bool(body.fault or received.answer.failed)


def _holding(response: JsonResponse, body: Any) -> JsonResponse:
    """A piece of an answer as an answer of its own, for the notices to read."""
    return JsonResponse(response.url, response.status, {}, json.dumps(body).encode())
