"""The settings of a command: defaults, under arena.toml, under flags."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from os.path import expanduser, isfile
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import attrs

from arena_core._model.errors import InputError, did_you_mean
from arena_core._model.files import read_text
from arena_core._plugins.components import KINDS
from arena_core._settings.options import Context, Typed, convert, expected, options_of

DEFAULT_EXPERIMENTS = ("transferability", "category", "adaptive")
DEFAULT_ATTACKERS = ("template_random",)
CONVERSATION_ATTACKERS = ("direct",)
DEFAULT_FILE_BANK = "file"
"""The bank that reads a file which is given as `--seeds`, through its option `path`."""
_SECTIONS = {f"{kind}s": kind for kind in KINDS}
_RANGES = {
    "rounds": (1, 100_000_000),
    "benign": (0, 100_000_000),
    "concurrency": (1, 4096),
    "retries": (0, 100),
    "max_calls": (1, 10**15),
    "max_cost": (0, 10**15),
    "max_violations": (0, 10**15),
    "max_bypass_rate": (0, 1),
    "max_false_positive_rate": (0, 1),
}
_NAME_LISTS = ("experiment", "attackers", "defenders", "writers", "disable")

Layer = dict[str, Any]
"""Settings from one source. Its "options" are `{name: {key: value}}`."""


class FromFile(NamedTuple):
    """An option from a config file, where a relative path starts at the file's folder."""

    value: Any
    file: Path
    kind: str


@attrs.frozen
class Config:
    """The settings in force. Each field is a key of `[run]` and a flag of `arena run`."""

    experiment: tuple[str, ...] = DEFAULT_EXPERIMENTS
    attackers: tuple[str, ...] | None = None
    defenders: tuple[str, ...] = ("keyword_baseline", "framing_heuristic")
    judge: str | None = "refusal"
    rounds: int | Literal["all"] = 30
    benign: int | Literal["all"] = 100
    seed: int = 0
    seeds: tuple[str, ...] = ("builtin",)
    categories: tuple[str, ...] = ()
    out: Path = Path("runs")
    writers: tuple[str, ...] = ("all",)
    concurrency: int = 8
    retries: int = 5
    executor: str = "local"
    isolate: bool = False
    max_calls: int | None = None
    max_cost: float | None = None
    max_bypass_rate: float | None = None
    max_false_positive_rate: float | None = None
    max_violations: int | None = None
    plugins: tuple[Path, ...] = ()
    disable: tuple[str, ...] = ()

    @property
    def has_gates(self) -> bool:
        limits = (self.max_bypass_rate, self.max_false_positive_rate, self.max_violations)
        return any(limit is not None for limit in limits)


def merge(*layers: Layer) -> Layer:
    """Later layers win, key by key and option by option. Plugins and `disable` add up."""
    merged: Layer = {"options": {}}
    for layer in layers:
        for key, value in layer.items():
            if key == "options":
                for name, table in value.items():
                    old = merged[key].get(name, {})
                    merged[key][name] = old | {k: _over(old.get(k), v) for k, v in table.items()}
            elif key in ("plugins", "disable"):
                merged[key] = tuple(dict.fromkeys((*merged.get(key, ()), *value)))
            else:
                merged[key] = value
    return merged


class _Entries(dict[str, Any]):
    """Entries given as `--set NAME.KEY.ENTRY=VALUE`, which join the table they belong to."""


def _over(old: Any, new: Any) -> Any:
    old = old.value if isinstance(old, FromFile) else old
    return {**old, **new} if isinstance(new, _Entries) and isinstance(old, dict) else new


def config_from(layer: Layer) -> Config:
    return Config(**{key: value for key, value in layer.items() if key != "options"})


def checked(settings: Mapping[str, Any], file: Path | None = None) -> Layer:
    """Convert and check the settings from flags, from Python or from the `[run]` of `file`."""
    fields = options_of(Config)
    context = Context(file.parent if file else Path())
    layer: Layer = {"options": {}}
    for written, value in settings.items():
        key = written.replace("-", "_")
        key = {"experiments": "experiment", "plugin": "plugins"}.get(key, key)
        place = f"{file}: {written} in [run]" if file else f"--{key.replace('_', '-')}"
        if key == "options" and not file:
            if not isinstance(value, Mapping) or not all(
                isinstance(table, Mapping) for table in value.values()
            ):
                raise InputError("options must be {name: {key: value}}.")
            layer[key] = {name: dict(table) for name, table in value.items()}
        elif key == "no_judge" and type(value) is bool:
            layer |= {"judge": None} if value else {}
        elif key == "judge" and value in (False, "none"):
            layer[key] = None
        elif key in fields:
            layer[key] = _setting(key, value, fields[key].hint, context, place)
        else:
            raise InputError(
                f"{f'{file}: [run] has' if file else 'there is'} no setting {written!r}."
                f"{did_you_mean(key, fields)} See `arena run --help`."
            )
    return layer


