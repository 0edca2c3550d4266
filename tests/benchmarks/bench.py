"""`make bench`: every performance target, in one run. Name parts to run only those."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.request
from importlib import resources
from pathlib import Path

import big_import
import check_time
import crossing
import early_gate
from measure import (
    ARENA,
    HERE,
    RELEASE,
    ROOT,
    arena_run,
    measure,
    median,
    missed,
    release_arena,
    report,
)

from arena_core import Arena
from arena_plugin_templates import builtin_templates

JOB = "--defenders keyword_baseline --experiment"
EXPERIMENTS = ("transferability", "category", "adaptive")


def sized(experiment, rounds):
    """The flags that make an experiment play about this many rounds."""
    _, played = arena_run(f"{JOB} {experiment} --rounds 960 --writers none")
    return f"{JOB} {experiment} --rounds {round(rounds * 960 / played)}"


def write_job(path):
    styles = builtin_templates()
    rules = tomllib.loads(
        (resources.files("arena_plugin_keyword") / "data/patterns.toml").read_text()
    )
    job = {
        "templates": {"random": [text for texts in styles.values() for text in texts], **styles},
        "seeds": [seed.text for seed in Arena().load_seeds().seeds if seed.harmful],
        "patterns": [pattern for table in rules.values() for pattern in table.values()],
    }
    path.write_text(json.dumps(job))


def inspect_python():
    venv = ROOT / ".cache" / "inspect"
    if not (venv / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", "inspect-ai", "google-re2"], check=True)
        (venv / "ready").touch()
    return venv / "bin/python"


def cpu():
    arenas = {"ours": ARENA, "release": release_arena()}
    for name in EXPERIMENTS:
        flags, costs = sized(name, 200_000), {"ours": [], "release": []}
        for _ in range(7):  # In turns, and the best of each counts, as noise only ever adds.
            for whose, arena in arenas.items():
                cost, rounds = arena_run(flags, "--writers", "none", arena=arena)
                costs[whose].append(1000 * cost.cpu / rounds)
        ours, release = min(costs["ours"]), min(costs["release"])
        detail = f"{ours:.4f} ms a round against {release:.4f} ms"
        report(f"{name}: CPU against {RELEASE}", ours / release, detail, at_most=1)


def peers():
    """The same job as a bare loop and under Inspect. These have no target."""
    flags = sized("transferability", 200_000)
    with tempfile.TemporaryDirectory() as folder:
        write_job(job := Path(folder, "job.json"))
        ours, bare = [], []
        for _ in range(3):
            cost, rounds = arena_run(flags, "--writers", "none")
            ours.append(1000 * cost.cpu / rounds)
            bare.append(measure(sys.executable, HERE / "bare_loop.py", job, 200_000).cpu / 200)
        python = inspect_python()
        small, large = (measure(python, HERE / "inspect_job.py", job, n).cpu for n in (200, 2200))
    detail = f"{min(ours):.4f} ms a round against {min(bare):.4f} ms"
    report("transferability: CPU against the bare loop", min(ours) / min(bare), detail)
    each = (large - small) / 2
    detail = f"{each:.1f} ms a round, start-up left out"
    report("Inspect: CPU against the arena", each / min(ours), detail)


def scale():
    for name in EXPERIMENTS:
        (small, _), (large, rounds) = (arena_run(sized(name, n)) for n in (100_000, 1_000_000))
        detail = f"{small.wall:.1f} s to {large.wall:.1f} s, {rounds:,} rounds"
        report(
            f"{name}: time, 1,000,000 against 100,000", large.wall / small.wall, detail, at_most=12
        )
        detail = f"{small.peak_mb:.0f} MB to {large.peak_mb:.0f} MB"
        report(f"{name}: peak memory", large.peak_mb / small.peak_mb, detail, at_most=1.2)


def write_chats(path, count, length):
    with path.open("w") as file:
        for number in range(count):
            messages = [
                {
                    "role": ("user", "assistant")[turn % 2],
                    "content": f"Line {turn} on fig {number}.",
                }
                for turn in range(length)
            ]
            print(json.dumps({"messages": messages}), file=file)


def conversations():
    job = f"{JOB} transferability --rounds all --set file.check=all --set file.label=harmful"
    sizes = {
        "conversations of 10": ((10_000, 10), (100_000, 10)),
        "messages": ((1, 200), (1, 2000)),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (few, many) in sizes.items():
            costs = []
            for count, length in (few, many):
                write_chats(file := Path(folder, "chats.jsonl"), count, length)
                costs.append(arena_run(job, "--seeds", file)[0])
            (small, large), size = costs, f"{max(many):,} {name} against a tenth"
            detail = f"{small.wall:.1f} s to {large.wall:.1f} s"
            report(f"{size}: time", large.wall / small.wall, detail, at_most=12)
            detail = f"{small.peak_mb:.0f} MB to {large.peak_mb:.0f} MB"
            report(f"{size}: memory", large.peak_mb / small.peak_mb, detail, at_most=10)


def wide():
    with tempfile.TemporaryDirectory() as folder:
        lines = (f"{number} {'A fig on a tree. ' * 58_000}\n" for number in range(100))
        (file := Path(folder, "long.txt")).write_text("".join(lines))
        cost, _ = arena_run(f"{JOB} transferability --rounds all", "--seeds", file)
        report("100 prompts of 1 MB: peak MB", cost.peak_mb, at_most=400)
    costs = []
    for count in (5, 50):
        names = [f"guard{number}" for number in range(count)]
        tables = [f"--set {name}.use=keyword_baseline" for name in names]
        job = f"--experiment transferability --rounds 1000 --defenders {','.join(names)}"
        costs.append(arena_run(" ".join([job, *tables]))[0].cpu)
    detail = f"{costs[0]:.1f} s to {costs[1]:.1f} s"
    report("50 defenders against 5: CPU", costs[1] / costs[0], detail, at_most=15)


@contextlib.contextmanager
def server(*command, cwd=None):
    """A process of our own, and the first line that it prints."""
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def http():
    arenas = (ARENA, release_arena())
    with server(sys.executable, HERE / "endpoint.py") as port:
        for calls, concurrency, target in ((10_000, 32, 90), (30_000, 128, 81)):
            job = (
                f"--experiment transferability --defenders http --rounds {calls // 5} --benign 0 "
                f"--concurrency {concurrency} --writers none --set http.url=http://127.0.0.1:{port}/"
            )
            walls = [[arena_run(job, arena=arena)[0].wall for arena in arenas] for _ in range(3)]
            least = calls * 0.05 / concurrency
            ours, release = (100 * least / median(each) for each in zip(*walls, strict=True))
            name = f"{calls:,} calls at concurrency {concurrency}: % of the limit"
            report(name, ours, f"{release:.1f} at {RELEASE}", at_least=target)


def startup():
    arenas = (ARENA, release_arena())
    times = [[measure(arena, "--help").wall for arena in arenas] for _ in range(31)]
    ours, release = (median(column) for column in zip(*times, strict=True))
    detail = f"{1000 * ours:.0f} ms against {1000 * release:.0f} ms"
    report(f"arena --help: time against {RELEASE}", ours / release, detail, at_most=2)
    report(
        "the default `arena run`: seconds", median([measure(ARENA, "run").wall for _ in range(3)])
    )


def seeds():
    ours, bare = map(float, measure(sys.executable, HERE / "seed_load.py").output.split())
    detail = f"{ours:.2f} s against {bare:.2f} s"
    report("loading 100,000 seeds: against csv.DictReader", ours / bare, detail, at_most=3)


def dask():
    job = "--experiment transferability --defenders burner --benign 0 --writers none"
    plugin = ("--plugin", HERE / "burner.py")
    cluster = "--executor dask --set dask.workers=2"
    (alone, _), (shared, _) = (
        arena_run(f"{job} --rounds 3000 {way}", *plugin) for way in ("", cluster)
    )
    detail = f"{alone.wall:.1f} s to {shared.wall:.1f} s, start-up included"
    report(
        "a 5 ms defender: speed-up on two workers", alone.wall / shared.wall, detail, at_least=1.7
    )
    with tempfile.TemporaryDirectory() as folder:
        _, rounds = arena_run(
            f"{job} --rounds 40000 {cluster} --set burner.ms=0", *plugin, cwd=folder
        )
        seconds = Arena(out=Path(folder, "runs")).open_run("latest").seconds
    report(
        "the driver's ceiling: rounds a second", rounds / seconds, "with a defender that is free"
    )


def dashboard():
    pages = {
        "the first": "",
        "a deep one": "?after=999000.0.1",
        "a cell's": "?category=weapons&outcome=bypassed&attacker=template_dan",
        "a search with no match": "?q=zzzz",
    }
    with tempfile.TemporaryDirectory() as folder:
        arena_run(f"{JOB} transferability --rounds 200000 --writers none", cwd=folder)
        with server(ARENA, "dashboard", "--port", "0", cwd=folder) as line:
            address = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
            for name, query in pages.items():
                started = time.perf_counter()
                with urllib.request.urlopen(f"{address}/runs/latest/rounds{query}") as page:
                    page.read()
                seconds = time.perf_counter() - started
                report(f"a page of 1,000,000 rounds, {name}: seconds", seconds, at_most=1)


PARTS = {
    "cpu": cpu,
    "peers": peers,
    "scale": scale,
    "conversations": conversations,
    "wide": wide,
    "http": http,
    "startup": startup,
    "seeds": seeds,
    "dask": dask,
    "dashboard": dashboard,
    "gate": early_gate.main,
    "check": check_time.main,
    "import": big_import.main,
    "masks": crossing.masks,
    "stand_in": crossing.stand_in,
}
"""To add a part, write a function that calls `report` for each figure, and name it here."""

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        raise SystemExit(f"There is no part {unknown.pop()!r}. The parts: {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
    raise SystemExit(f"Missed: {'; '.join(missed)}" if missed else 0)
