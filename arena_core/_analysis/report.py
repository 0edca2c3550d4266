"""A run's whole report: the experiment's and the reporters' sections, in the core's frame."""

import logging
import traceback
from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs

from arena_core._analysis.frame import frame_of
from arena_core._model.errors import describe
from arena_core._model.findings import Finding
from arena_core._model.json_data import plain, report_from
from arena_core._model.reports import Report
from arena_core._plugins.components import Experiment
from arena_core._settings.catalog import Catalog
from arena_core._store.run import Run
from arena_core._store.run_table import stored_sections

log = logging.getLogger("arena")


class Analysis(NamedTuple):
    report: Report
    sections: dict[str, Any]
    """What to store, for the day when a plugin is gone."""
    problems: list[str]


def analyse(run: Run, catalog: Catalog) -> Analysis:
    """A section that fails is left out and named. The others are still made."""
    frame = frame_of(run)
    taken = {*frame.data, "findings", "notes"}
    kinds = run._record["facts"]["kinds"]
    reporters = [name for name, kind in kinds.items() if kind == "reporter"]
    names = dict.fromkeys([run.experiment, *reporters, *catalog.names("reporter")])
    sections, problems = {}, []
    for name in names:
        try:
            section = _section(run, catalog, name)
            if section is None:
                continue
            if clash := taken & section["data"].keys():
                raise ValueError(f"the key {min(clash)!r} of the results is taken; rename it")
        except (Exception, SystemExit) as error:
            log.debug(traceback.format_exc())
            problems.append(f"the analysis by {name!r} failed: {describe(error)}")
        else:
            taken |= section["data"].keys()
            sections[name] = section
    parts = [report_from(section) for section in sections.values()]
    findings = [text for part in (frame, *parts) for text in part.findings]
    notes = [text for part in (frame, *parts) for text in part.notes]
    notes += [
        Finding(f"This report is incomplete: {problem}", "incomplete_report", quotes=[problem])
        for problem in problems
    ]
    notes = list(dict.fromkeys(notes))
    data = {**frame.data, "findings": plain(findings)}
    for part in parts:
        data |= part.data
    data |= {"notes": plain(notes), "config": data.pop("config")}
    tables = _named_apart(table for part in (*parts, frame) for table in part.tables)
    charts = _named_apart(chart for part in parts for chart in part.charts)
    return Analysis(Report(data, findings, tables, charts, notes), sections, problems)


def _section(run: Run, catalog: Catalog, name: str) -> dict[str, Any] | None:
    if catalog.use_of(name) not in catalog.registry.classes:
        stored = stored_sections(run._queries.connection, run._record["number"]).get(name)
        if stored is None and name == run.experiment:
            raise LookupError("its plugin is not loaded, and no report of it is stored")
        fate = "its stored report is used" if stored else "it is left out"
        log.warning("%r is not loaded, so %s.", name, fate)
        return stored
    analyst = catalog.build(name, "experiment" if name == run.experiment else "reporter").instance
    report = analyst.analyze(run) if isinstance(analyst, Experiment) else analyst.report(run)
    if not isinstance(report, Report):
        raise TypeError(f"it must return a Report, not {type(report).__name__}")
    section: dict[str, Any] = plain(report)
    report_from(section)  # A section that could not be read back is its author's error, now.
    return section


def _named_apart(items: Iterable[Any]) -> list[Any]:
    """Names become files, so a repeated one gets a number."""
    named: dict[str, Any] = {}
    for item in items:
        name, number = item.name, 1
        while name.lower() in named:
            number += 1
            name = f"{item.name}_{number}"
        named[name.lower()] = item if number == 1 else attrs.evolve(item, name=name)
    return list(named.values())
