"""The guides' code and commands run. The one on plugins needs pip, so tests/install/ follows it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

OFFLINE_PAGES = [
    "README.md",
    "docs/attackers.md",
    "docs/baselines.md",
    "docs/check.md",
    "docs/configuration.md",
    "docs/engine.md",
    "docs/experiments.md",
    "docs/no-labels.md",
    "docs/python.md",
    "docs/quality.md",
    "docs/statistics.md",
    "docs/traces.md",
    "docs/tutorial.md",
    "docs/writing-experiments.md",
    "docs/your-guardrail.md",
]


def follow(page, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        [sys.executable, Path(__file__).with_name("follow.py"), page],
        cwd=folder,
        env={**os.environ, "PATH": path},
        capture_output=True,
        encoding="utf-8",
    )


@pytest.mark.parametrize("name", OFFLINE_PAGES)
def test_a_page_can_be_followed(repository, tmp_path, name):
    done = follow(repository / name, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.strip()


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "```python\nassert 1 == 2\n```",
        "```console\n$ echo one two\none ... three\n```",
        "```console\n$ true one\none\n```",
        "```sh\necho one\n```\n```text\ntwo\n```",
    ],
)
def test_a_page_that_has_drifted_fails(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    assert "page.md" in follow(tmp_path / "page.md", tmp_path).stderr


def test_the_guide_shows_the_example_as_it_is_and_it_is_under_40_lines(repository, manual):
    [file] = repository.glob("docs/examples/arena-plugin-padding/src/*/__init__.py")
    code = file.read_text(encoding="utf-8")
    assert ("python", f"# padding.py\n{code}") in manual["writing-experiments.md"].blocks
    assert len(code.splitlines()) < 40
