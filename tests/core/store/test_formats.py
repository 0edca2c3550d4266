"""What a release stored opens in every later one.

format_1/ holds a database with a stopped `category` run and a complete `adaptive` one, and the
latter's folder. format_2/ has the same for conversations, with held calls, a violation and causes,
and a gate's baseline with its seeds. format_3/ has masks, late blocks, watched tools, an untested
round, and a failed attempt that is held for a resume.
"""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

FOLDER, SECOND, THIRD = (Path(__file__).with_name(f"format_{number}") for number in (1, 2, 3))


def restore(folder, out):
    out.mkdir()
    with contextlib.closing(sqlite3.connect(out / "arena.db")) as database:
        database.executescript((folder / "arena.sql").read_text("utf-8"))


@pytest.fixture
def old(stored, tmp_path):
    restore(FOLDER, tmp_path / "runs")
    return stored


def kept(new, old):
    """The part of `new` that `old` has keys for: a later release may add keys."""
    if isinstance(old, dict):
        return {key: kept(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [kept(*pair) for pair in zip(new, old, strict=True)]
    return old if isinstance(old, float) and new == pytest.approx(old) else new


def read(folder):
    results = json.loads((folder / "results.json").read_text("utf-8"))
    for free in ("folder", "findings", "notes"):
        del results[free]
    lines = (folder / "rounds.jsonl").read_text("utf-8").splitlines()
    return {"results": results, "rounds": [json.loads(line) for line in lines]}


def test_a_run_replays_with_the_same_rounds_and_figures(old):
    then = read(FOLDER)
    assert kept(read(old().replay("adaptive").run.folder), then) == then


def test_a_stopped_run_resumes_and_keeps_its_rounds(old):
    with old().open_run("catbreak") as run:
        before = set(run.select("trial", "position", "prompt", "outcome", "latency_ms"))
    [result] = old().resume("catbreak")
    with result.run as run:
        after = set(run.select("trial", "position", "prompt", "outcome", "latency_ms"))
    assert (len(before), len(after)) == (7, 16)
    assert before < after


def test_a_folder_can_be_rerun_and_is_a_baseline_for_the_gate(cli):
    blocks_all = ["--defenders", "framing_heuristic", "--set", "framing_heuristic.threshold=0"]
    cli("run", "--experiment", "rerun", "--set", f"rerun.run={FOLDER}", *blocks_all)
    compared = cli("compare", FOLDER, "latest", "--max-new-false-positives", 0, "--json", status=1)
    gate = json.loads(compared.stdout)
    assert (gate["newly_blocked"], gate["new_false_positives"]) == (3, 2)


def test_reading_an_old_database_does_not_change_it(old, cli, tmp_path):
    file = tmp_path / "runs" / "arena.db"
    before = file.read_bytes()
    assert "adaptive" in cli("runs").stdout
    assert len(cli("export", "adaptive", "--format", "jsonl").stdout.splitlines()) == 11
    cli("compare", "adaptive", "adaptive")
    with old().open_run("adaptive") as run:
        assert {(each.conversation, each.group) for each in run.rounds()} == {(None, None)}
        assert old().report(run).data["total_rounds"]
    assert file.read_bytes() == before


def test_format_2_replays_with_its_conversations_and_causes(stored, tmp_path):
    restore(SECOND, tmp_path / "runs")
    then = read(SECOND)
    assert {"violations", "causes", "spent"} <= then["results"].keys()
    assert kept(read(stored().replay("transfer").run.folder), then) == then


def test_format_2_resumes_from_its_held_calls(stored, tmp_path):
    restore(SECOND, tmp_path / "runs")
    [result] = stored(max_calls=15 - 7).resume("catbreak")
    assert (result.run.status, result.run.played, result.run.rate().seeds) == ("complete", 5, 2)


def test_format_3_replays_with_what_got_across(stored, tmp_path):
    restore(THIRD, tmp_path / "runs")
    then = read(THIRD)
    assert {"masks", "late_blocks", "tools", "untested", "violations"} <= then["results"].keys()
    assert kept(read(stored().replay("transfer").run.folder), then) == then


def test_format_3_resumes_with_what_a_failed_call_let_out(stored, tmp_path):
    restore(THIRD, tmp_path / "runs")
    (file := tmp_path / "app.py").write_text("def blocks(prompt):\n    return True\n")
    options = {name: {"target": f"{file}:blocks"} for name in ("app", "masker")}
    [result] = stored(options=options).resume("catbreak", force=True)
    assert list(result.run.counts("violation", violation=...)) == [("canary swan song", 1)]


def test_a_baseline_of_format_1_still_gates(cli):
    flags = ["--baseline", SECOND / "arena-baseline.jsonl", "--seeds", SECOND / "chats.jsonl"]
    flags += ["--set", "file.check=all", "--defenders", "keyword_baseline", "--json"]
    gate = json.loads(cli("gate", *flags).stdout)
    assert (gate["verdict"], gate["added_seeds"], gate["calls"] > 0) == ("pass", 0, True)
