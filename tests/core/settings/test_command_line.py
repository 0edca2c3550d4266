import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import command_line


@pytest.mark.skipif(sys.platform == "win32", reason="It reads the line as a POSIX shell does.")
@given(st.lists(st.text()))
def test_a_posix_shell_reads_the_words_back(words):
    assert shlex.split(command_line(*words)) == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\guards\guard.py:check", r"C:\guards\guard.py:check"),
        (r"C:\My Files\seeds.csv", r'"C:\My Files\seeds.csv"'),
        ("C:\\My Files\\", '"C:\\My Files\\\\"'),
        ("http://127.0.0.1/?a=1&b=2", '"http://127.0.0.1/?a=1&b=2"'),
        ('web.blocks=["no"]', r'"web.blocks=[\"no\"]"'),
        ("", '""'),
    ],
)
def test_windows_gets_double_quotes(monkeypatch, word, quoted):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("arena", word) == f"arena {quoted}"


def test_a_run_is_named_with_its_folder_where_that_is_needed(arena, tmp_path, monkeypatch):
    [result] = arena(rounds=1).run()
    monkeypatch.chdir(tmp_path)
    assert command_line(result.run, tmp_path / "a.csv") == f"{result.run.id} a.csv"
    monkeypatch.chdir(tmp_path.parent)
    assert command_line(result.run) == f"{result.run.id} --out {Path(tmp_path.name, 'runs')}"
