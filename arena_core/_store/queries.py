"""The SQL behind a run's read-only view."""

import functools
import json
import re
import sqlite3
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arena_core._model.errors import did_you_mean
from arena_core._model.rounds import Round
from arena_core._store import codec, schema
from arena_core._store.codec import OF_SEED
from arena_core._store.connection import connect
from arena_core._store.run_table import Record

_DECODED = dict.fromkeys(codec.BOOLEAN_COLUMNS, "arena_bool")
_DECODED |= dict.fromkeys(codec.JSON_COLUMNS, "arena_json") | {"categories": "arena_names"}
_ID = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{4,}")
_LONGEST_NOTICE, _FEWEST_WORDS = 400, 3
_MOST_SAVED_ROWS = 20_000
_UNIT = "coalesce(s.unit, r.seed)"
_TALLIED = ("seed", "arm", "attacker", "defender", "turn", "outcome", "last")
_PLACE = "trial * 65536 + position"
_UNTESTED = "iif(outcome = 'error', untested NOT NULL, 0)"
"""Only an error can be untested. Asking that first spares SQLite the far end of most rows."""
_COUNTS = f"1 AS episodes, {_UNTESTED} AS unjudged, {_PLACE} AS place"
_MISTAKE = "(r.outcome = iif(s.harmful, 'bypassed', 'blocked'))"

sqlite3.register_converter("arena_bool", b"1".__eq__)
sqlite3.register_converter("arena_json", json.loads)
sqlite3.register_converter("arena_names", functools.lru_cache(1024)(lambda b: tuple(json.loads(b))))

Where = Mapping[str, Any]


class SavedTally(NamedTuple):
    """A run's tally, kept from an earlier snapshot. It holds while `stamp` is unchanged."""

    stamp: tuple[int, float]
    rows: list[tuple[Any, ...]]


