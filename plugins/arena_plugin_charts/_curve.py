"""Curves, a few to a panel, with a key that gives each one's last value and count."""

import itertools
from typing import Any

from arena_core import Chart
from arena_plugin_charts._layout import Layout
from arena_plugin_charts._sheet import (
    COLOURS,
    LEADING,
    MARGIN,
    MUTED,
    RULE,
    SIZE,
    SMALL,
    Sheet,
    headline,
)

HEIGHT, KEY, MOST_MARKERS = 165, 160, 20
_DASHES = ("-", (0, (4, 2)), (0, (1, 1.3)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (8, 2)))
_MARKERS = "os^Dvp"


def draw(sheet: Sheet, chart: Chart, layout: Layout) -> None:
    sheet.heading(chart.title, "" if chart.value_label in chart.title else chart.value_label)
    left = MARGIN + max(sheet.lettering.width(label, SMALL) for _, label in layout.ticks) + 6
    span = sheet.width - MARGIN - KEY - 14 - left
    for panel in layout.panels():
        top = sheet.y = sheet.y + 5
        for place, label in layout.ticks:
            y = top + HEIGHT * (1 - place)
            sheet.stroke([(left, y), (left + span, y)], RULE, 0.6, zorder=0)
            sheet.text(left - 6, y, label, SMALL, MUTED, ha="right")
        for place, label in layout.x_ticks:
            x = left + span * place
            sheet.stroke([(x, top + HEIGHT), (x, top + HEIGHT + 3)], MUTED, 0.6)
            sheet.text(x, top + HEIGHT + 10, label, SMALL, MUTED, ha="center")
        x_label = "".join(sheet.lettering.wrap(chart.x_label, span, SIZE, 1))
        sheet.text(left + span / 2, top + HEIGHT + 22, x_label, SIZE, MUTED, ha="center")
        for number, series in enumerate(panel):
            style: dict[str, Any] = {"linestyle": _DASHES[number], "markersize": 3.4}
            if len(layout.line(series)) <= MOST_MARKERS:
                style["marker"] = _MARKERS[number]
            _line(sheet, layout, series, (left, top, span), COLOURS[number], style)
            _key(sheet, layout, series, COLOURS[number], style)
        sheet.y = max(sheet.y, top + HEIGHT + 34)


def _line(
    sheet: Sheet,
    layout: Layout,
    series: str,
    frame: tuple[float, float, float],
    colour: str,
    style: dict[str, Any],
) -> None:
    left, top, span = frame

    def at(x: float, value: float) -> tuple[float, float]:
        return left + span * layout.x_scale(x), top + HEIGHT * (1 - layout.scale(value))

    # A value that is missing breaks the line.
    for _, group in itertools.groupby(layout.line(series), lambda point: point[1].value is None):
        points = [(x, cell.value, cell.ci) for x, cell in group if cell.value is not None]
        if not points:
            continue
        ranges = [(x, ci) for x, _, ci in points if ci and None not in ci]
        edge = [at(x, ci[0]) for x, ci in ranges] + [at(x, ci[1]) for x, ci in reversed(ranges)]
        if len(ranges) > 1:
            sheet.fill(edge, colour, alpha=0.13)
        elif ranges:
            sheet.stroke(edge, colour, 1, marker="_", markersize=5)
        marker = {"marker": "o"} if len(points) == 1 else {}
        sheet.stroke([at(x, value) for x, value, _ in points], colour, 1.4, **marker | style)


def _key(sheet: Sheet, layout: Layout, series: str, colour: str, style: dict[str, Any]) -> None:
    wrap, x = sheet.lettering.wrap, sheet.width - MARGIN - KEY
    cell = layout.line(series)[-1][1]
    sample = [(x + step, sheet.y + 3) for step in (0, 10, 20)]
    sheet.stroke(sample, colour, 1.4, markevery=[1], **style)
    for line in sheet.lettering.wrap_apart(layout.series, KEY - 25, SIZE, 2)[series]:
        sheet.text(x + 25, sheet.y + 3, line, SIZE)
        sheet.y += SIZE * LEADING
    label = layout.last_label(series)
    last = ", ".join(filter(None, (f"{label} {headline(cell)}", cell.count))) if label else ""
    for line in wrap(last, KEY - 25, SMALL, 3):
        sheet.text(x + 25, sheet.y + 3, line, SMALL, MUTED)
        sheet.y += SMALL * LEADING
    sheet.y += 6
