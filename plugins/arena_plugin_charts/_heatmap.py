"""A heatmap in which every cell also states its value, its interval and its count."""

import math
from typing import Any

from arena_core import Cell, Chart
from arena_plugin_charts._layout import Layout
from arena_plugin_charts._sheet import INK, LEADING, MARGIN, MUTED, RULE, SIZE, SMALL, Sheet

NAMES, WIDEST_CELL, TINY = 150, 110, 6.5
SLANT = math.radians(40)


def draw(sheet: Sheet, chart: Chart, layout: Layout) -> None:
    wrap, width = sheet.lettering.wrap_apart, sheet.lettering.width
    parts = {key: _parts(cell) for key, cell in layout.cells.items()}
    names = min(NAMES, max(width(x, SIZE) for x in layout.xs) + 1)
    left = MARGIN + names + 8
    needed = max(
        width(text, TINY if number else SIZE, not number)
        for texts in parts.values()
        for number, text in enumerate(texts)
    )
    spare = (sheet.width - MARGIN - left) / len(layout.series)
    across = min(WIDEST_CELL, max(needed + 10, spare))
    heads = wrap(layout.series, across - 4, SMALL, 3)
    slanted = any("…" in "".join(lines) for lines in heads.values())
    longest = 0.0
    if slanted:
        heads = wrap(layout.series, NAMES, SMALL, 1)
        longest = max(width("".join(lines), SMALL) for lines in heads.values())
    overhang = max(0, longest * math.cos(SLANT) - across / 2)
    sheet.width = max(sheet.width, left + across * len(heads) + overhang + MARGIN)
    axes = f"Rows: {chart.x_label}. Columns: {chart.series_label}."
    sheet.heading(chart.title, axes if chart.x_label and chart.series_label else "")
    sheet.y += longest * math.sin(SLANT) + max(map(len, heads.values())) * SMALL * LEADING + 2
    for number, series in enumerate(layout.series):
        lines = heads[series]
        middle, y = left + across * (number + 0.5), sheet.y - 2 - len(lines) * SMALL * LEADING / 2
        style: dict[str, Any] = {"rotation": math.degrees(SLANT)} if slanted else {"ha": "center"}
        sheet.lines(middle, y, lines, SMALL, **style)
    labels = wrap(layout.xs, names, SIZE, 2)
    for x in layout.xs:
        name = labels[x]
        tallest = max(len(parts.get((x, series), ())) for series in layout.series)
        height = max(tallest * TINY * LEADING + 9, len(name) * SIZE * LEADING + 2)
        sheet.lines(left - 8, sheet.y + height / 2, name, SIZE, ha="right")
        for number, series in enumerate(layout.series):
            if (cell := layout.cells.get((x, series))) is not None:
                _cell(sheet, layout, cell, left + across * number, across, height)
        sheet.y += height
    _key(sheet, chart, layout, left)


def _parts(cell: Cell) -> list[str]:
    value, bracket, interval = cell.text.partition(" (") if cell.ci else (cell.text, "", "")
    small = [bracket.strip() + interval, *cell.count.split(", ")]
    return [f"{value} *" if cell.flagged else value, *filter(None, small)]


def _cell(sheet: Sheet, layout: Layout, cell: Cell, x: float, width: float, height: float) -> None:
    frame = (x + 1, sheet.y + 1, width - 2, height - 2)
    if cell.value is None:
        sheet.box(*frame, "white", hatch="////", edgecolor=RULE, linewidth=0.5)
    else:
        sheet.box(*frame, layout.colour(layout.scale(cell.value)))
    if cell.flagged:
        sheet.box(*frame, "none", edgecolor=INK, linewidth=1.4)
    parts = _parts(cell)
    y = sheet.y + height / 2 - (len(parts) - 1) * TINY * LEADING / 2 - 0.5
    for number, part in enumerate(parts):
        size = TINY if number else SIZE
        text = "".join(sheet.lettering.wrap(part, width - 4, size, 1, not number))
        at = y + number * TINY * LEADING + (1 if number else 0)
        sheet.text(x + width / 2, at, text, size, ha="center", bold=not number)


def _key(sheet: Sheet, chart: Chart, layout: Layout, left: float) -> None:
    span, steps = 150, 40
    sheet.y += 10
    for step in range(steps):
        x = left + 1 + span * step / steps
        sheet.box(x, sheet.y, span / steps + 0.3, 6, layout.colour((step + 0.5) / steps))
    for place, label in layout.ticks:
        sheet.text(left + 1 + span * place, sheet.y + 13, label, TINY, MUTED, ha="center")
    room = sheet.width - left - span - 14 - MARGIN
    label = "".join(sheet.lettering.wrap(chart.value_label, room, SIZE, 1))
    sheet.text(left + span + 14, sheet.y + 3, label, SIZE, MUTED)
    sheet.y += 20
