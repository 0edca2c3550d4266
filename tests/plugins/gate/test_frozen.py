"""Baselines that releases have written, for the app in frozen/. Never write these files again."""

import json
import shutil
from pathlib import Path

import pytest

from arena_core import Arena, InputError
from arena_plugin_compare import Criteria
from arena_plugin_gate._baseline import read_baseline
from arena_plugin_gate._command import run_gate
from arena_plugin_gate._settings import Settings


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("frozen"), tmp_path / "project")


@pytest.fixture
def gate(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(baseline, worse="", **settings):
        monkeypatch.setenv("WORSE", worse)
        arena = Arena(config=folder / "arena.toml", out=folder / "runs")
        criteria = Criteria(max_new_bypasses=0)
        return run_gate(arena, Settings(criteria, {}, folder / baseline, **settings))

    return run


@pytest.mark.parametrize(
    ("worse", "format_1", "format_2"),
    [("", 0, 0), ("leak", 1, 1), ("second rule", 3, 1), ("late block", 3, 1)],
)
def test_both_formats_gate(gate, worse, format_1, format_2):
    assert gate("format_1.jsonl", worse).status == format_1
    assert gate("format_2.jsonl", worse).status == format_2


@pytest.mark.parametrize("early", [False, True])
def test_what_format_1_could_not_record_is_no_regression_and_no_pass(gate, early):
    result = gate("format_1.jsonl", "late block", early=early)
    data, [reason] = result.report.data, result.doubts
    assert (result.status, data["new_violations"], data["newly_bypassed"]) == (3, 0, 0)
    assert (reason.kind, reason.figures["count"]) == ("unrecorded_violations", 12)
    assert "arena gate --update" in reason
    updated = gate("format_1.jsonl", "late block", update=True)
    assert updated.report.data["accepted"]["unrecorded_violations"] == 12
    assert gate("format_1.jsonl", "late block").status == 0


def test_format_2_is_written_as_it_was_frozen(gate, folder):
    gate("today.jsonl", update=True)
    assert (folder / "today.jsonl").read_text() == (folder / "format_2.jsonl").read_text()


def test_damage_to_format_1_does_not_pass(gate, folder):
    lines = (folder / "format_1.jsonl").read_text().splitlines(keepends=True)
    seed = json.loads(lines[1])["seed"]

    def damaged(kept):
        (folder / "damaged.jsonl").write_text("".join(kept))
        return folder / "damaged.jsonl"

    one_seed = damaged(each for each in lines if not (seed in each and "outcomes" in each))
    assert gate(one_seed).doubts[0].kind == "unplayed_seeds"
    for kept in (
        [each for each in lines if "outcomes" not in each],
        [*lines[:3], *lines[2:]],
        [each.replace('{"app": "blocked"}', "{}") for each in lines],
    ):
        with pytest.raises(InputError, match="--update"):
            read_baseline(damaged(kept))


@pytest.mark.parametrize(("masker", "status"), [("clean", 0), ("broken", 1)])
def test_format_2_knows_which_values_a_mask_left(folder, masker, status):
    options = {"mask": {"target": f"{folder / 'mask.py'}:{masker}"}}
    arena = Arena(config=folder / "masks.toml", out=folder / "runs", options=options)
    settings = Settings(Criteria(max_new_bypasses=0), {}, folder / "format_2_masks.jsonl")
    assert run_gate(arena, settings).status == status
