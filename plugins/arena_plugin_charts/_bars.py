"""Bars: one row each, named in words, so that no reader has to match colours to a legend."""

from arena_core import Cell, Chart
from arena_plugin_charts._layout import Layout
from arena_plugin_charts._sheet import (
    COLOURS,
    INK,
    LEADING,
    MARGIN,
    MUTED,
    RULE,
    SIZE,
    SMALL,
    Sheet,
    headline,
)

NAMES, VALUES, COUNTS = 150, 135, 80
GAP = 8


def draw(sheet: Sheet, chart: Chart, layout: Layout) -> None:
    wrap, width = sheet.lettering.wrap, sheet.lettering.width
    grouped = len(layout.series) > 1
    indent = GAP if grouped else 0
    cells = layout.cells.values()
    names = min(NAMES, max(width(n, SIZE) for n in (layout.series if grouped else layout.xs)) + 1)
    values = min(VALUES, max(width(headline(c), SIZE, c.flagged) for c in cells) + 1)
    counts = min(COUNTS, max(width(cell.count, SMALL) for cell in cells) + 1)
    left = MARGIN + indent + names + GAP
    sheet.width = max(sheet.width, left + 170 + values + counts + 2 * GAP + MARGIN)
    right = sheet.width - MARGIN - counts - values - 2 * GAP
    span = right - left
    sheet.heading(chart.title, "" if grouped else layout.series[0])
    labels = sheet.lettering.wrap_apart(layout.series if grouped else layout.xs, names, SIZE, 2)
    for x in layout.xs:
        if grouped:
            sheet.y += 4
            sheet.paragraph(x, SIZE, bold=True, most=4)
            sheet.y -= 2
        top = sheet.y
        for number, series in enumerate(layout.series):
            if (cell := layout.cells.get((x, series))) is None:
                continue
            name = labels[series if grouped else x]
            value = wrap(headline(cell), values, SIZE, 2, cell.flagged)
            count = wrap(cell.count, counts, SMALL, 3)
            height = max(len(name), len(value), len(count), 1) * SIZE * LEADING + (
                3 if grouped else 6
            )
            middle = sheet.y + height / 2
            sheet.lines(MARGIN + indent, middle, name, SIZE)
            sheet.lines(right + GAP, middle, value, SIZE, bold=cell.flagged)
            sheet.lines(sheet.width - MARGIN, middle, count, SMALL, MUTED, ha="right")
            _bar(sheet, layout, cell, left, span, middle, COLOURS[number % len(COLOURS)])
            sheet.y += height
        for place, colour in [*((p, RULE) for p, _ in layout.ticks), (layout.scale(0), MUTED)]:
            at = left + span * place
            sheet.stroke([(at, top), (at, sheet.y)], colour, 0.6, zorder=0)
    for place, label in layout.ticks:
        sheet.text(left + span * place, sheet.y + 7, label, SMALL, MUTED, ha="center")
    sheet.y += 14
    if chart.value_label:
        label = "".join(wrap(chart.value_label, span + 2 * names, SIZE, 1))
        sheet.text(left + span / 2, sheet.y + 5, label, SIZE, MUTED, ha="center")
        sheet.y += 12


def _bar(
    sheet: Sheet, layout: Layout, cell: Cell, left: float, span: float, y: float, colour: str
) -> None:
    if cell.value is None:
        return
    zero, end = (left + span * layout.scale(value) for value in (0, cell.value))
    sheet.box(zero, y - 4.5, end - zero, 9, colour, alpha=0.8)
    if cell.ci and None not in cell.ci:
        ends = [(left + span * layout.scale(value), y) for value in cell.ci]
        sheet.stroke(ends, INK, 0.8, marker="|", markersize=4.5, markeredgewidth=0.8)
    sheet.stroke([(end, y)], INK, 0, marker="o", markersize=2.6, markeredgewidth=0)
