"""A stored run's settings, with today's config file and flags laid over them."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs

from arena_core._settings.config import Config, FromFile, Layer, checked, merge, read_config_file
from arena_core._store.run_table import Facts, Record

log = logging.getLogger("arena")


def origins(
    flags: Layer, file: Path | str | None, merged: Layer, earlier: Iterable[str] = ()
) -> Facts:
    """Where a run's settings came from, so that a resume reads the config file alike."""
    options = [f"{name}.{key}" for name, table in flags["options"].items() for key in table]
    return {
        "config_file": str(file) if file else None,
        "flagged": sorted({*earlier, *flags, *options}),
        "filed": [
            f"{name}.{key}"
            for name, table in merged["options"].items()
            for key, value in table.items()
            if isinstance(value, FromFile)
        ],
    }


def over_stored(record: Record, file: Path | None, *layers: Layer) -> Layer:
    """A run's settings, under these. A plugin file takes the place of one with the same name."""
    config = record["config"]
    for table in config["options"].values():
        # The first release stored this default, and ignored it for a `Decision`, unlike later ones.
        if table["use"] == "python" and "takes" not in table and table.get("threshold") == 0.5:
            table["threshold"] = None
    settings = {
        key: config[key]
        for key in attrs.fields_dict(Config)
        if config.get(key) != [] and key in config
    }
    stored = checked(settings) | {key: tuple(config[key]) for key in ("seeds", "writers")}
    merged = merge(stored, {"options": _still_given(record, file, merge(*layers))}, *layers)
    files = {path.name: path for path in merged.get("plugins", ())}
    return merged | {"plugins": tuple(files.values())}


def _still_given(record: Record, file: Path | None, today: Layer) -> dict[str, Any]:
    """The stored options, but for lines taken out of the config file and classes replaced."""
    own, filed = record["facts"]["config_file"], record["facts"].get("filed", ())
    tables = {}
    if file and own and file.name == Path(own).name:
        written = read_config_file(file)["options"]
        tables = {name: written[name] for name in written.keys() & today["options"].keys()}
    options = {}
    for name, table in record["config"]["options"].items():
        use = today["options"].get(name, {}).get("use", table["use"])
        if (use.value if isinstance(use, FromFile) else use) == table["use"]:
            options[name] = {
                key: value
                for key, value in table.items()
                if f"{name}.{key}" not in filed or key in tables.get(name, table)
            }
    return options


def own_config_file(record: Record) -> Path | None:
    """The file that the run was started with or, once that is gone, its namesake here."""
    if not record["facts"]["config_file"]:
        return None
    own = Path(record["facts"]["config_file"])
    here = Path(own.name).absolute()
    if not here.is_file():
        return own if own.is_file() else None
    if not own.is_file():
        log.warning("%s is gone, so %s is read in its place.", own, here)
        return here
    if not own.samefile(here):
        log.warning("the run's own %s is read. For the one here, add --config %s.", own, here.name)
    return own


def file_layer(record: Record, file: Path | None) -> Layer:
    """What the run's config file says today."""
    if not file:
        return {}
    layer = read_config_file(file)
    beaten = {*record["facts"]["flagged"], "experiment"} - {"options"}
    layer["options"] = {
        name: {key: value for key, value in table.items() if f"{name}.{key}" not in beaten}
        for name, table in layer["options"].items()
    }
    return {key: value for key, value in layer.items() if key not in beaten}
