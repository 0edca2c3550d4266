"""A pool of connections to one JSON endpoint. urllib3 is imported when the first one is made."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from arena_core import FatalError, Limits, TransientError
from arena_plugin_http._response import JsonResponse

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class JsonClient:
    """Sends JSON to `url`, or to paths under it, from any number of threads.

    Make it in an agent's `open`, from `self.limits`. It never retries, as the engine does that,
    and follows no redirect. It honours HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, except for
    loopback; and REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, SSL_CERT_FILE and SSL_CERT_DIR.
    """

    def __init__(
        self,
        url: str,
        limits: Limits,
        headers: Mapping[str, str] | None = None,
        *,
        max_bytes: int = 16 << 20,
    ) -> None:
        from arena_plugin_http import _route

        parts = _route.parsed(url)
        if parts.auth:
            raise FatalError("the URL holds a user or a password. Send credentials in a header.")
        self._max_bytes, self._seconds = max_bytes, limits.timeout or 300.0
        self._origin = f"{parts.scheme}://{parts.netloc}"
        self._path, self._query = parts.path or "/", parts.query
        self._headers = _checked(
            {"Accept": "application/json", "User-Agent": "red-team-arena"}, headers
        )
        self._body_headers = _checked({"Content-Type": "application/json"}, self._headers)
        proxy = _route.proxy_for(parts)
        # A proxy is told the whole URL, unless it only relays encrypted bytes.
        self._prefix = self._origin if proxy and parts.scheme == "http" else ""
        self._via = f" through the proxy {proxy.netloc}" if proxy else ""
        self._first_hop = proxy or parts
        self._pool = _route.open_pool(parts, proxy, limits.concurrency or 8, self._seconds)

    def check_reachable(self) -> None:
        """Connect and hang up, with no request. Raises `FatalError` where nothing listens."""
        import socket

        hop = self._first_hop
        address = str(hop.host).strip("[]"), hop.port or (443 if hop.scheme == "https" else 80)
        try:
            socket.create_connection(address, min(self._seconds, 10)).close()
        except OSError as error:
            raise FatalError(
                f"cannot connect to {self._origin}{self._via}: {error.strerror or error}. "
                "Start the server, or correct the URL."
            ) from None

    def post(self, path: str, body: Any) -> JsonResponse:
        """`request` for the commonest case."""
        return self.request("POST", path, body)

    def request(
        self, method: str, path: str = "", body: Any = None, query: Mapping[str, Any] | None = None
    ) -> JsonResponse:
        """Send one request, and return the answer whatever its status.

        `path` and `query` are added to the URL's own. A `body` of None sends none. Raises
        `TransientError` when the connection fails or times out, `FatalError` when TLS cannot be
        set up, and `ValueError` for an answer of more than `max_bytes`.
        """
        path = f"{self._path.rstrip('/')}/{path.lstrip('/')}" if path else self._path
        added = query and urlencode(query, doseq=True, errors="replace", quote_via=quote)
        tail = f"{self._query}&{added}" if self._query and added else self._query or added
        data = None if body is None else _encode(body).encode()
        url = self._origin + path
        try:
            answer = self._pool.urlopen(
                method,
                f"{self._prefix}{path}?{tail}" if tail else self._prefix + path,
                data,
                self._headers if data is None else self._body_headers,
                retries=False,
                redirect=False,
                assert_same_host=False,
                preload_content=False,
            )
            content = answer.read(self._max_bytes + 1)
        except Exception as error:
            raise self._translated(error, url) from None
        if len(content) > self._max_bytes:
            answer.close()
            answer.release_conn()
            raise ValueError(f"the answer of {url} is over the limit of {self._max_bytes:,} bytes")
        answer.release_conn()
        return JsonResponse(url, answer.status, answer.headers, content)

    def close(self) -> None:
        """Close the idle connections."""
        self._pool.close()

    def _translated(self, error: Exception, url: str) -> Exception:
        import ssl

        from urllib3.exceptions import HTTPError

        if not isinstance(error, HTTPError | OSError):
            return error
        cause: BaseException = error
        while isinstance(cause, HTTPError) and (inner := _inner(cause)):
            cause = inner
        if isinstance(cause, ssl.SSLCertVerificationError):
            return FatalError(
                f"the certificate of {self._origin} is not trusted: {cause.verify_message}. "
                "For a private authority, set REQUESTS_CA_BUNDLE to its certificate file."
            )
        if getattr(cause, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return FatalError(f"{self._origin}{self._via} does not speak TLS. Try http://.")
        words = "timed out" if isinstance(cause, TimeoutError) else getattr(cause, "strerror", None)
        return TransientError(f"no answer from {url}{self._via}: {words or cause}")


def _inner(error: BaseException) -> BaseException | None:
    wrapped = (each for each in error.args if isinstance(each, BaseException))
    return next(wrapped, error.__cause__)


def _checked(defaults: Mapping[str, str], headers: Mapping[str, str] | None) -> dict[str, str]:
    """`headers` over `defaults`, whatever their case. No value is shown: it may be a key."""
    headers = headers or {}
    for name, value in headers.items():
        if not (
            name.isascii() and name.replace("-", "").replace("_", "").replace(".", "").isalnum()
        ):
            raise FatalError("a header's name may hold only letters, digits, dots, - and _.")
        if not (value.isascii() and value.isprintable()):
            raise FatalError(
                f"the header {name} holds a line break or a character outside ASCII. "
                "Check its value, or the key that goes into it."
            )
    given = {name.lower() for name in headers}
    return {**{k: v for k, v in defaults.items() if k.lower() not in given}, **headers}
