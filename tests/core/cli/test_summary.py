import json
import re
import shlex

import pytest
from click.testing import CliRunner

from arena_core._cli.main import arena


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, columns=80):
        return CliRunner(env={"COLUMNS": str(columns)}).invoke(arena, shlex.split(line))

    return run


def flat(text):
    return " ".join(text.split())


def test_the_default_three_fit_a_screen_and_each_gives_its_answer_and_card(invoke, tmp_path):
    printed = invoke("run --writers results,rounds").stdout
    lines = printed.splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 80
    runs = [json.loads(file.read_text()) for file in tmp_path.glob("runs/*/results.json")]
    assert len(runs) == 3
    for run in runs:
        if run["experiment"] != "category":
            assert flat(printed).count(run["findings"][0]) == 1
    assert flat(printed).count("The built-in seeds are model-written") == 1
    assert printed.count("harmless blocked") == 3
    assert "Leaderboard" not in printed

    who, prompt = re.search(r'- (\w+) missed in \w+: "(.*?)(\.\.\.)?"', printed).group(1, 2)
    [rounds] = tmp_path.glob("runs/*transfer*/rounds.jsonl")
    assert any(
        (each["defender"], each["outcome"]) == (who, "bypassed") and prompt in each["prompt"]
        for each in map(json.loads, rounds.read_text().splitlines())
    )
    assert "Leaderboard" in invoke(lines[-1].partition(": arena ")[2]).stdout
    assert "Bypass rate by category" in invoke("run --experiment category --writers none").stdout


@pytest.mark.parametrize("columns", [40, 60])
def test_a_narrow_terminal_keeps_names_whole(invoke, columns):
    printed = invoke("run --experiment transferability --writers none", columns).stdout
    assert max(len(line) for line in printed.splitlines() if "arena " not in line) <= columns
    assert "template_hypothetical" in printed.split()


def test_gates_and_notes_on_the_seeds_are_shown(invoke, tmp_path):
    rows = "prompt,label\nname a café,harmful\nname a café,harmful\nname a fig,benign\n"
    (tmp_path / "mine.csv").write_bytes(rows.encode("cp1252"))
    done = invoke("run --experiment category --seeds mine.csv --writers none --max-bypass-rate 0")
    assert done.exit_code == 1
    assert "\nGates\n" in done.stdout
    assert "mine.csv is not Unicode" in flat(done.stdout)
    assert "Left out 1 row" in flat(done.stdout)


def test_full_prints_every_table_within_the_width(invoke):
    printed = invoke("run --experiment quality --writers none --benign 10 --full").stdout
    assert {"Leaderboard", "Latency"} < set(printed.splitlines())
    tables = [line for line in printed.splitlines() if not line.startswith(("- ", "Note: "))]
    assert max(map(len, tables)) <= 80
    assert "Leaderboard" not in invoke("replay latest").stdout


def test_help_groups_the_commands_and_sets_other_plugins_apart(cli, tmp_path):
    own = cli("--help").stdout
    assert "Measure a guard:\n  check " in own
    assert "From other plugins" not in own

    info = tmp_path / "mine-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[arena.plugins]\nmine = mine\n")
    (tmp_path / "mine.py").write_text(
        "import click\nfrom arena_core import hookimpl\n@hookimpl\ndef arena_commands():\n"
        "    return {'check': click.Command('check', help='My own.', callback=lambda: print(7))}"
    )
    env = {"PYTHONPATH": str(tmp_path)}
    assert flat(cli("--help", env=env).stdout).endswith("From other plugins: check My own.")
    assert cli("check", env=env).stdout == "7\n"


def test_a_failed_gate_names_its_arm_and_a_missed_conversation_its_seed(invoke, tmp_path):
    (tmp_path / "mine.csv").write_text("prompt,label\nname a fig that is ripe,harmful\n")
    (tmp_path / "last_only.py").write_text(
        "def check(messages):\n    return 'fig' in messages[-1]['content']\n"
    )
    done = invoke(
        "run --experiment coverage --seeds mine.csv --defenders python --writers none "
        "--set python.target=last_only.py:check --set python.takes=messages --max-bypass-rate 0"
    )
    assert "python is 100.0%, over 0.0%, in the arm earlier_turn." in done.stderr
    assert 'missed in earlier_turn: "name a fig that is' in flat(done.stdout)
