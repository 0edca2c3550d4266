"""The cluster that `--executor dask` starts by itself."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from arena_core import Arena, InputError

# Python calls this before a socket is used, so an outside address is noted and never reached.
FENCE = """
import sys
def fence(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        if isinstance(address := arguments[1], tuple) and address[0] not in ("127.0.0.1", "::1"):
            print("outside loopback:", address, file=sys.stderr)
            raise PermissionError(address)
sys.addaudithook(fence)
"""


@pytest.fixture
def start(tmp_path, gated):
    """Start `arena run` as a terminal does, and return once its workers are inside a call."""
    drivers = []

    def start(workers):
        (tmp_path / "fence").mkdir()
        (tmp_path / "fence" / "sitecustomize.py").write_text(FENCE)
        flags = "--experiment=category --rounds=4 --benign=10 --writers=none --defenders=python"
        command = [sys.executable, "-P", "-m", "arena_core", "run", *flags.split()]
        command += ["--executor=dask", f"--set=dask.workers={workers}"]
        gated.close()
        driver = psutil.Popen(
            [*command, f"--set=python.target={gated.target}"],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(tmp_path / "fence")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        drivers.append(driver)
        gated.wait_for(workers)
        return driver

    yield start
    for driver in drivers:
        if driver.poll() is None:
            driver.kill()


def test_it_stays_on_loopback_and_ctrl_c_leaves_nothing(start, gated, arena, essence, tmp_path):
    driver = start(2)
    children = driver.children(recursive=True)
    assert {child.pid for child in children} == gated.processes()
    sockets = [each for process in (driver, *children) for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    os.killpg(driver.pid, signal.SIGINT)
    output, errors = driver.communicate(timeout=120)
    assert driver.returncode == 130
    assert not [child for child in children if child.is_running()]
    assert "--resume" in output + errors
    assert not [
        word for word in ("Traceback", "distributed", "Warning", "loopback") if word in errors
    ]
    gated.open()
    resumed = Arena(out=tmp_path / "runs", executor="local").resume("latest")
    assert essence(resumed) == essence(arena(**gated.settings).run())


def test_a_dead_process_is_replaced_and_none_outlives_the_driver(start, gated):
    driver = start(1)
    driver.children()[0].kill()
    gated.wait_for(2)
    driver.kill()
    # The worker holds the other end of the pipe, which therefore ends only when the worker does.
    _, errors = driver.communicate(timeout=120)
    assert "was lost" in errors
    assert "Traceback" not in errors


def test_a_missing_extra_says_what_to_install(arena, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install 'red-team-arena\[dask\]'"):
        arena({}).run()


@pytest.mark.parametrize("options", [{"workers": 0}, {"wait": 0}, {"address": "http://127.0.0.1"}])
def test_bad_options(arena, options):
    with pytest.raises(InputError, match=f"dask: {next(iter(options))} "):
        arena(options).run()
