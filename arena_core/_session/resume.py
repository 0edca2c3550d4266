"""Continuing stored runs, on their own settings under today's."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Mapping
from pathlib import Path

import attrs

from arena_core._catalog import Catalog
from arena_core._components import Component
from arena_core._config import Config, Layer, checked, config_from, merge, read_config_file
from arena_core._errors import InputError
from arena_core._result import Result
from arena_core._session.changes import check_plan, unchangeable, updated_config
from arena_core._session.play import Player, Progress
from arena_core._session.prepare import Prepared, warn_of_unused
from arena_core._store import runs
from arena_core._store.connection import connect, playing, transaction, unwritable
from arena_core._store.journal import reopen_errors

MakeCatalog = Callable[[Layer], Catalog]
log = logging.getLogger("arena")


def over_stored(record: runs.Record, *layers: Layer) -> Layer:
    """A run's settings, under these. A plugin file takes the place of one with the same name."""
    config = record["config"]
    settings = {
        key: config[key]
        for key in attrs.fields_dict(Config)
        if config.get(key) != [] and key in config
    }
    stored = checked(settings) | {"options": config["options"]}
    stored |= {key: tuple(config[key]) for key in ("seeds", "writers")}
    merged = merge(stored, *layers)
    files = {path.name: path for path in merged.get("plugins", ())}
    return merged | {"plugins": tuple(files.values())}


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
            raise unchangeable([f"experiment was {', '.join(sorted(experiments))}"])
        file = config_file or _own_config_file(records[0])
        prepared = []
        for record in records:
            facts = record["facts"]
            layer = over_stored(record, _file_layer(record, file), flags)
            catalog = make_catalog(layer)
            check_plan(record, layer, catalog)
            prepared.append(prepare_stored(connection, record, layer, catalog))
            record["config"] = updated_config(record, prepared[-1], force)
            facts["kinds"] |= {name: spec.kind for name, spec in catalog.specs.items()}
            facts["flagged"] = sorted({*facts["flagged"], *flagged(flags)})
            facts["config_file"] = str(file) if file else facts["config_file"]
            facts["stored_only"] &= not retry_errors
        warn_of_unused(flags, prepared)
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
                raise unwritable(out, error) from error
            return player.play_all(runs.records(out, "first_id = ?", first_id))


def flagged(flags: Layer) -> list[str]:
    """The settings that flags gave. The config file has no say in them, on resume either."""
    options = flags.get("options", {})
    return [*flags, *(f"{name}.{key}" for name, table in options.items() for key in table)]


def _own_config_file(record: runs.Record) -> Path | None:
    """The file that the run was started with or, once that is gone, its namesake here."""
    if not record["facts"]["config_file"]:
        return None
    own = Path(record["facts"]["config_file"])
    here = Path(own.name).absolute()
    if not here.is_file():
        return own if own.is_file() else None
    if not own.is_file():
        log.warning("%s is gone, so %s is read in its place.", own, here)
        return here
    if not own.samefile(here):
        log.warning("the run's own %s is read. For the one here, add --config %s.", own, here.name)
    return own


def _file_layer(record: runs.Record, file: Path | None) -> Layer:
    """What the run's config file says today."""
    if not file:
        return {}
    layer = read_config_file(file)
    beaten = {*record["facts"]["flagged"], "experiment"} - {"options"}
    layer["options"] = {
        name: {key: value for key, value in table.items() if f"{name}.{key}" not in beaten}
        for name, table in layer["options"].items()
    }
    return {key: value for key, value in layer.items() if key not in beaten}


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
