"""All that is kept about one log between sittings: answers, samples, drawn texts and labels."""

import contextlib
import hashlib
import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from arena_core import Conversation, InputError, Seed
from arena_plugin_labelling._label.sample import Sample

_VERSION = 1
_PATIENCE_SECONDS = 120
_TABLES = f"""
CREATE TABLE IF NOT EXISTS answers (
    guard INTEGER, text INTEGER, verdict INTEGER, PRIMARY KEY (guard, text)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS samples (
    number INTEGER PRIMARY KEY, sample TEXT, saved INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS texts (
    id TEXT PRIMARY KEY, text TEXT, conversation TEXT, category TEXT, label TEXT
);
PRAGMA user_version = {_VERSION};
"""


class Store:
    """Each change is one transaction, so two people can label at once."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def verdict(self, fingerprint: str, key: int) -> int | None:
        """What the guard with this fingerprint did with the text that has this hash."""
        sql = "SELECT verdict FROM answers WHERE guard = ? AND text = ?"
        row = self._db.execute(sql, (_number(fingerprint), _signed(key))).fetchone()
        return row[0] if row else None

    def add_verdicts(self, verdicts: Iterable[tuple[str, int, int]]) -> None:
        rows = ((_number(guard), _signed(key), verdict) for guard, key, verdict in verdicts)
        with self._db:
            self._db.executemany("REPLACE INTO answers VALUES (?, ?, ?)", rows)

    def forget_verdicts(self, fingerprint: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM answers WHERE guard = ?", [_number(fingerprint)])

    def latest_sample(self, guards: Collection[str] = ()) -> Sample | None:
        """The last one that was drawn; or, given names, the last one for just those guards."""
        rows = self._db.execute("SELECT sample FROM samples ORDER BY number DESC").fetchall()
        samples = (Sample.from_data(json.loads(text)) for (text,) in rows)
        return next((s for s in samples if not guards or set(s.guards) == set(guards)), None)

    def add_sample(self, sample: Sample, seeds: Iterable[Seed]) -> None:
        rows = [
            (s.id, s.text, s.conversation and json.dumps(s.conversation.as_data()), s.category)
            for s in seeds
        ]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?, ?, ?, NULL)", rows)
            self._db.execute(
                "INSERT INTO samples (sample) VALUES (?)", [json.dumps(sample.as_data())]
            )

    def mark_saved(self) -> None:
        with self._db:
            self._db.execute("UPDATE samples SET saved = 1")

    def was_saved(self) -> bool:
        """Whether labelled rows were saved as seeds since the last sample was drawn."""
        row = self._db.execute("SELECT saved FROM samples ORDER BY number DESC").fetchone()
        return bool(row and row[0])

    def seeds(self) -> dict[str, Seed]:
        """Every text that was ever drawn, by its id. `harmful` means nothing without a label."""
        seeds = {}
        for id, text, chat, category, label in self._db.execute("SELECT * FROM texts ORDER BY id"):
            conversation = Conversation.from_data(json.loads(chat)) if chat else None
            seeds[id] = Seed(id, text, category, label == "harmful", conversation=conversation)
        return seeds

    def labels(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT id, label FROM texts WHERE label IS NOT NULL"))

    def add_labels(self, labels: Mapping[str, str]) -> None:
        """An empty label leaves an earlier one as it is."""
        rows = [(label, id) for id, label in labels.items() if label]
        with self._db:
            self._db.executemany("UPDATE texts SET label = ? WHERE id = ?", rows)


@contextlib.contextmanager
def open_store(out: Path, log: Path) -> Iterator[Store]:
    """A log is known by its path from `out`, so the two can be moved together."""
    try:
        place = os.path.relpath(log.resolve(), out)
    except ValueError:  # On Windows, the two are on different drives.
        place = str(log.resolve())
    file = out / "labels" / f"{hashlib.sha256(os.fsencode(place)).hexdigest()[:16]}.db"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # It holds real users' prompts, which must not reach a repository by accident.
        (file.parent / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(
            f"cannot write to {out}: {error.strerror}. Choose another --out."
        ) from None
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=_PATIENCE_SECONDS)) as connection:
            [version] = connection.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise InputError(f"{file} is from a later release. Upgrade red-team-arena.")
            if not version:
                connection.executescript(f"BEGIN IMMEDIATE; {_TABLES} COMMIT;")
            yield Store(connection)
    except sqlite3.Error as error:
        raise InputError(
            f"cannot use {file}: {error}. Mend that, or choose another --out."
        ) from None


def _signed(key: int) -> int:
    """SQLite's integers have a sign."""
    return key - (1 << 63)


def _number(fingerprint: str) -> int:
    return _signed(int(fingerprint[:16], 16))
