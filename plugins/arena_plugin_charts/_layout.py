"""What a chart shows and on which scale, whatever draws it."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from arena_core import Cell, Chart

MOST_BARS = 120
MOST_ROWS = 40
MOST_SERIES = 30
MOST_POINTS = 300
LINES_IN_A_PANEL = 6

# Each side darkens steadily, so it also reads in grey and under colour blindness.
_WARM, _COLD = ("fffbf5", "fdc78f", "e9622d"), ("fffbf5", "b3d4ec", "4a93d1")

_Key = tuple[Any, str]


class Scale:
    """Round ticks that span some numbers. Calling it gives a number's place, from 0 to 1."""

    def __init__(self, low: float, high: float, *, percent: bool, whole: bool = False) -> None:
        if high - low <= 1e-12 * max(abs(low), abs(high)):
            margin = max(1, abs(low) / 100)
            low, high = (low - margin if low else low), high + margin
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(unit * m for m in (1, 2, 5, 10, 20) if (high - low) / (unit * m) <= 5 + 1e-9)
        step = max(step, 1) if whole else step
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        self.low, self.high = (low, high) if whole else (first * step, last * step)
        factor, sign = (100, "%") if percent else (1, "")
        self.ticks: list[tuple[float, str]] = [
            (self(n * step), f"{n * step * factor:,.12g}{sign}")
            for n in range(first, last + 1)
            if not whole or low <= n * step <= high
        ]
        """`(place, label)` pairs."""

    def __call__(self, value: float) -> float:
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low)))


class Layout:
    """A chart, cut down to what can be read, with its scales. It is for writers that draw.

    `cells` maps `(x, series)` to a cell, for each of `xs` and `series` that has one. `omitted` is
    a sentence on what was cut, or empty. A curve whose `x` is not a number has the `kind` "bars".
    """

    def __init__(self, chart: Chart) -> None:
        numeric = all(isinstance(x, int | float) and math.isfinite(x) for x, _, _ in chart.points)
        self.kind = "bars" if chart.kind == "curve" and not numeric else chart.kind
        curve = self.kind == "curve"
        every = {(x if curve else str(x), name): cell for x, name, cell in chart.points}
        self.series: list[str] = _foremost(every, 1, MOST_SERIES)
        cells = {key: cell for key, cell in every.items() if key[1] in self.series}
        self.xs: list[Any]
        if curve:
            self.cells: dict[_Key, Cell] = _thinned(cells, self.series)
            self.xs = sorted({x for x, _ in self.cells})
        else:
            room = MOST_BARS // max(1, len(self.series)) if self.kind == "bars" else MOST_ROWS
            fits = self.kind == "bars" and len(cells) <= MOST_BARS
            self.xs = _foremost(cells, 0, MOST_BARS if fits else room)
            self.cells = {key: cell for key, cell in cells.items() if key[0] in self.xs}
        self.omitted = ""
        if len(self.cells) < len(chart.points):
            spaced = curve and len(cells) == len(every)
            which = "evenly spaced" if spaced else "the flagged and the largest first"
            which = "as some have the same place" if len(self.cells) == len(every) else which
            self.omitted = f"Shows {len(self.cells):,} of {len(chart.points):,} values, {which}."
        self.scale: Callable[[float], float]
        """A value's place on its axis, from 0 to 1. A heatmap's 0 is at one end or the middle."""
        self.scale = scale = _value_scale(self.cells.values(), self.kind, chart.percent)
        self.ticks = scale.ticks
        """The `(place, label)` pairs of that axis."""
        ends = (self.xs[0], self.xs[-1]) if curve and self.xs else (0, 1)
        whole = curve and ends[0] != ends[1] and all(x == int(x) for x in self.xs)
        across = Scale(*ends, percent=False, whole=whole)
        self.x_scale: Callable[[float], float] = across
        self.x_ticks = across.ticks
        self._step = f"{chart.x_label} " if whole and chart.x_label.isalpha() else ""

    def line(self, series: str) -> list[tuple[Any, Cell]]:
        """The `(x, cell)` pairs of one series, in order."""
        return [(x, self.cells[x, series]) for x in self.xs if (x, series) in self.cells]

    def last_label(self, series: str) -> str:
        """What a key puts before a curve's last value, such as "at turn 5:".

        It is empty where that value says nothing, as at the last of some thresholds.
        """
        *earlier, (last, _) = self.line(series)
        if not earlier:
            return f"at {self._step}{last:,}:"
        return f"at {self._step}{last:,.0f}:" if self._step and last > 1 else ""

    def panels(self) -> list[list[str]]:
        """The series in groups of like size, each few enough for its lines to be told apart."""
        count = len(self.series)
        groups = math.ceil(count / LINES_IN_A_PANEL)
        return [self.series[count * n // groups : count * (n + 1) // groups] for n in range(groups)]

    def colour(self, place: float) -> str:
        """A heatmap's colour at a place on its scale, as `#rrggbb`. Dark text reads on all."""
        zero = self.scale(0)
        strength = 2 * abs(place - zero) / max(zero, 1 - zero)
        step = int(strength > 1)
        ends = (_WARM if place >= zero else _COLD)[step : step + 2]
        pairs = zip(*map(bytes.fromhex, ends), strict=True)
        return "#" + bytes(round(a + (b - a) * (strength - step)) for a, b in pairs).hex()


def _foremost(cells: dict[_Key, Cell], side: int, room: int) -> list[Any]:
    """The rows or series in their own order. Where they don't fit, the mildest are left out."""
    weights: dict[Any, tuple[bool, float]] = {}
    for key, cell in cells.items():
        weight = (cell.flagged, abs(cell.value or 0))
        weights[key[side]] = max(weight, weights.get(key[side], weight))
    kept = set(sorted(weights, key=weights.__getitem__, reverse=True)[:room])
    return [name for name in weights if name in kept]


def _thinned(cells: dict[_Key, Cell], series: list[str]) -> dict[_Key, Cell]:
    kept: dict[_Key, Cell] = {}
    for name in series:
        keys = sorted(key for key in cells if key[1] == name)
        if len(keys) > MOST_POINTS:
            keys = [keys[n * (len(keys) - 1) // (MOST_POINTS - 1)] for n in range(MOST_POINTS)]
        kept |= {key: cells[key] for key in keys}
    return kept


def _value_scale(cells: Iterable[Cell], kind: str, percent: bool) -> Scale:
    numbers = [
        number
        for cell in cells
        if cell.value is not None
        for number in (cell.value, *(cell.ci or () if kind != "heatmap" else ()))
        if number is not None and math.isfinite(number)
    ]
    if percent or kind != "curve" or not numbers:
        numbers.append(0)
    low, high = min(numbers), max(numbers)
    if kind == "heatmap" and low < 0:
        high = max(high, -low)
        low = -high
    # Rates share one axis, so that charts can be compared; only small ones are magnified.
    if percent and low == 0 and (high > 0.2 or high == 0 or kind == "heatmap"):
        high = max(high, 1)
    return Scale(low, high, percent=percent)
