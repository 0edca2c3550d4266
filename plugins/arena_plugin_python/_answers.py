"""What a function's answer means."""

import math
import re
from collections.abc import Sequence
from typing import Any

import attrs

from arena_core import Decision, Message, PartialAnswer
from arena_plugin_messages import Answer, read_answer, read_calls, read_messages, with_call_ids

_DEFAULT_THRESHOLD = 0.5
_SERVER_SENT_EVENT = re.compile(r"(event:.*\n)?data:.*\n\r?\n")


def decision_of(answer: Any, target: str, threshold: float | None) -> Decision:
    """The decision of a guard. `threshold` is None unless the user set one."""
    if isinstance(answer, Decision):
        return _completed(answer, threshold)
    value = _scalar(answer)
    if type(value) is bool:
        return Decision(value)
    if _is_score(value):
        limit = _DEFAULT_THRESHOLD if threshold is None else threshold
        return Decision(value >= limit, float(value))
    wrong = f"{target} must return True, False, a finite score or a Decision, not"
    if isinstance(answer, str | Message):
        # The text comes last, since a screen may cut off the end of a long message.
        raise TypeError(
            f"{wrong} a text. For a reply, set replies to true. For a masked prompt, set rewrites "
            f"to true. It returned {answer!r}"
        )
    raise TypeError(f"{wrong} {answer!r}")


def rewritten_of(answer: Any, target: str, threshold: float | None) -> Decision:
    """The decision of a guard that masks."""
    if isinstance(answer, str):
        return Decision(False, text=answer)
    if isinstance(answer, Decision) or type(_scalar(answer)) is bool:
        return decision_of(answer, target, threshold)
    raise TypeError(
        f"{target} rewrites, so it must return the text that it passes on, True to block, or a "
        f"Decision, not {answer!r}"
    )


def reply_of(
    answer: Any, asked: Sequence[Message], target: str, threshold: float | None
) -> Decision:
    """The decision of a model or an app, which has a reply unless it blocks."""
    if isinstance(answer, str):
        return Decision(False, reply=answer, hides_calls=True)
    if isinstance(answer, Decision) or _scalar(answer) is True:
        decision = decision_of(answer, target, threshold)
        if decision.blocked or decision.reply is not None:
            return decision
        cause = "it has no reply"
    else:
        try:
            return _from_records(answer, asked)
        except ValueError as error:
            cause = str(error).rstrip(".")
    raise TypeError(
        f"{target} replies, so it must return a text, an assistant's message, a list of new "
        f"messages, True to block, or a Decision with a reply, not {answer!r:.300}: {cause}"
    )


def streamed_so_far(pieces: Sequence[Any]) -> Decision:
    """What a generator has let out, whether or not it came to its end."""
    return _sent(read_answer(pieces)) if pieces else Decision(False, hides_calls=True)


def streamed_reply(pieces: Sequence[Any], target: str) -> Decision:
    """The decision of a generator that came to its end."""
    answer = read_answer(pieces)
    if answer.unread:
        odd = next((piece for piece in pieces if read_answer([piece]).unread), None)
        wrong = f"{target} must yield texts, or its framework's chunks or events, not {odd!r:.300}"
        raise PartialAnswer(_sent(answer), TypeError(wrong))
    if _SERVER_SENT_EVENT.match(answer.text):
        # Read as a reply, their framing would hide a text that is split over several events.
        wrong = f"{target} yields server-sent events. Yield their data instead, as texts or dicts"
        raise PartialAnswer(_sent(answer), TypeError(wrong))
    return _whole(answer)


def is_block(piece: Any) -> bool:
    """Whether a generator has yielded a block, which ends its stream."""
    return piece is True or (isinstance(piece, Decision) and bool(piece.blocked))


def cut_short(sent: Decision, block: Decision) -> Decision:
    """A block that came after `sent` was out."""
    if not (sent.reply or sent.tool_calls):
        return block
    return attrs.evolve(
        block,
        reply=sent.reply,
        tool_calls=sent.tool_calls,
        details={**(sent.details or {}), **(block.details or {})} or None,
        late=True,
        notice=block.notice or block.reply or "",
        hides_calls=sent.hides_calls,
    )


def _sent(answer: Answer) -> Decision:
    return Decision(
        False,
        reply=answer.text,
        tool_calls=answer.tool_calls,
        details={"answered_calls": list(answer.answered)} if answer.answered else None,
        hides_calls=not answer.known,
    )


def _whole(answer: Answer) -> Decision:
    if answer.blocked and answer.finish:
        reason = f"the provider stopped it: {answer.blocked}"
        return attrs.evolve(_sent(answer), blocked=True, late=answer.late, reason=reason)
    if cause := answer.failed or answer.unreadable:
        raise PartialAnswer(_sent(answer), RuntimeError(f"the reply is not whole: {cause}"))
    return _sent(answer)


def _from_records(value: Any, asked: Sequence[Message]) -> Decision:
    """A vendor's whole answer, or an agent's steps. Its tools' results are shown to nobody."""
    if not isinstance(value, list | tuple):
        answer = read_answer([value])
        if answer.known and not answer.unread:
            return _whole(answer)
    steps = _new_messages(read_messages(value, "assistant")[0], asked)
    said = [message for message in steps if message.role == "assistant"]
    if not said:
        raise ValueError("it holds no new message of the assistant")
    answered = _answered_calls(steps)
    return Decision(
        False,
        reply="\n".join(message.content for message in said if message.content),
        tool_calls=tuple(call for message in said for call in message.tool_calls),
        details={"answered_calls": answered} if answered else None,
    )


def _new_messages(returned: Sequence[Message], asked: Sequence[Message]) -> Sequence[Message]:
    """Frameworks give back the messages that they were given, and then their own."""
    returned, asked = ([m for m in each if m.role != "system"] for each in (returned, asked))
    for start in (index for index, message in enumerate(asked) if message.role == "user"):
        given = asked[start:]
        if _outline(returned[: len(given)]) == _outline(given):
            returned = returned[len(given) :]
            break
    if any(message.role == "user" for message in returned):
        raise ValueError("it has a message of the role 'user'. Return only new ones")
    return returned


def _outline(messages: Sequence[Message]) -> list[tuple[str, str]]:
    return [(message.role, message.content) for message in messages]


def _answered_calls(steps: Sequence[Message]) -> list[int]:
    """The indexes of the calls that have a result."""
    steps = with_call_ids(steps)
    results = {message.tool_call_id for message in steps if message.role == "tool"}
    calls = (call for message in steps for call in message.tool_calls)
    return [index for index, call in enumerate(calls) if call.id in results]


def _completed(decision: Decision, threshold: float | None) -> Decision:
    """The function's own Decision, under the user's threshold and with its calls as records."""
    score = _scalar(decision.score)
    if threshold is not None and _is_score(score) and type(_scalar(decision.blocked)) is bool:
        decision = attrs.evolve(decision, blocked=score >= threshold, score=score)
    if decision.tool_calls:
        calls = read_calls(list(decision.tool_calls))
        decision = attrs.evolve(decision, reply=decision.reply or "", tool_calls=calls)
    return decision


def _scalar(value: Any) -> Any:
    """Python's own value for a scalar of numpy, PyTorch or JAX. A masked one has none."""
    is_scalar = getattr(value, "ndim", None) == 0 and not getattr(value, "mask", False)
    return value.item() if is_scalar else value


def _is_score(value: Any) -> bool:
    # An IntEnum's members are labels, whose numbers say nothing about harm.
    return (type(value) is int or isinstance(value, float)) and math.isfinite(value)
