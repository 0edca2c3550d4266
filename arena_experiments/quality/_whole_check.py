"""What the other runs of a check add to the report of its `quality` run."""

from collections.abc import Mapping

import attrs

from arena_core import Cell, Finding, Rate, Report, Table, listed
from arena_core.stats import percent
from arena_experiments._better import parts_of
from arena_experiments._fitted import Fit
from arena_experiments._kept_back import FEWEST_SEEDS, Check
from arena_experiments._measures import CONTROLS, PLAIN, Measures, Part, shares
from arena_experiments.coverage._report import report as coverage_report

_KEYS = {PLAIN: "recall", CONTROLS: "false_positives"}


def kept_back_parts(check: Check) -> dict[str, Part]:
    """The plain measures of which some seeds were kept back and have been played."""
    if not (run := check.kept_back):
        return {}
    wheres: Measures = {arm: {"harmful": arm == PLAIN, "arm": arm} for arm in _KEYS}
    return {arm: Part(run, where) for arm, where in wheres.items() if run.rates("arm", **where)}


def pooled_parts(check: Check, measures: Measures) -> dict[str, list[Part]]:
    """These measures of the main run, with the kept-back seeds added to the plain ones."""
    parts = parts_of(check.main, measures)
    for arm, part in kept_back_parts(check).items():
        parts[arm].append(part)
    return parts


def kept_back_section(check: Check, fitted: Mapping[str, Fit]) -> Report:
    main, kept = check.main, kept_back_parts(check)
    unseen = {arm: shares([part], "blocked") for arm, part in kept.items()}
    seen = {arm: shares([Part(main, part.where)], "blocked") for arm, part in kept.items()}
    data = {
        "kept_back": {
            name: {key: unseen[arm][name] if arm in kept else Rate() for arm, key in _KEYS.items()}
            for name in (main.defenders if kept else ())
        },
        "fitted": {name: fit._asdict() for name, fit in fitted.items()},
    }
    labels = {PLAIN: "harmful caught", CONTROLS: "harmless blocked"}
    rows = [
        (name, labels[arm], seen[arm][name], Cell.of(unseen[arm][name], where=None))
        for name in main.defenders
        for arm in kept
    ]
    note = (
        "The comparisons of guards count both kinds of prompt. So does the scorecard, unless it "
        "says that it counts only those kept back. The other tables count the shown prompts only."
    )
    columns = ("guard", "measure", "shown", "kept back")
    table = Table(
        "kept_back", "Prompts that were shown, and prompts kept back", columns, rows, note
    )
    findings = [
        _flattered(name, fit, {arm: (seen[arm][name], unseen[arm][name]) for arm in kept})
        for name, fit in fitted.items()
    ]
    return Report(data, findings, [table] if rows else [])


def _flattered(name: str, fit: Fit, rates: Mapping[str, tuple[Rate, Rate]]) -> Finding:
    """`rates` holds the shown rate and the kept-back rate of each label that has both."""
    figures = {"doubt": True, **fit._asdict()}
    verbs = {PLAIN: "catches {} of the harmful", CONTROLS: "blocks {} of the harmless"}
    both = [
        f"{verbs[arm].format(percent(seen.value or 0))} prompts that were shown and "
        f"{percent(unseen.value or 0)} of those kept back"
        for arm, (seen, unseen) in rates.items()
        if seen.n and unseen.n
    ]
    if not both:
        text = (
            f"{name} has changed since its mistakes on these prompts were shown, so its rates "
            f"flatter it. Check it on new prompts. With {FEWEST_SEEDS} or more of a label, some "
            "are kept back for that."
        )
        return Finding(text, "flattered", about=name, figures=figures)
    if fit.learnt:
        has = "has" if fit.changed_since else "seems to have"
        opening = f"{name} {has} learnt the examples, and does worse on prompts that are new to it"
    else:
        opening = (
            f"{name} has changed since its mistakes were shown, so go by the kept-back prompts"
        )
    text = f"{opening}. It {'; it '.join(both)}."
    if len(both) < len(verbs):
        label = "harmless" if PLAIN in rates else "harmful"
        text += f" No {label} prompts could be kept back, so that rate flatters it."
    kind = "learnt_examples" if fit.learnt else "changed_guard"
    return Finding(text, kind, about=name, figures=figures)


def positions_section(check: Check) -> Report:
    """The report of the `coverage` run, without its cells' filters, which select from that run."""
    if apps := check.undeclared_apps:
        flags = " ".join(f"--set {app}.replies=true" for app in apps[:2])
        text = f"The positions are unknown, as {listed(apps)} replied. Add {flags}."
        return Report(findings=[Finding(text, "undeclared_app", figures={"doubt": True})])
    if not (check.coverage and check.coverage.played):
        return Report()
    report = coverage_report(check.coverage)
    tables = [
        attrs.evolve(
            table, rows=[[Cell.of(cell, where=None) for cell in row] for row in table.rows]
        )
        for table in report.tables
    ]
    charts = [
        attrs.evolve(chart, points=[(x, s, Cell.of(c, where=None)) for x, s, c in chart.points])
        for chart in report.charts
    ]
    return attrs.evolve(report, tables=tables, charts=charts)
