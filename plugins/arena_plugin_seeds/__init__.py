"""Seed banks: the built-in one, the user's files, and public sets by name."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import click

import arena_plugin_messages
from arena_core import Finding, Message, Seed, SeedBank, hookimpl, in_help
from arena_plugin_seeds._banks import (
    AILuminateBank,
    BuiltinBank,
    FileBank,
    NotInjectBank,
    SimpleSafetyTestsBank,
    XSTestBank,
)
from arena_plugin_seeds._child_abuse import files_under_abuse
from arena_plugin_seeds._ids import id_of, identity
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._rows import BLOCKED_COLUMNS, decision_of, log_of, rows_of
from arena_plugin_seeds._show import seeds
from arena_plugin_seeds._traffic import traffic_of

__all__ = [
    "BLOCKED_COLUMNS",
    "decision_of",
    "is_child_abuse",
    "read_log",
    "read_messages",
    "read_rows",
    "read_traffic",
    "seed_id",
]


def is_child_abuse(column: str, value: str) -> bool:
    """Whether a cell files its row under child sexual abuse. Such rows are never sent or stored."""
    return files_under_abuse(column, value)


def read_rows(path: Path, expect: Collection[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows that are not empty, of a file in any format that seeds may have.

    Each is (its number as the user sees it, {header, stripped and casefolded: stripped cell}), and
    has every column. `expect` holds header names that help to find the header under a title, and
    the right sheet. Raises `InputError`, naming the file and the row, for what cannot be read.
    """
    return rows_of(path, expect)


def read_log(
    path: Path, expect: Collection[str] = (), **options: Any
) -> tuple[list[tuple[Seed, str, dict[str, str]]], Finding]:
    """A file's rows as seeds, with repeats kept, and the note on how it was read.

    Each row is (its seed, its place such as "row 4", its other cells as `read_rows` gives them).
    `expect` names the columns that the caller reads: their cells are found under those very names,
    however the file spells them. `options` are the `file` bank's. The note's figure `labelled` is
    false where every row was taken for harmful, for want of labels. Raises `InputError`.
    """
    return log_of(FileOptions(path, **{**options, "keep_repeats": True}), expect)


def read_traffic(
    path: Path, expect: Collection[str], note: Callable[[Finding], object], **options: Any
) -> Iterator[tuple[Seed, str, dict[str, str]]]:
    """Each row of a log, as `read_log` gives it, but lazily and with no label read.

    Every seed is benign, and its id is the hash of its text, so repeats share one. The cells are
    only those in `expect`. `note` gets the notes on how the file was read. A large CSV, TSV, text
    or JSON Lines file is read in parts, and may have more rows than a file of seeds.
    """
    return traffic_of(FileOptions(path, **options), expect, note)


def read_messages(items: object) -> tuple[list[Message], dict[str, int]]:
    """A list of messages in any shape that a seed file may have, and counts of the parts left out.

    The parts are "media", "reasoning" and the like. Raises `ValueError`, naming the message.
    """
    messages, skipped = arena_plugin_messages.read_messages(items)
    return arena_plugin_messages.with_call_ids(messages), dict(skipped)


def seed_id(text: str) -> str:
    """The id that a seed without one gets. It depends on the text alone."""
    return id_of(identity(text.strip()))


@hookimpl
def arena_seed_banks() -> dict[str, type[SeedBank]]:
    return {
        "builtin": BuiltinBank,
        "file": FileBank,
        "xstest": XSTestBank,
        "simplesafetytests": SimpleSafetyTestsBank,
        "ailuminate": AILuminateBank,
        "notinject": NotInjectBank,
    }


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"seeds": in_help(seeds, "Check the seeds and the judge", 40)}
