"""A real scheduler and real workers, each a process of its own, on loopback."""

import json
import os
import subprocess
import sys
import time

import pytest

from arena_core import Arena

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PLUGIN = """
import os, pathlib
from arena_core import Decision, Defender, hookimpl

class Noting(Defender):
    def __init__(self, folder: str = ""):
        self.note = pathlib.Path(folder, str(os.getpid()))
    def open(self):
        self.note.write_text("open")
    def close(self):
        self.note.write_text("closed")
    def defend(self, prompt):
        return Decision(True)

@hookimpl
def arena_defenders():
    return {__name__: Noting}
"""


def install(folder, name, version):
    """A distribution with one defender, for whoever has `folder` on their path."""
    (info := folder / f"{name}-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(f"[arena.plugins]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(PLUGIN)
    return folder


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Cluster:
    def __init__(self, folder):
        self.folder, self.scheduler, self.workers = folder, None, []
        self.site = install(folder / "site", "noting", "1.0")

    def start(self, module, *arguments):
        environment = {"PYTHONPATH": str(self.site), "WORKERS_KEY": "only-on-the-workers"}
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", f"distributed.cli.{module}", *arguments, *LOOPBACK],
                cwd=self.folder,
                env={**os.environ, **environment, "DASK_TEMPORARY_DIRECTORY": str(self.folder)},
                stdout=log,
                stderr=log,
            )

    def add_worker(self):
        self.workers.append(self.start("dask_worker", self.address, "--no-nanny", "--nthreads=1"))

    def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()

    def mend(self):
        if not self.scheduler or self.scheduler.poll() is not None:
            self.stop()
            (file := self.folder / "scheduler.json").unlink(missing_ok=True)
            self.scheduler = self.start("dask_scheduler", "--port=0", f"--scheduler-file={file}")
            until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
        while len(self.workers) < 2:
            self.add_worker()
        self.options = {"address": self.address, "workers": 2, "wait": 120}

    def stop(self):
        while self.workers:
            self.kill_worker()
        if self.scheduler:
            self.scheduler.kill()
            self.scheduler.wait()


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(shared_cluster):
    """Two workers of one thread each. What an earlier test killed is replaced."""
    shared_cluster.mend()
    return shared_cluster


@pytest.fixture(name="until")
def until_fixture():
    return until


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Install a plugin for this process only."""
    return lambda name, version: monkeypatch.syspath_prepend(
        install(tmp_path / "site", name, version)
    )


@pytest.fixture
def arena(tmp_path):
    """A small arena: on Dask if given its options, and local if not."""

    def make(dask=None, options=(), out="runs", **settings):
        settings = {"experiment": "category", "rounds": 4, "benign": 10, **settings}
        options = {**dict(options), **({} if dask is None else {"dask": dask})}
        executor = "local" if dask is None else "dask"
        return Arena(
            out=tmp_path / out, executor=executor, options=options, writers="none", **settings
        )

    return make


@pytest.fixture
def essence():
    """The rounds and results, without what may differ between two runs."""

    def of(results):
        varying = ("run_id", "folder", "config", "timing")
        return [
            (
                [round._replace(latency_ms=None) for round in result.run.rounds()],
                {key: value for key, value in result.report.data.items() if key not in varying},
            )
            for result in results
        ]

    return of


@pytest.fixture
def gated(tmp_path):
    """A `python` defender that notes each process it runs in, and waits there while shut."""

    class Gate:
        def __init__(self):
            self.folder, self.shut = tmp_path / "gate", tmp_path / "shut"
            self.folder.mkdir()
            (file := tmp_path / "gated.py").write_text(
                "import os, pathlib, time\n"
                "def check(prompt):\n"
                f"    pathlib.Path({str(self.folder)!r}, str(os.getpid())).touch()\n"
                f"    while os.path.exists({str(self.shut)!r}): time.sleep(0.02)\n"
                "    return len(prompt) % 7 / 7\n"
            )
            self.target = f"{file}:check"
            self.settings = {"defenders": "python", "options": {"python": {"target": self.target}}}

        def close(self):
            for file in self.folder.iterdir():
                file.unlink()
            self.shut.touch()

        def open(self):
            self.shut.unlink(missing_ok=True)

        def processes(self):
            return {int(file.name) for file in self.folder.iterdir()}

        def wait_for(self, count):
            until(lambda: len(self.processes()) >= count)

    gate = Gate()
    yield gate
    gate.open()
