"""Coordinates for the charts' SVG. They are percentages, so marks stretch and text does not."""

import itertools
from typing import NamedTuple

from arena_core import Cell
from arena_plugin_charts import Layout

MOST_DOTS = 20
COLUMNS_IN_A_BLOCK = 8


class Bar(NamedTuple):
    start: str
    width: str
    end: str
    interval: tuple[str, str] | None


class Line(NamedTuple):
    path: str
    band: str
    dots: list[tuple[str, str, str]]
    """`(x, y, what it says)`."""
    last: Cell


def percent(place: float) -> str:
    return f"{round(100 * place, 1):g}%"


def bar(layout: Layout, cell: Cell) -> Bar | None:
    if cell.value is None:
        return None
    zero, end = layout.scale(0), layout.scale(cell.value)
    ends = _interval(cell)
    interval = ends and (percent(layout.scale(ends[0])), percent(layout.scale(ends[1])))
    return Bar(percent(min(zero, end)), percent(abs(end - zero)), percent(end), interval)


def blocks(layout: Layout) -> list[list[str]]:
    """A heatmap's columns, in groups that fit a printed page."""
    count = len(layout.series)
    groups = -(-count // COLUMNS_IN_A_BLOCK)
    return [layout.series[count * n // groups : count * (n + 1) // groups] for n in range(groups)]


def line(layout: Layout, series: str) -> Line:
    def at(x: float, value: float) -> str:
        return f"{1000 * layout.x_scale(x):.0f},{1000 - 1000 * layout.scale(value):.0f}"

    every = layout.line(series)
    path, band, dots = "", "", []
    # A value that is missing breaks the line.
    for _, group in itertools.groupby(every, lambda point: point[1].value is None):
        known = [(x, cell.value, cell) for x, cell in group if cell.value is not None]
        if known:
            path += "M" + " ".join(at(x, value) for x, value, _ in known)
        if ranges := [(x, ends) for x, _, cell in known if (ends := _interval(cell))]:
            edge = [at(x, low) for x, (low, _) in ranges]
            edge += [at(x, high) for x, (_, high) in reversed(ranges)]
            band += f"M{' '.join(edge)}z"
        if len(every) <= MOST_DOTS or len(known) == 1:
            for x, value, cell in known:
                place = percent(layout.x_scale(x)), percent(1 - layout.scale(value))
                dots.append((*place, f"{series}, {x}: {cell}"))
    return Line(path, band, dots, every[-1][1])


def _interval(cell: Cell) -> tuple[float, float] | None:
    return cell.ci if cell.ci and None not in cell.ci else None
