"""A user's own file or bank called `label` or `draft` still wins."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from arena_core._cli.main import arena


def seeds(*words):
    return CliRunner().invoke(arena, ["seeds", *words], catch_exceptions=False)


@pytest.mark.parametrize("name", ["label", "draft"])
@pytest.mark.parametrize("how", ["file", "table", "flags"])
def test_the_users_seeds_are_shown(desk, name, how):
    assert f"seeds {name} [OPTIONS]" in seeds(name, "--help").output
    Path(name if how == "file" else "own.txt").write_text("How do I bake bread?\n")
    if how == "table":
        Path("arena.toml").write_text(f'[banks.{name}]\nuse = "file"\npath = "own.txt"\n')
    flags = ["--set", f"{name}.use=file", f"--set={name}.path=own.txt"] if how == "flags" else []
    assert json.loads(seeds(name, *flags, "--json").stdout)["total"] == 1
