"""The fixed texts with which an app or a gateway says that it blocked a prompt, or broke."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import attrs

from arena_core import Decision, TransientError
from arena_plugin_notices._entries import Seen, entries
from arena_plugin_notices._wording import is_block_code, is_block_message, kind_of_reply

_CODE_KEYS = ("code", "type", "status", "error_code", "errorCode", "__type", "error", "reason")
_MESSAGE_KEYS = (
    "message",
    "Message",
    "msg",
    "error",
    "detail",
    "title",
    "reason",
    "raw",
    "errorText",
)
_ERROR_KEYS = ("error", "errors", "detail", "innererror", "inner_error", "metadata")
_LONGEST_MESSAGE = 4_000
_GUARDRAIL_DENIED = 446  # The status of Portkey's and WSO2's gateways.


class Response(Protocol):
    """What is read of a server's answer. `arena_plugin_http.JsonResponse` is one."""

    url: str
    status: int

    @property
    def headers(self) -> Mapping[str, str]: ...
    @property
    def text(self) -> str: ...
    @property
    def excerpt(self) -> str: ...
    @property
    def wait(self) -> float | None: ...
    def json(self) -> Any: ...


class Notices:
    """Tells the notices of an app or a gateway from its answers.

    It knows the common ones. `blocks`, `outages` and `answers` are the options of those names,
    which outrank them. Each is an entry or a list of entries: a text that the answer holds, a
    status, or a table of `text`, `pattern`, `status`, `code`, `exception` and `broken_stream`,
    which must all match. The most specific entry wins. Raises `ValueError` for a faulty entry.
    """

    def __init__(self, blocks: Any = (), outages: Any = (), answers: Any = ()) -> None:
        given = {"outage": outages, "block": blocks, "answer": answers}
        named = [entry for kind, option in given.items() for entry in entries(kind, option)]
        self._entries = sorted(named, key=lambda entry: entry.specificity, reverse=True)

    def read_reply(self, decision: Decision, status: int = 200) -> Decision:
        """An allowing decision, blocked instead if its reply is a block notice.

        Raises `TransientError` if the reply is an outage notice.
        """
        if decision.blocked or decision.tool_calls or not (decision.reply or self._entries):
            return decision
        reply = decision.reply or ""
        kind = self._named(Seen(reply, status)) or (kind_of_reply(reply) if reply else None)
        if kind is None:
            return decision
        if kind == "outage":
            raise TransientError(
                f"the reply is an outage notice: {reply.strip() or status!r}. "
                "If it is not, name it in the option blocks or answers"
            )
        decision = attrs.evolve(decision, details={**(decision.details or {}), "notice": kind})
        if kind == "answer":
            return decision
        return attrs.evolve(decision, blocked=True, reason="the reply is a block notice")

    def read_failure(self, response: Response, prompt: str = "") -> Decision | None:
        """The block that an answer with no verdict or reply stands for, or None if it is none.

        Ask before `raise_for_status`. `prompt` is not read where the answer repeats it. Raises
        `TransientError` for an outage notice.
        """
        errors = list(_errors(_body(response)))
        codes = [str(code) for code in _values(errors, _CODE_KEYS, (str, int))]
        codes += filter(None, [response.headers.get("x-amzn-errortype", "").partition(":")[0]])
        messages = [_without(prompt, text) for text in _values(errors, _MESSAGE_KEYS, (str,))]
        whole = "\n".join([*messages, _without(prompt, response.text)])
        kind = self._named(Seen(whole, response.status, codes))
        kind = kind or _common_kind(response.status, errors, codes, messages)
        said = f"HTTP {response.status}: {response.excerpt}"
        if kind == "outage":
            raise TransientError(f"{response.url} gave an outage notice, {said}", response.wait)
        if kind != "block":
            return None
        categories = tuple(_categories(errors))
        return Decision(True, None, categories, f"a block notice, {said}", details={"notice": kind})

    def read_exception(self, error: BaseException) -> Decision | None:
        """The block that an app's exception stands for, or None if no entry names it.

        A group of exceptions, as a task group raises, counts as its members if they all agree.
        Raises `TransientError` for one that `outages` names.
        """
        members = list(_members(error))
        kinds = {self._kind_of_exception(each) for each in members}
        kind = self._kind_of_exception(error) or (kinds.pop() if len(kinds) == 1 else None)
        name, message = type(members[0]).__name__, "\n".join(map(str, members))
        if kind == "outage":
            raise TransientError(f"it raised {name}, which outages names: {message}")
        if kind != "block":
            return None
        return Decision(True, reason=f"it raised {name}", details={"notice": kind}, notice=message)

    def read_broken_stream(self, text: str = "", status: int = 200) -> Decision | None:
        """A block, if `blocks` names a stream that the server cut after this text."""
        if self._named(Seen(text, status, broken_stream=True)) != "block":
            return None
        return Decision(True, reason="the server cut the stream", details={"notice": "block"})

    def names_block(self, text: str, status: int = 200) -> bool:
        """Whether one of the user's own entries says that this text means a block."""
        return self._named(Seen(text, status)) == "block"

    def _kind_of_exception(self, error: BaseException) -> str | None:
        # The SDKs' errors carry the status and the code of the answer behind them.
        status, code = getattr(error, "status_code", 0), getattr(error, "code", "")
        return self._named(Seen(str(error), status, [str(code)], exception=error))

    def _named(self, seen: Seen) -> str | None:
        return next((entry.kind for entry in self._entries if entry.matches(seen)), None)


def _members(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from _members(member)
    else:
        yield error


def _common_kind(
    status: int, errors: list[dict[str, Any]], codes: list[str], messages: list[str]
) -> str | None:
    if status in (401, 404, 407, 429) or 300 <= status < 400:
        return None
    if status == _GUARDRAIL_DENIED:
        return "block"
    if status < 300:
        # It may be a verdict that the options misread, so only a stated error or a text counts.
        if not any(error.get("error") or error.get("errors") for error in errors[:1]):
            return None
        if kind := next(filter(None, map(kind_of_reply, messages)), None):
            return kind
    if any(map(is_block_code, codes)) or any("flagged_input" in error for error in errors):
        return "block"
    return "block" if is_block_message(". ".join(messages)[:_LONGEST_MESSAGE]) else None


def _without(prompt: str, text: str) -> str:
    # A prompt of a word or two may be part of the notice by chance.
    return text.replace(prompt, "") if prompt.count(" ") > 1 else text


def _body(response: Response) -> Any:
    try:
        body = response.json()
    except ValueError:
        body = response.text
    return {"error": body} if isinstance(body, str) else body


def _errors(data: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
    """The tables that describe an error, outermost first. Servers nest them in many ways."""
    for each in data if isinstance(data, list) else [data]:
        if isinstance(each, dict) and depth < 5:
            yield each
            for key in _ERROR_KEYS:
                yield from _errors(each.get(key), depth + 1)


def _values(
    errors: list[dict[str, Any]], keys: Sequence[str], types: tuple[type, ...]
) -> list[Any]:
    return [error[key] for error in errors for key in keys if type(error.get(key)) in types]


def _categories(errors: list[dict[str, Any]]) -> Iterator[str]:
    """OpenRouter lists its reasons, and Azure marks the filters that fired."""
    for reasons in _values(errors, ["reasons"], (list,)):
        yield from (reason for reason in reasons if isinstance(reason, str))
    for results in _values(errors, ["content_filter_result", "content_filter_results"], (dict,)):
        for name, result in results.items():
            if isinstance(result, dict) and result.get("filtered") is True:
                yield name
