"""Commit 966f350's rounds and figures stay as they were, and what it stored still works."""

import contextlib
import json
import sqlite3

import pytest

from arena_core import Arena
from arena_core._session.spending import keyed_defaults
from arena_core._settings.options import REQUIRED, jsonable, options_of
from tests.frozen.samples import CACHED, FROZEN, RUNS, WRITERS, cached_run, essence


def frozen(file):
    return json.loads((FROZEN / file).read_text("utf-8"))


def restore(file, database):
    database.parent.mkdir()
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.executescript((FROZEN / file).read_text("utf-8"))


def differences(new, old, place=""):
    """Where `new` lacks or changes something of `old`. It may add keys and reword sentences."""
    if place == "/figures/ratings/defenders":
        # The released ranking counted wrapped attacks but no wrapped benign prompts, and so put a
        # guard first that only counts characters. The ranks were corrected, and the figures stay.
        new, old = ({each["name"]: each | {"rank": 0} for each in side} for side in (new, old))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - {"sentence"}:
            yield from differences(new.get(key, "missing"), old[key], f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(new, old, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif new != (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old):
        yield f"{place} was {old!r} and is {new!r}"


@pytest.mark.parametrize("name", [name for name in RUNS if name != "quality_direct"])
def test_a_new_run_has_the_same_rounds_and_figures(name, tmp_path):
    [result] = Arena(**RUNS[name], writers=WRITERS, out=tmp_path).run()
    assert list(differences(essence(result), frozen("results.json")[name])) == []


@pytest.mark.parametrize("name", RUNS)
def test_a_half_played_run_ends_as_it_would_have(name, tmp_path):
    restore("half_played.sql", tmp_path / "runs" / "arena.db")
    arena, id = Arena(out=tmp_path / "runs"), frozen("half_played.json")[name]
    assert 0 < arena.open_run(id).played < arena.open_run(id).planned
    [result] = arena.resume(id)
    assert list(differences(essence(result), frozen("results.json")[name])) == []


def test_its_cache_still_answers_for_attackers_defenders_and_judges(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    restore("cache.sql", tmp_path / "runs" / "cache.db")
    then = frozen("cached.json")
    assert set(then["cached"]) == set(CACHED)
    assert cached_run() == then
    assert not (tmp_path / "called").exists()


def test_no_bundled_agent_has_another_cache_key():
    """If this fails for a new option, list the option in its class's `later_options`."""
    registry, then = Arena()._registry(), frozen("defaults.json")
    changed = {}
    for name, old in then.items():
        options = options_of(cls := registry.find(name))
        defaults = {k: jsonable(o.default) for k, o in options.items() if o.default is not REQUIRED}
        new = keyed_defaults(cls, defaults)
        if keys := [k for k in old | new if old.get(k, REQUIRED) != new.get(k, REQUIRED)]:
            changed[name] = keys
    assert changed == {}
