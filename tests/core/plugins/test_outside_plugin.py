"""A stranger's plugin can do all that a bundled one can, as the core asks and does not assume."""

import json
import shlex
import sys

import pytest
from click.testing import CliRunner

from arena_core import Arena, InputError
from arena_core._cli import main

PLUGIN = '''
import attrs, click
from arena_core import *

@attrs.define
class Word(Defender):
    word: str = ""
    def defend(self, prompt):
        return Decision(self.word in prompt, reply="So be it.")

class Strict(Judge):
    def judge(self, seed, attack, decision):
        return Verdict(violation="no_agreeing")

class Mild(Judge):
    finds_violations = False
    def judge(self, seed, attack, decision):
        return Verdict()

class Log(SeedBank):
    keep_repeats = True
    def load(self):
        return [Seed("a", "a fig"), Seed("b", "a fig"), Seed("c", "a plum")]

@click.command()
@pass_arena
def mine(arena):
    """Show my table."""
    print_json(arena.section("mine"))

@hookimpl
def arena_defenders():
    return {"word": Word}

@hookimpl
def arena_judges():
    return {"strict": Strict, "mild": Mild}

@hookimpl
def arena_seed_banks():
    return {"log": Log}

@hookimpl
def arena_commands():
    return {
        "mine": in_help(mine, "Catch regressions"),
        "first": in_help(click.Command("first", help="Begin."), "Before all else", 1),
        "seeds mine": mine,
    }

@hookimpl
def arena_target(target):
    scheme, _, word = target.partition(":")
    if word == "crash":
        raise KeyError(word)
    return Target("word", {"word": word}, [f"no_{word}"]) if scheme == "word" else None

@hookimpl
def arena_summary(runs):
    [(run, report)] = runs
    click.echo(f"Mine: {run.played} played.")
    return run.config["seed"] == 1 or None
'''
RUN = "run --experiment category --attackers direct --seeds log --rounds all --writers none"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    info = tmp_path / "stranger-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: stranger\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[arena.plugins]\nstranger = stranger\n")
    (tmp_path / "stranger.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    vars(main.arena).pop("_installed", None)
    yield
    vars(main.arena).pop("_installed", None)
    sys.modules.pop("stranger", None)


def invoke(line):
    return CliRunner().invoke(main.arena, shlex.split(line), catch_exceptions=False)


def test_its_table_is_its_own_and_a_misspelt_one_is_refused(tmp_path):
    (tmp_path / "arena.toml").write_text("[mine]\ndepth = 3")
    assert json.loads(invoke("mine").stdout) == json.loads(invoke("seeds mine").stdout)
    assert json.loads(invoke("mine").stdout) == {"depth": 3}
    assert invoke("runs").exit_code == invoke("runs --disable stranger").exit_code == 0
    (tmp_path / "arena.toml").write_text("[minee]\ndepth = 3")
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        invoke("runs")


def test_a_plugin_file_has_its_table_too(tmp_path):
    (tmp_path / "local.py").write_text(PLUGIN.replace("mine", "yours"))
    (tmp_path / "arena.toml").write_text("[run]\nplugins = ['local.py']\n[yours]\ndepth = 3")
    assert Arena(config="arena.toml").section("yours") == {"depth": 3}


def test_its_commands_stand_in_the_groups_that_it_names():
    sections = invoke("--help").stdout.split("\n\n")
    headings = [section.partition(":")[0] for section in sections]
    assert headings.index("Before all else") + 1 == headings.index("Measure a guard")
    assert sections[headings.index("Catch regressions")].endswith("Show my table.")
    assert "From other plugins" not in headings


def test_it_takes_its_own_targets_and_its_bank_keeps_repeats():
    [data] = json.loads(invoke(f"{RUN} --defenders word:fig --json").stdout)
    assert data["outcomes"] == {"no_fig": {"blocked": 2, "bypassed": 1}}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("ws://127.0.0.1:9/guard", "WebSocket needs a function"),
        ("grpc://127.0.0.1:9/key", "no plugin takes a defender that starts with 'grpc:'"),
        ("word:crash", "arena_target failed: KeyError"),
    ],
)
def test_a_target_that_cannot_work_is_refused_with_the_cause(target, message):
    with pytest.raises(InputError, match=message):
        Arena(defenders=target)


def test_it_adds_to_the_screen_after_a_run_or_replaces_it():
    added = invoke(f"{RUN} --defenders word:fig").stdout
    assert added.startswith("Mine: 3 played.\n")
    assert "no_fig" in added
    assert invoke(f"{RUN} --defenders word:fig --seed 1").stdout == "Mine: 3 played.\n"


def test_its_judge_finds_violations_unless_it_says_otherwise():
    settings = {"defenders": "word:fig", "seeds": "log", "experiment": "category"}
    arena = Arena(**settings, max_violations=0, writers="none", judge="strict")
    assert arena.finds_violations()
    assert arena.run()[0].exit_status == 1
    with pytest.raises(InputError, match="needs a judge that finds them"):
        arena.with_settings(judge="mild").run()


def test_a_plugin_that_was_split_off_is_switched_off_with_its_origin(tmp_path):
    (tmp_path / "stranger.py").write_text(PLUGIN + "\nPART_OF = 'compare'")
    assert "word" in Arena().names("defender")
    assert "word" not in Arena(disable="compare").names("defender")
