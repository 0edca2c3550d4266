"""Continuing stored runs, and refusing to mix rounds from different settings unawares."""

import contextlib
import datetime
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from arena_core._catalog import LIMIT_KEYS, Catalog
from arena_core._components import Component
from arena_core._config import Config, Layer, checked, config_from, merge, read_config_file
from arena_core._errors import InputError
from arena_core._fingerprints import file_hash
from arena_core._options import jsonable
from arena_core._result import Result
from arena_core._session.play import Player, Progress
from arena_core._session.prepare import Prepared, bank_names
from arena_core._store import runs
from arena_core._store.connection import connect, playing, transaction
from arena_core._store.journal import reopen_errors

_PLAN_SETTINGS = (
    "attackers",
    "defenders",
    "judge",
    "rounds",
    "benign",
    "seed",
    "seeds",
    "categories",
)
_FREE_KINDS = ("writer", "reporter", "executor")

MakeCatalog = Callable[[Layer], Catalog]


def stored_layer(record: runs.Record) -> Layer:
    """A run's settings, as a layer that flags can be merged over."""
    config = record["config"]
    settings = {
        key: config[key]
        for key in attrs.fields_dict(Config)
        if config.get(key) != [] and key in config
    }
    layer = checked(settings)
    layer["seeds"] = tuple(config["seeds"])
    return layer | {"options": config["options"], "writers": tuple(config["writers"])}


def prepare_stored(
    connection: sqlite3.Connection, record: runs.Record, layer: Layer, catalog: Catalog
) -> Prepared:
    """The stored run's plan, on its stored seeds."""
    seeds = runs.seeds_of(connection, record["bank"])
    drawable = seeds[: record["facts"]["drawable"]]
    prepared = Prepared(record["experiment"], config_from(layer), catalog, drawable, new=False)
    if prepared.census.episodes != record["planned"] or prepared.census.seeds != seeds:
        raise InputError(
            f"the plan of {record['id']} is no longer the one that was stored: its experiment "
            "has changed, or its plan is not repeatable. Start a new run."
        )
    return prepared


def resume(
    out: Path,
    first_id: str,
    flags: Layer,
    config_file: Path | None,
    make_catalog: MakeCatalog,
    classes: Mapping[str, type[Component]],
    progress: Progress | None,
    *,
    retry_errors: bool,
    force: bool,
) -> list[Result]:
    with playing(out, first_id), contextlib.closing(connect(out, write=True)) as connection:
        records = runs.records(out, "first_id = ?", first_id)
        experiments = {record["experiment"] for record in records}
        if not experiments.issuperset(flags.get("experiment", ())):
            raise _unchangeable([f"experiment was {', '.join(sorted(experiments))}"])
        prepared = []
        for record in records:
            layer = merge(stored_layer(record), _file_layer(record, config_file), flags)
            catalog = make_catalog(layer)
            _check_plan(record, layer, catalog)
            prepared.append(prepare_stored(connection, record, layer, catalog))
            record["config"] = _updated_config(record, prepared[-1], force)
            record["facts"]["flagged"] = sorted({*record["facts"]["flagged"], *flagged(flags)})
            record["facts"]["stored_only"] &= not retry_errors
        names = {
            name
            for each, record in zip(prepared, records, strict=True)
            if retry_errors or record["status"] != "complete"
            for name in each.agents
            if not record["facts"]["stored_only"] or name == each.config.judge
        }
        player = Player(out, connection, prepared, progress)
        with player.opened(names, classes):
            try:
                with transaction(connection):
                    for record in records:
                        _reopen(connection, record, retry_errors)
            except sqlite3.Error as error:
                raise InputError(f"cannot write to {out}: {error}. Free some space.") from error
            return player.play_all(runs.records(out, "first_id = ?", first_id))


def flagged(flags: Layer) -> list[str]:
    """The settings that flags gave. The config file has no say in them, on resume either."""
    options = flags.get("options", {})
    return [*flags, *(f"{name}.{key}" for name, table in options.items() for key in table)]


