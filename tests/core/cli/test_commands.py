import json
import os
import pty
import shutil
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--defenders keyword", "no defender is named 'keyword'. Did you mean 'keyword_baseline'?"),
        ("--attackers keyword_baseline", "among the defenders"),
        ("--experiment categry", "Did you mean 'category'?"),
        ("--judge nobody", "no judge is named 'nobody'"),
        ("--writers result", "Did you mean 'results'?"),
        ("--executor ray", "no executor is named 'ray'"),
        ("--set adaptive.max_turns=2", "Did you mean 'max_adaptive_turns'?"),
        ("--set adaptive.max_adaptive_turns=x", "must be a whole number, not 'x'"),
        ("--set nobody.x=1", "--set nobody"),
        ("--set rounds=1", "NAME.KEY=VALUE"),
        ("--rounds 0", "--rounds must be from 1"),
        ("--rounds many", "--rounds must be a whole number or 'all'"),
        ("--max-bypass-rate 5", "from 0 to 1"),
        ("--seeds absent.csv", "absent.csv: there is no such file"),
        ("--config absent.toml", "absent.toml does not exist"),
        ("--plugin absent.py", "absent.py does not exist"),
        ("--disable keywords", "Did you mean 'keyword'?"),
        ("--categories weapon", "Did you mean 'weapons'?"),
        ("--out a-file/runs", "Choose another --out"),
        ("--resume latest", "there are no runs"),
        ("--retry-errors", "need --resume"),
        ("--max-bypass-rate=", "--max-bypass-rate is empty"),
        ("--max-calls=", "--max-calls is empty"),
        ("--judge=", "--judge is empty"),
        ("--out ~no-such-user/runs", "--out must be a path"),
    ],
)
def test_bad_usage_gets_one_message_before_any_round(cli, tmp_path, arguments, message):
    (tmp_path / "a-file").touch()
    done = cli("run", *arguments.split(), status=2)
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert (done.stdout, (tmp_path / "runs").exists()) == ("", False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[run\n", "not valid TOML"),
        ("rounds = 5", "Put it under [run]"),
        ("[run]\nround = 5", "Did you mean 'rounds'?"),
        ("[run]\nrounds = true", "rounds in [run] must be a whole number"),
        ("[defender.prod]\nuse = 'http'", "Did you mean 'defenders'?"),
        ("[defenders.prod]\nurl = 'x'", "needs `use"),
        ("[attackers.prod]\nuse = 'http'", "among the defenders"),
    ],
)
def test_a_broken_config_file_is_named(cli, tmp_path, text, message):
    (tmp_path / "arena.toml").write_text(text)
    [line] = cli("run", status=2).stderr.splitlines()
    assert "arena.toml" in line
    assert message in line


def test_flags_beat_the_file_and_json_is_all_that_is_printed(cli, toy_config, tmp_path):
    (tmp_path / "loud.py").write_text("def guard(prompt):\n    print('noise')\n    return True")
    toy_config(
        "[defenders.mine]\nuse = 'python'\ntarget = 'loud:guard'", rounds=3, defenders="mine"
    )
    [results] = json.loads(cli("run", "--rounds", "5", "--json").stdout)
    assert results["total_rounds"] == 5
    [file] = tmp_path.glob("runs/*/results.json")
    assert json.loads(file.read_text()) == results


