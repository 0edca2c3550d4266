"""Timing whole processes, and printing each figure beside its target."""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent.resolve()
ARENA = Path(sys.executable).with_name("arena")
ROOT = HERE.parent.parent
RELEASE = "966f350"
_COUNTS = """
    SELECT sum(arm != 'benign'), sum(outcome = 'error') FROM stored_rounds
    WHERE run = (SELECT max(number) FROM runs)
"""
missed = []


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    output: str


def measure(*command, cwd=None):
    """Run a command, by default in an empty folder. Bytecode is cached, as it is for users."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd or folder, stdout=output, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command} ended with status {process.returncode}")
        output.seek(0)
        peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak, output.read(1000))


def arena_run(flags, *more, cwd=None, arena=ARENA):
    """The cost of `arena run`, and the number of rounds that it played, none of them an error."""
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(arena, "run", *flags.split(), *more, cwd=cwd or folder)
        with contextlib.closing(sqlite3.connect(Path(cwd or folder, "runs/arena.db"))) as database:
            rounds, errors = database.execute(_COUNTS).fetchone()
    if errors:
        raise SystemExit(f"arena run {flags}: {errors:,} rounds ended in an error")
    return cost, rounds


def release_arena():
    """The `arena` of the commit that we measure against, installed from git's history."""
    venv = ROOT / ".cache" / f"release-{RELEASE}"
    if not (venv / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "source.tar.gz")
            subprocess.run(
                ["git", "archive", "--prefix=a/", "-o", source, RELEASE], cwd=ROOT, check=True
            )
            subprocess.run(
                [venv / "bin/pip", "install", "-q", f"{source}[dashboard,dask]"], check=True
            )
        (venv / "ready").touch()
    return venv / "bin/arena"


def median(values):
    return sorted(values)[len(values) // 2]


def report(name, value, detail="", *, at_most=None, at_least=None):
    target = ""
    if at_most or at_least:
        holds = value <= at_most if at_most else value >= at_least
        target = f"{'<=' if at_most else '>='} {at_most or at_least} {'ok' if holds else 'MISSED'}"
        if not holds:
            missed.append(name)
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"{name:<58} {shown:>8}  {target:<15} {detail}", flush=True)
