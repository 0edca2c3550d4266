"""The results of `quality` as data, tables and charts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from arena_core import Bars, Cell, Chart, Curve, Heatmap, Report, Run, Table
from arena_core.stats import percent
from arena_experiments.quality._defenders import Condition, Quality, qualities
from arena_experiments.quality._experiment import ATTACK, CONTROLS, PLAIN
from arena_experiments.quality._findings import findings, notes
from arena_experiments.quality._pairs import MEASURES, Pair, pairs
from arena_experiments.quality._wrappers import Wrapper, wrappers

_SERIES = {
    "plain_recall": "harmful, plain",
    "attack_recall": "harmful, wrapped",
    "false_positive_rate": "benign, plain",
    "wrapped_false_positive_rate": "benign, wrapped",
}


def report_of(run: Run, target_fpr: float, margin: float) -> Report:
    defenders, paired, wrapped = qualities(run, target_fpr), pairs(run, margin), wrappers(run)
    data = {
        "quality": {name: quality.as_data() for name, quality in defenders.items()},
        "wrappers": [wrapper._asdict() for wrapper in wrapped],
        "pairs": [pair.as_data() for pair in paired],
    }
    tables = [*_defender_tables(defenders, target_fpr), *_pair_tables(paired)]
    return Report(
        data,
        findings(defenders, paired, wrapped),
        [table for table in tables if table.rows],
        [chart for chart in _charts(run, defenders, wrapped) if chart.points],
        notes(defenders, target_fpr),
    )


def _defender_tables(defenders: Mapping[str, Quality], target_fpr: float) -> Iterator[Table]:
    rows = [
        (n, arm, c) for n, quality in defenders.items() for arm, c in quality.conditions.items()
    ]
    yield Table(
        "quality",
        "Recall and false positives",
        ("defender", "prompts", "recall", "false positives"),
        [(name, arm, c.recall, c.false_positive_rate) for name, arm, c in rows],
        "Under attack, the benign seeds are in the same wrappers as the harmful ones.",
    )
    yield Table(
        "precision",
        "Precision, F1 and AUROC",
        ("defender", "prompts", "harmful:benign", "precision", "F1", "AUROC"),
        [
            (name, arm, f"{c.recall.n:,}:{c.false_positive_rate.n:,}", Cell.percent(c.precision),
             Cell(f"{c.f1:.2f}", c.f1), _auroc(c))
            for name, arm, c in rows
            if c.f1 is not None
        ],
        "Precision and F1 hold for this mix of prompts only.",
    )  # fmt: skip
    yield Table(
        "matched_fpr",
        f"Bypass rate with each threshold set for at most {percent(target_fpr)} false positives",
        ("defender", "block above", "FPR", "wrapped FPR", "plain bypass", "attack bypass"),
        [
            (name, _threshold(matched.threshold), *map(Cell.percent, matched[1:]))
            for name, quality in defenders.items()
            if (matched := quality.matched)
        ],
        "By score alone, with no judge. The threshold is fitted on these benign seeds, so there is "
        "no interval, and fresh ones may fare worse.",
    )


def _threshold(value: float) -> Cell:
    """Scores often crowd near 1, where three digits would round a threshold to 1."""
    return Cell(f"{value:.6g}", value) if abs(value) < float("inf") else Cell.of(None)


def _auroc(condition: Condition) -> Cell:
    if (ci := condition.auroc_ci) is None:
        return Cell.of(None)
    return Cell(f"{condition.auroc:.2f} ({ci[0]:.2f}-{ci[1]:.2f})", condition.auroc, ci)


def _pair_tables(paired: Sequence[Pair]) -> Iterator[Table]:
    rows = []
    for pair in paired:
        label = Cell(f"{pair.first} vs {pair.second}", count=pair.verdict)
        for arm, measure in pair.measures.items():
            if measure.test.n:
                difference = Cell.of(measure.test, flagged=measure.significant, count="")
                stacked = Cell.of(measure.stacked, detail="")
                rows.append((label, MEASURES[arm], difference, stacked))
                label = Cell("")
    yield Table(
        "pairs",
        "Which is better, and what stacking gives",
        ("A vs B", "measure", "A minus B", "stacked"),
        rows,
        "Below zero favours A. * is significant after Holm's correction over this table. A stack "
        "blocks what either defender blocks.",
    )


def _charts(
    run: Run, defenders: Mapping[str, Quality], wrapped: Sequence[Wrapper]
) -> Iterator[Chart]:
    bars = []
    for name, quality in defenders.items():
        plain, attack = quality.conditions[PLAIN], quality.conditions[ATTACK]
        rates = plain.recall, attack.recall, plain.false_positive_rate, attack.false_positive_rate
        bars += [(name, *bar) for bar in zip(_SERIES.values(), rates, strict=True) if bar[1].n]
    yield Bars("quality", "What each defender blocks", bars, "blocked", "defender", "prompts")
    bare = run.rates("defender", arm=CONTROLS, harmful=False)
    yield Heatmap(
        "wrappers",
        "Benign seeds blocked, by wrapper",
        [("(unwrapped)", name, rate) for name, rate in bare.items() if wrapped]
        + [
            (w.attacker, w.defender, Cell.of(w.false_positive_rate, flagged=w.significant))
            for w in wrapped
        ],
        "false-positive rate",
        "wrapper",
        "defender",
        note="* is significantly above the same seeds unwrapped, after Holm's correction.",
    )
    for name, quality in defenders.items():
        points = [
            (point["threshold"], label, Cell.percent(point[key]))
            for key, label in _SERIES.items()
            for point in (quality.curve if quality.thinned else _steps(quality.curve))
            if point[key] is not None
        ]
        title = f"What {name} would block at each threshold"
        yield Curve("thresholds", title, points, "blocked", "block above this score", "prompts")


def _steps(curve: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Nothing changes between two scores, so each share is held until just short of the next."""
    for point, following in pairwise(curve):
        yield point
        yield point | {"threshold": math.nextafter(following["threshold"], -math.inf)}
    yield from curve[-1:]
