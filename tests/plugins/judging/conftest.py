import pytest
from click.testing import CliRunner

from arena_plugin_judging import arena_commands


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run one of the plugin's commands in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        name, *words = line.split()
        done = CliRunner().invoke(arena_commands()[name], words, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return run
