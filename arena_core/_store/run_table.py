"""The table of runs: recording new ones, finding stored ones, and keeping their state."""

import contextlib
import datetime
import json
import re
import secrets
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from arena_core._model.errors import InputError, did_you_mean
from arena_core._model.text import storable
from arena_core._store.connection import FILE_NAME, connect, transaction
from arena_core._store.schema import tables


class Facts(TypedDict, total=False):
    """What a run knew of its plugins and settings, kept for the day when they are gone.

    A run of an earlier release, or one that was stored whole, lacks some of these keys.
    """

    kinds: dict[str, str]
    """The kind of each component, by its name."""
    defenders: Sequence[str]
    replying: Sequence[str]
    text_only: Sequence[str]
    observing: Sequence[str]
    refusals_only: bool
    finds_violations: bool
    bypassed_means: str
    notes: Sequence[Mapping[str, Any] | str]
    """Each is a `Finding` as data, or a bare sentence from an earlier release."""
    spent: Mapping[str, Mapping[str, float]]

    drawable: int
    """How many of the bank's seeds the plan draws from. A run with no plan lacks this key."""
    plan_version: int
    place: int
    """Its turn among the runs that were started with it."""
    is_main: bool
    """Whether its report is made after those of the runs that were started with it."""
    stored_only: bool
    """Whether it takes all answers from another run, and calls only its judge."""
    died: bool
    """Whether a process has ever crashed or been killed while it played this run."""

    config_file: str | None
    flagged: Sequence[str]
    """The settings and options that flags gave. On a resume they still beat the config file."""
    filed: Sequence[str]
    """The options that the config file gave. If their lines go, they return to their defaults."""


class Record(TypedDict):
    """A row of `runs`, with its JSON columns decoded."""

    number: int
    id: str
    first_id: str
    """The id that all the runs of one command share."""
    experiment: str
    status: Literal["complete", "partial"]
    created: str
    folder: str
    planned: int
    played: int
    seconds: float
    stopped: str | None
    outage: int
    """1 if it stopped for an outage, so that a resume plays its transient errors again."""
    bank: int
    config: dict[str, Any]
    facts: Facts


_JSON = ("config", "facts")
_FOLDER = r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d_(.+)"


def records(out: Path, where: str = "1", *values: object) -> list[Record]:
    """The stored runs, oldest first."""
    try:
        if not (out / FILE_NAME).is_file():
            return []
    except OSError as error:
        raise InputError(f"cannot read {out}: {error.strerror}. Check the path.") from None
    with contextlib.closing(connect(out, write=False)) as connection:
        rows = tables(connection).table("runs").rows_where(where, values, order_by="number")
        return [cast(Record, row | {key: json.loads(row[key]) for key in _JSON}) for row in rows]


def find(out: Path, reference: str) -> tuple[Path, Record]:
    """The database's folder and the run, for an id, a prefix of one, a folder or "latest"."""
    path = Path(reference).resolve() if reference in (".", "./", "..") else Path(reference)
    name = storable(reference)
    if match := re.fullmatch(_FOLDER, storable(path.name)):
        name = match[1]
        for place in (path.parent, out):
            if found := records(place, "id = ?", name):
                return place.resolve(), found[0]
    if reference == "latest":
        found = records(out, "number = (SELECT max(number) FROM runs)")
    else:
        found = records(out, "substr(id, 1, length(?)) = ?", name, name) if name else []
        found = [record for record in found if record["id"] == name] or found
    if len(found) == 1:
        return out.resolve(), found[0]
    if found:
        ids = ", ".join(record["id"] for record in found[-5:])
        raise InputError(f"{len(found)} runs start with {name!r}, such as {ids}. Type more of it.")
    if not (known := records(out)):
        raise InputError(f"there are no runs in {out}. Start one with `arena run`, or give --out.")
    hint = did_you_mean(name, [record["id"] for record in known])
    raise InputError(f"there is no run {name!r} in {out}.{hint} See `arena runs`.")


def new_id(connection: sqlite3.Connection, prefix: str) -> str:
    prefix = re.sub(r"[^A-Za-z0-9_-]+", "-", prefix)[:40]
    while True:
        id = f"{prefix}_{secrets.token_hex(3)}"
        if not tables(connection).table("runs").count_where("id = ?", [id]):
            return id


def insert(connection: sqlite3.Connection, **fields: Any) -> int:
    """Record a run that has no rounds yet, inside the caller's transaction."""
    now = datetime.datetime.now().astimezone()
    fields |= {"status": "partial", "played": 0, "seconds": 0, "outage": 0}
    fields |= {"created": now.isoformat(timespec="seconds")}
    fields["folder"] = f"{now:%Y-%m-%dT%H-%M-%S}_{fields['id']}"
    return tables(connection).table("runs").insert(_encoded(fields)).last_rowid or 0


def update(connection: sqlite3.Connection, number: int, **fields: Any) -> None:
    tables(connection).table("runs").update(number, _encoded(fields))


def _encoded(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON is ASCII, since a path or an option may hold what UTF-8 cannot."""
    return {key: json.dumps(value) if key in _JSON else value for key, value in fields.items()}


def stored_sections(connection: sqlite3.Connection, number: int) -> dict[str, Any]:
    """The sections of the run's last report, by the name of their experiment or reporter."""
    for row in tables(connection).table("reports").rows_where("run = ?", [number]):
        return dict(json.loads(row["sections"]))
    return {}


def store_sections(out: Path, number: int, played: int, sections: Mapping[str, Any]) -> None:
    """Keep a report, unless the run has moved on since it was made."""
    with contextlib.closing(connect(out, write=True)) as connection, transaction(connection):
        database = tables(connection)
        if database.table("runs").count_where("number = ? AND played = ?", [number, played]):
            row = {"run": number, "sections": json.dumps(sections, separators=(",", ":"))}
            database.table("reports").insert(row, replace=True)


def forget_sections(connection: sqlite3.Connection, number: int) -> None:
    tables(connection).table("reports").delete_where("run = ?", [number])


def attached(connection: sqlite3.Connection, number: int, name: str) -> Any:
    attachments = tables(connection).table("attachments")
    for row in attachments.rows_where("run = ? AND name = ?", [number, name]):
        return json.loads(row["data"])
    return None


def attach(out: Path, number: int, name: str, data: Any) -> None:
    with contextlib.closing(connect(out, write=True)) as connection, transaction(connection):
        row = {"run": number, "name": name, "data": json.dumps(data)}
        tables(connection).table("attachments").insert(row, replace=True)
