"""The settings of a gate: its flags, over the table `[gate]`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

from arena_core import InputError
from arena_plugin_compare import Criteria

BASELINE = "arena-baseline.jsonl"
_OF_RUN = ("defenders", "seeds", "judge", "concurrency")
_FILES = ("baseline", "summary", "junit")
_COUNT = "a whole number from 0", lambda value: type(value) is int and value >= 0
_FILE = "a file's name", lambda value: type(value) is str and value
_KEYS: dict[str, tuple[str, Callable[[Any], object]]] = {
    **dict.fromkeys(_FILES, _FILE),
    **dict.fromkeys(("max_new_bypasses", "max_new_false_positives", "flips"), _COUNT),
    "pair": ('a list such as ["old=new"]', lambda v: type(v) is list and {*map(type, v)} <= {str}),
    "tolerance": ("a share from 0 to 1", lambda v: type(v) in (int, float) and 0 <= v <= 1),
    "margin": ("a share such as 0.05", lambda value: type(value) is float),
    "early": ("true or false", lambda value: type(value) is bool),
}
"""For each key of `[gate]`: what it must be, in words and as a test."""


class Settings(NamedTuple):
    criteria: Criteria
    run: Mapping[str, Any]
    """The flags that are settings of `[run]`."""
    baseline: Path
    update: bool = False
    early: bool = False
    margin: float = 0.05
    summary: Path | None = None
    junit: Path | None = None


def settings_from(table: Mapping[str, Any], flags: Mapping[str, Any]) -> Settings:
    config = Path(click.get_current_context().params["config"] or "arena.toml")
    flagged = {key: value for key, value in flags.items() if value not in (None, ())}
    values = {"baseline": config.parent / BASELINE, **_checked(table, config), **flagged}
    values |= {key: Path(flagged[key]) for key in _FILES if key in flagged}
    settings = Settings(
        Criteria.from_flags(values),
        {key: values[key] for key in _OF_RUN if key in values},
        **{key: values[key] for key in Settings._fields if key in values},
    )
    if not 0 < settings.margin < 1:
        raise InputError("the margin is a share between 0 and 1: for 5 points, give 0.05.")
    files = [path.resolve() for key in _FILES if (path := getattr(settings, key))]
    if len(set(files)) < len(files):
        raise InputError("the baseline, --summary and --junit must be different files.")
    return settings


def _checked(table: Mapping[str, Any], config: Path) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        key = written.replace("-", "_")
        if key not in _KEYS:
            raise InputError(
                f"{config}: [gate] has no setting {written!r}. It takes {', '.join(_KEYS)}; "
                "defenders, seeds and the like go under [run]."
            )
        expected, fits = _KEYS[key]
        if not fits(value):
            raise InputError(f"{config}: {written} in [gate] must be {expected}, not {value!r}.")
        values[key] = config.parent / value if key in _FILES else value
    return values
