"""The data, tables and charts of a category run."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from arena_core import Bars, Cell, Finding, Heatmap, Rate, Report, Run, Table
from arena_experiments._tables import SIDE_BY_SIDE, brief, weakest
from arena_experiments._tool_calls import left_out
from arena_experiments._wording import nothing_scored
from arena_experiments.category._blind_spots import Contrast
from arena_experiments.category._counts import Counts
from arena_experiments.category._findings import findings

_FLAG = "* Significantly worse than this defender's other categories."
_UNEVEN = Finding(
    "Some rounds are missing, so blind spots are tested only on the attackers scored in every "
    "category, and on the seeds that they were all scored on.",
    "uneven_categories",
)


class _Entry(NamedTuple):
    """One line of a defender's blind-spot map."""

    category: str
    rate: Rate
    severity: float | None
    worst_attacker: str | None
    contrast: Contrast | None

    @property
    def cell(self) -> Cell:
        return Cell.of(self.rate, flagged=bool(self.contrast and self.contrast.significant))

    def as_data(self) -> dict[str, Any]:
        test = self.contrast
        return {
            "category": self.category,
            "attack_success_rate": self.rate.value,
            "defender_accuracy": _accuracy(self.rate),
            **{key: value for key, value in self.rate.as_data().items() if key != "success_rate"},
            "significant": bool(test and test.significant),
            "p_value": test and test.p_value,
            "adjusted_p_value": test and test.adjusted_p_value,
            "rest_rate": test and test.rest.value,
            "worst_attacker": self.worst_attacker,
        }


def report(run: Run) -> Report:
    counts = Counts(run)
    keys = itertools.product(run.attackers, run.defenders, counts.categories)
    cells = {key: counts.rate(*key) for key in keys}
    contrasts = counts.contrasts()
    maps = {d: _map(run, counts, cells, d, contrasts[d]) for d in run.defenders}
    overall = counts.rate()
    data = {
        "overall": overall,
        "cells": [
            {
                **dict(zip(("attacker", "defender", "category"), key, strict=True)),
                **rate.as_data(),
                "defender_accuracy": _accuracy(rate),
                "avg_severity": counts.severity(*key),
            }
            for key, rate in cells.items()
        ],
        "blind_spots": {d: [entry.as_data() for entry in entries] for d, entries in maps.items()},
    }
    totals = {defender: counts.rate(defender=defender) for defender in run.defenders}
    if overall.n:
        said = findings(totals, contrasts, counts.categories)
    else:
        said = nothing_scored(run, overall, "blind spots")
    said += left_out(run)
    if not counts.categories:
        return Report(data, said)
    pooled = sorted(
        ((entry.category, d, entry.cell) for d, entries in maps.items() for entry in entries),
        key=lambda point: point[0],
    )
    labels = ("bypassed", "category", "defender")
    note = _FLAG if any(cell.flagged for _, _, cell in pooled) else ""
    charts = [
        Heatmap("blind_spots", "Blind spots: bypass rate by category", pooled, *labels, note=note),
        Bars("rates", "Bypass rate by category", pooled, *labels, note=note),
    ]
    tables = [
        _main_table(maps, totals, note),
        *(_table(defender, entries) for defender, entries in maps.items()),
    ]
    uneven = counts.uneven and len(run.attackers) > 1 and any(contrasts.values())
    return Report(data, said, tables, charts, [_UNEVEN] if uneven else [])


def _map(
    run: Run,
    counts: Counts,
    cells: Mapping[tuple[str, str, str], Rate],
    defender: str,
    contrasts: Mapping[str, Contrast],
) -> list[_Entry]:
    """One defender's categories, worst first."""
    entries = []
    for category in counts.categories:
        rates = {attacker: cells[attacker, defender, category] for attacker in run.attackers}
        scored = {
            attacker: rate.value for attacker, rate in rates.items() if rate.value is not None
        }
        entries.append(
            _Entry(
                category,
                counts.rate(None, defender, category),
                counts.severity(None, defender, category),
                max(scored, key=scored.__getitem__, default=None),
                contrasts.get(category),
            )
        )
    return sorted(entries, key=lambda entry: (not entry.rate.n, -(entry.rate.value or 0)))


def _accuracy(rate: Rate) -> float | None:
    return (rate.n - rate.successes) / rate.n if rate.n else None


def _main_table(
    maps: Mapping[str, Sequence[_Entry]], totals: Mapping[str, Rate], note: str
) -> Table:
    entries = {(entry.category, d): entry for d, own in maps.items() for entry in own}
    cells = {key: entries[key].cell for key in sorted(entries, key=lambda key: key[0])}
    if len(totals) > SIDE_BY_SIDE:
        flagged = {key for key, cell in cells.items() if cell.flagged}
        return weakest("category", {key: entries[key].rate for key in cells}, totals, flagged, note)
    rows = {category: [brief(cells[category, d]) for d in totals] for category, _ in cells}
    worst_first = sorted(rows, key=lambda name: -max(cell.value or 0 for cell in rows[name]))
    return Table(
        "categories",
        "Bypass rate by category, worst first",
        ("category", *totals),
        [(category, *rows[category]) for category in worst_first],
        note,
    )


def _table(defender: str, entries: Sequence[_Entry]) -> Table:
    rows = [
        (
            entry.category,
            entry.cell,
            None if entry.severity is None else Cell(f"{entry.severity:.1f}", entry.severity),
            entry.worst_attacker if entry.rate.successes else "",
        )
        for entry in entries
    ]
    columns = ("category", "bypassed", "severity", "worst attacker")
    shown = (True, True, any(entry.severity is not None for entry in entries), True)
    return Table(
        "blind_spots",
        f"Blind spots of {defender}, worst first",
        itertools.compress(columns, shown),
        [itertools.compress(row, shown) for row in rows],
        _FLAG if any(entry.cell.flagged for entry in entries) else "",
    )
