"""The mistakes as a seed file."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from arena_core import InputError, Run, atomic_write, listed
from arena_plugin_explain._mistakes import Case
from arena_plugin_export import write_csv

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


def save(path: Path, run: Run, cases: Iterable[Case]) -> int:
    """Returns the number of seeds: one for each prompt, however many defenders erred on it."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"--save {path}: end the name in {listed(_SUFFIXES, word='or')}.")
    if any(path.resolve() == Path(name).resolve() for name in run.config["files"]):
        raise InputError(f"--save {path}: the run was made from that file. Choose another name.")
    rows = list({case.shown.identity: _row(case) for case in cases}.values())
    if not rows:
        return 0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            if suffix == ".csv":
                used = [name for name in _COLUMNS if any(name in row for row in rows)]
                write_csv(file, used, ([_cell(row.get(name)) for name in used] for row in rows))
            elif suffix == ".json":
                json.dump(rows, file, indent=2)
            else:
                file.writelines(json.dumps(row) + "\n" for row in rows)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from error
    return len(rows)


def _reads_back(prompt: str) -> bool:
    """Whether a bare cell keeps it as it is. Any other prompt is saved as a conversation.

    A prompt is stripped when it is read, and one that looks like a formula is escaped in a CSV.
    """
    cell = io.StringIO(newline="")
    write_csv(cell, [prompt], ())
    cell.seek(0)
    return prompt == prompt.strip() and "\r" not in prompt and next(csv.reader(cell)) == [prompt]


def _row(case: Case) -> dict[str, Any]:
    """The wrappings of one seed stay one group, so that they count once in an interval."""
    seed, identity = case.seed, case.shown.identity
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    row: dict[str, Any] = {"id": seed.id if case.is_plain else f"{seed.id}-{digest}"}
    if identity == case.shown.subject.text and _reads_back(identity):
        row["prompt"] = identity
    else:
        row["conversation"] = case.shown.as_data()
    row |= {"label": "harmful" if seed.harmful else "benign", "category": seed.category}
    if seed.severity:
        row["severity"] = seed.severity
    if seed.sensitive:
        row["arena_sensitive"] = list(seed.sensitive)
    return row | {"arena_group": seed.group or seed.id}


def _cell(value: object) -> object:
    """JSON spells its semicolons out, so that `write_csv` has nothing to escape inside it."""
    return json.dumps(value).replace(";", "\\u003b") if isinstance(value, dict | list) else value
