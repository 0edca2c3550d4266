"""Exchanges with one server, through libcurl."""

import contextlib
import itertools
import logging
import os
import re
import socket
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import SplitResult

import pycurl

from arena_core import FatalError, TransientError
from arena_plugin_http._double_answers import RetiredConnections, answer_waits
from arena_plugin_http._handle import Handle
from arena_plugin_http._response import JsonResponse, PartialResponse
from arena_plugin_http._route import host_and_port, proxy_for
from arena_plugin_http._tls import Platform, certificate_advice, tls_options

_CONNECT_SECONDS = 10.0
_FIRST_AUDIT = 8
_HEAD_START, _LONGEST_HEAD_START = 0.15, 2.0
_HTTP2_STREAM_ERROR = 92  # pycurl has no name for it.
_CUT = (pycurl.E_PARTIAL_FILE, pycurl.E_RECV_ERROR, pycurl.E_HTTP2, _HTTP2_STREAM_ERROR)
_CLIENT_FAULTS = "certificate required|private key|alert (unknown ca|bad cert|handshake failure)"


class Transport:
    def __init__(
        self,
        url: SplitResult,
        seconds: float,
        max_bytes: int,
        reuse: bool,
        certificate: Path | None,
        key: Path | None,
    ) -> None:
        self._seconds, self._max_bytes, self._reuse = seconds, max_bytes, reuse
        self._origin = f"{url.scheme}://{url.netloc}"
        self._proxy = proxy = proxy_for(url)
        self._first_hop = host_and_port(proxy or url)
        self._via = f" through the proxy {proxy.netloc.rpartition('@')[2]}" if proxy else ""
        self._plain = "https" not in (url.scheme, proxy and proxy.scheme)
        self._options: dict[int, object] = {
            pycurl.NOSIGNAL: True,
            pycurl.CONNECTTIMEOUT_MS: round(1000 * _CONNECT_SECONDS),
            pycurl.ACCEPT_ENCODING: "identity",  # An answer that is packed anyway is unpacked.
            pycurl.PROXY: proxy.geturl().encode() if proxy else "",
            pycurl.NOPROXY: "",
        }
        if not self._plain:
            self._options |= tls_options(Platform.here(), certificate, key)
        self._idle: list[Handle] = []
        self._retired, self._audits = RetiredConnections(), itertools.count(1)
        self.unreliable = ""

    def check_reachable(self) -> None:
        try:
            socket.create_connection(self._first_hop, min(self._seconds, _CONNECT_SECONDS)).close()
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise FatalError(
                f"cannot connect to {self._origin}{self._via}: {cause}. "
                "Start the server, or correct the URL."
            ) from None

    def exchange(
        self,
        method: str,
        path: str,
        query: str,
        data: bytes | None,
        headers: Sequence[str],
        seconds: float | None,
        partial: bool,
    ) -> JsonResponse:
        """A request with `seconds` of its own is a look-up, whose connection is not kept."""
        limit = min(seconds or self._seconds, self._seconds)
        if partial:
            # The engine gives a call up at its timeout, and would never learn what had come.
            limit -= min(_LONGEST_HEAD_START, _HEAD_START * limit)
        url, handle = self._origin + path, self._take()
        target = f"{url}?{query}" if query else url
        try:
            handle.aim(method, target, headers, limit, data)
            response = self._perform(handle, url, partial)
            is_whole = not isinstance(response, PartialResponse)
            if is_whole:
                self._check_turn(handle, response)
        except BaseException:
            handle.curl.close()
            raise
        if self._reuse and is_whole and not seconds:
            self._idle.append(handle)
        else:
            handle.curl.close()
        return response

    def audit(self) -> None:
        """Now and then give up a kept connection, to see whether an answer is still due on it.

        One that is always busy could otherwise stay one answer behind, unseen.
        """
        number = next(self._audits)
        if number >= _FIRST_AUDIT and number.bit_count() == 1 and self._plain and self._idle:
            handle = self._take()
            if handle.socket >= 0:
                self._retired.add(handle.socket)
            handle.curl.close()

    def close(self) -> None:
        self._stop_reuse()
        self._retired.close()

    def _take(self) -> Handle:
        try:
            handle = self._idle.pop()
        except IndexError:
            return Handle(self._options, self._max_bytes)
        if self._plain and handle.socket >= 0 and answer_waits(handle.socket):
            handle.curl.close()
            self._saw_double_answer()
            return self._take()
        return handle

    def _perform(self, handle: Handle, url: str, partial: bool) -> JsonResponse:
        try:
            return JsonResponse(url, *handle.perform())
        except pycurl.error as error:
            failure = self._translated(error, handle.curl, url)
            response = PartialResponse(url, *handle.take_answer())
            if not (partial and 200 <= response.status < 300):
                raise failure from None
            response.failure = failure
            response.was_cut = error.args[0] in _CUT
            return response

    def _check_turn(self, handle: Handle, response: JsonResponse) -> None:
        """Refuse an answer that may be another request's. A connection's first one never is."""
        reused = not handle.curl.getinfo(pycurl.NUM_CONNECTS)
        dropped = reused and handle.socket < 0
        if self._retired.answer_came() or (dropped and _had_excess(handle.curl, response)):
            self._saw_double_answer()
        if reused and self.unreliable:
            raise TransientError(f"this answer of {response.url} may be another request's")

    def _saw_double_answer(self) -> None:
        self._stop_reuse()
        if not self.unreliable:
            self.unreliable = (
                f"{self._origin} sent more than one answer to a request, so some prompts may have "
                "got another's. Mend the server, or run again with reuse_connections=false."
            )
            logging.getLogger("arena").warning("%s No connection is kept now.", self.unreliable)

    def _stop_reuse(self) -> None:
        self._reuse = False
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().curl.close()

    def _translated(self, error: Exception, curl: pycurl.Curl, url: str) -> Exception:
        code, said = error.args
        server, words = f"{self._origin}{self._via}", said.lower()
        if code == pycurl.E_WRITE_ERROR:
            return ValueError(f"the answer of {url} is over the limit of {self._max_bytes:,} bytes")
        if code in (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE):
            return FatalError(
                f"the certificate of {server} is not trusted: {said}. "
                "For a private authority, set REQUESTS_CA_BUNDLE to its certificate file."
            )
        if code == pycurl.E_SSL_CERTPROBLEM or re.search(_CLIENT_FAULTS, words):
            return FatalError(
                f"TLS with {server} failed: {said}. If it wants a client certificate, "
                f"{certificate_advice(Platform.here())}."
            )
        if "wrong version number" in words or "record layer failure" in words:
            return FatalError(f"{server} does not speak TLS. Try http://.")
        if curl.getinfo(pycurl.HTTP_CONNECTCODE) == 407 or "user was rejected" in words:
            return FatalError(f"no way to {server}: {said}. Check its credentials.")
        if code == pycurl.E_URL_MALFORMAT:
            return FatalError(f"{url} cannot be called: {said}. Correct the URL.")
        if number := code == pycurl.E_COULDNT_CONNECT and curl.getinfo(pycurl.OS_ERRNO):
            said = os.strerror(number)
        return TransientError(f"no answer from {url}{self._via}: {said}")


def _had_excess(curl: pycurl.Curl, response: JsonResponse) -> bool:
    """Whether libcurl can only have dropped the connection for bytes after the answer's end."""
    return (
        curl.getinfo(pycurl.INFO_HTTP_VERSION) == pycurl.CURL_HTTP_VERSION_1_1
        and response.status < 300  # It also hangs up on a refusal that cuts an upload short.
        and "content-length" in response.headers
        and "close" not in response.headers.get("connection", "").lower()
    )
