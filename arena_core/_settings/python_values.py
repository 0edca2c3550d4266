"""Settings that only a program can give: functions as defenders, and seeds that are in memory."""

import atexit
import inspect
import re
import shutil
import sys
import tempfile
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from arena_core._model.agents import Component
from arena_core._model.errors import InputError
from arena_core._model.records import Seed
from arena_core._plugins.components import SeedBank

_BANK = "given_seeds"
_FUNCTIONS = "arena_functions"
"""How the names begin of the modules that hold functions given from Python."""


def defender_names(value: Any) -> Any:
    """Each function becomes a target, as `module:function`. A dict gives them names."""
    if isinstance(value, Mapping):
        return [f"{name}={_entry(target)}" for name, target in value.items()]
    if isinstance(value, list | tuple):
        return [_entry(each) for each in value]
    return _entry(value)


def _entry(defender: Any) -> Any:
    if inspect.isclass(defender) or isinstance(defender, Component):
        raise InputError(
            "defenders takes names and functions. Give a class as classes={NAME: CLASS}, and "
            "its NAME here."
        )
    if not callable(defender):
        return defender
    # A module for each function, since two may have one name.
    name = re.sub(r"\W", "", getattr(defender, "__name__", "").replace("<lambda>", "")) or "guard"
    number = 1
    while True:
        module = f"{_FUNCTIONS}_{number}"
        functions = vars(sys.modules.setdefault(module, types.ModuleType(module)))
        if functions.setdefault(name, defender) == defender:
            return f"{module}:{name}"
        number += 1


def seed_names(value: Any) -> tuple[Any, dict[str, type[Component]]]:
    """The value as names of banks or files, and the bank that holds any `Seed` objects."""
    if hasattr(value, "to_json") and hasattr(value, "columns"):
        return _saved_frame(value), {}
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    items = list(value) if is_many else [value]
    if all(isinstance(item, str | Path) for item in items) and not hasattr(value, "dtype"):
        return items, {}
    if not all(isinstance(item, Seed) for item in items):
        raise InputError(
            "seeds takes names of banks or files, a list of Seed, or a pandas DataFrame, and not "
            f"this {type(value).__name__}. For bare prompts: [Seed(id, text, harmful=True), ...]."
        )

    class GivenSeeds(SeedBank):
        def load(self) -> Iterable[Seed]:
            return items

    return _BANK, {_BANK: GivenSeeds}


def _saved_frame(frame: Any) -> Path:
    """A DataFrame is read as a file is, so that its columns and the `file` options work alike."""
    try:
        # A named index, such as the label after `set_index` or `groupby`, is a column.
        if named := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(named)
        text = frame.to_json(orient="records", lines=True, date_format="iso")
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"the DataFrame cannot be read as seeds: {error}") from error
    folder = Path(tempfile.mkdtemp(prefix="arena-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (file := folder / "dataframe.jsonl").write_text(text, encoding="utf-8")
    return file
