"""Guards that kill their process, or write past Python."""

import json
import os
import signal
import subprocess
import sys

import pytest

from arena_core import InputError

GUARD = """
import ctypes, os, time
def segfault(prompt):
    return prompt in ("fig 3", "fig 17") and ctypes.string_at(0)
def leave(prompt):
    return prompt in ("fig 3", "fig 17") and os._exit(0)
def hang(prompt):
    print(os.getpid(), flush=True)
    time.sleep(600)
def noisy(prompt):
    os.write(1, b"raw")
    ctypes.CDLL(None).printf(b"buffered")
    return False
"""
RUN = "run --experiment category --attackers direct --rounds all --seeds figs.txt --writers none"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "guard.py").write_text(GUARD)
    (tmp_path / "figs.txt").write_text("".join(f"fig {n}\n" for n in range(24)))


def errors(stored):
    with stored().open_run("latest") as run:
        assert (run.status, run.played) == ("complete", 24)
        return dict(run.select("prompt", "error", outcome="error"))


@pytest.mark.parametrize("options", [[], ["--set", "segfault.concurrency=4"]])
def test_one_resume_names_the_prompts_and_gets_past_them(cli, stored, options):
    cli(*RUN.split(), "--defenders", "guard.py:segfault", *options, status=-11)
    resumed = cli("run", "--resume", "latest", status=None)
    assert "Segmentation fault) on the prompt 'fig 17'" in resumed.stderr
    assert sorted(errors(stored)) == ["fig 17", "fig 3"]


def test_a_gate_does_not_pass_when_the_guard_leaves(cli, stored):
    done = cli(*RUN.split(), "--defenders", "guard:leave", "--max-bypass-rate", "1", status=3)
    assert "leave ended its process (exit status 0)" in done.stderr
    cli("run", "--resume", "latest", status=None)
    assert "on the prompt 'fig 3'" in errors(stored)["fig 3"]


def test_nor_does_a_plain_run_succeed(cli):
    done = cli(*RUN.split(), "--defenders", "guard:leave", status=3)
    assert "called os._exit(0)" in done.stderr


def test_nor_when_it_leaves_while_it_is_imported(cli, tmp_path):
    (tmp_path / "guard.py").write_text("import os; os._exit(0)")
    done = cli(*RUN.split(), "--defenders", "guard:check", "--max-bypass-rate", "1", status=2)
    assert "while it started" in done.stderr


@pytest.mark.parametrize("command", [f"{RUN} --defenders guard:noisy", "try guard:noisy fig"])
def test_native_output_leaves_the_json_clean(cli, command):
    done = cli(*command.split(), "--json")
    assert json.loads(done.stdout)
    assert "raw" in done.stderr
    assert "buffered" in done.stderr


@pytest.mark.parametrize("command", [f"{RUN} --isolate --defenders", "check --seeds figs.txt"])
def test_an_isolated_guard_cannot_end_the_command_with_status_0(cli, command):
    done = cli(*command.split(), "guard.py:leave", "--rounds", "all", status=3)
    said = " ".join((done.stdout + done.stderr).split())
    assert "leave ended its process (exit status 0)" in said


def test_nor_can_a_judge(cli, tmp_path):
    (tmp_path / "quitter.py").write_text(
        "import os\nfrom arena_core import Judge, hookimpl\n"
        "class Quitter(Judge):\n    def judge(self, seed, attack, decision): os._exit(0)\n"
        "@hookimpl\ndef arena_judges(): return {'quitter': Quitter}"
    )
    flags = ["--plugin", "quitter.py", "--judge", "quitter", "--max-violations", "0"]
    assert "quitter ended its process" in cli(*RUN.split(), *flags, status=3).stderr


def test_the_child_ends_when_its_parent_is_killed_in_the_middle_of_a_call(tmp_path):
    command = [sys.executable, "-m", "arena_core", *RUN.split(), "--isolate"]
    command += ["--defenders", "guard.py:hang"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
        child = int(parent.stderr.readline())
        parent.kill()
        try:
            parent.communicate(timeout=30)  # The child holds standard error open while it lives.
        except subprocess.TimeoutExpired:
            os.kill(child, signal.SIGKILL)
            raise


def test_a_class_that_cannot_be_moved_is_refused(arena, defender):
    with pytest.raises(InputError, match="cannot be moved to a process of its own"):
        arena(defenders="own", classes={"own": defender(bool)}, isolate=True).run()
