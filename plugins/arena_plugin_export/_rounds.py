"""A run's rounds, filtered and streamed to a file or to standard output."""

import contextlib
import io
import json
import logging
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, get_args

from arena_core import InputError, Outcome, Round, Run, atomic_write, listed
from arena_plugin_export._spreadsheet import write_csv

log = logging.getLogger("arena")
_OUTCOMES = (*get_args(Outcome), "untested")
"""An untested round is stored as an error, but only one of the two names selects it."""
_OPTIONAL = Round._fields[Round._fields.index("judge_tokens") + 1 :]
"""The fields that a plain round lacks."""
_ENDINGS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_MISLEADING_ENDINGS = (".json", ".tsv", ".xls", ".xlsx", ".parquet", ".gz")


def export_rounds(
    run: Run, fields: Sequence[str], filters: Mapping[str, Any], form: str | None, path: Path | None
) -> None:
    columns = _chosen("--fields", fields, Round._fields) or _filled(run)
    where, form = _where(run, filters), form or _format_of(path)
    if path and path.resolve().name in (run.database.name + end for end in ("", "-wal", "-shm")):
        raise InputError(f"{path} is where runs are stored. Choose another --output.")
    if run.status == "partial":
        log.warning("%s is partial: these are the rounds played so far.", run.id)
    if next(_rows(run, ["turn"], where), None) is None:
        log.warning("no round of %s matches.", run.id)
    rows = _rows(run, columns, where)
    with _opened(path, "utf-8-sig" if form == "csv" else "utf-8") as file:
        if form == "csv":
            write_csv(file, columns, rows)
        else:
            encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
            file.writelines(encode(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _rows(run: Run, columns: Sequence[str], where: Mapping[str, Any]) -> Iterator[Sequence[Any]]:
    outcomes = where.get("outcome", ())
    if not {"error", "untested"} & {*outcomes}:
        return run.select(*columns, **where)
    rows = run.select("outcome", "untested", *columns, **{**where, "outcome": [*outcomes, "error"]})
    return (
        row for outcome, untested, *row in rows if ("untested" if untested else outcome) in outcomes
    )


def _filled(run: Run) -> list[str]:
    """Every field, but for the optional ones that no round of the run has."""
    return [
        field
        for field in Round._fields
        if field not in _OPTIONAL or next(run.select("turn", **{field: ...}), None)
    ]


def _format_of(path: Path | None) -> str:
    ending = path.suffix.lower() if path else ""
    if ending in _MISLEADING_ENDINGS:
        raise InputError(f"cannot write {ending}. End the name in .csv or .jsonl, or add --format.")
    return _ENDINGS.get(ending, "csv")


def _where(run: Run, filters: Mapping[str, Any]) -> dict[str, Any]:
    where: dict[str, Any] = {"last": True} if filters["last"] else {}
    for field, given in filters.items():
        if field == "harmful" and given is not None:
            where[field] = given
        elif isinstance(given, tuple) and given:
            where[field] = _chosen(f"--{field.replace('_', '-')}", given, _known(run, field))
    return where


def _known(run: Run, field: str) -> Collection[str]:
    if field == "outcome":
        return _OUTCOMES
    if field == "defender":
        return run.defenders
    if field in ("category", "seed_id"):
        return dict.fromkeys(s.id if field == "seed_id" else s.category for s in run.seeds)
    played = (value for value, _ in run.counts(field))
    return dict.fromkeys([*(run.attackers if field == "attacker" else ()), *played])


def _chosen(flag: str, given: Sequence[str], known: Collection[str]) -> list[str]:
    """A misspelt name is refused, since an empty export would read as "nothing got through"."""
    names = [
        name
        for entry in given
        for name in ([entry] if entry in known else map(str.strip, entry.split(",")))
    ]
    for name in names:
        if name not in known:
            shown = listed(map(repr, known), 40, "or")
            raise InputError(f"{flag}: this run has no {name!r}. Choose from {shown or 'none'}.")
    return list(dict.fromkeys(names))


@contextlib.contextmanager
def _opened(path: Path | None, file_encoding: str) -> Iterator[IO[str]]:
    """Standard output is UTF-8 whatever the locale. A file appears only once it is whole."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        sys.stdout.flush()
        return
    try:
        with atomic_write(path, file_encoding) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}. Choose another --output."
        ) from None
