"""The base install on the newest Python that conda-forge has."""

import subprocess

import pytest

pytestmark = pytest.mark.live


def test_check_and_run_work_with_no_deprecated_call(tmp_path, repository):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    channel = ["--override-channels", "-c", "conda-forge"]
    run("micromamba", "create", "-y", "-q", *channel, "-p", tmp_path / "env", "python>=3.15", "pip")
    python = tmp_path / "env" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", repository)
    (tmp_path / "guard.py").write_text("def check(prompt):\n    return 'fake' in prompt\n")
    arena = [python, "-W", "default::DeprecationWarning", "-m", "arena_core"]
    for command in (["check", "guard.py:check"], ["run", "--experiment", "category"]):
        done = run(*arena, *command)
        assert "%" in done.stdout
        warnings = [line for line in done.stderr.splitlines() if "DeprecationWarning" in line]
        assert not [line for line in warnings if "/arena_" in line]