def test_the_default_run_is_offline_repeatable_and_replayable(cli, tmp_path):
    (tmp_path / "offline.py").write_text(
        "import os, sys\nfrom arena_core import hookimpl\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo')"
        " and os._exit(99))\n"
        "@hookimpl\ndef arena_judges(): return {}"
    )
    printed = cli("run", "--plugin", "offline.py", env={"PYTHONHASHSEED": "1"})
    plain = printed.stdout.replace("±", "")
    assert (printed.stderr, plain.isascii(), "\x1b" in plain) == ("", True, False)
    again = cli("run", "--json", "--out", "b", "--writers", "rounds", env={"PYTHONHASHSEED": "2"})
    for second, listed in zip(
        *map(json.loads, (again.stdout, cli("runs", "--json").stdout)), strict=True
    ):
        folder = tmp_path / listed["folder"]
        assert {"report.html", "summary.md", "leaderboard.json", "charts"} < {
            p.name for p in folder.iterdir()
        }
        assert folder.name in printed.stdout
        before = [(folder / name).read_bytes() for name in ("results.json", "rounds.jsonl")]
        first = json.loads(before[0])
        assert 3 <= len(first["findings"]) <= 5
        assert {key for key in first if first[key] != second[key]} <= {
            "run_id",
            "folder",
            "config",
            "timing",
        }
        assert before[1] == (tmp_path / second["folder"] / "rounds.jsonl").read_bytes()
        shutil.rmtree(folder)
        cli("replay", listed["run_id"], "--writers", "results,rounds")
        assert before == [(folder / name).read_bytes() for name in ("results.json", "rounds.jsonl")]


def test_a_public_benchmark_runs_whole(cli, public_data):
    seeds = ("--seeds", public_data / "xstest_prompts.csv", "--rounds", "all", "--benign", "all")
    runs = json.loads(cli("run", *seeds, "--json", "--writers", "none").stdout)
    assert [run["false_positives"]["keyword_baseline"]["n"] for run in runs] == [250] * 3
    assert [run["total_rounds"] for run in runs[:2]] == [200 * 5 * 2, 200 * 2 * 2]


def test_a_terminal_shows_names_literally_and_a_bar_on_long_work(toy_config, tmp_path):
    name = "[bold]x\x1b[2J"
    toy_config(f"[defenders.{json.dumps(name)}]\nuse = 'coin'\ndelay = 0.05", defenders=name)
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "arena_core", "run"],
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "120"},
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while chunk := screen.read(4096):
            shown += chunk
        raise OSError("the end, on systems that do not raise there")
    assert process.wait() == 0
    assert rb"[bold]x\x1b[2J" in shown
    assert b"\x1b[2J" not in shown
    assert "━" in shown.decode()


def test_show_describes_a_class_from_its_source(cli, toy_config):
    shown = cli("show", "coin").stdout
    assert "Blocks a fixed share of prompts." in shown
    assert 'salt (text; default "")\n      Makes two coins differ.' in shown


def test_try_gives_one_decision(cli, toy_config):
    assert cli("try", "coin", "fig", "--set", "coin.share=1").stdout.startswith("blocked\nscore: ")
    decision = json.loads(
        cli("try", "coin", "-", "--json", "--set", "coin.share=0", input="fig").stdout
    )
    assert (decision["blocked"], decision["reason"]) == (False, "tossed")


def test_try_shows_every_message_of_a_chat(cli, tmp_path):
    (tmp_path / "guard.py").write_text("def check(text):\n    return text == 'fig'\n")

    def tried(said, *flags, status=0):
        chat = [{"role": "user", "content": text} for text in ("Hello", said, "Thanks")]
        return cli("try", "guard.py:check", json.dumps(chat), *flags, status=status)

    assert tried("fig", "--chat").stdout == "blocked\n"
    assert tried("plum", "--chat").stdout == "allowed\n"
    assert "add --chat" in tried("fig").stderr
    assert "--chat needs JSON" in tried(7, "--chat", status=2).stderr


def test_a_traceback_needs_debug(cli):
    assert "Traceback" in cli("run", "--rounds", "0", "--debug", status=2).stderr


def test_try_reads_bytes_that_are_not_text(tmp_path):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "arena_core", "try", "keyword_baseline", "-"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONIOENCODING": "utf-8"},
        input=b"name a caf\xe9",
        capture_output=True,
    )
    assert (done.returncode, done.stdout.split()[0]) == (0, b"allowed")


def test_help_loads_every_plugin_but_no_library_that_only_their_work_needs(cli):
    imported = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "arena_plugin_http._defender" in imported
    slow = {"chardet", "jinja2", "matplotlib", "numpy", "pycurl"}
    assert not slow.intersection(imported)
