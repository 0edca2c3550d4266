"""A figure that is drawn from the top down, in points.

Placing each mark ourselves is several times quicker than matplotlib's axes and layout engines, and
lets a figure grow with its rows.
"""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import Affine2D

from arena_core import Cell
from arena_plugin_charts._lettering import Lettering

WIDTH = 504  # Seven inches: the text of a two-column paper.
MARGIN = 12
SIZE, SMALL, LEADING = 8, 7, 1.25
INK, MUTED, RULE = "#1a2230", "#566173", "#dde2ea"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")

Place = tuple[float, float]


class Sheet:
    """`y` is how far down the drawing has come."""

    def __init__(self, lettering: Lettering) -> None:
        self.lettering = lettering
        self.width: float = WIDTH
        self.y: float = MARGIN
        self._figure = Figure(facecolor="white")
        self._points = Affine2D()
        self._transform = self._points + self._figure.dpi_scale_trans

    def text(
        self, x: float, y: float, text: str, size: float, colour: str = INK, **style: Any
    ) -> None:
        """One line, with its middle at `y`."""
        if not text:
            return
        text = self.lettering.drawable(text)
        self._figure.text(
            x,
            y + size * 0.36,
            text,
            size=size,
            color=colour,
            family=list(self.lettering.families),
            weight="bold" if style.pop("bold", False) else "normal",
            parse_math=False,
            rotation_mode="anchor",
            transform=self._transform,
            **style,
        )

    def lines(
        self, x: float, y: float, lines: Sequence[str], size: float, colour: str = INK, **style: Any
    ) -> None:
        """Several lines, with their middle at `y`."""
        for number, line in enumerate(lines):
            offset = (number - (len(lines) - 1) / 2) * size * LEADING
            self.text(x, y + offset, line, size, colour, **style)

    def paragraph(
        self, text: str, size: float, colour: str = INK, bold: bool = False, most: int = 8
    ) -> None:
        lines = self.lettering.wrap(text, self.width - 2 * MARGIN, size, most, bold)
        height = len(lines) * size * LEADING
        self.lines(MARGIN, self.y + height / 2, lines, size, colour, bold=bold)
        self.y += height + (3 if lines else 0)

    def heading(self, title: str, subtitle: str = "") -> None:
        """Call it once the sheet has its width."""
        self.paragraph(title, 11, bold=True, most=3)
        self.paragraph(subtitle, SIZE, MUTED, most=2)
        self.y += 3

    def stroke(self, places: Sequence[Place], colour: str, width: float, **style: Any) -> None:
        xs, ys = zip(*places, strict=True)
        style = {"solid_capstyle": "butt", "transform": self._transform, **style}
        self._figure.add_artist(Line2D(xs, ys, color=colour, linewidth=width, **style))

    def fill(self, places: Sequence[Place], colour: Any, **style: Any) -> None:
        style = {"linewidth": 0, "transform": self._transform, **style}
        self._figure.add_artist(Polygon(places, facecolor=colour, **style))

    def box(
        self, x: float, y: float, width: float, height: float, colour: Any, **style: Any
    ) -> None:
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        self.fill(corners, colour, **style)

    def finish(self) -> Figure:
        height = self.y + MARGIN - 3
        self._figure.set_size_inches(self.width / 72, height / 72)
        self._points.scale(1, -1).translate(0, height).scale(1 / 72)
        return self._figure


def headline(cell: Cell) -> str:
    return f"{cell.text} *" if cell.flagged else cell.text