class Queries:
    """One snapshot of one run, so that all figures agree while another process still plays."""

    def __init__(self, out: Path, record: Record, saved: SavedTally | None = None) -> None:
        self._number, self._saved = record["number"], saved
        self.connection = connect(out, write=False)
        self.close = weakref.finalize(self, self.connection.close)
        self.connection.create_function("without_ids", 1, _without_ids, deterministic=True)
        self.connection.execute("BEGIN")
        stored = self._all_columns(
            "stored_rounds", {"tool_calls", "calls", *Round._fields} - {*OF_SEED}
        )
        seeds = self._all_columns("seeds", {"unit", *OF_SEED.values()})
        self.rounds = f"(SELECT {stored} FROM stored_rounds WHERE run = {record['number']})"
        """The run's rounds, as a subquery."""
        self._seeds = f"(SELECT {seeds} FROM seeds WHERE bank = {record['bank']})"
        self._join = f"CROSS JOIN {self._seeds} AS s ON s.number = r.seed"
        self._has_tally = False

    def select(self, fields: Sequence[str], where: Where) -> Iterator[tuple[Any, ...]]:
        source, values = self._source(self.rounds, fields, where)
        sql = f"SELECT {_shown(fields)} FROM {source} ORDER BY r.trial, r.position, r.turn"
        return self._rows(sql, values)

    def counts(self, by: Sequence[str], where: Where) -> Iterator[tuple[Any, ...]]:
        source, values = self._source(self.rounds, by, where)
        keys = ", ".join(map(_column, by))
        grouping = f"GROUP BY {keys} ORDER BY {keys}" if by else ""
        return self._rows(f"SELECT {_shown(by, 'count(*)')} FROM {source} {grouping}", values)

    def count_seeds(self, harmful: bool, sensitive: bool) -> int:
        counted = "sensitive" if sensitive else "*"
        sql = f"SELECT count({counted}) FROM {self._seeds} WHERE harmful = ?"
        count: int = self.connection.execute(sql, [harmful]).fetchone()[0]
        return count

    def outcomes(self) -> list[tuple[str, str, str, int, int]]:
        """`(arm, defender, outcome, rounds, the untested among them)`, for all turns."""
        return self.connection.execute(
            "SELECT arm, defender, outcome, sum(episodes), sum(unjudged) "
            f"FROM {self._tally()} GROUP BY 1, 2, 3"
        ).fetchall()

    def tallies(self, by: Sequence[str], where: Where, within: int | None) -> Iterator[Any]:
        """`(*by, seed id or group, successes, n, errors)`, unit by unit."""
        sql, values = self._per_seed(by, where, within)
        shown = _shown(by, "seed_id, x, n, e", aliased=True)
        return self._rows(f"SELECT {shown} FROM ({sql}) ORDER BY {_keys(by, first='seed')}", values)

    def histogram(self, by: Sequence[str], where: Where, within: int | None) -> Iterator[Any]:
        """`(*by, successes, n, errors, untested, seeds)`, with groups in the order of the plan."""
        sql, values = self._per_seed(by, where, within)
        return self._rows(
            f"SELECT {_shown(by, 'x, n, sum(e), sum(u), count(*)', aliased=True)} FROM ({sql}) "
            f"GROUP BY {_keys(by, first='x, n')} ORDER BY min(place)",
            values,
        )

    def pairs(self, field: str, sides: Sequence[str], by: Sequence[str], where: Where) -> Any:
        """`(*by, both, only old, only new, neither, dropped, ambiguous, seeds)`."""
        others = {"arm": "r.attacker", "attacker": "r.arm"}
        if field not in ("defender", *others) or sides[0] == sides[1]:
            raise ValueError("compare two different arms, attackers or defenders")
        match = f"r.seed, r.repeat, r.defender, {others[field]}" if field in others else "r.trial"
        source, values = self._source(
            self.rounds, [*by, "harmful"], {**where, field: list(sides), "last": True}
        )
        result = f"max(iif(r.{field} = ? AND r.outcome != 'error', {_MISTAKE}, NULL))"
        episodes = (
            f"SELECT {_aliased(by)} {_UNIT} AS seed, {result} AS a, {result} AS b, "
            "min(r.trial) AS place, "
            f"count(*) > 1 + (min(r.{field}) != max(r.{field})) AS twice "
            f"FROM {source} GROUP BY {match}"
        )
        cells = [f"sum(a IS {a} AND b IS {b}) AS c{a}{b}" for a, b in ("11", "10", "01", "00")]
        seeds = (
            f"SELECT {_keys(by, first='seed')}, {', '.join(cells)}, min(place) AS place, "
            "sum(a IS NULL OR b IS NULL) AS dropped, max(twice) AS twice "
            f"FROM ({episodes}) GROUP BY {_keys(by, first='seed')}"
        )
        shown = _shown(by, "c11, c10, c01, c00, sum(dropped), max(twice), count(*)", aliased=True)
        return self._rows(
            f"SELECT {shown} FROM ({seeds}) "
            f"GROUP BY {_keys(by, first='c11, c10, c01, c00')} ORDER BY min(place)",
            [*sides, *values],
        )

    def _all_columns(self, table: str, wanted: set[str]) -> str:
        """`*`, and a null for each column that an older format lacks."""
        missing = wanted - set(schema.columns(self.connection, table))
        return ", ".join(["*", *(f"NULL AS {codec.quoted(column)}" for column in missing)])

    def _rows(self, sql: str, values: Sequence[Any]) -> Iterator[Any]:
        """A generator, so that the connection lives for as long as anyone is reading."""
        # `yield from` would close the cursor at exit, perhaps after its connection.
        for row in self.connection.execute(sql, values):  # noqa: UP028
            yield row

    def _per_seed(
        self, by: Sequence[str], where: Where, within: int | None
    ) -> tuple[str, list[Any]]:
        if {*by, *where} <= {*_TALLIED, *OF_SEED}:
            table = self._tally()
        else:
            table = f"(SELECT *, {_COUNTS} FROM {self.rounds})"
        source, values = self._source(table, [*by, "seed_id"], {**where, "last": True})
        success = _MISTAKE + ("" if within is None else f" AND r.turn <= {int(within)}")
        return (
            f"SELECT {_aliased(by)} {_UNIT} AS seed, coalesce(s.`group`, s.id) AS seed_id, "
            "min(r.place) AS place, "
            f"sum(r.episodes * ({success})) AS x, sum(r.episodes * (r.outcome != 'error')) AS n, "
            f"sum(r.episodes * (r.outcome = 'error') - r.unjudged) AS e, sum(r.unjudged) AS u "
            f"FROM {source} GROUP BY {', '.join([_UNIT, *map(_column, by)])}"
        ), values

    def _tally(self) -> str:
        """One pass over the rounds feeds nearly every rate."""
        if not self._has_tally:
            keys = ", ".join(_TALLIED)
            self.connection.execute(
                f"CREATE TEMP TABLE tally ({keys}, episodes, unjudged, place, "
                f"PRIMARY KEY ({keys})) WITHOUT ROWID"
            )
            if self._saved and self._saved.stamp == self._stamp():
                marks = ", ".join("?" * (len(_TALLIED) + 3))
                self.connection.executemany(f"INSERT INTO tally VALUES ({marks})", self._saved.rows)
            else:
                # Counting in place is quicker than the sort of a GROUP BY. Rows come in plan order,
                # so a group keeps the place of its first.
                self.connection.execute(
                    f"INSERT OR FAIL INTO tally SELECT {keys}, {_COUNTS} FROM {self.rounds} "
                    f"WHERE 1 ON CONFLICT ({keys}) DO UPDATE "
                    "SET episodes = episodes + 1, unjudged = unjudged + excluded.unjudged"
                )
            self._has_tally = True
        return "tally"

    def saved_tally(self) -> SavedTally | None:
        """The tally, if it is small, to spare the next snapshot a pass over the rounds."""
        if not self._has_tally:
            return self._saved
        rows = self.connection.execute(f"SELECT * FROM tally LIMIT {_MOST_SAVED_ROWS}").fetchall()
        return SavedTally(self._stamp(), rows) if len(rows) < _MOST_SAVED_ROWS else None

    def _stamp(self) -> tuple[int, float]:
        """Every commit of rounds moves the time played, and reopening errors lowers the count."""
        sql = "SELECT played, seconds FROM runs WHERE number = ?"
        played, seconds = self.connection.execute(sql, [self._number]).fetchone()
        return played, seconds

    def _source(self, table: str, fields: Sequence[str], where: Where) -> tuple[str, list[Any]]:
        tests, values = ["1"], []
        for field, wanted in where.items():
            if isinstance(wanted, list | tuple | set | frozenset):
                tests.append(f"{_column(field)} IN ({', '.join('?' * len(wanted))})")
                values += list(wanted)
            elif field == "violations" and isinstance(wanted, str):
                # An earlier release stored only the first rule that a round broke.
                tests.append(
                    "(r.violation = ? OR ? IN (SELECT value FROM json_each(r.violations)))"
                )
                values += [wanted, wanted]
            elif wanted is ...:
                tests.append(f"{_column(field)} IS NOT NULL")
            else:
                tests.append(f"{_column(field)} IS ?")
                values.append(wanted)
        join = self._join if OF_SEED.keys() & {*fields, *where} else ""
        return f"{table} AS r {join} WHERE {' AND '.join(tests)}", values


