"""Reports as plain JSON data, and back."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import attrs

from arena_core._model.findings import Finding
from arena_core._model.reports import Bars, Cell, Curve, Heatmap, Report, Table
from arena_core._model.text import storable
from arena_core.stats import Paired, Rate

_CHARTS = {chart.kind: chart for chart in (Bars, Heatmap, Curve)}


def plain(value: Any) -> Any:
    """`value` in JSON's own types. An undefined number becomes null; other misfits raise."""
    if value is None or type(value) in (int, bool):
        return value
    if isinstance(value, str):
        return storable(str.__str__(value))
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return _plain_mapping(value)
    if isinstance(value, Rate | Paired):
        return plain(value.as_data())
    if isinstance(value, Report):
        sentences = [each.as_data() for each in (*value.findings, *value.notes)]
        return plain({**attrs.asdict(value, recurse=False), "facts": sentences})
    if isinstance(value, Cell | Table | Bars | Heatmap | Curve):
        kind = {"kind": value.kind} if isinstance(value, Bars | Heatmap | Curve) else {}
        return plain({**kind, **attrs.asdict(value, recurse=False)})
    if hasattr(value, "tolist"):  # numpy
        return plain(value.tolist())
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")


def _plain_mapping(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """A key that is a tuple becomes nested keys."""
    result: dict[str, Any] = {}
    for key, item in mapping.items():
        *parents, last = (storable(str(k)) for k in (key if isinstance(key, tuple) else [key]))
        place = result
        for parent in parents:
            place = place.setdefault(parent, {})
        place[last] = plain(item)
    return result


def report_from(stored: Mapping[str, Any]) -> Report:
    """The inverse of `plain` for a report."""
    tables = [
        Table(**{**table, "rows": [map(_cell, row) for row in table["rows"]]})
        for table in stored["tables"]
    ]
    charts = []
    for chart in stored["charts"]:
        fields = {**chart, "points": [(x, name, _cell(cell)) for x, name, cell in chart["points"]]}
        charts.append(_CHARTS[fields.pop("kind")](**fields))
    # An earlier release stored the sentences alone.
    sentences = stored.get("facts", [*stored["findings"], *stored["notes"]])
    said, first_note = list(map(Finding.from_data, sentences)), len(stored["findings"])
    return Report(stored["data"], said[:first_note], tables, charts, said[first_note:])


def _cell(stored: Mapping[str, Any]) -> Cell:
    return Cell(**{**stored, "ci": stored["ci"] and tuple(stored["ci"])})
