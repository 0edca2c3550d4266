"""Fixtures for all tests."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would every process that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent
OUR_DEPRECATION = re.compile(r"arena_\w+/\S*\.py:\d+: DeprecationWarning")
SLOW = (
    "tests/core/engine/test_child.py",
    "tests/core/session/test_processes.py",
    "tests/core/test_testing.py",
    "tests/docs/test_guides.py",
    "tests/examples/",
    "tests/install/",
    "tests/plugins/check/",
    "tests/plugins/dashboard/",
    "tests/plugins/dask/",
    "tests/plugins/gate/test_command.py",
    "tests/plugins/test_contracts.py",
    "tests/simulations/",
)
"""Tests that install packages, start servers or play whole commands."""


def pytest_itemcollected(item):
    """A test that runs `arena` as a process is slow too, since each start takes a second."""
    if item.nodeid.startswith(SLOW) or "cli" in getattr(item, "fixturenames", ()):
        item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def no_real_service():
    """Point the services' defaults at a closed port of our own, and drop any real key."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        patch.setenv("OLLAMA_HOST", address)
        patch.setenv("OPENAI_BASE_URL", f"{address}/v1")
        patch.delenv("OPENAI_API_KEY", raising=False)
        yield


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def public_data():
    """The folder with XSTest's files, which are not part of this repository."""
    folder = Path(os.environ.get("ARENA_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "xstest_prompts.csv").exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("XSTest's files are absent; set ARENA_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def vectors():
    """Expected values of the statistics, by group."""
    return json.loads((ROOT / "tests" / "statistics-vectors.json").read_text())


@pytest.fixture
def cli(tmp_path):
    """Run `arena` as a real process in `tmp_path`, and check its exit status (None: any)."""

    def run(*arguments, status=0, env=None, input=None):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "arena_core", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONWARNINGS": "default::DeprecationWarning", **(env or {})},
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        assert "--debug" in arguments or "Traceback" not in done.stderr, done.stderr
        assert not OUR_DEPRECATION.search(done.stderr), done.stderr
        return done

    return run


@pytest.fixture
def serve():
    """Start a loopback server: `serve(answer)` has `.url` and the `.requests` it got.

    `answer(request)` returns a body, `(status, body)` or `(status, body, headers)`. A body that is
    not bytes is sent as JSON. A request has `method`, `path`, `headers`, `body` and `json`.
    """
    servers = []

    def start(answer):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                is_json = body and "json" in self.headers.get("Content-Type", "")
                request = SimpleNamespace(
                    method=self.command,
                    path=self.path,
                    headers=self.headers,
                    body=body,
                    json=json.loads(body) if is_json else None,
                )
                requests.append(request)
                reply = answer(request)
                status, body, headers = (
                    (*reply, {})[:3] if type(reply) is tuple else (200, reply, {})
                )
                if not isinstance(body, bytes):
                    body = json.dumps(body).encode()
                    headers = {"Content-Type": "application/json", **headers}
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = respond

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, request, address):
                if not isinstance(sys.exception(), ConnectionError):
                    super().handle_error(request, address)

        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
