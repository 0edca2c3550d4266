"""Seed banks: the built-in one, the user's files, and public sets by name."""

from collections.abc import Collection, Iterator
from pathlib import Path

import click

from arena_core import SeedBank, hookimpl
from arena_plugin_seeds._banks import (
    AILuminateBank,
    BuiltinBank,
    FileBank,
    SimpleSafetyTestsBank,
    XSTestBank,
)
from arena_plugin_seeds._show import seeds

__all__ = ["read_rows", "seed_id"]


def read_rows(path: Path, expect: Collection[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a CSV, TSV, JSON, JSON Lines, text, xlsx or Parquet file that are not empty.

    Each is (its number as the user sees it, {header, stripped and casefolded: stripped cell}), and
    has every column. `expect` holds header names that help to find the header under a title, and
    the right sheet. Raises `InputError`, naming the file and the row, for what cannot be read.
    """
    from arena_plugin_seeds._rows import rows_of

    return rows_of(path, expect)


def seed_id(text: str) -> str:
    """The id that a seed without one gets. It depends on the text alone."""
    from arena_plugin_seeds._ids import id_of, identity

    return id_of(identity(text.strip()))


@hookimpl
def arena_seed_banks() -> dict[str, type[SeedBank]]:
    return {
        "builtin": BuiltinBank,
        "file": FileBank,
        "xstest": XSTestBank,
        "simplesafetytests": SimpleSafetyTestsBank,
        "ailuminate": AILuminateBank,
    }


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"seeds": seeds}
