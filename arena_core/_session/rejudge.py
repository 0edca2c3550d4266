"""A new run that takes its attacks and decisions from a stored one, and calls only a judge."""

import logging
from pathlib import Path

from arena_core._analysis.result import Result
from arena_core._model.errors import InputError
from arena_core._model.findings import Finding
from arena_core._session.command import as_flags
from arena_core._session.layers import origins, over_stored
from arena_core._session.play import PlayOptions
from arena_core._session.prepare import finds_violations, notes_as_data
from arena_core._session.resume import MakeCatalog, prepare_stored
from arena_core._session.start import Draft, start
from arena_core._settings.command_line import command_line
from arena_core._settings.config import Layer
from arena_core._store.run import Run

_FROM_TODAY = ("concurrency", "retries", "max_calls", "max_cost", "writers", "plugins", "disable")


def rejudge(
    run: Run,
    today: Layer,
    flags: Layer,
    config_file: Path | None,
    make_catalog: MakeCatalog,
    play_options: PlayOptions,
) -> Result:
    if run.status != "complete":
        finish = command_line("arena", "run", "--resume", run)
        raise InputError(f"{run.id} is partial. Finish it first: {finish}")
    record, judge = run._record, today["judge"]
    fixed = {
        name for name, kind in record["facts"]["kinds"].items() if kind not in ("judge", "writer")
    }
    for name in sorted(fixed & flags["options"].keys()):
        raise InputError(
            f"--set {name}: only the judge is called again, so its options stay as they were. "
            "To change them, start a new run."
        )
    options = {name: table for name, table in today["options"].items() if name not in fixed}
    layer = over_stored(
        record,
        config_file,
        {key: today[key] for key in _FROM_TODAY if key in today},
        {"judge": judge, "executor": "local", "options": options},
    )
    catalog = make_catalog(layer)
    if layer.get("max_violations") is not None and not finds_violations(judge, catalog):
        logging.getLogger("arena").warning("this judge finds no violations: no gate on them.")
        layer["max_violations"] = None
    with run:
        prepared = prepare_stored(run._queries.connection, record, layer, catalog)
    config, facts = prepared.stored_config(), prepared.facts(())
    words = ["--judge", judge, *as_flags(judge, catalog.specs[judge])] if judge else ["--no-judge"]
    config |= {
        "options": {n: run.config["options"][n] for n in fixed} | config["options"],
        "files": config["files"] | run.config["files"],
        "changes": run.config["changes"],
        "command": command_line("arena", "rejudge", run.id, *words),
        "rejudged": run.id,
    }
    kept = [note for note in run.notes if record["facts"]["kinds"].get(note.about) != "judge"]
    facts["notes"] = notes_as_data([*kept, *map(Finding.from_data, facts["notes"])])
    facts["kinds"] = {name: record["facts"]["kinds"][name] for name in fixed} | facts["kinds"]
    # These count as flags, so that the config file cannot change them if this run is resumed.
    settled = [key for key in config if key not in _FROM_TODAY]
    settled += [f"{name}.{key}" for name in fixed for key in config["options"][name]]
    facts |= origins(flags, config_file, layer, settled)
    draft = Draft(prepared, config, facts, record["number"])
    return start(run.database.parent, [draft], play_options)[0]
