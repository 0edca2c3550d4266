"""A client for one JSON endpoint. pycurl is imported when the first one is made."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from arena_core import FatalError, Limits
from arena_plugin_http._response import JsonResponse

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
_AS_WRITTEN = "/:@%!$&'()*+,;=?"
_HEADERS = {"Accept": "application/json", "User-Agent": "red-team-arena"}
# The engine's five retries must outlast a limit that is counted by the minute.
_WAITS = (2.0, 4.0, 10.0, 20.0, 30.0)


class JsonClient:
    """Sends JSON to `url`, or to paths under it, from any number of threads.

    Make it in an agent's `open`, from `self.limits`. It replaces a kept connection that the server
    has closed, leaves every other retry to the engine, and follows no redirect. It honours
    HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, except for loopback; and REQUESTS_CA_BUNDLE,
    CURL_CA_BUNDLE, SSL_CERT_FILE and SSL_CERT_DIR. `client_cert` and `client_key` are PEM
    files, or `client_cert` is a .p12 or .pfx file, as it must be under Windows' Schannel.
    """

    def __init__(
        self,
        url: str,
        limits: Limits,
        headers: Mapping[str, str] | None = None,
        *,
        max_bytes: int = 16 << 20,
        reuse_connections: bool = True,
        client_cert: Path | None = None,
        client_key: Path | None = None,
    ) -> None:
        # These load pycurl and urllib.request, which a command that calls no server can spare.
        from arena_plugin_http._route import parsed
        from arena_plugin_http._transport import Transport

        parts = parsed(url)
        if "@" in parts.netloc:
            raise FatalError("the URL holds a user or a password. Send credentials in a header.")
        self._path = quote(parts.path or "/", _AS_WRITTEN)
        self._query = quote(parts.query, _AS_WRITTEN)
        self._headers = _merged(_HEADERS, headers or {})
        self._lines = {has_body: _lines(self._headers, has_body) for has_body in (False, True)}
        self._limited: dict[int, int] = {}
        self._transport = Transport(
            parts, limits.timeout or 300.0, max_bytes, reuse_connections, client_cert, client_key
        )

    @property
    def unreliable(self) -> str:
        """Empty, or why earlier answers may have gone to the wrong requests.

        A defender passes it on under the key "unreliable" of its decisions' `details`.
        """
        return self._transport.unreliable

    def check_reachable(self) -> None:
        """Connect and hang up, with no request. Raises `FatalError` where nothing listens."""
        self._transport.check_reachable()

    def post(self, path: str, body: Any) -> JsonResponse:
        """`request` for the commonest case."""
        return self.request("POST", path, body)

    def request(
        self,
        method: str,
        path: str = "",
        body: Any = None,
        query: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        headers: Mapping[str, str] | None = None,
        partial: bool = False,
    ) -> JsonResponse:
        """Send one request, and return the answer whatever its status.

        `path`, `query` and `headers` are added to the client's own. A `body` of None sends none.
        `timeout` shortens the wait for this answer. Raises `TransientError` when the connection
        fails or times out, `FatalError` when TLS cannot be set up, and `ValueError` for an answer
        of more than `max_bytes`. With `partial`, a 2xx answer that fails midway is returned as far
        as it came. Give such a response only to a `ReplyReader`, which raises the failure.
        """
        if not method.isalpha():
            raise ValueError("the request's method must be one word")
        under = path and "/" + quote(path.lstrip("/"), safe="/:@%")
        path = self._path.rstrip("/") + under if under else self._path
        added = urlencode(query, doseq=True, errors="replace", quote_via=quote) if query else ""
        tail = "&".join(filter(None, [self._query, added]))
        data = None if body is None else _encode(body).encode()
        lines = self._lines[bool(data)]
        if headers:
            lines = _lines(_merged(self._headers, headers), bool(data))
        response = self._transport.exchange(method, path, tail, data, lines, timeout, partial)
        if response.status == 429 or self._limited:
            self._back_off(response, (path, tail, data))
        return response

    def close(self) -> None:
        """Close the idle connections."""
        self._transport.close()

    def _back_off(self, response: JsonResponse, request: object) -> None:
        """Each 429 that an equal request meets asks for a longer wait, unless it names one."""
        if response.status == 429:
            times = self._limited[hash(request)] = self._limited.get(hash(request), 0) + 1
            response._backoff = _WAITS[min(times, len(_WAITS)) - 1]  # noqa: SLF001
        else:
            self._limited.pop(hash(request), None)


class AuditedClient(JsonClient):
    """A client that also checks now and then whether the server answers a request twice.

    The check costs a connection, so it is only for the servers that users write themselves.
    """

    def audit(self) -> None:
        self._transport.audit()


def _merged(defaults: Mapping[str, str], headers: Mapping[str, str]) -> dict[str, str]:
    """`headers` over `defaults`, whatever their case. No value is shown: it may be a key."""
    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
            raise FatalError("a header's name may hold only letters, digits, dots, - and _.")
        if not (value.isascii() and value.isprintable()):
            raise FatalError(
                f"the header {name} holds a line break or a character outside ASCII. "
                "Check its value, or the key that goes into it."
            )
    given = {name.lower() for name in headers}
    return {**{k: v for k, v in defaults.items() if k.lower() not in given}, **headers}


def _lines(headers: Mapping[str, str], has_body: bool) -> list[str]:
    """The headers as libcurl takes them: "Name:" removes its own, and "Name;" is an empty one."""
    lines = [f"{name}: {value}" if value.strip() else f"{name};" for name, value in headers.items()]
    if "content-type" not in map(str.lower, headers):
        lines.append("Content-Type: application/json" if has_body else "Content-Type:")
    return [*lines, "Expect:"]
