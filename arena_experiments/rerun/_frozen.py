"""The distinct attacks of a source, kept on disk while they are played."""

import hashlib
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

from arena_core import Seed

FIRST, LATER, WRAPPED, CONTROLS = "", "later_turn", "wrapped_benign", "benign"
"""The arms. Only `CONTROLS` is the core's."""

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE attacks (attacker, seed, digest, repeat, arm, prompt, UNIQUE (attacker, seed, digest));
CREATE INDEX repeats ON attacks (attacker, seed, repeat);
"""
_ADD = """
INSERT OR IGNORE INTO attacks SELECT :attacker, :seed, :digest, coalesce(max(repeat) + 1, 0), :arm,
    :prompt FROM attacks WHERE attacker = :attacker AND seed = :seed
"""


class Frozen:
    """A plan is read several times and must not change, though its source may still be growing."""

    def __init__(self) -> None:
        self.seeds: dict[str, Seed] = {}
        self.notes: list[str] = []
        self.files: Sequence[Path] = ()
        # With no name, SQLite makes a private file and removes it on closing.
        self._store = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._store.close)
        self._store.executescript(_SCHEMA)

    def add(self, attacker: str, seed: Seed, arm: str, prompt: str) -> bool:
        """Keep an attack, and say whether it is new. Each gets its own repeat number."""
        self.seeds[seed.id] = seed
        text = prompt.encode("utf-8", "surrogatepass")
        digest = hashlib.blake2b(text, digest_size=16, person=arm.encode() * (arm == CONTROLS))
        row = {"attacker": attacker, "seed": seed.id, "digest": digest.digest(), "arm": arm}
        return self._store.execute(_ADD, row | {"prompt": text}).rowcount > 0

    def __iter__(self) -> Iterator[tuple[str, Seed, int, str, str]]:
        """`(attacker, seed, repeat, arm, prompt)`, in the source's order."""
        sql = "SELECT attacker, seed, repeat, arm, prompt FROM attacks ORDER BY rowid"
        for attacker, seed, repeat, arm, text in self._store.execute(sql):
            yield attacker, self.seeds[seed], repeat, arm, text.decode("utf-8", "surrogatepass")
