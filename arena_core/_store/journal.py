"""Writing a run's rounds as they finish, and reading back where a stopped run left off.

An answer that was paid for but belongs to an unfinished round (an attack that waits for its
defender, a reply that waits for the judge) is held in a table of its own, so that no stop loses it.
"""

import heapq
import itertools
import json
import operator
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import Any, NamedTuple

from arena_core._model.records import Attack, Decision
from arena_core._store import codec, run_table, schema
from arena_core._store.codec import Row
from arena_core._store.connection import transaction

COMMIT_SECONDS = 0.25
COMMIT_ROWS, COMMIT_CHARACTERS = 2000, 4 << 20
_PAGE = 50

Key = tuple[int, int, int]
"""A round's place in plan order: trial, defender's position, turn."""

Calls = dict[int, tuple[Decision, float | None]]
"""The defender's answers in one round, with their milliseconds, by the call's number from 1."""

FailedAttempts = list[tuple[int, Decision]]
"""What got out of the tries that failed in one round, each with the number of its call."""

_key_of = operator.itemgetter("trial", "position", "turn")


class StoredRound(NamedTuple):
    """What is stored of one round. `finished` is its row, and None while it is unfinished."""

    key: Key
    attack: Attack | None
    calls: Calls
    finished: Row | None
    failed: FailedAttempts


def call_row(number: int, decision: Decision, ms: float | None) -> Row:
    return {"call": number, "latency_ms": ms, **codec.row_of(decision)}


def attempt_rows(failed: FailedAttempts) -> list[Row]:
    return [{"call": number, **codec.row_of(sent)} for number, sent in failed]


class Journal:
    """Buffers one run's rounds, and commits them every quarter of a second."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        record: run_table.Record,
        on_commit: Callable[[int], None],
    ) -> None:
        self._connection = connection
        self._run: int = record["number"]
        self._facts = record["facts"]
        self._on_commit = on_commit
        self._started = monotonic() - record["seconds"]
        self.due = monotonic() + COMMIT_SECONDS
        self._rows: list[Row] = []
        self._characters = 0
        self._to_hold: dict[Key, tuple[Attack, Calls]] = {}
        self._failed_to_hold: list[Row] = []
        self._held: set[Key] = set()
        self._played: int = connection.execute(
            "SELECT count(*) FROM stored_rounds WHERE run = ? AND last", [self._run]
        ).fetchone()[0]

    def add(self, key: Key, row: Row) -> None:
        """Add a finished round."""
        row["run"] = self._run
        self._rows.append(codec.encoded(row))
        self._to_hold.pop(key, None)
        self._characters += len(row.get("prompt", ""))
        is_full = len(self._rows) >= COMMIT_ROWS or self._characters >= COMMIT_CHARACTERS
        if is_full or monotonic() >= self.due:
            self.commit()

    def hold(self, key: Key, attack: Attack, calls: Calls) -> None:
        """Keep an unfinished round's attack, and these answers beside any that are held."""
        self._to_hold.setdefault(key, (attack, {}))[1].update(calls)
        if monotonic() >= self.due:
            self.commit()

    def hold_failed(self, key: Key, attack: Attack, failed: FailedAttempts) -> None:
        """Keep the last of a round's failed attempts. Its row has a negative number as its call."""
        row = {"call": -len(failed), "failed_attempts": attempt_rows(failed[-1:])}
        self._failed_to_hold.append(self._place(key) | row)
        self.hold(key, attack, {})

    def commit(self, **fields: Any) -> None:
        """Write what is buffered, with any further `fields` of the run. It is safe to repeat."""
        connection = self._connection
        played = self._played + sum(row["last"] for row in self._rows)
        released = self._held.intersection(map(_key_of, self._rows)) if self._held else set()
        if self._rows or self._to_hold or fields:
            with transaction(connection):
                codec.insert_rows(connection, "stored_rounds", self._rows)
                codec.insert_rows(connection, "held_answers", map(codec.encoded, self._held_rows()))
                self._release(released)
                if fields.get("status") == "complete":
                    connection.execute("DELETE FROM held_answers WHERE run = ?", [self._run])
                seconds = round(monotonic() - self._started, 3)
                fields |= {"played": played, "seconds": seconds, "facts": self._facts}
                run_table.update(connection, self._run, **fields)
        self._held.update(self._to_hold)
        self._held -= released
        self._played, self._rows, self._characters, self._to_hold = played, [], 0, {}
        self._failed_to_hold = []
        self.due = monotonic() + COMMIT_SECONDS
        self._on_commit(played)

    def stored(self) -> Iterator[tuple[int, list[StoredRound]]]:
        """What is stored already, trial by trial."""
        finished = self._pages("stored_rounds", ("trial", "position", "turn"))
        held = self._pages("held_answers", ("trial", "position", "turn", "call"))
        rows = heapq.merge(finished, held, key=_key_of)
        rounds = itertools.starmap(_stored_round, itertools.groupby(rows, _key_of))
        for trial, group in itertools.groupby(rounds, lambda each: each.key[0]):
            found = list(group)
            self._held.update(each.key for each in found if not each.finished)
            yield trial, found

    def _held_rows(self) -> Iterator[Row]:
        for key, (attack, calls) in self._to_hold.items():
            place = self._place(key)
            if key not in self._held:
                yield place | codec.row_of(attack)
            for number, (decision, ms) in calls.items():
                yield place | call_row(number, decision, ms)
        yield from (dict(row) for row in self._failed_to_hold if _key_of(row) in self._to_hold)

    def _place(self, key: Key) -> Row:
        trial, position, turn = key
        return {"run": self._run, "trial": trial, "position": position, "turn": turn}

    def _release(self, keys: Iterable[Key]) -> None:
        self._connection.execute(
            "DELETE FROM held_answers WHERE (run, trial, position, turn) IN (SELECT ?, "
            "json_extract(value, '$[0]'), json_extract(value, '$[1]'), "
            "json_extract(value, '$[2]') FROM json_each(?))",
            [self._run, json.dumps(list(keys))],
        )

    def _pages(self, table: str, key: Sequence[str]) -> Iterator[Row]:
        """No cursor stays open, as one would pin a snapshot while this connection writes."""
        order, after = ", ".join(key), [-1] * len(key)
        sql = (
            f"SELECT * FROM {table} WHERE run = ? AND ({order}) > ({', '.join('?' * len(key))}) "
            f"ORDER BY {order} LIMIT {_PAGE}"
        )
        while rows := list(codec.read_rows(self._connection, sql, [self._run, *after])):
            yield from rows
            after = [rows[-1][column] for column in key]


