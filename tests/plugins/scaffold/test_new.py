"""`arena new`. tests/install/ goes on to install and use what it writes."""

import ast
import keyword
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from arena_core import InputError
from arena_plugin_scaffold import arena_commands
from arena_plugin_scaffold._names import LONGEST, _class_name

KINDS = ("attacker", "defender", "judge", "experiment", "writer")


@pytest.fixture
def new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = arena_commands()["new"]
    return lambda *words: CliRunner().invoke(command, ["--", *words], catch_exceptions=False).output


def tool(*words, **env):
    done = subprocess.run(
        [sys.executable, "-m", *map(str, words)],
        env={**os.environ, **env},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_prints_the_next_commands(cli, tmp_path):
    lines = [line.strip() for line in cli("new", "defender", "my-guard").stdout.splitlines()]
    assert "cd arena-plugin-my-guard" in lines
    assert lines[-1] == "arena run --defenders my-guard"
    assert (tmp_path / "arena-plugin-my-guard/src/arena_plugin_my_guard/py.typed").exists()


def test_a_wrong_kind_lists_the_right_ones(cli, tmp_path):
    error = cli("new", "guard", "mine", status=2).stderr
    assert all(kind in error for kind in KINDS)
    assert not list(tmp_path.iterdir())


def test_every_kind_passes_its_tests_before_it_is_installed(new, tmp_path):
    for kind, name in zip(KINDS, ("class", "4o-mini", "MyJudge", "test", "artifact"), strict=True):
        new(kind, name)
    path = os.pathsep.join(map(str, tmp_path.glob("*/src")))
    output = tool("pytest", "-q", "-W", "error::pytest.PytestCollectionWarning", PYTHONPATH=path)
    assert "10 passed" in output


@pytest.mark.parametrize(
    ("typed", "name", "module", "cls"),
    [
        ("my-guard", "my-guard", "arena_plugin_my_guard", "MyGuardDefender"),
        ("my_guard", "my_guard", "arena_plugin_my_guard", "MyGuardDefender"),
        ("PIIGuard", "PIIGuard", "arena_plugin_piiguard", "PIIGuardDefender"),
        ("class", "class", "arena_plugin_class", "ClassDefender"),
        ("4o", "4o", "arena_plugin_4o", "My4oDefender"),
        ("defender", "defender", "arena_plugin_defender", "MyDefender"),
        ("best_defender", "best_defender", "arena_plugin_best_defender", "BestDefender"),
        ("arena-plugin-moat", "moat", "arena_plugin_moat", "MoatDefender"),
    ],
)
def test_names(new, typed, name, module, cls):
    new("defender", typed)
    folder = Path(f"arena-plugin-{name}")
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["name"] == folder.name
    assert project["entry-points"]["arena.plugins"] == {name: module}
    scope = {"__name__": module}
    exec((folder / "src" / module / "__init__.py").read_text(), scope)
    assert scope["arena_defenders"]() == {name: scope[cls]}


@given(
    st.sampled_from(KINDS),
    st.from_regex(r"[A-Za-z0-9]{1,6}([-_][A-Za-z0-9]{1,6}){0,2}", fullmatch=True)
    | st.sampled_from([*keyword.kwlist, *KINDS, "artifact", "test", "Seed", "run"]),
)
def test_a_class_name_is_valid_and_hides_no_import(repository, kind, name):
    cls = _class_name(kind, name)
    assert cls.isidentifier() and not keyword.iskeyword(cls) and not cls.startswith("Test")
    for template in (repository / "plugins/arena_plugin_scaffold/data" / kind).iterdir():
        tree = ast.parse(template.read_text().replace("$", "_"))
        assert cls not in {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}


@pytest.mark.parametrize(
    "name",
    ["", "a b", "../up", "a.b", "a,b", "-a", "a_", "é", "a\n", "$name", "x" * (LONGEST + 1)],
)
def test_an_unfit_name_is_refused(new, tmp_path, name):
    with pytest.raises(InputError, match=r"cannot name a plugin.*as in my_guard"):
        new("defender", name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("summary", "the writer 'summary'"),
        ("Keyword-Baseline", "the defender 'keyword_baseline'"),
        ("scaffold", "the installed plugin 'scaffold'"),
        ("None", "`arena run`"),
        ("stray", "the installed package arena_plugin_stray"),
    ],
)
def test_a_taken_name_is_refused(new, tmp_path, tmp_path_factory, monkeypatch, name, owner):
    site = tmp_path_factory.mktemp("site")
    (site / "arena_plugin_stray.py").touch()
    monkeypatch.syspath_prepend(site)
    with pytest.raises(InputError, match=f"is taken by {owner}"):
        new("judge", name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("gone")])
def test_nothing_is_overwritten(new, tmp_path, make):
    make(path := tmp_path / "arena-plugin-mine")
    with pytest.raises(InputError, match="exists already"):
        new("defender", "mine")
    assert list(tmp_path.rglob("*")) == [path] or path.is_symlink()
    assert not (tmp_path / "gone").exists()


def test_half_a_package_is_not_left_behind(new, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(InputError, match="cannot be written: No space left"):
        new("defender", "mine")
    assert not list(tmp_path.iterdir())
