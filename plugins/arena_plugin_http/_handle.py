"""One of libcurl's handles, which keeps one connection and serves one thread at a time."""

import threading
from collections.abc import Mapping, Sequence

import pycurl


class Handle:
    def __init__(self, options: Mapping[int, object], max_bytes: int) -> None:
        self.curl = pycurl.Curl()
        self.socket = -1
        """The descriptor of the kept connection, if there is one."""
        self._max_bytes = max_bytes
        self._head: list[bytes] = []
        self._body = bytearray()
        self._aim: object = None
        for option, value in options.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.HEADERFUNCTION, self._head.append)
        self.curl.setopt(pycurl.WRITEFUNCTION, self._write)
        self.curl.setopt(pycurl.XFERINFOFUNCTION, lambda *_: None)

    def aim(
        self, method: str, url: str, headers: Sequence[str], seconds: float, data: bytes | None
    ) -> None:
        """Set up the next request. Most often only its body differs from the last one's."""
        has_body = data is not None or method in ("POST", "PUT")
        in_main_thread = threading.current_thread() is threading.main_thread()
        if (aim := (method, url, headers, seconds, has_body, in_main_thread)) != self._aim:
            self.curl.setopt(pycurl.URL, url.encode())
            self.curl.setopt(pycurl.HTTPHEADER, headers)
            self.curl.setopt(pycurl.TIMEOUT_MS, int(1000 * min(seconds, 1e6)) + 1)
            self.curl.setopt(pycurl.HTTPGET, True)
            self.curl.setopt(pycurl.NOBODY, method == "HEAD")
            self.curl.setopt(pycurl.CUSTOMREQUEST, method)
            # Ctrl-C reaches only the main thread, and only while libcurl calls back into Python.
            self.curl.setopt(pycurl.NOPROGRESS, not in_main_thread)
            self._aim = aim
        if has_body:
            self.curl.setopt(pycurl.POSTFIELDS, data or b"")

    def perform(self) -> tuple[int, bytes, bytes]:
        """The answer's status, head and body. One that is too long fails as a write error."""
        self.curl.perform()
        self.socket = self.curl.getinfo(pycurl.ACTIVESOCKET)
        return self.take_answer()

    def take_answer(self) -> tuple[int, bytes, bytes]:
        """As much of the answer as has come, also after `perform` failed."""
        answer = self.curl.getinfo(pycurl.RESPONSE_CODE), b"".join(self._head), bytes(self._body)
        self._head.clear()
        self._body.clear()
        return answer

    def _write(self, piece: bytes) -> int:
        self._body += piece
        return len(piece) if len(self._body) <= self._max_bytes else -1
