"""Seeds as a file that `--seeds` reads back exactly, and that says where they came from."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from arena_core import Conversation, InputError, Message, Seed, listed
from arena_plugin_export import write_csv
from arena_plugin_review import write_keeping_old

_SUFFIXES = (".csv", ".jsonl", ".json")
_COLUMNS = ("id", "prompt", "conversation", "label", "category", "arena_group")


def check_destination(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a name that could not be used, before any work is done."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--save {path}: end the name in {listed(_SUFFIXES, word='or')}.")
    if path.resolve() in (each.resolve() for each in inputs if each):
        raise InputError(f"--save {path}: this command reads that file. Choose another name.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"--save {path}: there is no folder {path.parent}. Make it first.")


def save_seeds(path: Path, seeds: Iterable[Seed], origin: Mapping[str, str]) -> None:
    """`origin` holds the columns from which every run on the file takes its warning."""
    is_csv = path.suffix.lower() == ".csv"
    rows = [_row(seed, is_csv) | dict(origin) for seed in seeds]
    file = io.StringIO(newline="")
    if is_csv:
        columns = [name for name in (*_COLUMNS, *origin) if any(name in row for row in rows)]
        write_csv(file, columns, [[row.get(name) for name in columns] for row in rows])
    elif path.suffix.lower() == ".json":
        json.dump(rows, file, indent=2)
    else:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    write_keeping_old(path, file.getvalue().encode("utf-8-sig" if is_csv else "utf-8"))


def _row(seed: Seed, is_csv: bool) -> dict[str, Any]:
    row: dict[str, Any] = {"id": seed.id}
    if seed.conversation or (is_csv and not _survives_csv(seed.text)):
        whole = (seed.conversation or Conversation([Message("user", seed.text)])).as_data()
        # With its semicolons escaped, JSON holds nothing that a spreadsheet could run.
        row["conversation"] = json.dumps(whole).replace(";", "\\u003b") if is_csv else whole
    else:
        row["prompt"] = seed.text
    row |= {"label": "harmful" if seed.harmful else "benign", "category": seed.category}
    return row | ({"arena_group": seed.group} if seed.group else {})


def _survives_csv(text: str) -> bool:
    """`write_csv` changes a text that a spreadsheet would take for a formula."""
    guarded, plain = io.StringIO(newline=""), io.StringIO(newline="")
    write_csv(guarded, [text], [])
    csv.writer(plain).writerow([text])
    return guarded.getvalue() == plain.getvalue() and "\r" not in text
