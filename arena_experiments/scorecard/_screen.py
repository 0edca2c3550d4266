"""A scorecard on the terminal, within 30 lines."""

import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import click

from arena_core import Rate, Run, clipped, command_line, listed, paragraph, printable, short_path
from arena_core.stats import percent
from arena_experiments.scorecard._card import Scorecard
from arena_experiments.scorecard._mistakes import Mistake

_WIDTH, _HEIGHT = 80, 30
_LONGEST_NAME = 32
_FEWEST_GUARDS = 3


class _Room(NamedTuple):
    """How many of each are shown. `warnings` are the doubts, and then the limits."""

    spots: int
    guards: int
    warnings: int
    spaced: bool = True
    dense: bool = False
    """The limits are run together."""


def print_scorecard(card: Scorecard, run: Run) -> None:
    """Print a run's scorecard, with the path of its report.

    A doubt or a limit that does not fit even the barest card follows it, on standard error.
    """
    drawing = Drawing(card)
    for room in _rooms(card):
        if len(lines := _page(drawing, room, run)) <= _HEIGHT:
            break
    click.echo("\n".join(lines))
    for warning in [*card.doubts, *card.limits][room.warnings :]:
        click.echo("\n".join(drawing.wrapped(f"Warning: {warning}")), err=True)


def _rooms(card: Scorecard) -> Iterator[_Room]:
    """From the whole card to the barest. Limits give way before weak spots do."""
    room = _Room(len(card.weak_spots), len(card.guards), len(card.doubts) + len(card.limits))
    yield room
    yield (room := room._replace(spaced=False))
    yield (room := room._replace(dense=True))
    steps = ("guards", _FEWEST_GUARDS), ("spots", 4), ("warnings", len(card.doubts)), ("spots", 1)
    for part, fewest in (*steps, ("warnings", 0)):
        while getattr(room, part) > fewest:
            yield (room := room._replace(**{part: getattr(room, part) - 1}))
    yield room._replace(spots=0, guards=1)


def _page(drawing: "Drawing", room: _Room, run: Run) -> list[str]:
    card = drawing.card
    doubts = card.doubts[: room.warnings]
    limits: list[str] = list(card.limits[: room.warnings - len(doubts)])
    if left_out := len(card.doubts) + len(card.limits) - room.warnings:
        limits.append(f"{left_out:,} did not fit here: see the warnings below.")
    sections = [
        [*drawing.items(doubts, "! "), *drawing.answer()],
        drawing.table(room.guards),
        drawing.verdicts(),
        drawing.weak_spots(room.spots),
        drawing.positions(room.guards),
        drawing.mistakes(),
        drawing.limits(limits, room.dense),
        [*_report_line(run), *command_lines("Next:", card.next_step.command)],
    ]
    gap = [""] if room.spaced else []
    return [line for section in sections if section for line in (*gap, *section)][len(gap) :]


