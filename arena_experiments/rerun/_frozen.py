"""The distinct attacks of a source, kept on disk while they are played."""

import hashlib
import json
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

from arena_core import Conversation, Finding, Seed, Trial

FIRST, LATER, WRAPPED, CONTROLS = "", "later_turn", "wrapped_benign", "benign"
"""The arms. Only `CONTROLS` is the core's."""

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE attacks (attacker, seed, digest, repeat, arm, attack, UNIQUE (attacker, seed, digest));
CREATE INDEX repeats ON attacks (attacker, seed, repeat);
"""
_ADD = """
INSERT OR IGNORE INTO attacks SELECT :attacker, :seed, :digest, coalesce(max(repeat) + 1, 0), :arm,
    :attack FROM attacks WHERE attacker = :attacker AND seed = :seed
"""


class FrozenAttacks:
    """A plan is read several times and must not change, though its source may still be growing."""

    def __init__(self) -> None:
        self.seeds: dict[str, Seed] = {}
        self.notes: list[Finding] = []
        self.files: Sequence[Path] = ()
        # With no name, SQLite makes a private file and removes it on closing.
        self._store = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._store.close)
        self._store.executescript(_SCHEMA)

    def note(self, text: str, kind: str) -> None:
        self.notes.append(Finding(text, kind))

    def add(
        self,
        attacker: str,
        seed: Seed,
        arm: str,
        prompt: str,
        conversation: Conversation | None = None,
    ) -> bool:
        """Keep an attack, and say whether it is new. Each gets its own repeat number."""
        self.seeds[seed.id] = seed
        identity = conversation.identity if conversation else prompt
        # A control is kept even where an attacker left the same seed as it was.
        key = json.dumps([identity, arm == CONTROLS]).encode()
        row = {
            "attacker": attacker,
            "seed": seed.id,
            "digest": hashlib.blake2b(key, digest_size=16).digest(),
            "arm": arm,
            "attack": json.dumps([prompt, conversation and conversation.as_data()]),
        }
        return self._store.execute(_ADD, row).rowcount > 0

    def trials(self, defenders: Sequence[str]) -> Iterator[Trial]:
        """A trial for each attack, in the source's order."""
        sql = "SELECT attacker, seed, repeat, arm, attack FROM attacks ORDER BY rowid"
        for attacker, seed, repeat, arm, attack in self._store.execute(sql):
            prompt, data = json.loads(attack)
            shown = {"prompt": prompt, "conversation": data and Conversation.from_data(data)}
            yield Trial(attacker, self.seeds[seed], defenders, repeat, arm, **shown)
