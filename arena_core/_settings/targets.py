"""Defenders that are given as a target, such as a function or a URL, in place of a name."""

import re
from collections.abc import Mapping
from typing import Any

from arena_core._model.errors import InputError
from arena_core._plugins.components import Target
from arena_core._plugins.registry import Registry
from arena_core._settings.config import FromFile

Table = dict[str, Any]


def named_target(
    entry: str, options: Mapping[str, Mapping[str, Any]], registry: Registry
) -> tuple[str, Table]:
    """The name and the options for `[NAME=]TARGET`. Any other entry is a name, with none."""
    if ":" not in entry or entry in options or entry in registry.classes:
        return entry, {}
    chosen = re.match(r"([\w-]+)=", entry)
    target = _claimed(entry[chosen.end() :] if chosen else entry, registry)
    table = {"use": target.use, **target.options}
    if chosen:
        return chosen[1], table
    names = [re.sub(r"[^\w-]+", "_", name).strip("_") or "guard" for name in target.names]
    names = names or [target.use]
    names += [f"{names[-1]}_{number}" for number in range(2, len(options) + 4)]
    free = (n for n in names if n not in registry.classes and _fits(options.get(n, {}), table))
    return next(free), table


def _claimed(text: str, registry: Registry) -> Target:
    target = registry.ask("arena_target", target=text)
    if not isinstance(target, Target):
        # Only the start is shown, since the rest of an address may hold a key.
        raise InputError(
            f"no plugin takes a defender that starts with '{text.partition(':')[0]}:'."
            f"{registry.absences()} See `arena plugins`."
        )
    return target


def _fits(given: Mapping[str, Any], table: Table) -> bool:
    """Whether a name's options leave it free for this target, as `--set check.takes=...` does."""
    values = {key: v.value if isinstance(v, FromFile) else v for key, v in given.items()}
    return all(values.get(key, value) == value for key, value in table.items())
