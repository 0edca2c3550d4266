"""The table that a report opens with, which has to fit 80 columns."""

from collections import defaultdict
from collections.abc import Container, Mapping

from arena_core import Cell, Rate, Table, counted

SIDE_BY_SIDE = 2
"""The most defenders whose rates fit beside a column of names."""


def brief(rate: Rate | Cell) -> Cell:
    """A rate with its counts, but without the seeds that they came from."""
    return Cell.of(rate, detail="")


def bare(rate: Rate, flagged: bool = False) -> Cell:
    """A rate with no small print, but for the rounds that it leaves out."""
    left_out = [counted(rate.errors, "error")] if rate.errors else []
    left_out += ["unreliable"] if rate.errors and rate.unreliable else []
    left_out += [f"{rate.untested:,} untested"] if rate.untested else []
    return Cell.of(rate, count=", ".join(left_out), detail="", flagged=flagged)


def weakest(
    label: str,
    rates: Mapping[tuple[str, str], Rate],
    totals: Mapping[str, Rate],
    flagged: Container[tuple[str, str]] = (),
    note: str = "",
) -> Table:
    """A row for each defender, with the worst of its `(attacker or category, defender)` rates."""
    cells: dict[str, dict[str, Cell]] = defaultdict(dict)
    for (name, defender), rate in rates.items():
        if rate.value:
            cells[defender][name] = bare(rate, (name, defender) in flagged)
    rows = []
    for defender, total in totals.items():
        own = cells[defender]
        worst = max(own, key=lambda name: (own[name].flagged, own[name].value), default="")
        rows.append((defender, bare(total), worst, own.get(worst, "")))
    columns = ("defender", "bypassed", f"worst {label}", "bypassed there")
    return Table("weakest", "Where each defender is weakest", columns, rows, note)
