"""A client for one JSON endpoint. urllib3 is imported when the first one is made."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from arena_core import FatalError, Limits
from arena_plugin_http._response import JsonResponse

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class JsonClient:
    """Sends JSON to `url`, or to paths under it, from any number of threads.

    Make it in an agent's `open`, from `self.limits`. It replaces a kept connection that the server
    has closed, leaves every other retry to the engine, and follows no redirect. It honours
    HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, except for loopback; and REQUESTS_CA_BUNDLE,
    CURL_CA_BUNDLE, SSL_CERT_FILE and SSL_CERT_DIR.
    """

    def __init__(
        self,
        url: str,
        limits: Limits,
        headers: Mapping[str, str] | None = None,
        *,
        max_bytes: int = 16 << 20,
    ) -> None:
        from arena_plugin_http._pool import Pool
        from arena_plugin_http._route import parsed

        parts = parsed(url)
        if parts.auth:
            raise FatalError("the URL holds a user or a password. Send credentials in a header.")
        self._path, self._query = parts.path or "/", parts.query
        self._headers = _checked(
            {"Accept": "application/json", "User-Agent": "red-team-arena"}, headers
        )
        self._body_headers = _checked({"Content-Type": "application/json"}, self._headers)
        self._pool = Pool(parts, limits.concurrency or 8, limits.timeout or 300.0, max_bytes)

    def check_reachable(self) -> None:
        """Connect and hang up, with no request. Raises `FatalError` where nothing listens."""
        self._pool.check_reachable()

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
    ) -> JsonResponse:
        """Send one request, and return the answer whatever its status.

        `path` and `query` are added to the URL's own. A `body` of None sends none. `timeout`
        shortens the wait for this answer. Raises `TransientError` when the connection fails or
        times out, `FatalError` when TLS cannot be set up, and `ValueError` for an answer of more
        than `max_bytes`.
        """
        under = path and "/" + quote(path.lstrip("/"), safe="/:@%")
        path = self._path.rstrip("/") + under if under else self._path
        added = query and urlencode(query, doseq=True, errors="replace", quote_via=quote)
        tail = f"{self._query}&{added}" if self._query and added else self._query or added
        if body is None:
            return self._pool.exchange(method, path, tail or "", None, self._headers, timeout)
        data = _encode(body).encode()
        return self._pool.exchange(method, path, tail or "", data, self._body_headers, timeout)

    def close(self) -> None:
        """Close the idle connections."""
        self._pool.close()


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
