"""Continuing stored runs, on their own settings under today's."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arena_core._analysis.result import Result
from arena_core._model.errors import InputError
from arena_core._session.changes import check_plan, unchangeable, updated_config
from arena_core._session.layers import file_layer, origins, over_stored, own_config_file
from arena_core._session.play import CommandRuns, PlayOptions
from arena_core._session.prepare import PreparedRun, warn_of_unused
from arena_core._session.start import started_together
from arena_core._settings.catalog import Catalog
from arena_core._settings.config import Layer, config_from
from arena_core._store import run_table
from arena_core._store.connection import connect, playing, transaction, unwritable
from arena_core._store.journal import reopen_errors
from arena_core._store.seed_table import seeds_of

MakeCatalog = Callable[[Layer], Catalog]
_CRASH_IN_OLD_RUNS = "ended its process"
"""Earlier releases recorded a defender's crash only in the words of the cause of the stop."""


def prepare_stored(
    connection: sqlite3.Connection, record: run_table.Record, layer: Layer, catalog: Catalog
) -> PreparedRun:
    """The stored run's plan, on its stored seeds."""
    if "drawable" not in record["facts"]:
        raise InputError(
            f"{record['id']} was stored whole and has no plan, so it cannot be played or judged "
            f"again. To show its prompts to a defender: arena run --experiment rerun "
            f"--set rerun.run={record['id']}"
        )
    seeds = seeds_of(connection, record["bank"])
    drawable = seeds[: record["facts"]["drawable"]]
    version = record["facts"].get("plan_version", 1)
    prepared = PreparedRun(record["experiment"], config_from(layer), catalog, drawable, version)
    if prepared.counts.episodes != record["planned"] or prepared.counts.seeds != seeds:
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
    options: PlayOptions,
    *,
    retry_errors: bool,
    force: bool,
) -> list[Result]:
    with playing(out, first_id), contextlib.closing(connect(out, write=True)) as connection:
        records = started_together(out, first_id)
        experiments = {record["experiment"] for record in records}
        if not experiments.issuperset(flags.get("experiment", ())):
            raise unchangeable([f"experiment was {', '.join(sorted(experiments))}"])
        file = config_file or own_config_file(records[0])
        prepared = []
        for record in records:
            facts = record["facts"]
            layer = over_stored(record, file, file_layer(record, file), flags)
            catalog = make_catalog(layer)
            layer["defenders"] = tuple(map(catalog.name_of, layer["defenders"]))
            check_plan(record, layer, catalog)
            prepared.append(prepare_stored(connection, record, layer, catalog))
            record["config"] = updated_config(record, prepared[-1], force)
            facts["kinds"] |= {name: spec.kind for name, spec in catalog.specs.items()}
            facts |= origins(flags, file or facts["config_file"], layer, facts["flagged"])
            facts["stored_only"] &= not retry_errors
        warn_of_unused(flags, prepared)
        needed = {
            each: each.agents_to_call(only_judge=record["facts"]["stored_only"])
            for each, record in zip(prepared, records, strict=True)
            if retry_errors or record["status"] != "complete"
        }
        _note_crash(records)
        runs = CommandRuns(out, connection, prepared, options)
        with runs.opened(needed, after_crash=any(r["facts"].get("died") for r in records)):
            try:
                with transaction(connection):
                    for record in records:
                        _reopen(connection, record, retry_errors)
            except sqlite3.Error as error:
                raise unwritable(out, error) from error
            return runs.play_all(started_together(out, first_id))


def _note_crash(records: list[run_table.Record]) -> None:
    """A run that stopped with no stored cause had its process killed, perhaps by a defender."""
    if record := next((each for each in records if each["status"] != "complete"), None):
        cause, facts = record["stopped"], record["facts"]
        if cause is None or ("died" not in facts and _CRASH_IN_OLD_RUNS in cause):
            facts["died"] = True


def _reopen(connection: sqlite3.Connection, record: run_table.Record, retry_errors: bool) -> None:
    number, reopened = record["number"], 0
    if retry_errors or record["outage"]:
        reopened = reopen_errors(connection, number, transient_only=not retry_errors)
    fields: dict[str, Any] = {"config": record["config"], "facts": record["facts"]}
    if reopened or record["status"] != "complete":
        fields |= {"status": "partial", "stopped": None, "outage": 0}
        fields["played"] = record["played"] - reopened
        run_table.forget_sections(connection, number)
    run_table.update(connection, number, **fields)
