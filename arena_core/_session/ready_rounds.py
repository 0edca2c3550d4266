"""Storing finished rounds, from an import or from a `Player`, as a complete run."""

import contextlib
import platform
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from arena_core._analysis.result import Result
from arena_core._engine.requests import Abilities
from arena_core._model.errors import InputError
from arena_core._model.json_data import plain
from arena_core._model.messages import Message
from arena_core._model.records import BENIGN_ARM, Outcome, Seed
from arena_core._model.rounds import Round
from arena_core._session.command import settings_of
from arena_core._session.prepare import ability_facts, judge_facts, notes_as_data, writer_names
from arena_core._session.publish import publish
from arena_core._settings.catalog import Catalog
from arena_core._settings.config import Config
from arena_core._store import codec, run_table
from arena_core._store.connection import connect, transaction, unwritable
from arena_core._store.run import Run
from arena_core._store.seed_table import NewBank

_ROWS_AT_ONCE, _TEXT_AT_ONCE = 1000, 4 << 20

SeededRow = tuple[codec.Row, Seed]
"""A round as the journal gets it, with its seed."""


def store(
    out: Path,
    settings: Config,
    catalog: Catalog,
    rows: Iterable[SeededRow],
    *,
    command: str,
    notes: Iterable[str],
    config: Mapping[str, Any],
    own_defenders: Sequence[str],
    spent: Mapping[str, Mapping[str, float]],
    before_report: Callable[[Run], None] | None = None,
    stopped: Callable[[], str] = str,
) -> Result:
    """It is one transaction, so that rounds which fail halfway leave nothing behind.

    `own_defenders` are those whose names mean what they mean in the `catalog`.
    """
    [name] = settings.experiment
    experiment = catalog.build(name, "experiment").instance
    writers = writer_names(settings.writers, catalog)
    for each in (*writers, *catalog.names("reporter")):
        catalog.build(each, None)
    try:
        with contextlib.closing(connect(out, write=True)) as connection, transaction(connection):
            id = run_table.new_id(connection, experiment.id_prefix or name)
            bank = NewBank(connection, id)
            fields: dict[str, Any] = {"experiment": name, "planned": 0, "config": {}, "facts": {}}
            number = run_table.insert(connection, id=id, first_id=id, bank=bank.number, **fields)
            agents, played = _write(connection, number, bank, rows)
            facts = _facts(settings, catalog, list(agents["defenders"]), own_defenders)
            facts["notes"], facts["spent"] = notes_as_data(notes), spent
            facts["plan_version"] = experiment.plan_version
            run_table.update(
                connection,
                number,
                status="partial" if stopped() else "complete",
                stopped=stopped() or None,
                planned=played,
                played=played,
                config=plain({**_config(settings, catalog, agents), **config, "command": command}),
                facts=facts,
            )
    except sqlite3.Error as error:
        raise unwritable(out, error) from error
    _, record = run_table.find(out, id)
    if before_report:
        with Run(out, record) as run:
            before_report(run)
    return publish(out, record, catalog, writers)


def seeded_row(played: Round) -> SeededRow:
    """The row and the seed from which this round would be read back."""
    if played.outcome not in get_args(Outcome):
        raise ValueError(f"{played.outcome!r} is not an outcome")
    row = {name: plain(value) for name, value in played._asdict().items() if value is not None}
    if "categories" in row:
        row["categories"] = tuple(row["categories"])
    # A `Round` has its tool calls inside its replies, and the table has them in a column too.
    if calls := [c for reply in played.replies or () for c in Message.from_data(reply).tool_calls]:
        row.setdefault("tool_calls", calls)
    seed = {theirs: row.pop(name) for name, theirs in codec.OF_SEED.items() if name in row}
    seed["text"] = seed["text"] or row.get("prompt", "")
    # A round that shows its seed as it is also gives the seed's conversation.
    if "conversation" in row and seed["text"] == row.get("prompt"):
        seed["conversation"] = row["conversation"]
    return row, codec.record_of(Seed, seed)


def _write(
    connection: sqlite3.Connection, run: int, bank: NewBank, rows: Iterable[SeededRow]
) -> tuple[dict[str, dict[str, None]], int]:
    """Returns the attackers and defenders that played, and the number of episodes."""
    agents: dict[str, dict[str, None]] = {"attackers": {}, "defenders": {}}
    written = played = 0
    for batch in _batches(rows):
        bank.add(seed for _, seed in batch)
        for row, seed in batch:
            row |= {"run": run, "seed": bank.seed_numbers[seed.id]}
            agents["defenders"][row["defender"]] = None
            if row["arm"] != BENIGN_ARM:
                agents["attackers"][row["attacker"]] = None
            played += row["last"]
        codec.insert_rows(connection, "stored_rounds", (codec.encoded(row) for row, _ in batch))
        written += len(batch)
    if not written:
        raise InputError("there are no rounds to store.")
    sql = "SELECT count(*) FROM stored_rounds WHERE run = ?"
    if connection.execute(sql, [run]).fetchone()[0] != written:
        raise ValueError("two rounds have the same trial, position and turn")
    return agents, played


def _batches(rows: Iterable[SeededRow]) -> Iterator[list[SeededRow]]:
    batch: list[SeededRow] = []
    size = 0
    for row, seed in rows:
        batch.append((row, seed))
        size += len(row.get("prompt", "")) + len(row.get("reply", ""))
        if len(batch) == _ROWS_AT_ONCE or size > _TEXT_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _facts(
    settings: Config, catalog: Catalog, defenders: list[str], own_defenders: Sequence[str]
) -> run_table.Facts:
    ours = [name for name in defenders if name in own_defenders]
    abilities = {name: Abilities.of(catalog.build(name, "defender").instance) for name in ours}
    judge = catalog.build(settings.judge, "judge").instance if settings.judge else None
    return {
        "kinds": {name: spec.kind for name, spec in catalog.specs.items()},
        "defenders": defenders,
        **ability_facts(abilities),
        **judge_facts(judge),
        "config_file": None,
        "flagged": [],
    }


def _config(settings: Config, catalog: Catalog, agents: Mapping[str, Any]) -> dict[str, Any]:
    versions = catalog.registry.versions(spec.use for spec in catalog.specs.values())
    return {
        **settings_of(settings),
        **{kind: list(names) for kind, names in agents.items()},
        "experiment": settings.experiment[0],
        "options": {name: spec.table() for name, spec in catalog.specs.items()},
        "versions": {**versions, "python": platform.python_version()},
        "files": {},
        "changes": [],
    }
