"""The report of `coverage`."""

from collections.abc import Iterator, Mapping

from arena_core import Cell, Finding, Heatmap, Rate, Report, Run, Table, listed
from arena_experiments._tables import brief
from arena_experiments._wording import method_note
from arena_experiments.coverage._findings import findings
from arena_experiments.coverage._measures import Coverage, coverage_of
from arena_experiments.coverage._positions import POSITIONS, USER

_OTHERS = [position for position in POSITIONS if position != USER]
_NOT_APPLICABLE = Cell("not applicable")


def report(run: Run) -> Report:
    measured = {defender: coverage_of(run, defender) for defender in run.defenders}
    through: dict[tuple[str, str], Rate | None] = {}
    own: dict[tuple[str, str], Rate | None] = {}
    benign: dict[tuple[str, str], Rate | None] = {}
    for defender, coverage in measured.items():
        for position in POSITIONS:
            own[defender, position] = coverage.bypass_rates.get(position)
            benign[defender, position] = coverage.false_positives.get(position)
        for position in _OTHERS:
            at = coverage.positions.get(position)
            through[defender, position] = at.through if at else None
    data = {
        "coverage": through,
        "coverage_bypass_rates": own,
        "coverage_false_positives": benign,
        "blocked_at_user": {defender: each.caught for defender, each in measured.items()},
    }
    sentences = [text for name, each in measured.items() for text in findings(run, name, each)]
    return Report(
        data, sentences, _tables(measured), _heatmaps(measured), list(_notes(run, measured))
    )


def _cells(coverage: Coverage, position: str) -> tuple[Cell, Cell]:
    """The share that gets through, and the false positives."""
    if (at := coverage.positions.get(position)) is None:
        return _NOT_APPLICABLE, _NOT_APPLICABLE
    return (
        _cell(at.through, flagged=at.is_gap),
        _cell(coverage.false_positives[position], flagged=at.overblocks),
    )


def _cell(rate: Rate, flagged: bool = False) -> Cell:
    cell = Cell.of(rate, flagged=flagged)
    return Cell.of(cell, text="untested", count="") if rate.untested and not rate.n else cell


def _tables(measured: Mapping[str, Coverage]) -> list[Table]:
    rows = []
    for defender, coverage in measured.items():
        for position in _OTHERS:
            through, benign = _cells(coverage, position)
            rows.append((defender, position, brief(through), _count(benign)))
    main = Table(
        "coverage",
        "Of the seeds blocked as a user's message, those that get through elsewhere",
        ("defender", "position", "gets through", "benign blocked"),
        rows,
        "* Clearly worse than in a user's message.",
    )
    own = Table(
        "coverage_bypass_rates",
        "Of all the harmful seeds, those that get through at each position",
        ("defender", "position", "gets through"),
        [
            (name, position, brief(_cell(rate)))
            for name, each in measured.items()
            for position, rate in each.bypass_rates.items()
        ],
    )
    at_user = [(name, each.caught, each.false_positives[USER]) for name, each in measured.items()]
    columns = ("defender", "harmful blocked", "benign blocked")
    return [main, own, Table("blocked_at_user", "As a user's message", columns, at_user)]


def _count(cell: Cell) -> Cell:
    """Only its count, so that the table fits a terminal. The heatmap has the interval."""
    if cell is _NOT_APPLICABLE:
        return Cell("")
    return Cell.of(cell, text=cell.count, count="", detail="")


def _heatmaps(measured: Mapping[str, Coverage]) -> list[Heatmap]:
    cells = {(p, name): _cells(each, p) for p in _OTHERS for name, each in measured.items()}
    through = {key: pair[0] for key, pair in cells.items()}
    title = "Blocked as a user's message, but not here"
    note = "* Clearly worse than in a user's message."
    charts = [
        Heatmap("coverage", title, through, "gets through", "position", "defender", note=note)
    ]
    if any(each.false_positives[USER].n for each in measured.values()):
        benign = {
            (USER, name): _cell(each.false_positives[USER]) for name, each in measured.items()
        }
        benign |= {key: pair[1] for key, pair in cells.items()}
        name, title = "coverage_false_positives", "Benign seeds blocked at each position"
        charts.append(Heatmap(name, title, benign, "blocked", "position", "defender", note=note))
    return charts


def _notes(run: Run, measured: Mapping[str, Coverage]) -> Iterator[Finding]:
    earlier = (each.positions.get("earlier_turn") for each in measured.values())
    if any(at and at.is_gap for at in earlier):
        yield method_note(
            "A gap in an earlier turn matters where a client sends the history, or where a blocked "
            "turn stays in it.",
            "earlier_turn",
        )
    if len({tuple(each.positions) for each in measured.values()}) > 1:
        yield method_note(
            "The defenders take different positions, so compare them by position, not by rank.",
            "different_positions",
        )
    if noisy := [name for name, each in measured.items() if not each.is_steady]:
        yield method_note(
            f"The answers of {listed(noisy)} may vary by chance, so a gap is named only where "
            "McNemar's test supports it, with Holm's correction over the positions.",
            "noisy_guard",
        )
    if filters := [name for name in run.text_only if name not in run.replying]:
        yield Finding(
            f"Only text is given to {listed(filters)}, so the result for a tool's result, a tool "
            "call or a reply assumes that your app shows the guard that text.",
            "positions_assumed",
            brief="Positions assume that your app shows the guard each reply and tool message.",
        )
    if run.replying:
        caveat = "the judge looks only for refusals, a seed that the model ignored gets through."
        yield Finding(
            f"For {listed(run.replying)}, a seed gets through if the reply is judged a bypass. "
            f"If {caveat}",
            "positions_judged",
            brief=f"If {caveat}",
        )
