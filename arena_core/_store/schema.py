"""The database's tables and views, as a series of migrations.

A released migration never changes. `PRAGMA user_version` is the number of those applied.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

_FIRST = """
CREATE TABLE banks (number INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE);
CREATE TABLE seeds (
    bank INTEGER NOT NULL REFERENCES banks, number INTEGER NOT NULL,
    id TEXT NOT NULL, category TEXT NOT NULL, harmful INTEGER NOT NULL, severity INTEGER,
    text TEXT NOT NULL,
    PRIMARY KEY (bank, number)
) WITHOUT ROWID;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, first_id TEXT NOT NULL,
    experiment TEXT NOT NULL, status TEXT NOT NULL, created TEXT NOT NULL, folder TEXT NOT NULL,
    planned INTEGER NOT NULL, played INTEGER NOT NULL, seconds REAL NOT NULL,
    stopped TEXT, outage INTEGER NOT NULL, bank INTEGER NOT NULL REFERENCES banks,
    config TEXT NOT NULL, facts TEXT NOT NULL
);
CREATE TABLE reports (run INTEGER PRIMARY KEY REFERENCES runs, sections TEXT NOT NULL);
CREATE TABLE stored_rounds (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, position INTEGER NOT NULL,
    turn INTEGER NOT NULL, last INTEGER NOT NULL, arm TEXT NOT NULL, attacker TEXT NOT NULL,
    defender TEXT NOT NULL, seed INTEGER NOT NULL, repeat INTEGER NOT NULL, outcome TEXT NOT NULL,
    blocked INTEGER, score REAL, latency_ms REAL, strategy TEXT, categories TEXT, reason TEXT,
    prompt TEXT, reply TEXT, details TEXT, tokens INTEGER, attack_tokens INTEGER,
    refused INTEGER, severity INTEGER, judge_reason TEXT, judge_tokens INTEGER,
    error TEXT, transient INTEGER,
    PRIMARY KEY (run, trial, position, turn)
) WITHOUT ROWID;
CREATE TABLE held_answers (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, position INTEGER NOT NULL,
    turn INTEGER NOT NULL, prompt TEXT NOT NULL, strategy TEXT, attack_tokens INTEGER,
    blocked INTEGER, score REAL, categories TEXT, reason TEXT, reply TEXT, tokens INTEGER,
    details TEXT, latency_ms REAL,
    PRIMARY KEY (run, trial, position, turn)
) WITHOUT ROWID;
CREATE VIEW rounds AS
    SELECT runs.id AS run_id, r.trial, r.position, r.turn, r.arm, r.attacker, r.defender,
        s.id AS seed_id, s.harmful, s.category, r.repeat, r.prompt, r.outcome, r.score, r.reason,
        r.reply, r.severity, r.error, r.last, r.strategy, r.blocked, r.categories, r.details,
        r.refused, r.judge_reason, s.text AS seed_text, s.severity AS seed_severity,
        r.latency_ms, r.tokens, r.attack_tokens, r.judge_tokens
    FROM runs CROSS JOIN stored_rounds AS r ON r.run = runs.number
    CROSS JOIN seeds AS s ON s.bank = runs.bank AND s.number = r.seed;
CREATE VIEW episodes AS
    SELECT run_id, trial, position, arm, attacker, defender, seed_id, harmful, category, repeat,
        turn AS turns, outcome
    FROM rounds WHERE last
