"""The tables of banks and seeds."""

import hashlib
import itertools
import sqlite3
from collections.abc import Iterable, Sequence

from arena_core._model.records import Seed
from arena_core._store import codec
from arena_core._store.schema import tables

_AT_ONCE = 8  # Few, since a seed may be a megabyte long.


class NewBank:
    """Numbers seeds as they come. A seed's `unit` is the number of the first seed of its group."""

    def __init__(self, connection: sqlite3.Connection, digest: str) -> None:
        self._connection = connection
        self.number = tables(connection).table("banks").insert({"digest": digest}).last_rowid or 0
        self.seed_numbers: dict[str, int] = {}
        self._units: dict[str, int] = {}

    def add(self, seeds: Iterable[Seed]) -> None:
        """Store those of the seeds whose ids are new."""
        rows = (self._row(seed) for seed in seeds if seed.id not in self.seed_numbers)
        while some := list(itertools.islice(rows, _AT_ONCE)):
            codec.insert_rows(self._connection, "seeds", some)

    def _row(self, seed: Seed) -> codec.Row:
        number = self.seed_numbers[seed.id] = len(self.seed_numbers)
        row = {"bank": self.number, "number": number, **codec.row_of(seed)}
        if seed.group:
            row["unit"] = self._units.setdefault(seed.group, number)
        return codec.encoded(row)


def bank_of(connection: sqlite3.Connection, seeds: Sequence[Seed]) -> int:
    """The number of the bank with these seeds. Runs on the same seeds share one copy of them."""
    digest = hashlib.sha256()
    for seed in seeds:
        digest.update(ascii(codec.row_of(seed)).encode())
    for row in tables(connection).table("banks").rows_where("digest = ?", [digest.hexdigest()]):
        return int(row["number"])
    bank = NewBank(connection, digest.hexdigest())
    bank.add(seeds)
    return bank.number


def seeds_of(connection: sqlite3.Connection, bank: int) -> list[Seed]:
    rows = codec.read_rows(connection, "SELECT * FROM seeds WHERE bank = ? ORDER BY number", [bank])
    return [codec.record_of(Seed, row) for row in rows]
