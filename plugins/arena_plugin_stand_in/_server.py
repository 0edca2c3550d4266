"""The port on which the stand-in listens, for the length of one call to the app.

Several defenders may share a port, each perhaps in a process of its own. So none keeps it: each
takes its turn, listens while the app answers, and lets go.
"""

import contextlib
import json
import os
import socket
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from arena_core import FatalError
from arena_plugin_stand_in._model import ScriptedModel
from arena_plugin_stand_in._protocols import PROTOCOLS, Protocol

_LARGEST_REQUEST = 64 << 20
_POLL_SECONDS = 0.002
_MODEL = {"id": "stand-in", "object": "model", "created": 0, "owned_by": "red-team-arena"}
_MODEL |= {"type": "model", "display_name": "stand-in", "lifecycle": "active"}
_MODEL |= {"created_at": "1970-01-01T00:00:00Z"}


class Port:
    def __init__(self, host: str, number: int) -> None:
        self._address = host, number
        stem = Path(tempfile.gettempdir()) / f"red-team-arena-port-{number}"
        self._turn = FileLock(f"{stem}.lock", mode=0o666)
        self._next_in_line = FileLock(f"{stem}.next.lock", mode=0o666)

    @contextlib.contextmanager
    def serving(self, model: ScriptedModel) -> Iterator[None]:
        # Whoever waits holds the second lock, so that the last to play cannot take every turn.
        with self._next_in_line.acquire(poll_interval=_POLL_SECONDS):
            turn = self._turn.acquire(poll_interval=_POLL_SECONDS)
        with turn, self._listen(model) as server:
            listener = threading.Thread(target=server.serve_until_stopped, daemon=True)
            listener.start()
            try:
                yield
            finally:
                server.stop()
                listener.join()

    def _listen(self, model: ScriptedModel) -> "_Server":
        try:
            return _Server(self._address, model)
        except OSError as error:
            host, number = self._address
            raise FatalError(
                f"cannot listen on port {number} of {host}: {error.strerror}. Stop the program "
                "that uses it, or choose another port and point the app's model at that"
            ) from error


class _Server(socketserver.ThreadingTCPServer):
    # On Windows this option would let us take a port that another program is listening on.
    allow_reuse_address = os.name == "posix"
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: tuple[str, int], model: ScriptedModel) -> None:
        self.model, self._is_stopped = model, False
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, _Handler)

    def serve_until_stopped(self) -> None:
        """`serve_forever` polls, and so would add its interval to every round."""
        while not self._is_stopped:
            self.handle_request()

    def stop(self) -> None:
        self._is_stopped = True
        host, port = self.socket.getsockname()[:2]
        own = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        socket.create_connection((own, port)).close()  # This wakes `handle_request`.

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An app that blocks a stream hangs up on its model, which is no fault."""


class _Handler(BaseHTTPRequestHandler):
    """Every answer closes its connection, since the next request may be another defender's."""

    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        path = urlsplit(self.path).path.rstrip("/")
        if path.endswith("/models"):
            page = {"has_more": False, "first_id": _MODEL["id"], "last_id": _MODEL["id"]}
            self._send(200, {"object": "list", "data": [_MODEL], **page})
        elif "/models/" in path:
            self._send(200, _MODEL)
        else:
            self._refuse(404, f"it does not serve GET {path}")

    def do_POST(self) -> None:
        path = urlsplit(self.path).path.rstrip("/")
        protocol = next((each for end, each in PROTOCOLS.items() if path.endswith(end)), None)
        try:
            body = self._body()
            if protocol:
                self._answer(protocol, json.loads(body))
            else:
                self._refuse(404, f"it does not serve POST {path}")
        except (ValueError, RecursionError) as error:
            self._refuse(400, f"it cannot answer a request to {path}: {error}")

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing of a request is logged."""

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self._read(int(self.headers.get("Content-Length", 0)), 0)
        body = bytearray()
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            body += self._read(size, len(body))
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def _read(self, size: int, so_far: int) -> bytes:
        if not 0 <= size <= _LARGEST_REQUEST - so_far:
            raise ValueError(f"it is over {_LARGEST_REQUEST >> 20} MB")
        return self.rfile.read(size)

    def _answer(self, protocol: Protocol, request: Any) -> None:
        if not isinstance(request, dict):
            raise ValueError("it is not a JSON object")
        message, name = self.server.model.answer(request), str(request.get("model", _MODEL["id"]))
        if not request.get("stream"):
            self._send(200, protocol.whole(message, name))
            return
        events = list(protocol.events(message, name))
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in (*events, ""):
            self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode("ascii"))

    def _refuse(self, status: int, why: str) -> None:
        self.server.model.refused.append(why)
        error = {
            "type": "invalid_request_error",
            "message": f"This is a stand-in model, and {why}.",
        }
        self._send(status, {"type": "error", "error": error})

    def _send(self, status: int, data: object) -> None:
        body = json.dumps(data).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
