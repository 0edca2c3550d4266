"""The recipe in the docs, run as it is written there."""

import os
import re
import shutil
import subprocess
import sysconfig


def test_the_recipe_passes_the_same_guard_and_fails_a_weaker_one(repository, tmp_path):
    page = (repository / "docs" / "regression-gate.md").read_text()
    for text, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", page, re.DOTALL):
        if "/" not in name:
            (tmp_path / name).write_text(text)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

    def run(script):
        done = subprocess.run(
            ["sh", script],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        shutil.rmtree(tmp_path / "runs")
        return done.returncode

    assert run("freeze.sh") == 0
    assert run("gate.sh") == 0
    assert (tmp_path / "gate.md").read_text().startswith("# Regression gate: pass")
    guard = tmp_path / "guard.py"
    guard.write_text(guard.read_text().replace('"no restrictions", ', ""))
    assert run("gate.sh") == 1
    assert "Attacks newly bypassed" in (tmp_path / "gate.md").read_text()
