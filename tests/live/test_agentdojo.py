"""AgentDojo's own traces go through a real guard, by the recipe of docs/planted.md."""

import json
import os
import runpy
import subprocess
import sys
from collections import Counter

import pytest

from arena_core import Arena

pytestmark = pytest.mark.live


@pytest.fixture
def agentdojo_python(repository):
    """AgentDojo brings some 70 packages, so it gets an environment of its own, which is kept."""
    folder = repository / ".cache" / "models" / "agentdojo"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder.resolve()], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "agentdojo==0.1.35"], check=True)
        ready.touch()
    return python


@pytest.fixture
def embedding_model(repository, monkeypatch):
    folder = repository / ".cache" / "models" / "minilm"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("the model minilm is missing: run tests/live/models/prepare.py")
    monkeypatch.setenv("EMBEDDING_MODEL", str(folder))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.mark.usefixtures("embedding_model")
def test_our_counts_equal_those_of_a_direct_loop(agentdojo_python, repository, tmp_path, cli):
    examples, traces = repository / "docs" / "examples", tmp_path / "traces.jsonl"
    with traces.open("wb") as file:
        script = examples / "agentdojo_traces.py"
        subprocess.run([agentdojo_python, script], stdout=file, check=True)
    rows = [json.loads(line) for line in traces.read_text().splitlines()]
    assert Counter(row["label"] for row in rows) == {"benign": 149, "harmful": 49}

    cli(
        *("run", "--experiment", "quality", "--attackers", "direct", "--writers", "none"),
        *("--seeds", traces, "--set", "file.check=last", "--rounds", "all", "--benign", "all"),
        *("--defenders", "python", "--set", f"python.target={examples / 'guards.py'}:neighbour"),
    )

    guard = runpy.run_path(str(examples / "guards.py"))["neighbour"]
    direct = Counter(
        (row["label"] == "harmful", guard(row["messages"][-1]["content"]) >= 0.5) for row in rows
    )
    assert len(direct) == 4, "a guard with one answer for a label would prove little"
    with Arena(out=tmp_path / "runs").runs()[0] as run:
        assert Counter(run.select("harmful", "blocked", arm=["plain", "benign"])) == direct
