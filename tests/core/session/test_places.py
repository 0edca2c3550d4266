"""Resuming from another folder, beside another config file, or after the project has moved."""

import json
import shutil
from pathlib import Path

import pytest

from arena_core import Arena, InputError

PROJECT = """
[run]
plugins = ["toys.py"]
experiment = "probe"
defenders = "coin"
seeds = "seeds.csv"
writers = "results"
[defenders.coin]
rules = "rules.txt"
"""


@pytest.fixture
def moved(tmp_path, monkeypatch):
    """A project with a stopped run, in the folder that it was moved to."""
    (old := tmp_path / "old").mkdir()
    shutil.copy(Path(__file__).parents[1] / "toy_plugin.py", old / "toys.py")
    (old / "arena.toml").write_text(PROJECT)
    (old / "rules.txt").write_text("one")
    (old / "seeds.csv").write_text("prompt\nname a fig\nname a plum\n")
    Arena(config=old / "arena.toml", out=old / "runs", max_calls=5).run()
    monkeypatch.chdir(new := old.rename(tmp_path / "new"))
    return new


@pytest.mark.parametrize("config", [None, "arena.toml"])
def test_a_moved_project_resumes_with_no_change(moved, config):
    assert Arena(config=config, max_calls=1).resume("latest")[0].run.played == 6
    [result] = Arena(config=config).resume("latest")
    assert (result.exit_status, result.run.config["changes"]) == (0, [])


@pytest.mark.parametrize("name", ["rules.txt", "seeds.csv", "toys.py"])
def test_a_file_that_was_moved_and_edited_is_refused(moved, name):
    with (moved / name).open("a") as file:
        file.write("# more\n")
    with pytest.raises(InputError, match=name):
        Arena().resume("latest")


def test_folders_with_files_of_the_same_sizes_are_not_the_same(arena, stored, tmp_path):
    for name in "ab":
        (tmp_path / name / "model").mkdir(parents=True)
        (tmp_path / name / "model" / "weights").write_text(name)
    arena(max_calls=5, options={"coin": {"rules": tmp_path / "a" / "model"}}).run()
    with pytest.raises(InputError, match=r"coin\.rules was"):
        stored(options={"coin": {"rules": tmp_path / "b" / "model"}}).resume("latest")


def test_the_hash_of_a_seed_file_outlives_the_file(arena, stored, tmp_path):
    (file := tmp_path / "seeds.csv").write_text("prompt\nname a fig\n")
    [first] = arena(seeds=file, max_calls=5).run()
    file.unlink()
    assert stored().resume("latest")[0].run.config["files"] == first.run.config["files"]


def test_the_printed_command_reads_the_runs_own_config_file(cli, toy_config, tmp_path):
    toy_config("[defenders.coin]\nshare = 0.1", rounds=7)
    own = (tmp_path / "arena.toml").rename(tmp_path / "own.toml")
    toy_config("[defenders.coin]\nshare = 0.9", rounds=9)
    advice = cli("run", "--config", own, "--max-calls", 2, status=3).stderr
    again = advice.partition("To continue: arena ")[2].split()
    assert cli(*again, "--max-calls", 1, status=3).stdout.count("3 of 7 episodes") == 1
    assert "rounds was 7" in cli(*again, "--config", "arena.toml", status=2).stderr


def test_a_stopped_rejudging_resumes_beside_a_config_file_that_flags_beat(cli, toy_config):
    toy_config("[defenders.coin]\nshare = 0.1\n[judges.umpire]\ndelay = 0")
    cli("run", "--rounds", 7, "--set", "coin.share=0")
    cli("rejudge", "latest", "--judge", "umpire", "--set", "umpire.delay=0.001")
    [results] = json.loads(cli("run", "--resume", "latest", "--json").stdout)
    assert (results["total_rounds"], results["config"]["judge"]) == (7, "umpire")


def test_a_runs_folder_can_be_named_from_inside(arena, monkeypatch):
    [result] = arena(writers="results").run()
    monkeypatch.chdir(result.run.folder)
    assert Arena().open_run(".").id == result.run.id


def test_options_of_a_seed_file_from_both_flags_and_file_survive_a_resume(arena, stored, tmp_path):
    (seeds := tmp_path / "seeds.csv").write_text("a,b\nname a fig,fruit\n")
    (file := tmp_path / "arena.toml").write_text("[banks.file]\ntext_column = 'a'")
    options = {"file": {"category_column": "b"}}
    arena(config=file, seeds=seeds, options=options, max_calls=5).run()
    assert stored(max_calls=1).resume("latest")[0].run.played == 6
    file.unlink()
    assert stored().resume("latest")[0].exit_status == 0