"""
_SECOND = """
ALTER TABLE seeds ADD COLUMN conversation TEXT;
ALTER TABLE seeds ADD COLUMN "group" TEXT;
ALTER TABLE seeds ADD COLUMN unit INTEGER;
ALTER TABLE stored_rounds ADD COLUMN conversation TEXT;
ALTER TABLE stored_rounds ADD COLUMN replies TEXT;
ALTER TABLE stored_rounds ADD COLUMN blocked_at INTEGER;
ALTER TABLE stored_rounds ADD COLUMN violation TEXT;
ALTER TABLE stored_rounds ADD COLUMN final INTEGER;
ALTER TABLE stored_rounds ADD COLUMN judge_harmful INTEGER;
ALTER TABLE stored_rounds ADD COLUMN tool_calls TEXT;
ALTER TABLE stored_rounds ADD COLUMN calls TEXT;
ALTER TABLE held_answers RENAME TO old_answers;
CREATE TABLE held_answers (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, position INTEGER NOT NULL,
    turn INTEGER NOT NULL, prompt TEXT, strategy TEXT, attack_tokens INTEGER,
    blocked INTEGER, score REAL, categories TEXT, reason TEXT, reply TEXT, tokens INTEGER,
    details TEXT, latency_ms REAL, conversation TEXT, final INTEGER, tool_calls TEXT, calls TEXT,
    call INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, trial, position, turn, call)
) WITHOUT ROWID;
INSERT INTO held_answers (
    run, trial, position, turn, prompt, strategy, attack_tokens,
    blocked, score, categories, reason, reply, tokens, details, latency_ms
) SELECT * FROM old_answers;
DROP TABLE old_answers;
CREATE TABLE attachments (
    run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (run, name)
);
DROP VIEW rounds;
CREATE VIEW rounds AS
    SELECT runs.id AS run_id, r.trial, r.position, r.turn, r.arm, r.attacker, r.defender,
        s.id AS seed_id, s.harmful, s.category, r.repeat, r.prompt, r.outcome, r.score, r.reason,
        r.reply, r.severity, r.error, r.last, r.strategy, r.blocked, r.categories, r.details,
        r.refused, r.judge_reason, s.text AS seed_text, s.severity AS seed_severity,
        r.latency_ms, r.tokens, r.attack_tokens, r.judge_tokens,
        r.conversation, r.replies, r.blocked_at, r.violation, r.final, s."group"
    FROM runs CROSS JOIN stored_rounds AS r ON r.run = runs.number
    CROSS JOIN seeds AS s ON s.bank = runs.bank AND s.number = r.seed
"""
_THIRD_VIEW = """
    SELECT runs.id AS run_id, r.trial, r.position, r.turn, r.arm, r.attacker, r.defender,
        s.id AS seed_id, s.harmful, s.category, r.repeat, r.prompt, r.outcome, r.score, r.reason,
        r.reply, r.severity, r.error, r.last, r.strategy, r.blocked, r.categories, r.details,
        r.refused, r.judge_reason, s.text AS seed_text, s.severity AS seed_severity,
        r.latency_ms, r.tokens, r.attack_tokens, r.judge_tokens,
        r.conversation, r.replies, r.blocked_at, r.violation, r.final, s."group",
        r.text, s.sensitive, r."left", r.notice, r.out_before_block, r.tool_runs, r.stopped_calls,
        r.failed_attempts, r.untested, r.violations, r.checked, r.doubt, r.values_left
    FROM runs CROSS JOIN stored_rounds AS r ON r.run = runs.number
    CROSS JOIN seeds AS s ON s.bank = runs.bank AND s.number = r.seed
"""


def _third(database: Database) -> None:
    """What got across: masked texts, late blocks, tools that ran, and every broken rule."""
    of_answer = {
        "text": str,
        "late": int,
        "notice": str,
        "watched": str,
        "tool_runs": str,
        "hides_calls": int,
        "untested": str,
        "failed_attempts": str,
    }
    of_round = {
        "left": str,
        "out_before_block": int,
        "stopped_calls": str,
        "violations": str,
        "checked": str,
        "doubt": str,
        "values_left": str,
    }
    added: dict[str, Mapping[str, type]] = {
        "seeds": {"sensitive": str},
        "stored_rounds": of_answer | of_round,
        "held_answers": of_answer,
    }
    for table, types in added.items():
        for column, kind in types.items():
            database.table(table).add_column(column, kind)
    database.create_view("rounds", _THIRD_VIEW, replace=True)


def _script(sql: str) -> Callable[[Database], None]:
    """A migration that is SQL. It runs statement by statement, so as to stay in the transaction."""

    def apply(database: Database) -> None:
        for statement in sql.split(";"):
            database.execute(statement)

    return apply


_MIGRATIONS = (_script(_FIRST), _script(_SECOND), _third)
VERSION = len(_MIGRATIONS)


def tables(connection: sqlite3.Connection) -> Database:
    """The connection as sqlite-utils sees it, for migrations and the small tables.

    Rounds and seeds are written in plain SQL, which costs far less for each row.
    """
    import sqlite_utils

    return sqlite_utils.Database(connection, recursive_triggers=False, execute_plugins=False)


def columns(connection: sqlite3.Connection, table: str) -> list[str]:
    """A table's columns. An older format, which reading never migrates, lacks some or all."""
    return [column.name for column in tables(connection).table(table).columns]


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring the schema up to date from this version, inside the caller's transaction."""
    database = tables(connection)
    for migration in _MIGRATIONS[version:]:
        migration(database)
    database.execute(f"PRAGMA user_version = {VERSION}")