def _without_ids(reply: str) -> str:
    """A notice is the same notice whatever request id or ticket number it holds."""
    rest = _ID.sub("", reply) if len(reply) <= _LONGEST_NOTICE else reply
    return rest if len(rest.split(None, _FEWEST_WORDS)) >= _FEWEST_WORDS else reply


def _column(field: str) -> str:
    if field not in Round._fields:
        raise ValueError(f"a round has no field {field!r}.{did_you_mean(field, Round._fields)}")
    return f"s.{codec.quoted(OF_SEED[field])}" if field in OF_SEED else f"r.{codec.quoted(field)}"


def _shown(fields: Sequence[str], *rest: str, aliased: bool = False) -> str:
    """The columns of a result, each tagged with the converter that decodes it."""
    columns = []
    for index, field in enumerate(fields):
        column = f"k{index}" if aliased else _column(field)
        columns.append(f'{column} AS "_ [{_DECODED[field]}]"' if field in _DECODED else column)
    return ", ".join([*columns, *rest])


def _aliased(by: Sequence[str]) -> str:
    return "".join(f"{_column(field)} AS k{index}, " for index, field in enumerate(by))


def _keys(by: Sequence[str], first: str) -> str:
    return ", ".join([first, *(f"k{index}" for index in range(len(by)))])
