"""A stored run's report and folder, made from the database alone."""

import logging
import sqlite3
import traceback
from collections.abc import Sequence
from pathlib import Path

from arena_core._analysis import analyse
from arena_core._catalog import Catalog
from arena_core._errors import InputError, describe
from arena_core._result import Result
from arena_core._run import Run
from arena_core._store import runs

log = logging.getLogger("arena")


def publish(out: Path, record: runs.Record, catalog: Catalog, writers: Sequence[str]) -> Result:
    """Analyse, write and keep the report. A writer that fails does not stop the others."""
    with Run(out, record) as run:
        report, sections, problems = analyse(run, catalog)
        complete = not problems
        for name in writers:
            try:
                writer = catalog.build(name, "writer").instance
                run.folder.mkdir(parents=True, exist_ok=True)
                writer.write(run, report, run.folder)
            except (Exception, SystemExit) as error:
                log.debug(traceback.format_exc())
                problems.append(f"the writer {name!r} failed: {describe(error)}")
        if not complete:
            sections = runs.stored_sections(run._queries.connection, record["number"]) | sections
    try:
        runs.store_sections(out, record["number"], record["played"], sections)
    except (InputError, sqlite3.Error) as error:
        log.warning("the report was not kept in the database: %s", error)
    return Result(run, report, problems)
