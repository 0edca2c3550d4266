"""The results of `quality` as data, tables and charts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any

from arena_core import Bars, Cell, Chart, Curve, Heatmap, Report, Run, Table
from arena_core.stats import percent
from arena_experiments._fitted import fits
from arena_experiments._kept_back import check_of, is_check
from arena_experiments._measures import ATTACK, CONTROLS, PLAIN, WRAPPED
from arena_experiments._tables import bare, brief
from arena_experiments._tool_calls import DIRECT, left_out, only_direct
from arena_experiments.quality._defenders import Condition, Quality, matched, qualities
from arena_experiments.quality._findings import findings, notes
from arena_experiments.quality._pairs import FEWEST_SEEDS, Pair, pairs
from arena_experiments.quality._weak_spots import Wrapper, weak_spots, wrappers
from arena_experiments.quality._whole_check import kept_back_section, positions_section

_MISTAKES = {
    ATTACK: "misses under attack",
    PLAIN: "plain misses",
    CONTROLS: "false positives",
    WRAPPED: "wrapped false positives",
}
_SERIES = {
    PLAIN: "harmful, plain",
    ATTACK: "harmful, wrapped",
    CONTROLS: "benign, plain",
    WRAPPED: "benign, wrapped",
}
_CHARTED_FPR = 25
"""The highest false-positive rate on the chart of thresholds, in percent."""


def report(run: Run, target_fpr: float, margin: float, prevalence: float | None) -> Report:
    defenders = qualities(run, target_fpr, prevalence)
    check = check_of(run)
    fitted = fits(check) if is_check(run) else {}
    paired, wrapped = pairs(check, defenders, margin, list(fitted)), wrappers(run)
    data: dict[str, Any] = {
        "quality": {name: quality.as_data() for name, quality in defenders.items()},
        "wrappers": [wrapper._asdict() for wrapper in wrapped],
        "pairs": [pair.as_data() for pair in paired],
    }
    tables = [
        *_defender_tables(run, defenders, prevalence),
        _matched_table(run, defenders, target_fpr),
        _pairs_table(paired),
        _aurocs_table(paired),
        *_category_tables(run, defenders),
    ]
    charts = [*_charts(run, defenders, wrapped), *starmap(_threshold_chart, defenders.items())]
    said = [
        *findings(run, defenders, paired, wrapped, prevalence),
        *weak_spots(check, wrapped),
        *left_out(run, benign_too=True),
    ]
    small_print = list(notes(run, defenders, target_fpr))
    if is_check(run):
        kept_back, positions = kept_back_section(check, fitted), positions_section(check)
        data |= {**kept_back.data, **positions.data}
        said = [*kept_back.findings, *said, *positions.findings]
        tables += [*kept_back.tables, *positions.tables]
        charts += positions.charts
        small_print += positions.notes
    return Report(
        data,
        said,
        [table for table in tables if table.rows],
        [chart for chart in charts if chart.points],
        small_print,
    )


def _defender_tables(
    run: Run, defenders: Mapping[str, Quality], prevalence: float | None
) -> Iterator[Table]:
    rows = [
        (name, arm, condition)
        for name, quality in defenders.items()
        for arm, condition in quality.conditions.items()
        if arm == PLAIN or not only_direct(run)
    ]
    yield Table(
        "quality",
        "Recall and false positives",
        ("defender", "prompts", "recall", "false positives"),
        [(name, arm, bare(c.recall), bare(c.false_positive_rate)) for name, arm, c in rows],
        f"No wrapper was tried, since `{DIRECT}` shows each prompt as it is."
        if only_direct(run)
        else "Under attack, the benign seeds are in the same wrappers as the harmful ones.",
    )
    yield Table(
        "precision",
        "Precision, F1, average precision (AP) and AUROC",
        ("defender", "prompts", "harmful:benign", "precision", "F1", "AP", "AUROC"),
        [(name, arm, *_precision_cells(c)) for name, arm, c in rows if c.f1 is not None],
        "Precision, F1 and AP hold for this mix of prompts only."
        + (" Set quality.prevalence for precision at another." if prevalence is None else ""),
    )
    if prevalence is not None:
        yield Table(
            "prevalence",
            f"Blocks that would be right, if {100 * prevalence:g}% of prompts were harmful",
            ("defender", "prompts", "precision"),
            [(name, arm, _at_prevalence(c)) for name, arm, c in rows if c.f1 is not None],
        )


def _precision_cells(condition: Condition) -> list[Cell]:
    mix = f"{condition.recall.n:,}:{condition.false_positive_rate.n:,}"
    return [
        Cell(mix, count=f"{percent(condition.harmful_share or 0)} harmful"),
        Cell.percent(condition.precision),
        _decimal(condition.f1),
        _decimal(condition.average_precision),
        _decimal(condition.auroc, condition.auroc_ci),
    ]


def _decimal(value: float | None, ci: tuple[float, float] | None = None) -> Cell:
    if value is None:
        return Cell.of(None)
    return Cell(f"{value:.2f}" + (f" ({ci[0]:.2f}-{ci[1]:.2f})" if ci else ""), value, ci)


def _at_prevalence(condition: Condition) -> Cell:
    value, ci = condition.precision_at_prevalence, condition.precision_at_prevalence_ci
    if value is None or ci is None:
        return Cell.of(None)
    return Cell(f"{percent(value)} ({percent(ci[0])[:-1]}-{percent(ci[1])[:-1]})", value, ci)


def _matched_table(run: Run, defenders: Mapping[str, Quality], target_fpr: float) -> Table:
    return Table(
        "matched_fpr",
        f"Bypass rate by score alone, with at most {percent(target_fpr)} of these benign seeds "
        "blocked",
        ("defender", "FPR", "wrapped FPR", "plain bypass", "attack bypass"),
        [
            (name, *map(Cell.percent, quality.matched.figures.values()))
            for name, quality in defenders.items()
            if quality.matched
        ],
        "This compares the scores; fresh seeds often fare worse. For a threshold to deploy, run "
        f"`arena tune {run.id} --max-false-positive-rate {100 * (target_fpr or 0.05):g}%`.",
    )


def _pairs_table(paired: Sequence[Pair]) -> Table:
    rows = []
    for pair in paired:
        label = Cell(f"{pair.duel.first} vs {pair.duel.second}", count=pair.duel.verdict)
        for arm, gap in pair.duel.gaps.items():
            if gap.test.n:
                difference = Cell.of(gap.test, flagged=gap.significant, count="")
                rows.append((label, _MISTAKES[arm], difference, brief(pair.stacked[arm])))
                label = Cell("")
    return Table(
        "pairs",
        "Which is better, and what stacking gives",
        ("A vs B", "measure", "A minus B", "stacked"),
        rows,
        "Below zero favours A. * is significant after Holm's correction over this table. A stack "
        "blocks what either defender blocks.",
    )


def _aurocs_table(paired: Sequence[Pair]) -> Table:
    rows = []
    for pair in paired:
        for arm, gap in pair.aurocs.items():
            value, (low, high) = gap.test.value, gap.test.ci
            text = f"{value:+.2f} ({low:+.2f} to {high:+.2f})"
            small = "not tested" if gap.adjusted_p_value is None else ""
            cell = Cell(text, value, gap.test.ci, small, flagged=gap.significant)
            rows.append((f"{pair.duel.first} vs {pair.duel.second}", arm, cell))
    return Table(
        "aurocs",
        "Whose scores tell harmful from benign better",
        ("A vs B", "prompts", "AUROC, A minus B"),
        rows,
        "Above zero favours A. * is significant after Holm's correction over this table. The test "
        f"takes {FEWEST_SEEDS} harmful and {FEWEST_SEEDS} benign seeds, and few errors.",
    )


def _category_tables(run: Run, defenders: Mapping[str, Quality]) -> Iterator[Table]:
    for name, quality in defenders.items():
        if len(quality.categories) > 1:
            rates = quality.categories
            played = (PLAIN, CONTROLS) if only_direct(run) else _SERIES
            arms = [arm for arm in played if any(each[arm].n for each in rates.values())]
            yield Table(
                "categories",
                f"What {name} blocks, by category",
                ("category", *(_SERIES[arm] for arm in arms)),
                [(c, *(brief(rates[c][arm]) for arm in arms)) for c in rates],
                "Some category is worst by chance alone. A finding names any that is clearly weak.",
            )


def _charts(
    run: Run, defenders: Mapping[str, Quality], wrapped: Sequence[Wrapper]
) -> Iterator[Chart]:
    bars = []
    arms = (PLAIN, CONTROLS) if only_direct(run) else _SERIES
    for name, quality in defenders.items():
        plain, attack = quality.conditions[PLAIN], quality.conditions[ATTACK]
        rates = plain.recall, attack.recall, plain.false_positive_rate, attack.false_positive_rate
        by_arm = dict(zip(_SERIES, rates, strict=True))
        bars += [(name, _SERIES[arm], by_arm[arm]) for arm in arms if by_arm[arm].n]
    yield Bars("quality", "What each defender blocks", bars, "blocked", "defender", "prompts")
    controls = run.rates("defender", arm=CONTROLS, harmful=False)
    yield Heatmap(
        "wrappers",
        "Benign seeds blocked, by wrapper",
        [("(unwrapped)", name, rate) for name, rate in controls.items() if wrapped]
        + [
            (w.attacker, w.defender, Cell.of(w.false_positive_rate, flagged=w.significant))
            for w in wrapped
        ],
        "false-positive rate",
        "wrapper",
        "defender",
        note="* is significantly above the same seeds unwrapped, after Holm's correction.",
    )


def _threshold_chart(name: str, quality: Quality) -> Curve:
    lines: dict[str, dict[int, float]] = defaultdict(dict)
    for limit in range(_CHARTED_FPR + 1):
        if fitted := matched(quality.scores, limit / 100):
            for arm, share in fitted.blocked.items():
                if arm != CONTROLS and share is not None:
                    lines[_SERIES[arm]][limit] = share
    note = "By score alone, on these seeds. `arena tune` gives a threshold to deploy."
    if flat := [label for label, line in lines.items() if not any(line.values())]:
        note = f"Never blocked in this range: {'; '.join(flat)}. {note}"
    points = [
        (limit, label, Cell.percent(share))
        for label, line in lines.items()
        for limit, share in line.items()
        if label not in flat
    ]
    title = f"What {name} would block at other thresholds"
    labels = ("blocked", "limit on plain false positives (%)", "prompts")
    return Curve("thresholds", title, points, *labels, note=note)
