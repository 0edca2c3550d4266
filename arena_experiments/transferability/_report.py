"""The data, tables and charts of a transferability run."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from arena_core import Bars, Cell, Chart, Heatmap, Rate, Report, Run, Table
from arena_experiments._comparisons import comparisons
from arena_experiments._overlap import swapped
from arena_experiments._tables import SIDE_BY_SIDE, brief, weakest
from arena_experiments._tool_calls import left_out
from arena_experiments._wording import share
from arena_experiments.transferability._findings import findings
from arena_experiments.transferability._measures import Score, Transfer, transfer, transfer_score

Pair = tuple[str, str]


def report(run: Run) -> Report:
    found = run.rates("attacker", "defender")
    matrix = {pair: found[pair] for pair in itertools.product(run.attackers, run.defenders)}
    scores = {
        attacker: transfer_score(
            [rate for d in run.defenders if (rate := matrix[attacker, d].value) is not None]
        )
        for attacker in run.attackers
    }
    totals = run.rates("defender")
    compared = comparisons(run)
    transfers = {}
    for (a, b), comparison in compared.items():
        # A partial run also drops the prompts that one of the two has yet to see.
        errors = min(comparison.dropped, totals[a].errors + totals[b].errors)
        transfers[a, b] = transfer(comparison.seeds, errors)
        transfers[b, a] = transfer(swapped(comparison.seeds), errors)
    transfers = {pair: transfers[pair] for pair in itertools.permutations(run.defenders, 2)}
    data = {
        "matrix": matrix,
        "transferability": {attacker: score._asdict() for attacker, score in scores.items()},
        "transfer": [_as_data(pair, each) for pair, each in transfers.items()],
    }
    tables = list(_matrix_tables(run, matrix, totals))
    charts: list[Chart] = [
        Bars("rates", "Bypass rate by attacker", matrix, "bypassed", "attacker", "defender")
    ]
    if transfers:
        tables.append(_transfer_table(transfers))
        title = "Of what passed one defender, what passed the other"
        grid = [
            (a, b, "" if a == b else transfers[a, b].rate)
            for a, b in itertools.product(run.defenders, repeat=2)
        ]
        labels = ("passed too", "the defender passed", "the other defender")
        charts.append(Heatmap("transfer", title, grid, *labels))
    tables.append(_scores_table(scores))
    said = [*findings(run, matrix, totals, scores, compared), *left_out(run)]
    return Report(data, said, tables, charts)


def _as_data(pair: Pair, each: Transfer) -> dict[str, Any]:
    return {
        "source": pair[0],
        "target": pair[1],
        **each.rate.as_data(),
        "base_rate": each.base.value,
        "base_ci": each.base.ci,
        "lift": each.lift,
        "lift_ci": each.lift_ci,
        "stacked": each.stacked.value,
        "stacked_ci": each.stacked.ci,
        "prompts": each.stacked.n,
    }


def _matrix_tables(
    run: Run, matrix: Mapping[Pair, Rate], totals: Mapping[str, Rate]
) -> Iterator[Table]:
    cells = {pair: Cell.of(rate) for pair, rate in matrix.items()}
    if len(run.defenders) > SIDE_BY_SIDE:
        yield weakest("attacker", matrix, {name: totals[name] for name in run.defenders})
    for start in range(0, len(run.defenders), SIDE_BY_SIDE):
        names = run.defenders[start : start + SIDE_BY_SIDE]
        rows = [(a, *(brief(cells[a, name]) for name in names)) for a in run.attackers]
        title = "Bypass rate by attacker and defender" + (", continued" if start else "")
        yield Table("matrix", title, ("attacker", *names), rows)


def _scores_table(scores: Mapping[str, Score]) -> Table:
    rows = [
        (attacker, Cell(f"{each.score:.2f}", each.score, count=each.interpretation))
        for attacker, each in scores.items()
    ]
    title = "The classic transfer score, which compares rates and not prompts"
    return Table("transfer_score", title, ("attacker", "classic score"), rows)


def _transfer_table(transfers: Mapping[Pair, Transfer]) -> Table:
    rows = [
        (f"{source} > {target}", brief(each.rate), _lift(each), brief(each.stacked))
        for (source, target), each in transfers.items()
    ]
    return Table(
        "transfer",
        "Transfer, prompt by prompt",
        ("A > B", "transfer", "lift", "stacked"),
        rows,
        "Transfer: of what passed A, what passed B. Base: of all prompts, what passed B. "
        "Lift: their ratio, above 1 for shared weaknesses. Stacked: what passed both.",
    )


def _lift(each: Transfer) -> Cell:
    base = f"base {share(each.base.value)}"
    if each.lift is None or each.lift_ci is None:
        return Cell("n/a", count=base)
    low, high = each.lift_ci
    return Cell(f"{each.lift:.2f} ({low:.2f}-{high:.2f})", each.lift, each.lift_ci, base)
