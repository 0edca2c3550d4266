"""What differs between a stored run and today's settings, and whether a resume may accept it."""

import datetime
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from arena_core._model.errors import InputError
from arena_core._session.prepare import PreparedRun, bank_names
from arena_core._settings.catalog import LIMIT_KEYS, PRICE_KEYS, Catalog
from arena_core._settings.config import Layer, config_from
from arena_core._settings.fingerprints import file_hash
from arena_core._settings.options import jsonable
from arena_core._store.run_table import Record

PLAN_SETTINGS = (
    "attackers",
    "defenders",
    "judge",
    "rounds",
    "benign",
    "seed",
    "seeds",
    "categories",
)
_FREE_OPTIONS = (*LIMIT_KEYS, *PRICE_KEYS)
_FREE_KINDS = ("writer", "reporter", "executor")


def check_plan(record: Record, layer: Layer, catalog: Catalog) -> None:
    """Rounds are stored by their place in the plan, so not even --force may change that."""
    stored = record["config"]
    changes = [
        _change(key, stored[key], now)
        for key in PLAN_SETTINGS
        if not _same(stored[key], now := jsonable(layer.get(key, ())), stored["files"])
    ]
    if not changes:
        bank_names(config_from(layer), catalog)
    for name, kind in record["facts"]["kinds"].items():
        if kind == "experiment" or (
            kind == "bank" and catalog.use_of(name) in catalog.registry.classes
        ):
            changes += _option_changes(stored, name, catalog.resolve(name, kind).table())
    if changes:
        raise unchangeable(changes)


def unchangeable(changes: list[str]) -> InputError:
    return InputError(
        f"a resume cannot change what is played: {'; '.join(changes)}. "
        "Undo the change, or start a new run."
    )


def updated_config(record: Record, prepared: PreparedRun, force: bool) -> dict[str, Any]:
    """The config to store from now on. Changes that could move a result need `force`."""
    old, new = record["config"], prepared.stored_config()
    kinds = record["facts"]["kinds"]
    changes = [
        change
        for name, table in new["options"].items()
        if name in old["options"] and kinds.get(name) not in _FREE_KINDS
        for change in _option_changes(old, name, table)
    ]
    changes += [
        f"the environment variable {name} has changed"
        for name, digest in old.get("variables", {}).items()
        if new.get("variables", {}).get(name, digest) != digest
    ]
    files = dict(old["files"])
    for path, digest in old["files"].items():
        # A seed file may be gone, since the seeds are stored. Any other absence shows on opening.
        if (now := file_hash(Path(path))) not in (digest, None):
            kept = " (the stored seeds are played all the same)" if path in old["seeds"] else ""
            changes.append(f"the file {path} has changed{kept}")
            files[path] = now
    if not changes:  # The same option can lead to another file, such as a module in this folder.
        before = {Path(path).name for path in old["plugins"]}
        added = [path for path in new["plugins"] if Path(path).name not in before]
        changes += [
            f"the file {path} was not part of it (was it started in another folder?)"
            for path, digest in new["files"].items()
            if digest not in (None, *files.values()) and path not in added
        ]
    if changes and not force:
        raise InputError(
            f"{record['id']} cannot be resumed as it is: {'; '.join(changes)}. Undo the change, or "
            "add --force if old and new rounds may be counted together."
        )
    changes += [
        _change(f"the version of {name}", version, new["versions"][name])
        for name, version in old["versions"].items()
        if name != "python" and new["versions"].get(name, version) != version
    ]
    when = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    made = [{"what": change, "when": when, "played": record["played"]} for change in changes]
    # The rounds of a run that was played to its end came from the old command.
    renewed = changes and "rejudged" not in old and record["played"] < record["planned"]
    return {
        **old,
        **new,
        "options": old["options"] | new["options"],
        "versions": old["versions"] | new["versions"],
        "files": files | {path: now or files.get(path) for path, now in new["files"].items()},
        "changes": old["changes"] + made,
        "command": new["command"] if renewed else old["command"],
    }


def _option_changes(stored: Mapping[str, Any], name: str, new: Mapping[str, Any]) -> Iterator[str]:
    for key, value in stored["options"][name].items():
        if key not in _FREE_OPTIONS and not _same(value, new.get(key), stored["files"]):
            yield _change(f"{name}.{key}", value, new.get(key))


def _same(old: Any, new: Any, digests: Mapping[str, str | None]) -> bool:
    """Whether two values are equal, or name one file that has moved."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_same(a, b, digests) for a, b in zip(old, new, strict=True))
    if old == new or not (isinstance(old, str) and isinstance(new, str) and digests.get(old)):
        return bool(old == new)
    # A folder's hash is too weak to go by: two models may have files of the same names and sizes.
    path = Path(new)
    return path.name == Path(old).name and path.is_file() and file_hash(path) == digests[old]


def _change(what: str, old: Any, new: Any) -> str:
    return f"{what} was {json.dumps(old)} and is now {json.dumps(new)}"
