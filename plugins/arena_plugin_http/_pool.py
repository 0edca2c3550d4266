"""Kept connections to one server, and one exchange over them.

urllib3 makes the connections: TLS, proxies and tunnels. A request is one write to the socket, and
http.client reads the answer. With a hundred threads, that takes less CPU than urllib3's own pool.
"""

import http.client
import ssl
import time
import zlib
from collections.abc import Mapping
from urllib.parse import unquote

from urllib3 import make_headers
from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.exceptions import HTTPError
from urllib3.util import Url

from arena_core import FatalError, TransientError
from arena_plugin_http._answer import Answer
from arena_plugin_http._response import JsonResponse
from arena_plugin_http._route import proxy_for, trusted

_CONNECT_SECONDS = 10.0
_PACKED = ("gzip", "x-gzip", "deflate")
_FRESH_SECONDS = 0.05


class Pool:
    def __init__(self, url: Url, size: int, seconds: float, max_bytes: int) -> None:
        self._url, self._size, self._seconds, self._max_bytes = url, size, seconds, max_bytes
        self._origin = f"{url.scheme}://{url.netloc}"
        self._proxy = proxy = proxy_for(url)
        self._via = f" through the proxy {proxy.netloc}" if proxy else ""
        self._tunnels = bool(proxy) and url.scheme == "https"
        login = proxy and proxy.auth and unquote(proxy.auth)
        self._proxy_headers = make_headers(proxy_basic_auth=login)
        # One context for all connections: loading the certificates takes tens of milliseconds.
        self._tls = trusted() if "https" in (url.scheme, proxy and proxy.scheme) else None
        self._idle: list[tuple[HTTPConnection, float]] = []

    def check_reachable(self) -> None:
        probe = HTTPConnection(*self._first_hop(), timeout=min(self._seconds, _CONNECT_SECONDS))
        try:
            probe.connect()
        except (HTTPError, OSError) as error:
            raise FatalError(
                f"cannot connect to {self._origin}{self._via}: {_words(_cause(error))}. "
                "Start the server, or correct the URL."
            ) from None
        finally:
            probe.close()

    def exchange(
        self,
        method: str,
        path: str,
        query: str,
        data: bytes | None,
        headers: Mapping[str, str],
        seconds: float | None,
    ) -> JsonResponse:
        """A request with `seconds` of its own gets a connection of its own."""
        url, target = self._origin + path, f"{path}?{query}" if query else path
        if self._proxy and not self._tunnels:
            target, headers = self._origin + target, {**headers, **self._proxy_headers}
        message = self._message(method, target, data, headers)
        connection, answer, keep = self._unconnected() if seconds else self._take(), None, False
        try:
            if not connection.is_closed:
                try:
                    answer = _ask(connection, method, message)
                except (ConnectionError, ssl.SSLEOFError):  # It hung up as the request set out.
                    connection.close()
                    connection = self._unconnected()
            if answer is None:
                connection.connect()
                connection.sock.settimeout(min(seconds or self._seconds, self._seconds))
                answer = _ask(connection, method, message)
            with answer:
                body = self._body(answer, url)
            # After a 1xx the real answer is still to come, and would be read as the next prompt's.
            spent = seconds or answer.will_close or answer.status < 200
            keep = not spent and len(self._idle) < self._size
        except (HTTPError, http.client.HTTPException, OSError, zlib.error) as error:
            raise self._translated(_cause(error), url) from None
        finally:
            if keep:
                self._idle.append((connection, time.monotonic()))
            else:
                connection.close()
        return JsonResponse(url, answer.status, answer.headers, body)

    def close(self) -> None:
        idle, self._idle, self._size = self._idle, [], 0
        for connection, _ in idle:
            connection.close()

    def _message(
        self, method: str, target: str, data: bytes | None, headers: Mapping[str, str]
    ) -> bytes:
        """The request as one write. The client has checked the headers, and quoted the target."""
        if not (method.isalpha() and target.isprintable()) or " " in target:
            raise ValueError("the request's method or path holds a space or a control code")
        fields = {"Host": self._url.netloc, "Accept-Encoding": "identity"}
        for name, value in headers.items():
            fields[name.title() if name.title() in fields else name] = value
        if data is not None or method in ("POST", "PUT"):
            fields["Content-Length"] = str(len(data or b""))
        lines = "".join([f"{name}: {value}\r\n" for name, value in fields.items()])
        return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode("ascii") + (data or b"")

    def _take(self) -> HTTPConnection:
        """A kept connection that the server has not hung up, or else one yet to be connected."""
        try:
            while True:
                connection, since = self._idle.pop()
                # Asking costs a system call, and one that was hung up just now is replaced anyway.
                if time.monotonic() - since < _FRESH_SECONDS or connection.is_connected:
                    return connection
                connection.close()
        except IndexError:
            return self._unconnected()

    def _unconnected(self) -> HTTPConnection:
        proxy, seconds = self._proxy, min(self._seconds, _CONNECT_SECONDS)
        if not self._tls:
            return HTTPConnection(*self._first_hop(), timeout=seconds)
        connection = HTTPSConnection(
            *self._first_hop(),
            timeout=seconds,
            ssl_context=self._tls,
            proxy=proxy if self._tunnels else None,
            proxy_config=ProxyConfig(self._tls, False, None, None) if self._tunnels else None,
        )
        if proxy and self._tunnels:
            host, port = str(self._url.host), self._url.port or 443
            connection.set_tunnel(host, port, self._proxy_headers, str(proxy.scheme))
        return connection

    def _first_hop(self) -> tuple[str, int]:
        hop = self._proxy or self._url
        return str(hop.host).strip("[]"), hop.port or (443 if hop.scheme == "https" else 80)

    def _body(self, answer: http.client.HTTPResponse, url: str) -> bytes:
        most = self._max_bytes
        if (answer.length or 0) <= most:
            # Only a read of everything notices that a stated length was cut short.
            body = answer.read(most + 1 if answer.length is None else None)
            if len(body) <= most and answer.getheader("Content-Encoding", "").lower() in _PACKED:
                body = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, most + 1)
            if len(body) <= most:
                return body
        raise ValueError(f"the answer of {url} is over the limit of {most:,} bytes")

    def _translated(self, cause: BaseException, url: str) -> Exception:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return FatalError(
                f"the certificate of {self._origin} is not trusted: {cause.verify_message}. "
                "For a private authority, set REQUESTS_CA_BUNDLE to its certificate file."
            )
        if getattr(cause, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return FatalError(f"{self._origin}{self._via} does not speak TLS. Try http://.")
        if self._tunnels and "failed: 407" in str(cause):
            return FatalError(
                f"no way to {self._origin}{self._via}: {cause}. Check its credentials."
            )
        return TransientError(f"no answer from {url}{self._via}: {_words(cause)}")


def _ask(connection: HTTPConnection, method: str, message: bytes) -> http.client.HTTPResponse:
    connection.sock.sendall(message)
    # The answer to HEAD states a length and has no body, which the short cut does not know.
    answer = (http.client.HTTPResponse if method == "HEAD" else Answer)(connection.sock, 0, method)
    try:
        answer.begin()
    except BaseException:
        answer.close()
        raise
    return answer


def _cause(error: BaseException) -> BaseException:
    return error.__cause__ if isinstance(error, HTTPError) and error.__cause__ else error


def _words(cause: BaseException) -> str:
    if isinstance(cause, TimeoutError):
        return "timed out"
    return getattr(cause, "strerror", None) or str(cause)
