"""Fixtures for the tests on real packages."""

import contextlib
import os
import runpy
import socket
import subprocess
import time
from pathlib import Path

import pytest

PACKAGES = runpy.run_path(str(Path(__file__).with_name("packages.py")))


@pytest.fixture(scope="session")
def real_python():
    """`real_python("litellm")` is the interpreter that has those packages, with telemetry off."""
    os.environ.update(PACKAGES["OFFLINE"])
    return PACKAGES["python_with"]


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def running():
    """Keep a server of uvicorn's running in a folder, from when it says that it listens."""

    @contextlib.contextmanager
    def start(command, folder, **variables):
        env = os.environ | {"HOME": str(folder), "DO_NOT_TRACK": "1"} | variables
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
            try:
                deadline = time.monotonic() + 600
                while "Uvicorn running" not in (said := (folder / "log").read_text()):
                    assert process.poll() is None and time.monotonic() < deadline, said
                    time.sleep(0.2)
                yield
            finally:
                process.kill()
                process.wait()

    return start
