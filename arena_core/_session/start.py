"""New runs: all those of one command are recorded before the first round."""

import contextlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arena_core._analysis.result import Result
from arena_core._session.play import CommandRuns, PlayOptions
from arena_core._session.prepare import PreparedRun
from arena_core._store import run_table
from arena_core._store.connection import connect, playing, transaction, unwritable
from arena_core._store.journal import hold_rounds
from arena_core._store.seed_table import bank_of


class Draft(NamedTuple):
    """A run to record. With `answers_from`, only its judge is called, on that run's answers."""

    prepared: PreparedRun
    config: dict[str, Any]
    facts: run_table.Facts
    answers_from: int | None = None


def start(
    out: Path, drafts: Sequence[Draft], options: PlayOptions, *, first_is_main: bool = False
) -> list[Result]:
    """Record the runs, and play them in order.

    A main run is recorded last, so that "latest" names it, and its report is made last.
    """
    drafts[0].facts["is_main"] = first_is_main
    needed = {
        draft.prepared: draft.prepared.agents_to_call(only_judge=draft.answers_from is not None)
        for draft in drafts
    }
    with contextlib.ExitStack() as stack:
        connection = stack.enter_context(contextlib.closing(connect(out, write=True)))
        runs = CommandRuns(out, connection, [draft.prepared for draft in drafts], options)
        stack.enter_context(runs.opened(needed))
        ids = [
            run_table.new_id(connection, draft.prepared.experiment.id_prefix or draft.prepared.name)
            for draft in drafts
        ]
        stack.enter_context(playing(out, ids[0]))
        places = [*range(1, len(ids)), 0] if first_is_main else range(len(ids))
        try:
            with transaction(connection):
                for place in places:
                    _record(connection, ids[place], ids[0], place, drafts[place])
        except sqlite3.Error as error:
            raise unwritable(out, error) from error
        return runs.play_all(started_together(out, ids[0]))


def started_together(out: Path, first_id: str) -> list[run_table.Record]:
    """The runs of one command, in the order in which they are played."""
    records = run_table.records(out, "first_id = ?", first_id)
    return sorted(records, key=lambda record: record["facts"].get("place", 0))


def _record(
    connection: sqlite3.Connection, id: str, first_id: str, place: int, draft: Draft
) -> None:
    counts = draft.prepared.counts
    number = run_table.insert(
        connection,
        bank=bank_of(connection, counts.seeds),
        id=id,
        first_id=first_id,
        experiment=draft.prepared.name,
        planned=counts.episodes,
        config=draft.config,
        facts={**draft.facts, "place": place, "stored_only": draft.answers_from is not None},
    )
    if draft.answers_from is not None:
        hold_rounds(connection, draft.answers_from, number)
