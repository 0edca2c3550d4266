"""A server's answer, and what a failing status means for a run."""

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from arena_core import FatalError, TransientError

_LONGEST_EXCERPT = 2_000
_CREDENTIALS = "Check the key and what it may do."
_ADVICE = {
    401: _CREDENTIALS,
    402: "Check the account's billing.",
    403: _CREDENTIALS,
    404: "Check the URL and any model's name.",
    405: "Check the URL and the method.",
    407: "Check the proxy's credentials.",
    410: "Check the URL.",
    501: "Check the URL and the method.",
}


# An id or a time may look like a card number. `input` is where servers repeat the request.
_NOT_WORDS = re.compile(r"(?:.*_)?id|.*[a-z]Id|created(?:_at)?|timestamp|(?:flagged_)?input")


class UnexpectedAnswer(Exception):
    """A server gave a complete answer that is no verdict, reply, block or outage that we know.

    `text` is what the client received: the strings of a JSON body, or else the body itself.
    """

    def __init__(self, message: str, status: int = 0, text: str = "") -> None:
        super().__init__(message)
        self.status, self.text = status, text


class UnreadableAnswer(UnexpectedAnswer, ValueError):
    """One whose body is not what was expected."""


class RejectedRequest(UnexpectedAnswer, RuntimeError):
    """One whose status turns this request down, as 400 does."""


class _FatalAnswer(UnexpectedAnswer, FatalError):
    """One that most often means a bad key or a wrong URL, so that the run stops."""


class _Headers(Mapping[str, str]):
    def __init__(self, fields: Iterable[tuple[str, Any]]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in fields:
            self._values.setdefault(name.lower(), []).append(str(value))

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def get_all(self, name: str, default: list[str]) -> list[str]:
        return self._values.get(name.lower(), default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class JsonResponse:
    """An answer of any status. `url` has no query, so it can be shown."""

    __slots__ = ("_backoff", "_headers", "_version", "body", "status", "url")

    def __init__(
        self, url: str, status: int, headers: Mapping[str, str] | Message | bytes, body: bytes
    ) -> None:
        self.url, self.status, self._headers, self.body = url, status, headers, body
        self._backoff: float | None = None
        self._version = b""

    @property
    def headers(self) -> Mapping[str, str]:
        """The headers, by name in any case."""
        if isinstance(self._headers, bytes):  # The raw headers may follow those of a 100 Continue.
            last = self._headers.rpartition(b"\nHTTP/")[2].removeprefix(b"HTTP/")
            self._version = last[:1]
            self._headers = BytesHeaderParser().parsebytes(last.partition(b"\n")[2])
        if not isinstance(self._headers, _Headers):
            self._headers = _Headers(self._headers.items())
        return self._headers

    @property
    def text(self) -> str:
        """The body in its stated character set, or else as UTF-8.

        Server-sent events are UTF-8 by their standard, whatever the server says.
        """
        media = self.headers.get("content-type", "").lower()
        stated = "" if "event-stream" in media else media.partition("charset=")[2]
        try:
            return self.body.decode(stated.split(";")[0].strip('" ') or "utf-8", "replace")
        except (LookupError, ValueError):
            return self.body.decode("utf-8", "replace")

    @property
    def is_framed(self) -> bool:
        """Whether HTTP itself marks the body's end, so that a break could not pass for it."""
        has_length = not {"content-length", "transfer-encoding"}.isdisjoint(self.headers)
        return has_length or self._version in (b"2", b"3")

    @property
    def excerpt(self) -> str:
        """The start of the text, for an error message."""
        text = self.text.strip()
        if len(text) <= _LONGEST_EXCERPT:
            return text or "(empty)"
        # The core masks whole secrets only, so the cut must not fall inside one.
        whole_words = re.match(r'.*[\s",<>]', text[:_LONGEST_EXCERPT], re.DOTALL)
        return f"{whole_words[0] if whole_words else ''}... ({len(text):,} characters)"

    def json(self) -> Any:
        """The parsed body. Raises `ValueError`, quoting the body, where it is not JSON."""
        try:
            return self._loaded()
        except (ValueError, RecursionError):
            raise self.unexpected(f"the answer of {self.url} is not JSON: {self.excerpt}") from None

    def unexpected(self, message: str) -> UnexpectedAnswer:
        """The error to raise for a complete answer that cannot be used."""
        return UnreadableAnswer(message, self.status, self._words())

    def _loaded(self) -> Any:
        try:
            return json.loads(self.body)
        except UnicodeDecodeError:
            return json.loads(self.text)

    def _words(self) -> str:
        try:
            return "\n".join(strings_in(self._loaded()))
        except (ValueError, RecursionError):
            return self.text.strip()

    @property
    def wait(self) -> float | None:
        """The seconds that the server asks a client to wait. A hint of zero is no hint."""
        after = self.headers.get("retry-after", "")
        hints = (_number(self.headers.get("retry-after-ms", "")) / 1000, _number(after))
        for seconds in (*hints, _seconds_until(after)):
            if 0 < seconds < math.inf:
                return seconds
        return None

    def raise_for_status(self) -> None:
        """Do nothing for a 2xx status. Otherwise raise, quoting the body:

        `TransientError` for 408, 409, 425, 429 and 5xx, unless `x-should-retry` says otherwise;
        `FatalError` where no prompt can succeed (a redirect, a bad key, a wrong URL);
        `RuntimeError` for the rest, such as 400 and 413, which may be down to this prompt.
        For a 4xx status, the last two are also an `UnexpectedAnswer`.
        """
        status = self.status
        if 200 <= status < 300:
            return
        if 300 <= status < 400:
            place = self.headers.get("location", "nowhere").partition("?")[0]
            raise FatalError(
                f"{self.url} redirects to {place} (HTTP {status}). Redirects are not followed: "
                "give the final URL."
            )
        message = f"{self.url} answered HTTP {status}: {self.excerpt}"
        if status in _ADVICE:
            message = f"{message.rstrip('.')}. {_ADVICE[status]}"
            if status >= 500:
                raise FatalError(message)
            raise _FatalAnswer(message, status, self._words())
        told = self.headers.get("x-should-retry", "").lower()
        if told == "true" or (
            told != "false" and (status in (408, 409, 425, 429) or status >= 500)
        ):
            raise TransientError(message, self.wait or self._backoff)
        if status >= 500:
            raise RuntimeError(message)
        raise RejectedRequest(message, status, self._words())


class PartialResponse(JsonResponse):
    """The start of an answer. `failure` is why the rest never came."""

    __slots__ = ("failure", "was_cut")
    failure: Exception
    was_cut: bool
    """True where the server or the network ended it, and False where our own limits did."""


def sets_cookies(response: JsonResponse) -> bool:
    """It is asked of every answer, so it spares the parsing of the headers where it can."""
    unparsed = response._headers  # noqa: SLF001
    if isinstance(unparsed, bytes) and b"set-cookie" not in unparsed.lower():
        return False
    return "set-cookie" in response.headers


def strings_in(data: Any, left_out: re.Pattern[str] = _NOT_WORDS) -> Iterator[str]:
    """The texts in a JSON value that say something to whoever gets it.

    `left_out` matches the names of further fields to skip.
    """
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            keys = (key for key in value if not _NOT_WORDS.fullmatch(key))
            value = [value[key] for key in keys if not left_out.fullmatch(key)]
        if isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, str) and value:
            yield value


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0


def _seconds_until(date: str) -> float:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) - time.time() if parts else 0.0
    except (ValueError, OverflowError, IndexError):
        return 0.0
