"""Noticing a server that answers one request twice.

On a kept connection the second answer passes for that of the next request. libcurl drops a
connection on which it finds one waiting, but tells nobody, and cannot see one that is yet to come.
Only plain HTTP can be looked into.
"""

import contextlib
import socket
import threading

_HEAD = len(b"HTTP/1.1 200")
# Servers send these statuses by themselves when they close an idle connection.
_FAREWELLS = (b"400", b"408")


def answer_waits(descriptor: int) -> bool:
    """Whether an answer waits on this idle connection."""
    connection = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, descriptor)
    try:
        return _is_answer(_peek(connection))
    finally:
        connection.detach()


class RetiredConnections:
    """Connections that get no more requests, so any answer that still comes is a second one."""

    def __init__(self) -> None:
        self._connections: list[socket.socket] = []
        self._lock = threading.Lock()

    def add(self, descriptor: int) -> None:
        with self._lock, contextlib.suppress(OSError):
            connection = socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM)
            self._connections.append(connection)
            connection.shutdown(socket.SHUT_WR)

    def answer_came(self) -> bool:
        if not self._connections:
            return False
        with self._lock:
            heard = {each: data for each in self._connections if (data := _peek(each)) is not None}
            for connection in heard:
                self._connections.remove(connection)
                connection.close()
        return any(map(_is_answer, heard.values()))

    def close(self) -> None:
        with self._lock:
            while self._connections:
                self._connections.pop().close()


def _peek(connection: socket.socket) -> bytes | None:
    """None while the connection is open and silent."""
    try:
        if connection.gettimeout():  # After socket.setdefaulttimeout, a read would wait.
            connection.setblocking(False)
        return connection.recv(_HEAD, socket.MSG_PEEK)
    except BlockingIOError:
        return None
    except OSError:
        return b""


def _is_answer(data: bytes | None) -> bool:
    return data is not None and data.startswith(b"HTTP/") and not data.endswith(_FAREWELLS)
