"""What every request must pass, and the headers that every answer gets."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HOST = r"\[([0-9a-f:.]+)\](?::\d+)?|([\w.-]+?)\.?(?::\d+)?|([0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)"
_FRAME = "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
OWN_POLICY = f"default-src 'none'; style-src 'self'; img-src 'self' data:; {_FRAME}"
# Datasette's own pages have inline scripts.
_LOOSER_POLICY = f"default-src 'self' 'unsafe-inline'; img-src 'self' data:; {_FRAME}"
_HEADERS = {
    "content-security-policy": _LOOSER_POLICY,
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


def host_name(text: str) -> str:
    """The name or address in a Host header, without its port; or "" where it is not one."""
    match = re.fullmatch(_HOST, text.lower())
    return next(filter(None, match.groups())) if match else ""


class AccessControl:
    """ASGI middleware. Checking the Host header stops a web page from reading the dashboard by
    pointing a name of its own at this machine."""

    def __init__(self, application: Any, hosts: Iterable[str]) -> None:
        self._application = application
        self._hosts = {*_LOOPBACK, *map(host_name, hosts)} - {""}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                headers = list(message.get("headers", ()))
                given = {name.decode().lower() for name, _ in headers}
                headers += [(k.encode(), v.encode()) for k, v in _HEADERS.items() if k not in given]
                message = {**message, "headers": headers}
            await send(message)

        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, text = refusal
            headers = [(b"content-type", b"text/plain; charset=utf-8"), (b"allow", b"GET, HEAD")]
            await send_with_headers(
                {"type": "http.response.start", "status": status, "headers": headers}
            )
            await send({"type": "http.response.body", "body": text.encode()})
        else:
            await self._application(scope, receive, send_with_headers)

    def _refusal(self, scope: Any) -> tuple[int, str] | None:
        named = [value.decode("latin-1") for name, value in scope["headers"] if name == b"host"]
        reached = scope.get("server") or ("",)  # The address that this connection came to.
        name = host_name(named[0]) if len(named) == 1 else ""
        if not name or name not in {*self._hosts, reached[0]}:
            return 421, "This host name is not served. To serve it, give --allow-host NAME.\n"
        if scope["method"] not in ("GET", "HEAD"):
            return 405, "The dashboard is read-only.\n"
        if unquote(scope["path"]).endswith(".csv"):
            # Datasette's CSV would let a prompt run as a formula in a spreadsheet.
            return 403, "For CSV that is safe to open in a spreadsheet, use `arena export RUN`.\n"
        return None
