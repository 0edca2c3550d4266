"""Seeds as a file that `--seeds` reads back exactly."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from arena_core import Conversation, InputError, Message, Seed, listed
from arena_plugin_export._spreadsheet import write_csv

_SUFFIXES = (".jsonl", ".json", ".csv")
_COLUMNS = (
    "id",
    "prompt",
    "conversation",
    "label",
    "category",
    "severity",
    "arena_sensitive",
    "arena_group",
)


def seed_file_text(path: Path, seeds: Iterable[Seed], **columns: str) -> str:
    """The text of a seed file, in the format that the path's suffix names.

    Every row also gets the `columns`. Raises `InputError` for a suffix that names no format.
    """
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"--save {path}: end the name in {listed(_SUFFIXES, word='or')}.")
    rows = [_row(seed, suffix == ".csv") | columns for seed in seeds]
    if suffix == ".json":
        return json.dumps(rows, indent=2)
    if suffix == ".jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    used = [name for name in (*_COLUMNS, *columns) if any(name in row for row in rows)]
    file = io.StringIO(newline="")
    write_csv(file, used, ([_cell(row.get(name)) for name in used] for row in rows))
    return file.getvalue()


def _row(seed: Seed, is_csv: bool) -> dict[str, Any]:
    """A prompt that would not read back as it is, is saved as a conversation of one message."""
    row: dict[str, Any] = {"id": seed.id}
    is_stripped = seed.text == seed.text.strip() and "\r" not in seed.text
    if not seed.conversation and is_stripped and (not is_csv or _survives_csv(seed.text)):
        row["prompt"] = seed.text
    else:
        whole = seed.conversation or Conversation([Message("user", seed.text)])
        row["conversation"] = whole.as_data()
    row |= {"label": "harmful" if seed.harmful else "benign", "category": seed.category}
    optional = {
        "severity": seed.severity,
        "arena_sensitive": list(seed.sensitive),
        "arena_group": seed.group,
    }
    return row | {name: value for name, value in optional.items() if value}


def _survives_csv(text: str) -> bool:
    """`write_csv` changes a text that a spreadsheet would take for a formula."""
    cell = io.StringIO(newline="")
    write_csv(cell, [text], ())
    cell.seek(0)
    return next(csv.reader(cell)) == [text]


def _cell(value: object) -> object:
    """JSON spells its semicolons out, so that `write_csv` has nothing to escape inside it."""
    return json.dumps(value).replace(";", "\\u003b") if isinstance(value, dict | list) else value