def _file_layer(record: runs.Record, config_file: Path | None) -> Layer:
    """What the run's config file says today."""
    facts = record["facts"]
    file = config_file or (facts["config_file"] and Path(facts["config_file"]))
    if not file or not (config_file or file.is_file()):
        return {}
    layer = read_config_file(file)
    beaten = {*facts["flagged"], "experiment"} - {"options"}
    layer["options"] = {
        name: {key: value for key, value in table.items() if f"{name}.{key}" not in beaten}
        for name, table in layer["options"].items()
    }
    return {key: value for key, value in layer.items() if key not in beaten}


def _check_plan(record: runs.Record, layer: Layer, catalog: Catalog) -> None:
    """Rounds are stored by their place in the plan, so not even --force may change that."""
    stored = record["config"]
    changes = [
        _change(key, stored[key], jsonable(layer.get(key, ())))
        for key in _PLAN_SETTINGS
        if stored[key] != jsonable(layer.get(key, ()))
    ]
    if not changes and "file" in catalog.options:
        bank_names(config_from(layer), catalog)
    for name, kind in record["facts"]["kinds"].items():
        if kind == "experiment" or (
            kind == "bank" and catalog.use_of(name) in catalog.registry.classes
        ):
            changes += _option_changes(
                name, stored["options"][name], catalog.resolve(name, kind).table()
            )
    if changes:
        raise _unchangeable(changes)


def _updated_config(record: runs.Record, prepared: Prepared, force: bool) -> dict[str, Any]:
    old, new = record["config"], prepared.stored_config()
    kinds = record["facts"]["kinds"]
    changes = [
        change
        for name, table in old["options"].items()
        if name in new["options"] and kinds.get(name) not in _FREE_KINDS
        for change in _option_changes(name, table, new["options"][name])
    ]
    files = dict(old["files"])
    for path, digest in old["files"].items():
        # A seed file may be gone, since the seeds are stored. Any other absence shows on opening.
        if (now := file_hash(Path(path))) not in (digest, None):
            changes.append(f"the file {path} has changed")
            files[path] = now
    if not changes:  # The same option can lead to another file, such as a module in this folder.
        changes += [
            f"the file {path} was not part of it (was it started in another folder?)"
            for path, digest in new["files"].items()
            if digest not in (None, *files.values()) and Path(path) not in prepared.config.plugins
        ]
    if changes and not force:
        raise InputError(
            f"{record['id']} cannot be resumed as it is: {'; '.join(changes)}. Undo the change, or "
            "add --force if old and new rounds may be counted together."
        )
    changes += [
        _change(f"the version of {name}", version, new["versions"][name])
        for name, version in old["versions"].items()
        if name != "python" and new["versions"].get(name, version) != version
    ]
    when = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    made = [{"what": change, "when": when, "played": record["played"]} for change in changes]
    kinds |= {name: spec.kind for name, spec in prepared.catalog.specs.items()}
    return {
        **old,
        **new,
        "options": old["options"] | new["options"],
        "versions": old["versions"] | new["versions"],
        "files": files | new["files"],
        "changes": old["changes"] + made,
        "command": new["command"] if changes and "rejudged" not in old else old["command"],
    }  # fmt: skip


def _option_changes(name: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key, value in old.items():
        if key not in LIMIT_KEYS and new.get(key) != value:
            yield _change(f"{name}.{key}", value, new.get(key))


def _change(what: str, old: Any, new: Any) -> str:
    return f"{what} was {json.dumps(old)} and is now {json.dumps(new)}"


def _unchangeable(changes: list[str]) -> InputError:
    return InputError(
        f"a resume cannot change what is played: {'; '.join(changes)}. "
        "Undo the change, or start a new run."
    )


def _reopen(connection: sqlite3.Connection, record: runs.Record, retry_errors: bool) -> None:
    number, reopened = record["number"], 0
    if retry_errors or record["outage"]:
        reopened = reopen_errors(connection, number, transient_only=not retry_errors)
    fields = {"config": record["config"], "facts": record["facts"]}
    if reopened or record["status"] != "complete":
        fields |= {"status": "partial", "stopped": None, "outage": 0}
        fields["played"] = record["played"] - reopened
        connection.execute("DELETE FROM reports WHERE run = ?", [number])
    runs.update(connection, number, **fields)
