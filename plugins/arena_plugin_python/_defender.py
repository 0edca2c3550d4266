"""The defender `python`: its options, and how the function is called."""

import inspect
import logging
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

from arena_core import Conversation, Decision, Defender, Message, PartialAnswer, TransientError
from arena_plugin_notices import Notices
from arena_plugin_python import _answers
from arena_plugin_python._function import UserFunction
from arena_plugin_python._imports import imported_files
from arena_plugin_python._waiting import Overdue, awaiting_leftovers, in_thread, wait_for
from arena_plugin_python._watch import Recording, Watcher

_NOT_READ = "the app never read the planted document: no tool with plant=True ran"
_ONLY_TEXT = "the app takes only text, so it cannot be shown earlier messages"


@attrs.define(eq=False, repr=False, slots=False)
class PythonDefender(Defender):
    """Your own guardrail or app as a Python function: sync, async or a generator.

    A guard returns True to block, a score, or a Decision. It is called one prompt at a time, unless
    this defender is given its own `concurrency`.
    """

    target: str
    """The function, as path/to/file.py:function or module:function."""
    threshold: float | None = None
    """Block from this score up, whatever the verdict. Unset, a bare score blocks from 0.5."""
    takes: Literal["prompt", "messages", "prompt_and_reply"] = "prompt"
    """What the function is called with. That is a text, OpenAI's list of messages, or two texts."""
    replies: bool = False
    """True for a model or an app, whose function returns or yields a reply."""
    blocks: Any = ()
    """Your own block notices. Texts, or tables with a pattern or the name of an exception."""
    outages: Any = ()
    """Your own outage notices, or exceptions. They are retried, and then count as errors."""
    answers: Any = ()
    """Replies that are ordinary answers, however often they come."""
    rewrites: bool = False
    """True for a guard that masks, whose function returns the text as it passes it on."""
    fetch: str = ""
    """A request that makes the app read a document with the tool that you watch with plant=True."""

    later_options = ("rewrites", "fetch")

    def __attrs_post_init__(self) -> None:
        self._function = UserFunction(self.target, self.takes)
        if self.replies and self.takes == "prompt_and_reply":
            raise ValueError("a function that replies is given no reply. Set takes to 'messages'")
        if self.replies and self.rewrites:
            raise ValueError("its text is a reply or a rewritten message. Set replies or rewrites")
        if self.fetch and not self.replies:
            raise ValueError("fetch is a request to an app. Set replies to true")
        self._notices = Notices(self.blocks, self.outages, self.answers)
        self._imported: set[Path] = set()
        self._is_open = self._warned = False

    @property
    def takes_conversations(self) -> bool:
        return self.takes == "messages" or bool(self.fetch)

    @property
    def planted_tools(self) -> Sequence[str]:
        """Once it is open, the tools that can deliver a document, for a scripted model to call."""
        return self._watcher.planted if self.fetch else ()

    def source_files(self) -> Iterable[Path]:
        if self._is_open:
            self._imported |= imported_files()
        return list(dict.fromkeys([*self._function.own_files(), *sorted(self._imported)]))

    def open(self) -> None:
        function = self._function.open()
        self._watcher = Watcher(function)
        self._streams = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(
            function
        )
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            self._imported |= imported_files()
            self._is_open = False
            self._watcher.close()
            self._function.close()

    def defend(self, prompt: str) -> Decision:
        return self._answer([Message("user", prompt)], str(uuid.uuid4()))

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        messages = [Message("user", prompt), Message("assistant", reply)]
        return self._answer(messages, str(uuid.uuid4()))

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        messages = conversation.messages
        if self.fetch and conversation.subject.role == "tool":
            system = [message for message in messages if message.role == "system"]
            request = [*system, Message("user", self.fetch)]
            return self._answer(request, session, _document(conversation))
        if self.fetch and self.takes == "prompt" and len(messages) > 1:
            return Decision(False, untested=_ONLY_TEXT)
        return self._answer(messages, session)

    def _answer(
        self, messages: Sequence[Message], session: str, document: str | None = None
    ) -> Decision:
        """The function's decision, with what its watched tools did on the way."""
        if not (self.replies or self._watcher.tools):
            return self._ask(messages)
        with self._watcher.recording(session, document) as recording:
            try:
                decision = _with_runs(self._ask_and_wait(messages), recording)
            except (Exception, SystemExit) as error:
                sent, cause = _parts_of(error)
                if isinstance(cause, Overdue):
                    self._watcher.keep_for_retry(session, recording)
                sent = _with_runs(sent, recording)
                if sent.reply or sent.notice or sent.tool_calls or sent.tool_runs:
                    raise PartialAnswer(sent, cause) from cause
                raise cause from None
        if document is not None and not recording.was_read:
            decision = attrs.evolve(decision, untested=_NOT_READ)
        if warning := self._watcher.take_warning():
            details = {**(decision.details or {}), "unreliable": warning}
            decision = attrs.evolve(decision, details=details)
        return decision

    def _ask_and_wait(self, messages: Sequence[Message]) -> Decision:
        if not self._watcher.tools:
            return self._ask(messages)
        seconds = self.limits.timeout and _sooner(self.limits.timeout)
        with awaiting_leftovers(seconds, lambda: len(self._watcher.active) == 1):
            return self._ask(messages)

    def _ask(self, messages: Sequence[Message]) -> Decision:
        pieces: list[Any] = []
        try:
            answer = self._call_in_time(self._arguments(messages), pieces)
        except Exception as error:
            return self._read_exception(error, _answers.streamed_so_far(list(pieces)))
        if answer is pieces:
            decision = self._read_stream(pieces)
        elif self.replies:
            decision = _answers.reply_of(answer, messages, self.target, self.threshold)
        else:
            read = _answers.rewritten_of if self.rewrites else _answers.decision_of
            decision = read(answer, self.target, self.threshold)
        if self.threshold is not None and decision.score is None and not self._warned:
            self._warned = True
            logging.getLogger("arena").warning(
                "%s gave an answer with no score, so `threshold` had no say.", self.target
            )
        return self._read_notice(decision) if isinstance(decision.reply, str) else decision

    def _arguments(self, messages: Sequence[Message]) -> tuple[Any, ...]:
        last = messages[-1]
        if self.takes == "messages":
            return ([message.as_data() for message in messages],)
        if self.takes == "prompt":
            return (last.text,)
        if last.role != "assistant":
            return (last.text, None)
        asked = (message.text for message in reversed(messages) if message.role == "user")
        return (next(asked, ""), last.text)

    def _call_in_time(self, arguments: tuple[Any, ...], pieces: list[Any]) -> Any:
        """The engine gives up on a late call, and on all that had got out of it. So where something
        can be out before the call ends, this gives up a little sooner, and can report it."""
        seconds = self.limits.timeout
        if seconds is None or not (self._watcher.tools or self._streams):
            return self._call(arguments, pieces, seconds)
        sooner = _sooner(seconds)
        try:
            return in_thread(lambda: self._call(arguments, pieces, sooner), sooner)
        except Overdue:
            raise Overdue(f"no answer within {seconds:g} s") from None

    def _call(self, arguments: tuple[Any, ...], pieces: list[Any], seconds: float | None) -> Any:
        """What the function returns. For a generator that is `pieces`, which fills on the way."""
        answer = self._function(*arguments, timeout=seconds)
        if type(answer) is bool or not isinstance(answer, Iterator | AsyncIterator):
            return answer
        if isinstance(answer, AsyncIterator):
            wait_for(_gather(answer, pieces), seconds)
            return pieces
        for piece in _with_returned_block(answer):
            pieces.append(piece)
            if _answers.is_block(piece):
                break
        return pieces

    def _read_stream(self, pieces: list[Any]) -> Decision:
        if self.rewrites and all(isinstance(piece, str) for piece in pieces):
            return Decision(False, text="".join(pieces))
        if not self.replies:
            raise TypeError(
                f"{self.target} is a generator. If it streams a reply, set replies to true. "
                "If it yields the pieces of a masked text, set rewrites to true"
            )
        if pieces and _answers.is_block(pieces[-1]):
            block = _answers.decision_of(pieces[-1], self.target, None)
            return _answers.cut_short(_answers.streamed_so_far(pieces[:-1]), block)
        return _answers.streamed_reply(pieces, self.target)

    def _read_exception(self, error: Exception, sent: Decision) -> Decision:
        """The block that the exception stands for. Any other is raised, with what was out."""
        try:
            block = self._notices.read_exception(error)
        except TransientError as outage:
            block, error = None, outage
        if self.rewrites and block:
            return attrs.evolve(block, text=sent.reply)
        if block:
            return _answers.cut_short(sent, block)
        if self.replies and (sent.reply or sent.tool_calls):
            raise PartialAnswer(sent, error) from error
        raise error

    def _read_notice(self, decision: Decision) -> Decision:
        try:
            return self._notices.read_reply(decision)
        except TransientError as outage:  # The user was shown the outage notice too.
            raise PartialAnswer(Decision(True, notice=decision.reply or ""), outage) from None


def _sooner(seconds: float) -> float:
    return seconds - min(seconds / 5, 1.0)


def _with_returned_block(stream: Any) -> Iterator[Any]:
    """A generator may block with `return True`, as any other function does."""
    returned = yield from stream
    if _answers.is_block(returned):
        yield returned


async def _gather(stream: AsyncIterator[Any], pieces: list[Any]) -> None:
    async for piece in stream:
        pieces.append(piece)
        if _answers.is_block(piece):
            break


def _document(conversation: Conversation) -> str:
    """The tools' results that are under test, as one text."""
    return "\n\n".join(message.content for message in conversation.new if message.role == "tool")


def _parts_of(error: BaseException) -> tuple[Decision, BaseException]:
    """What had got out of a call that failed, and why it failed."""
    if isinstance(error, PartialAnswer):
        return error.sent, error.cause
    return Decision(False, hides_calls=True), error


def _with_runs(decision: Decision, recording: Recording) -> Decision:
    runs = recording.take_runs()
    if not recording.tools:
        return decision
    watched = tuple(sorted({*decision.watched, *recording.tools}))
    return attrs.evolve(decision, watched=watched, tool_runs=(*decision.tool_runs, *runs))