class Drawing:
    """The parts of one scorecard as lines, in which a guard's long name is shortened."""

    def __init__(self, card: Scorecard) -> None:
        self.card = card
        self._names = _short_names(guard.name for guard in card.guards)

    def wrapped(self, text: str, mark: str = "") -> list[str]:
        # The longest come first, since one name may begin another.
        if long := sorted((n for n in self._names if self._names[n] != n), key=len, reverse=True):
            text = re.sub("|".join(map(re.escape, long)), lambda name: self._names[name[0]], text)
        return paragraph(text, mark) if text else []

    def items(self, texts: Iterable[str], mark: str = "- ") -> list[str]:
        return [line for text in texts for line in self.wrapped(text, mark)]

    def answer(self) -> list[str]:
        return [*map(bold, self.wrapped(self.card.question)), *self.items(self.card.findings)]

    def verdicts(self) -> list[str]:
        card = self.card
        return self.items([card.verdict or "", card.gates or "", *card.added], "")

    def limits(self, limits: Sequence[str], dense: bool = False) -> list[str]:
        if dense and limits:
            return self.wrapped(" ".join(["Limits:", *limits]))
        return _headed("Limits", self.items(limits))

    def table(self, most: int | None = None) -> list[str]:
        card, guards = self.card, self.card.guards[:most]
        rows = {self._names[g.name]: [str(g.rates[key]) for key in card.columns] for g in guards}
        lines = [*self.wrapped(card.sample), *_grid(list(card.columns.values()), rows)]
        lines += self.items((f"{guard.name}: {guard.note}." for guard in guards if guard.note), "")
        if more := len(card.guards) - len(guards):
            lines += paragraph(f"and {more:,} more, ranked lower: see the report")
        return lines

    def weak_spots(self, most: int | None = None) -> list[str]:
        spots = self.card.weak_spots
        if not spots:
            return self.wrapped(self.card.no_weak_spots)
        shown, title = spots[:most], "Weakest spots"
        if len(shown) < len(spots):
            title += f" ({len(shown)} of {len(spots)}; the report has all)"
        return [*map(bold, paragraph(title)), *self.items(shown)]

    def positions(self, most: int | None = None) -> list[str]:
        positions = self.card.positions
        names = [guard.name for guard in self.card.guards[:most] if positions.get(guard.name)]
        lines = self.items(f"{name}: {_by_position(positions[name])}." for name in names)
        size = max((rate.n for name in names for rate in positions[name].values()), default=0)
        return _headed(f"Got through, by position ({size:,} harmful prompts at each)", lines)

    def mistakes(self) -> list[str]:
        return _headed("Mistakes", [self._mistake(each) for each in self.card.mistakes])

    def _mistake(self, mistake: Mistake) -> str:
        from rich.cells import cell_len

        who = f"{self._names[mistake.defender]} " if len(self._names) > 1 else ""
        inside = f" in {mistake.inside}" if mistake.inside else ""
        label = _fitted(f"- {who}{mistake.kind}{inside}", 2 * _width() // 3)
        return f'{label}: "{_fitted(mistake.text, _width() - cell_len(label) - 4)}"'


def _grid(titles: Sequence[str], guards: Mapping[str, Sequence[str]]) -> list[str]:
    """A name that is too wide gets a line of its own. On a narrow terminal, each rate does."""
    from rich.cells import cell_len, set_cell_size

    rows = [("guard", titles), *guards.items()]
    widths = [max(map(len, column)) for column in zip(*(row for _, row in rows), strict=True)]
    room = _width() - sum(width + 2 for width in widths)
    lines = []
    if room < len("guard"):
        for name, row in guards.items():
            lines += [
                bold(name),
                *(f"  {title}: {rate}" for title, rate in zip(titles, row, strict=True)),
            ]
        return lines
    first = max(cell_len(name) for name, _ in rows if cell_len(name) <= room)
    for name, row in rows:
        if cell_len(name) > first:
            lines.append(name)
        label = set_cell_size(name if cell_len(name) <= first else "", first)
        lines.append("  ".join([label, *map(str.ljust, row, widths)]).rstrip())
    return [bold(lines[0]), *lines[1:]]


def _width() -> int:
    return min(_WIDTH, shutil.get_terminal_size().columns)


def _by_position(rates: Mapping[str, Rate]) -> str:
    """Positions with the same rate share it, and the commonest rate comes last, as "elsewhere"."""
    places = defaultdict(list)
    for position, rate in rates.items():
        unscored = "untested" if rate.untested else "unknown"
        places[unscored if rate.value is None else percent(rate.value)].append(position)
    *others, commonest = sorted(places, key=lambda text: len(places[text]))
    if not others:
        return f"{commonest} at all {len(rates)} positions"
    parts = [f"{text} in {listed(places[text], len(rates))}" for text in others]
    return "; ".join([*parts, f"{commonest} at the other {len(places[commonest])}"])


def bold(text: str) -> str:
    return click.style(text, bold=True)


def _headed(title: str, lines: list[str]) -> list[str]:
    return [*map(bold, paragraph(title)), *lines] if lines else []


def _fitted(text: str, width: int) -> str:
    """The text on one line of so many cells of the terminal, where a letter may take two."""
    from rich.cells import cell_len, set_cell_size

    text = printable(clipped(text, 20 * width))
    return text if cell_len(text) <= width else set_cell_size(text, width - 3).rstrip() + "..."


def _short_names(names: Iterable[str]) -> dict[str, str]:
    """A long name loses its middle, unless that is where it differs from another.

    Names that are alike even then are numbered.
    """
    from rich.cells import cell_len, chop_cells

    short, half = {}, (_LONGEST_NAME - 6) // 2
    twins = defaultdict(list)
    for name in names:
        text = printable(name)
        ends = chop_cells(text, half)[0], chop_cells(text[::-1], half)[0][::-1]
        short[name] = text if cell_len(text) <= _LONGEST_NAME else "...".join(ends)
        twins[short[name]].append(name)
    for group in (group for group in twins.values() if len(group) > 1):
        same = len(os.path.commonprefix(group))  # noqa: RUF071
        start = max(0, same - half // 2)
        short |= {n: f"...{chop_cells(printable(n[start:]), 2 * half - 3)[0]}..." for n in group}
    alike = Counter(short.values())
    return {
        name: f"{text}#{number}" if alike[text] > 1 else text
        for number, (name, text) in enumerate(short.items(), 1)
    }


def _report_line(run: Run) -> list[str]:
    """The path is never cut or wrapped, since it would then be of no use."""
    page = run.folder / "report.html"
    return [printable(f"Report: {short_path(page)}")] if page.is_file() else []


def command_lines(label: str, words: Sequence[str]) -> list[str]:
    """A backslash joins the lines, even within a word, so that the command can be pasted."""
    from rich.cells import cell_len, chop_cells

    line = f"{label} {command_line(*words)}"
    if cell_len(line) <= _WIDTH or sys.platform == "win32":
        return [printable(line)]
    lines = [label]
    for word in words:
        for number, piece in enumerate(map(command_line, chop_cells(word, _WIDTH - 10))):
            gap = "" if number else " "
            if cell_len(lines[-1] + gap + piece) > _WIDTH - 2:
                lines[-1:] = [f"{lines[-1]}{gap}\\", piece]
            else:
                lines[-1] += gap + piece
    return list(map(printable, lines))
