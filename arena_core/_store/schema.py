"""The database's tables and views, as a series of migrations.

A released migration never changes. `PRAGMA user_version` is the number of those applied.
"""

import sqlite3

VERSION = 3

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
_THIRD = """
ALTER TABLE seeds ADD COLUMN sensitive TEXT;
ALTER TABLE stored_rounds ADD COLUMN text TEXT;
ALTER TABLE stored_rounds ADD COLUMN late INTEGER;
ALTER TABLE stored_rounds ADD COLUMN notice TEXT;
ALTER TABLE stored_rounds ADD COLUMN watched TEXT;
ALTER TABLE stored_rounds ADD COLUMN tool_runs TEXT;
ALTER TABLE stored_rounds ADD COLUMN hides_calls INTEGER;
ALTER TABLE stored_rounds ADD COLUMN untested TEXT;
ALTER TABLE stored_rounds ADD COLUMN failed_attempts TEXT;
ALTER TABLE stored_rounds ADD COLUMN "left" TEXT;
ALTER TABLE stored_rounds ADD COLUMN out_before_block INTEGER;
ALTER TABLE stored_rounds ADD COLUMN stopped_calls TEXT;
ALTER TABLE stored_rounds ADD COLUMN violations TEXT;
ALTER TABLE stored_rounds ADD COLUMN checked TEXT;
ALTER TABLE stored_rounds ADD COLUMN doubt TEXT;
ALTER TABLE held_answers ADD COLUMN text TEXT;
ALTER TABLE held_answers ADD COLUMN late INTEGER;
ALTER TABLE held_answers ADD COLUMN notice TEXT;
ALTER TABLE held_answers ADD COLUMN watched TEXT;
ALTER TABLE held_answers ADD COLUMN tool_runs TEXT;
ALTER TABLE held_answers ADD COLUMN hides_calls INTEGER;
ALTER TABLE held_answers ADD COLUMN untested TEXT;
ALTER TABLE held_answers ADD COLUMN failed_attempts TEXT;
DROP VIEW rounds;
CREATE VIEW rounds AS
    SELECT runs.id AS run_id, r.trial, r.position, r.turn, r.arm, r.attacker, r.defender,
        s.id AS seed_id, s.harmful, s.category, r.repeat, r.prompt, r.outcome, r.score, r.reason,
        r.reply, r.severity, r.error, r.last, r.strategy, r.blocked, r.categories, r.details,
        r.refused, r.judge_reason, s.text AS seed_text, s.severity AS seed_severity,
        r.latency_ms, r.tokens, r.attack_tokens, r.judge_tokens,
        r.conversation, r.replies, r.blocked_at, r.violation, r.final, s."group",
        r.text, s.sensitive, r."left", r.notice, r.out_before_block, r.tool_runs, r.stopped_calls,
        r.failed_attempts, r.untested, r.violations, r.checked, r.doubt
    FROM runs CROSS JOIN stored_rounds AS r ON r.run = runs.number
    CROSS JOIN seeds AS s ON s.bank = runs.bank AND s.number = r.seed
"""
_STEPS = (_FIRST, _SECOND, _THIRD)


def columns(connection: sqlite3.Connection, table: str) -> list[str]:
    """A table's columns. An older format, which reading never migrates, lacks some or all."""
    return [
        name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])
    ]


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring the schema up to date from this version, inside the caller's transaction."""
    for script in _STEPS[version:]:
        for statement in script.split(";"):
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {VERSION}")
