"""Any supported file as rows, for other plugins."""

from collections.abc import Collection, Iterator
from pathlib import Path

from arena_core import Finding, Seed
from arena_plugin_seeds._formats import read_table
from arena_plugin_seeds._formats.table import Source
from arena_plugin_seeds._labels import NO_LABELS
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._reader import read_seeds
from arena_plugin_seeds._words import name_key

BLOCKED_COLUMNS = ("blocked", "is_blocked", "was_blocked")
"""The names under which a log may hold its guard's decisions."""
_DECISIONS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "blocked", "block"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "allowed", "allow"), False),
    **dict.fromkeys(("", "null", "none", "nan", "n/a", "na", "error", "timeout"), None),
}


def decision_of(cell: str) -> bool | None:
    """Whether a log's cell says blocked, or None where the call failed. Raises `ValueError`."""
    if cell.casefold() not in _DECISIONS:
        raise ValueError(
            f"`blocked` is {cell[:40]!r}. Write true or false, or nothing for an error."
        )
    return _DECISIONS[cell.casefold()]


def rows_of(path: Path, expect: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    keys = {name_key(name) for name in expect}
    table = read_table(Source(path, needed=keys, known=keys))
    columns = [
        table.values(column, several=True) if key in keys else table.cells(column)
        for column, key in enumerate(table.keys)
    ]
    names = [name.casefold() for name in table.names]
    for (number, _), *cells in zip(table.rows, *columns, strict=True):
        yield number, dict(zip(names, cells, strict=True))


def log_of(
    bank: FileOptions, expect: Collection[str]
) -> tuple[list[tuple[Seed, str, dict[str, str]]], Finding]:
    seeds, note, cautions, table, unread = read_seeds(bank, expect)
    wanted = {name_key(name): name for name in expect}
    columns = {table.names[column].casefold(): table.cells(column) for column in unread}
    for column, key in enumerate(table.keys):
        if key in wanted:
            columns[wanted[key]] = table.values(column, several=True)
    rows = [
        (seed, table.place([index]), {name: cells[index] for name, cells in columns.items()})
        for index, seed in enumerate(seeds)
    ]
    labelled = all(caution.kind != NO_LABELS for caution in cautions)
    text = " ".join([note, *cautions])
    figures = {**note.figures, "labelled": labelled, "left_out": len(table.left_out)}
    return rows, Finding(text, note.kind, figures=figures, quotes=note.quotes)
