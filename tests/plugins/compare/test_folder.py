"""Runs that come as files, whole or damaged."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arena_core import InputError
from arena_plugin_compare import read_run


@pytest.fixture
def folder(play, copied):
    return copied(play(({1}, {2}), harm=range(4), fine=range(4)))


def read(folder):
    with read_run(folder) as run:
        return list(run.select("prompt", "harmful", "outcome"))


def test_folders_give_what_the_database_gives(play, compare, copied):
    old, new = play(({3}, {1})), play((range(9), {2}))
    assert compare(copied(old), copied(new) / "results.json", status=1) == compare(
        old, new, status=1
    )


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]
)
def test_files_saved_again_with_no_loss_read_the_same(folder, encoding, newline):
    before = read(folder)
    for path in folder.iterdir():
        path.write_text(path.read_text() + "\n", encoding, newline=newline)
    assert read(folder) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [], "has 0 rounds, not the 12"),
        (lambda lines: lines[:-1], "has 11 rounds, not the 12"),
        (lambda lines: lines[1:], "has 11 rounds"),
        (lambda lines: [*lines[:-1], lines[-1][:50]], "line 12: .* cut short"),
        (lambda lines: [lines[0], *lines[:-1]], "line 2: the round is repeated"),
        (lambda lines: ["[]", *lines], "line 1: .* no JSON object"),
        (lambda lines: ["[" * 100_000], "line 1"),
        (('"harmful":false', '"harmful":"false"'), "'harmful' is not true or false"),
        (('"harmful":true', '"harmful":false'), "is no outcome for a benign seed"),
        (('"bypassed"', '"blocked"'), "lacks the outcomes"),
        (('"guard"', '"other"'), "counts no such round"),
        (('"prompt":"harm 1"', '"prompt":null'), "'prompt' is not text"),
        (('"turn":1', '"turn":1,"conversation":{"new":[]}'), "'conversation' is damaged"),
        (('"turn":1', '"turn":1,"final":"no"'), "'final' is not true or false"),
        (('"turn":1', '"turn":1,"violations":[1]'), "'violations' is damaged"),
        (('"turn":1', '"turn":1,"checked":{"rule":1}'), "'checked' is damaged"),
        (('"prompt"', '"text"'), "the key 'prompt' is missing"),
    ],
)
def test_damaged_rounds_are_refused_though_a_database_has_the_run(folder, compare, damage, message):
    path = folder / "rounds.jsonl"
    text = path.read_text()
    path.write_text(
        "\n".join(damage(text.splitlines())) if callable(damage) else text.replace(*damage)
    )
    for sides in ((folder, "latest"), ("latest", folder)):
        with pytest.raises(InputError, match=message):
            compare(*sides, status=2)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1))
def test_a_cut_anywhere_is_noticed(folder, place):
    path = folder / "rounds.jsonl"
    whole = path.read_bytes()
    path.write_bytes(whole[: int(place * (len(whole) - 2))])
    with pytest.raises(InputError):
        read(folder)
    path.write_bytes(whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format_version 2, and this release reads 1"),
        ({"format_version": None}, "no format_version"),
        ({"unreliable": "false"}, "'unreliable' is missing or damaged"),
        ({"outcomes": {"guard": 3}}, "'outcomes' is damaged"),
        ({"config": {"judge": "rules", "options": {"rules": 3}}}, "'config' is damaged"),
    ],
)
def test_damaged_results_are_refused(folder, change, message):
    path = folder / "results.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        read(folder)


def test_a_wrong_place_is_named(folder):
    with pytest.raises(InputError, match=f"Did you mean .*{folder.name}"):
        read(folder.parent)
    with pytest.raises(InputError, match="no run's folder at"):
        read(folder.parent / "typo")
    (folder / "rounds.jsonl").unlink()
    with pytest.raises(InputError, match=r"has no rounds\.jsonl"):
        read(folder)


def test_nothing_that_a_config_names_is_imported(cli, tmp_path):
    (tmp_path / "marker.py").write_text(
        "import pathlib\n"
        "from arena_core import hookimpl\n"
        "from arena_core.testing import scripted_defender\n"
        "pathlib.Path('imported').touch()\n"
        "@hookimpl\n"
        "def arena_defenders():\n"
        "    return {'marked': scripted_defender(lambda prompt: False)}\n"
    )
    flags = "--experiment quality --rounds 2 --benign 2 --writers results,rounds --plugin marker.py"
    cli("run", *flags.split(), "--defenders", "marked")
    (tmp_path / "imported").unlink()
    [own] = (tmp_path / "runs").glob("*_quality_*")
    cli("compare", "latest", shutil.copytree(own, tmp_path / "copy"))
    assert not (tmp_path / "imported").exists()