def _stored_round(key: Key, rows: Iterable[Row]) -> StoredRound:
    """A row holds an attack, one call, or both. A conversation's row lists its `calls`."""
    attack, finished, calls = None, None, {}
    failed: FailedAttempts = []
    for row in rows:
        # Later attempts have lower numbers, and so come first.
        attempts = row.get("failed_attempts", ())
        failed[:0] = [(each["call"], codec.record_of(Decision, each)) for each in attempts]
        if "prompt" in row:
            attack = codec.record_of(Attack, row)
        if "outcome" in row:
            finished = row
        for call in row.get("calls", [row] if "blocked" in row else []):
            calls[call.get("call") or 1] = codec.record_of(Decision, call), call.get("latency_ms")
    return StoredRound(key, attack, calls, finished, failed)


def hold_rounds(connection: sqlite3.Connection, source: int, target: int, where: str = "1") -> None:
    """Offer the attacks and decisions of a run's rounds to a run that will play them."""
    held = set(schema.columns(connection, "held_answers")) - {"run", "call"}
    columns = ", ".join(map(codec.quoted, held))
    connection.execute(
        f"INSERT OR REPLACE INTO held_answers (run, {columns}) SELECT ?, {columns} "
        f"FROM stored_rounds WHERE run = ? AND prompt IS NOT NULL AND {where}",
        [target, source],
    )


def reopen_errors(connection: sqlite3.Connection, run: int, *, transient_only: bool) -> int:
    """Make error rounds unfinished again, keeping what was answered. Returns their number."""
    where = "outcome = 'error' AND untested IS NULL" + (" AND transient" if transient_only else "")
    hold_rounds(connection, run, run, where)
    sql = f"DELETE FROM stored_rounds WHERE run = ? AND {where}"
    return connection.execute(sql, [run]).rowcount
