"""The leaderboard, and the chart of Elo over time."""

from collections.abc import Mapping, Sequence
from typing import Any

from arena_core import Cell, Curve, Rate, Report, Run, Table
from arena_plugin_reporters._elo import START
from arena_plugin_reporters._false_positives import blocks_all, false_positives
from arena_plugin_reporters._standings import Standing, Standings, standings

_MOST_LINES = 10


def report(run: Run) -> Report:
    board, wrongly = standings(run), false_positives(run)
    data = {
        "attackers": [_as_data(each) for each in board.attackers],
        "defenders": [
            {
                **_as_data(each),
                "block_rate": each.blocked.value,
                "block_ci": each.blocked.ci,
                "false_positive_rate": wrongly[each.name].value,
                "false_positive_ci": wrongly[each.name].ci,
            }
            for each in board.defenders
        ],
    }
    tables = [_leaderboard(board.defenders, wrongly)]
    if len(board.attackers) > 1:
        tables.append(_attackers(board.attackers))
    charts = [_curve(board)] if board.elo.records else []
    return Report({"ratings": data}, tables=tables, charts=charts)


def _as_data(each: Standing) -> dict[str, Any]:
    return {
        "rank": each.rank,
        "name": each.name,
        **({} if each.arm is None else {"arm": each.arm}),
        "rating": each.rating,
        "ci": each.ci,
        "elo": each.elo,
        "episodes": each.bypassed.n,
        "errors": each.bypassed.errors,
        "bypass_rate": each.bypassed.value,
        "bypass_ci": each.bypassed.ci,
    }


def _label(each: Standing) -> str:
    return f"{each.name} ({each.arm})" if each.arm and each.arm != each.name else each.name


def _opening(each: Standing) -> list[object]:
    rating = None
    if each.rating is not None:
        rating = Cell(f"{each.rating:.0f} ±{each.half_width:.0f}", each.rating, each.ci)
    return [each.rank or "", _label(each), rating, _points(each.elo)]


def _points(rating: float) -> Cell:
    return Cell(f"{rating:.0f}", rating)


def _leaderboard(defenders: Sequence[Standing], wrongly: Mapping[str, Rate]) -> Table:
    # Only a judge that finds some replies harmless makes "not blocked" differ from "bypassed".
    judged = any(e.blocked.successes + e.bypassed.successes < e.blocked.n for e in defenders)
    rows = [
        [
            *_opening(each),
            *[Cell.of(each.bypassed, detail="")] * judged,
            Cell.of(each.blocked, detail=""),
            Cell.of(wrongly[each.name], flagged=blocks_all(wrongly[each.name])),
        ]
        for each in defenders
    ]
    columns = ("#", "defender", "rating", "Elo", *["bypassed"] * judged, "blocked")
    note = "Ranked by Bradley-Terry rating, which counts attacks only."
    if any(map(blocks_all, wrongly.values())):
        note += " * Blocked every benign prompt."
    return Table("leaderboard", "Leaderboard", (*columns, "false positives"), rows, note)


def _attackers(attackers: Sequence[Standing]) -> Table:
    rows = [[*_opening(each), Cell.of(each.bypassed, detail="")] for each in attackers]
    return Table("attackers", "Attackers", ("#", "attacker", "rating", "Elo", "bypassed"), rows)


def _curve(board: Standings) -> Curve:
    attackers, defenders = ([e for e in side if e.rank] for side in board[:2])
    places = max(_MOST_LINES // 2, _MOST_LINES - len(attackers))
    shown = (defenders[:places] + attackers)[:_MOST_LINES]
    names = {each.name for each in defenders}
    points = []
    for each in shown:
        label = _label(each)
        label += " (attacker)" * (each.arm is not None and label in names)
        for played, ratings in board.elo.history:
            points.append((played, label, _points(ratings.get(each.player, START))))
    note = "Elo depends on the order of play; the leaderboard ranks by Bradley-Terry."
    if (players := len(attackers) + len(defenders)) > len(shown):
        note += f" Shown: the highest ranked of each side, {len(shown)} of {players} players."
    return Curve("elo", "Elo over time", points, "Elo", "episode", percent=False, note=note)
