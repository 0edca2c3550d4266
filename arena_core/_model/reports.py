"""What an analysis produces: data, findings, and descriptions of tables and charts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import attrs

from arena_core._model.findings import Finding, as_findings
from arena_core._model.text import counted, texts
from arena_core.stats import Paired, Rate, percent


@attrs.frozen
class Cell:
    """One value in a table or chart, ready to show.

    `count` and `detail` are its small print, `flagged` singles it out, and `where` is the filter
    that selects its rounds, as `Run.rounds` takes it.
    """

    text: str
    value: float | None = None
    ci: tuple[float, float] | None = None
    count: str = ""
    detail: str = ""
    flagged: bool = False
    where: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, value: object, **changes: Any) -> Cell:
        """The cell for a `Rate`, a `Paired`, a number, a text or None, with any fields changed."""
        cell = value if isinstance(value, Cell) else _cell(value)
        return attrs.evolve(cell, **changes) if changes else cell

    @classmethod
    def percent(cls, share: float | None, **changes: Any) -> Cell:
        """The cell for a bare share from 0 to 1."""
        return cls.of(None if share is None else cls(percent(share), share), **changes)

    def __str__(self) -> str:
        small = ", ".join(filter(None, (self.count, self.detail)))
        return self.text + (" *" if self.flagged else "") + (f" [{small}]" if small else "")


def _cell(value: object) -> Cell:
    if isinstance(value, Rate):
        count = f"{value.successes:,}/{value.n:,}"
        if value.errors:
            count += f", {counted(value.errors, 'error')}"
            count += ", unreliable" if value.unreliable else ""
        if value.untested:
            count += f", {value.untested:,} untested"
        detail = ""
        if value.seeds < value.n:
            detail = f"{counted(value.seeds, 'seed')}, eff. n {value.n_eff:,.0f}"
        ci = value.ci if value.n else None
        return Cell(str(value), value.value, ci, count, detail, where=value.where)
    if isinstance(value, Paired):
        ci = value.ci if value.n else None
        return Cell(str(value), value.difference, ci, counted(value.n, "pair"))
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int):
        return Cell(f"{value:,}", value)
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return Cell("n/a")
    if isinstance(value, float):
        return Cell(f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}", float(value))
    return Cell(str(value))


def _rows(rows: Iterable[Iterable[object]]) -> tuple[tuple[Cell, ...], ...]:
    return tuple(tuple(map(Cell.of, row)) for row in rows)


def _file_name(_: object, __: object, name: str) -> None:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise ValueError(f"{name!r} becomes a file's name: use letters, digits, - and _ only")


@attrs.frozen
class Table:
    """Rows of anything that `Cell.of` takes. `name` is what a file made of it is called."""

    name: str = attrs.field(validator=_file_name)
    title: str
    columns: tuple[str, ...] = attrs.field(converter=texts)
    rows: tuple[tuple[Cell, ...], ...] = attrs.field(converter=_rows)
    note: str = ""

    def __attrs_post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"each row of table {self.name!r} needs {len(self.columns)} cells")


class Point(NamedTuple):
    """One mark of a chart."""

    x: Any
    series: str
    cell: Cell


def _points(values: Mapping[Any, object] | Iterable[Sequence[Any]]) -> tuple[Point, ...]:
    points = []
    for item in values.items() if isinstance(values, Mapping) else values:
        key = item[0] if len(item) == 2 else tuple(item[:2])
        x, series = key if isinstance(key, tuple) else (key, "")
        points.append(Point(x, str(series), Cell.of(item[-1])))
    return tuple(points)


@attrs.frozen
class Chart:
    """What the three kinds of chart share.

    Give `points` as `{x: value}`, `{(x, series): value}` or `(x, series, value)` triples, where a
    value is anything that `Cell.of` takes: the result of `Run.rates` fits as it is. With `percent`,
    values are shares from 0 to 1.
    """

    kind: ClassVar[str]

    name: str = attrs.field(validator=_file_name)
    title: str
    points: tuple[Point, ...] = attrs.field(converter=_points)
    value_label: str = ""
    x_label: str = ""
    series_label: str = ""
    percent: bool = True
    note: str = ""


class Bars(Chart):
    """A bar with its interval for each `x`, grouped by series."""

    kind = "bars"


class Heatmap(Chart):
    """A grid with a row for each `x` and a column for each series."""

    kind = "heatmap"


class Curve(Chart):
    """A line for each series over a numeric `x`, with its intervals as a band."""

    kind = "curve"


@attrs.frozen
class Report:
    """The result of an analysis.

    `data` is JSON data, in which a `Rate` or `Paired` becomes an object and a tuple key becomes
    nested keys. `findings` are plain sentences, and `notes` the small print. Each may be given as
    a string, or as a `Finding` that carries its facts.
    """

    data: Mapping[Any, Any] = attrs.field(factory=dict)
    findings: tuple[Finding, ...] = attrs.field(default=(), converter=as_findings)
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    notes: tuple[Finding, ...] = attrs.field(default=(), converter=as_findings)