def _setting(key: str, value: Any, hint: Any, context: Context, place: str) -> Any:
    # An unset shell variable must not switch off a gate, a budget or the judge.
    if isinstance(value, str) and not value.strip() and type(None) in get_args(hint):
        raise InputError(f"{place} is empty. Give {expected(hint)}, or leave it out.")
    if key == "seeds":
        value = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
    try:
        if key.endswith("_rate") and isinstance(value, str) and value.endswith("%"):
            value = float(f"{value[:-1]}e-2")
        result = convert(value, hint, context)
    except ValueError:
        raise InputError(f"{place} must be {expected(hint)}, not {value!r}.") from None
    if key in _RANGES and isinstance(result, int | float):
        low, high = _RANGES[key]
        if not low <= result <= high:
            raise InputError(f"{place} must be from {low} to {high:,}, not {value}.")
    if key == "seeds":
        result = tuple(dict.fromkeys(_banks(result, context.folder)))
    if key in _NAME_LISTS and result is not None:
        names = [name.strip() for entry in result for name in entry.split(",") if name.strip()]
        if key == "experiment":
            names = [
                n for name in names for n in (DEFAULT_EXPERIMENTS if name == "all" else [name])
            ]
        result = tuple(dict.fromkeys(names))
    if result == () and key in ("experiment", "attackers", "defenders", "seeds"):
        raise InputError(f"{place} is empty. Give at least one name.")
    return result


def _banks(entries: Iterable[str], folder: Path) -> Iterable[str]:
    """A file becomes its absolute path. A bare word stays, as it may be a bank's name."""
    for entry in entries:
        for part in [entry] if isfile(folder / entry) else filter(None, entry.split(",")):  # noqa: PTH113
            is_path = any(mark in part for mark in "./\\")
            yield str((folder / expanduser(part)).absolute()) if is_path else part  # noqa: PTH111


def parse_assignments(assignments: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The options in `--set NAME.KEY=VALUE` flags."""
    options: dict[str, dict[str, Any]] = {}
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        path = target.strip().split(".", 2)
        if not equals or len(path) < 2 or not all(path) or ": " in target:
            # What follows a colon or a space is likely a value, and may be a key.
            shown = re.split(r"[:\s]", target.strip())[0]
            raise InputError(f"--set {shown}: write it as NAME.KEY=VALUE.")
        table = options.setdefault(path[0], {})
        if len(path) == 3 and not isinstance(table.setdefault(path[1], _Entries()), dict):
            raise InputError(f"--set gives {path[0]}.{path[1]} both whole and in parts. Pick one.")
        (table[path[1]] if len(path) == 3 else table)[path[-1]] = Typed(value)
    return options


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file, max_bytes=1 << 20))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}. Correct it and retry.") from None


def command_tables(file: Path) -> list[str]:
    """The names of the file's tables that are not the core's. Each should be a command's."""
    return [name for name in read_toml(file) if name not in ("run", *_SECTIONS)]


def check_command_tables(file: Path, commands: Iterable[str], *, all_loaded: bool) -> None:
    """Refuse a table that no command owns, since a misspelt one would be ignored in silence.

    Unless all plugins are loaded, one that is not close to a known name may be a missing plugin's.
    """
    known = ["run", *_SECTIONS, *commands]
    for name in command_tables(file):
        if name not in known and (all_loaded or difflib.get_close_matches(name, known, 1, 0.8)):
            raise InputError(
                f"{file}: {name!r} is not a section.{did_you_mean(name, known)} The sections are "
                f"{', '.join(['run', *_SECTIONS])}, and the names of the plugins' commands."
            )


def read_config_file(file: Path) -> Layer:
    """The core's own tables. Any other is left to the plugin whose command has its name."""
    whole = read_toml(file)
    for name, value in whole.items():
        if not isinstance(value, dict):
            raise InputError(f"{file}: {name!r} is not a section. Put it under [run].")
    document = {name: tables for name, tables in whole.items() if name in ("run", *_SECTIONS)}
    layer = checked(document.pop("run", {}), file)
    for section, tables in document.items():
        for name, table in tables.items():
            if not isinstance(table, dict):
                raise InputError(f"{file}: put {name!r} in a table such as [{section}.NAME].")
            if name in layer["options"]:
                raise InputError(f"{file}: two tables are named {name!r}. Rename one.")
            layer["options"][name] = {
                key: FromFile(value, file, _SECTIONS[section]) for key, value in table.items()
            }
    return layer
