"""Timing whole processes, and printing each figure beside its target."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent.resolve()
ARENA = Path(sys.executable).with_name("arena")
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


def arena_run(flags, *more, cwd=None):
    """The cost of `arena run`, and the number of rounds that it says it played."""
    cost = measure(ARENA, "run", *flags.split(), *more, cwd=cwd)
    rounds = cost.output.partition(" rounds, 0 errors")[0].rpartition("(")[2]
    return cost, int(rounds.replace(",", ""))


def median(values):
    return sorted(values)[len(values) // 2]


def report(name, value, detail="", *, at_most=None, at_least=None):
    target = ""
    if at_most or at_least:
        holds = value <= at_most if at_most else value >= at_least
        target = f"{'<=' if at_most else '>='} {at_most or at_least} {'ok' if holds else 'MISSED'}"
        missed.extend([name] * (not holds))
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"{name:<58} {shown:>8}  {target:<15} {detail}", flush=True)
