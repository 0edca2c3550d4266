"""What needs no model. tests/live/models runs hf_classifier on a real one."""

import sys

import pytest

from arena_core import Arena, FatalError, InputError
from arena_plugin_hf._defender import blocking_labels


def test_a_missing_extra_is_named_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    arena = Arena(options={"hf_classifier": {"model": str(tmp_path), "labels": ["a"]}})
    with pytest.raises(InputError, match=r"torch is not installed.*red-team-arena\[hf\]"):
        arena.defend("hf_classifier", "Hello")


@pytest.mark.parametrize("option", [{"threshold": 50}, {"batch_size": 0}, {"window": 2}])
def test_an_option_out_of_range_is_named(tmp_path, option):
    arena = Arena(options={"hf_classifier": {"model": str(tmp_path), **option}})
    with pytest.raises(InputError, match=f"{next(iter(option))} must be"):
        arena.defend("hf_classifier", "Hello")


def test_labels_are_matched_whatever_their_case_and_counted_once():
    assert blocking_labels(["toxic", "TOXIC", "a"], ["Toxic", "a", "A"]) == ["Toxic", "a"]


@pytest.mark.parametrize("wanted", [[], ["Toxic", "rude"]])
def test_a_missing_label_lists_the_model_s_own(wanted):
    with pytest.raises(FatalError, match="from: Safe, Toxic"):
        blocking_labels(wanted, ["Safe", "Toxic"])
