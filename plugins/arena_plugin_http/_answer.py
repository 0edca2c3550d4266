"""http.client's response, with a short cut for the commonest kind of head.

http.client reads headers with the e-mail parser, which is a fifth of the CPU of a whole call.
"""

import http.client
import re

_PLAIN_HEAD = re.compile(rb"HTTP/1\.1 200 [ -~]*\r\n((?:[\w-]+: [!-~][ -~]*\r\n){1,90})\r\n")


class Answer(http.client.HTTPResponse):
    def begin(self) -> None:
        if not self._begin_plainly():
            super().begin()

    def _begin_plainly(self) -> bool:
        """Take a 200 whose head came in one piece, with a length, on a kept connection."""
        head = _PLAIN_HEAD.match(self.fp.peek())
        if not head:
            return False
        lines = [line.split(": ", 1) for line in head[1].decode().splitlines()]
        fields = {name.lower(): value for name, value in reversed(lines)}
        length = fields.get("content-length", "")
        if (
            not (length.isdigit() and len(length) < 10)
            or "transfer-encoding" in fields
            or "close" in fields.get("connection", "").lower()
        ):
            return False
        self.fp.read(head.end())
        self.status, self.length, self.chunked, self.will_close = 200, int(length), False, False
        self.headers = http.client.HTTPMessage()
        for name, value in lines:
            self.headers.set_raw(name, value)
        return True
