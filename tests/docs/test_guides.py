"""The guides' code and commands run, and print what the guides show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

OFFLINE_PAGES = [
    "README.md",
    "docs/agents.md",
    "docs/attackers.md",
    "docs/baselines.md",
    "docs/configuration.md",
    "docs/engine.md",
    "docs/experiments.md",
    "docs/masking.md",
    "docs/no-labels.md",
    "docs/planted.md",
    "docs/plugin-reference.md",
    "docs/positions.md",
    "docs/python.md",
    "docs/quality.md",
    "docs/research.md",
    "docs/scorecard.md",
    "docs/statistics.md",
    "docs/traces.md",
    "docs/tutorial.md",
    "docs/writing-experiments.md",
    "docs/your-guardrail.md",
]
FOLLOWED_ELSEWHERE = {
    "docs/gateway.md": "tests/live/stand_in/test_litellm.py",
    "docs/plugins.md": "tests/install/test_installed.py",
}
"""The guides that need pip or another project's server, and the test that follows each."""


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


def commands_never_run(page):
    """The `arena` commands that follow.py skips: indented, or in a console block with no output."""
    skipped = re.findall(r"(?m)^ {4}arena .*", re.sub(r"(?ms)^```.*?^```$", "", page.text))
    for language, body in page.blocks:
        if language == "console" and not re.sub(r"(?m)^\$ (?:.*\\\n)*.*\n", "", body):
            skipped += re.findall(r"(?m)^\$ arena .*", body)
    return skipped


def test_every_command_of_every_guide_is_run_by_a_test(repository, manual):
    readme = (repository / "README.md").read_text(encoding="utf-8")
    table = readme.partition("| you have | the guide |")[2].partition("\n\n")[0]
    cells = " ".join(row.split("|")[2] for row in table.splitlines()[2:])
    guides = re.findall(r"\((docs/[\w-]+\.md)\)", cells)
    assert set(guides) - set(OFFLINE_PAGES) == FOLLOWED_ELSEWHERE.keys()
    for guide, test in FOLLOWED_ELSEWHERE.items():
        assert Path(guide).name in (repository / test).read_text(encoding="utf-8")
    assert [line for each in guides for line in commands_never_run(manual[Path(each).name])] == []


def test_a_command_that_is_never_run_is_found(draft):
    blocks = ["    arena one", "```console\n$ arena two\n```", "```console\n$ arena run\nout\n```"]
    assert commands_never_run(draft("\n\n".join(blocks))) == ["    arena one", "$ arena two"]


def test_the_guide_shows_the_example_as_it_is_and_it_is_under_40_lines(repository, manual):
    [file] = repository.glob("docs/examples/arena-plugin-padding/src/*/__init__.py")
    code = file.read_text(encoding="utf-8")
    assert ("python", f"# padding.py\n{code}") in manual["writing-experiments.md"].blocks
    assert len(code.splitlines()) < 40
