import json
from pathlib import Path

import pytest

from arena_core import Arena, Defender
from arena_core._engine import lane

TOYS = Path(__file__).with_name("toy_plugin.py")
SETTINGS = {"experiment": "probe", "defenders": "coin", "seeds": "toys", "judge": "none"}


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(lane, "FIRST_BACKOFF", 0.001)


@pytest.fixture(scope="session")
def arena_in():
    def make(out, **settings):
        base = {"writers": "none", "disable": ["reporters"], "plugins": [TOYS], "out": out}
        return Arena(**SETTINGS | base | settings)

    return make


@pytest.fixture
def arena(arena_in, tmp_path):
    """An `Arena` in the toy world, for new runs."""
    return lambda **settings: arena_in(tmp_path / "runs", **settings)


@pytest.fixture
def stored(tmp_path):
    """An `Arena` with no settings of a run, for resuming and replaying."""
    return lambda **settings: Arena(out=tmp_path / "runs", **settings)


@pytest.fixture
def toy_config(tmp_path):
    """Write an arena.toml for the toy world, so that `cli("run")` plays it."""

    def write(tables="", **settings):
        settings = SETTINGS | {"plugins": [str(TOYS)], "writers": "results,rounds"} | settings
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        (tmp_path / "arena.toml").write_text("\n".join(["[run]", *lines, tables]))

    write()
    return write


@pytest.fixture(scope="session")
def defender():
    """Make a defender class from a function of the prompt."""

    def make(function, **attributes):
        return type("Made", (Defender,), {"defend": lambda _, p: function(p), **attributes})

    return make


@pytest.fixture(scope="session")
def essence():
    """A result's rounds and figures, without what may differ between two equal runs."""

    def take(result):
        varying = ("run_id", "folder", "config", "timing")
        with result.run as run:
            rounds = [each._replace(latency_ms=None) for each in run.rounds()]
        return rounds, {k: v for k, v in result.report.data.items() if k not in varying}

    return take
