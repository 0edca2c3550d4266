"""Real `arena` processes: signals, kills, a full disk, and sharing a database."""

import contextlib
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

SLOW = """
[experiments.probe]
turns = 3
[banks.toys]
benign = 10
[defenders.coin]
delay = 0.02
concurrency = 4
talks = true
[defenders.other]
use = "coin"
salt = "x"
[judges.umpire]
delay = 0.002
concurrency = 2
"""


@pytest.fixture
def launch(tmp_path, toy_config):
    """Start `arena run`, and return once it has made `calls` more calls to the slow defender."""
    toy_config(SLOW, defenders="coin,other", judge="umpire", rounds=250)
    log, started = tmp_path / "calls", []
    log.touch()

    def start(*arguments, calls):
        wanted = log.read_text().count("coin ") + calls
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "arena_core", "run", *arguments],
            cwd=tmp_path,
            env={**os.environ, "TOY_CALLS": str(log)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        while log.read_text().count("coin ") < wanted and process.poll() is None:
            time.sleep(0.005)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


def outcome(done):
    [results] = json.loads(done.stdout)
    with open(f"{results['folder']}/rounds.jsonl") as file:  # noqa: PTH123
        rounds = file.read()
    varying = ("run_id", "folder", "config", "timing")
    return rounds, {key: value for key, value in results.items() if key not in varying}


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_run_killed_at_random_points_ends_as_an_unbroken_one(
    launch, cli, tmp_path, monkeypatch, journal
):
    monkeypatch.setenv("ARENA_JOURNAL", journal)
    chance, arguments = random.Random(journal), ()
    for _ in range(4):
        process = launch(*arguments, calls=chance.randint(1, 110))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        arguments = ("--resume", "latest")
    with contextlib.closing(sqlite3.connect(tmp_path / "runs" / "arena.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert database.execute("PRAGMA journal_mode").fetchone() == (journal,)
        assert 0 < database.execute("SELECT played FROM runs").fetchone()[0] < 520
    resumed = outcome(cli("run", "--resume", "latest", "--json"))
    assert resumed == outcome(
        cli("run", "--json", "--out", "whole", "--set", "coin.concurrency=32")
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_partial_report_and_the_command_that_continues(
    launch, cli, tmp_path, number
):
    process = launch("--out", "my runs", calls=40)
    process.send_signal(number)
    _, advice = process.communicate()
    assert (process.returncode, "Ctrl-C again" in advice) == (130, True), advice
    [file] = tmp_path.glob("my runs/*/results.json")
    results = json.loads(file.read_text())
    assert (results["status"], results["stopped"]) == ("partial", "it was interrupted")
    assert results["total_rounds"] >= 30
    assert f"arena run --resume {results['run_id']} --out 'my runs'\n" in advice
    cli("run", "--resume", file.parent, "--set", "coin.concurrency=32")
    assert json.loads(file.read_text())["status"] == "complete"


def test_a_signal_ends_an_inline_call_that_hangs(launch, toy_config):
    toy_config("[defenders.coin]\ndelay = 3600")
    process = launch(calls=1)
    process.terminate()
    assert process.wait(120) == 130


def test_two_processes_share_a_database_but_not_a_run(launch, cli, toy_config):
    toy_config()
    process = launch("--set", "coin.delay=3600", calls=1)
    [listed] = json.loads(cli("runs", "--json").stdout)
    assert listed["running"]
    assert "another process is playing" in cli("run", "--resume", "latest", status=2).stderr
    others = [launch("--rounds", "3000", calls=0) for _ in range(2)]
    assert [(other.communicate()[1], other.returncode) for other in others] == [("", 0)] * 2
    process.kill()
    process.wait()
    listed = json.loads(cli("runs", "--json").stdout)
    assert [(run["played"], run["running"]) for run in listed] == [(0, False), *[(3000, False)] * 2]


def test_a_full_disk_stops_the_run_whole_and_resumable(cli, toy_config, tmp_path):
    resource = pytest.importorskip("resource")
    toy_config(rounds=20_000)
    full = subprocess.run(
        [sys.executable, "-P", "-m", "arena_core", "run"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 3, full.stderr
    assert "the database cannot be written" in full.stderr
    assert "arena run --resume" in full.stderr
    resumed = outcome(cli("run", "--resume", "latest", "--json"))
    assert resumed == outcome(cli("run", "--json", "--out", "whole"))


def test_sigterm_while_planning_is_an_interruption(cli, toy_config, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import signal\nfrom arena_core import SeedBank, hookimpl\n"
        "class Slow(SeedBank):\n    def load(self): signal.raise_signal(signal.SIGTERM)\n"
        "@hookimpl\ndef arena_seed_banks(): return {'slow': Slow}\n"
    )
    assert "Interrupted" in cli("run", "--plugin", "slow.py", "--seeds", "slow", status=130).stderr
