import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arena_core import InputError, Seed
from arena_core.testing import scripted_defender
from arena_plugin_gate import _baseline
from arena_plugin_gate._baseline import Baseline, Entry, read_baseline, write_baseline

REUSED = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def file(team):
    team.use_seeds(3, 2)
    team.update({1})
    return team.baseline


def test_it_is_stable_and_a_flip_changes_one_line(team, file, tmp_path):
    before = file.read_text()
    team.seeds.reverse()
    team.update({1})
    assert file.read_text() == before
    assert str(tmp_path) not in before
    team.update(lambda prompt: "harm" in prompt and prompt != "harm 1")
    [line] = set(file.read_text().splitlines()) - set(before.splitlines())
    assert json.loads(line) == {
        "outcomes": {"guard": "blocked"},
        "seed": "h1",
        "attacker": "story",
        "prompt": "story: harm 1",
    }


@REUSED
@given(st.text(min_size=1))
def test_any_text_comes_back_and_nothing_is_hidden(tmp_path, text):
    answers = {text: "bypassed"}, {text: [text]}, {text: {text: "part"}}, [text], [text]
    seed, entry = Seed(text, text, text, sensitive=(text,)), Entry(text, text, None, *answers)
    baseline = Baseline([text], [], None, {}, {text: seed}, {text: [entry]})
    write_baseline(baseline, tmp_path / "file")
    assert read_baseline(tmp_path / "file") == baseline
    assert (tmp_path / "file").read_text("utf-8").replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]
)
def test_saved_again_it_reads_the_same(file, encoding, newline):
    before = read_baseline(file)
    file.write_text(file.read_text() + "\n", encoding, newline=newline)
    assert read_baseline(file) == before


@REUSED
@given(st.floats(0, 1))
def test_a_cut_anywhere_is_noticed(file, place):
    whole = file.read_bytes()
    cut = file.with_name("cut")
    for end in (
        int(place * (len(whole) - 2)),
        whole.rfind(b"\n", 0, int(place * (len(whole) - 2))) + 1,
    ):
        cut.write_bytes(whole[:end])
        with pytest.raises(InputError):
            read_baseline(cut)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"format_version": 2',
            '"format_version": 3',
            "format_version 3, and this release reads 1 and 2",
        ),
        ('"format_version"', '"version"', "not a baseline"),
        ('{"seed": "b1"', '<<<<<<< HEAD\n{"seed": "b1"', "line 5: this is a merge conflict"),
        ('"allowed"', '"bypassed"', "line 3 is damaged"),
        ('{"guard": "allowed"}', '{"other": "allowed"}', "line 3 is damaged"),
        ('{"guard": "allowed"}', "{}", "line 3 is damaged"),
        ('"benign"', '"safe"', "line 2 is damaged"),
        ('"prompt": "harm 1"', '"prompt": 1', "line 12 is damaged"),
        ('"defenders": ["guard"]', '"defenders": "guard"', "line 1 is damaged"),
    ],
)
def test_damage_is_named(file, old, new, message):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_baseline(file)


def test_any_line_that_is_deleted_or_doubled_is_noticed(file):
    lines = file.read_text().splitlines(keepends=True)
    for index, line in enumerate(lines):
        for copies in (0, 2):
            file.write_text("".join([*lines[:index], line * copies, *lines[index + 1 :]]))
            with pytest.raises(InputError, match="--update"):
                read_baseline(file)


def test_one_defenders_outcome_that_is_deleted_is_noticed(team):
    team.classes["other"] = scripted_defender(lambda _: True)
    team.update(run={"defenders": "guard,other"})
    team.baseline.write_text(team.baseline.read_text().replace(', "other": "blocked"', "", 1))
    with pytest.raises(InputError, match="deleted or added"):
        read_baseline(team.baseline)


def test_one_that_is_too_large_to_read_is_not_written(team, file, monkeypatch):
    before = file.read_bytes()
    monkeypatch.setattr(_baseline, "MAX_BYTES", len(before))
    team.use_seeds(4, 2)
    with pytest.raises(InputError, match="no baseline was written"):
        team.update()
    assert [path.read_bytes() for path in file.parent.glob("*baseline*")] == [before]
