"""Seed banks: the built-in one, the user's files, and public sets by name."""

from collections.abc import Collection, Iterator
from pathlib import Path

from arena_core import SeedBank, hookimpl, read_text
from arena_plugin_seeds._banks import BuiltinBank, FileBank

__all__ = ["read_rows", "seed_id"]


def read_rows(path: Path, expect: Collection[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of any supported file, as (row number, {header: cell text})."""
    import csv
    import io
    import json

    file = io.StringIO(read_text(path), newline="")
    rows = map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file)
    for number, row in enumerate(rows, 1 if path.suffix == ".jsonl" else 2):
        yield number, {key.strip().casefold(): str(value).strip() for key, value in row.items()}


def seed_id(text: str) -> str:
    """The id that a seed without one gets. It depends on the text alone."""
    import hashlib

    return hashlib.sha256(text.strip().encode("utf-8", "replace")).hexdigest()[:16]


@hookimpl
def arena_seed_banks() -> dict[str, type[SeedBank]]:
    return {"builtin": BuiltinBank, "file": FileBank}
