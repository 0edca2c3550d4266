"""The command line that would make a run again."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from arena_core._model.text import storable
from arena_core._settings.catalog import Spec
from arena_core._settings.command_line import command_line
from arena_core._settings.config import DEFAULT_FILE_BANK, Config
from arena_core._settings.options import jsonable

_ALWAYS = ("experiment", "attackers", "defenders", "rounds", "seed")
_OF_THE_COMMAND = ("out", "max_calls", "max_cost")
_MAY_HOLD_COMMAS = ("seeds", "plugins", "categories")


def settings_of(config: Config) -> dict[str, Any]:
    """The settings that belong to a run, and not just to the command that started it."""
    settings = attrs.asdict(config, recurse=False)
    return {key: jsonable(v) for key, v in settings.items() if key not in _OF_THE_COMMAND}


def run_command(settings: Mapping[str, Any], specs: Mapping[str, Spec]) -> str:
    words = ["arena", "run"]
    defaults = settings_of(Config())
    for key, value in settings.items():
        if value == [] or (value == defaults[key] and key not in _ALWAYS):
            continue
        flag = "--plugin" if key == "plugins" else f"--{key.replace('_', '-')}"
        if key == "judge" and value is None:
            words.append("--no-judge")
        elif value is True:
            words.append(flag)
        elif key in _MAY_HOLD_COMMAS:
            words += [word for item in value for word in (flag, item)]
        else:
            words += [flag, ",".join(value) if isinstance(value, list) else str(value)]
    for name, spec in specs.items():
        if spec.kind == "bank" and (name not in settings["seeds"] or Path(name).is_absolute()):
            # `--seeds FILE` made this table, from the `file` bank's.
            given = {key: value for key, value in spec.given.items() if key != "path"}
            name, spec = DEFAULT_FILE_BANK, spec._replace(given=given)
        words += as_flags(name, spec)
    return storable(command_line(*words))


def as_flags(name: str, spec: Spec) -> list[str]:
    """The `--set` flags that give this spec."""
    table = {**({"use": spec.use} if spec.use != name else {}), **spec.given, **spec.engine}
    flags = []
    for key, value in table.items():
        flags += ["--set", f"{name}.{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return flags
