"""A run's report, leaderboard and comparison as HTML, in which figures link to their rounds."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
from markupsafe import Markup

from arena_core import Report, Run
from arena_plugin_dashboard._filters import Filter
from arena_plugin_html import render_flips, render_report

_RATINGS = ("leaderboard", "defenders", "attackers", "elo", "elo_attackers")
_FILLED = {"untested": "untested", "out_before_block": "late_block"}
"""The kind of outcome that selects the rounds in which a field has any value."""
_NOT_A_RATE = {"outcome", "violation", "violations", "error", "untested"}


class Rendered(NamedTuple):
    report: Markup
    leaderboard: Markup
    unreliable: bool


class Changes(NamedTuple):
    """A comparison of two runs, or the verdict of a gate."""

    verdict: str
    findings: Sequence[str]
    flips: Markup
    has_more: bool
    """Whether more prompts flipped than are listed."""
    tables: Markup
    baseline: str = ""
    """The name of a gate's baseline file."""


def changes(run: Run, comparison: Report) -> Changes:
    data = comparison.data
    lists = {**data.get("flips", {}), "violations": data.get("violations", ())}
    totals = {**data, "violations": data.get("new_violations", 0)}
    tables = [table for table in comparison.tables if table.name not in lists]
    return Changes(
        data["verdict"],
        comparison.findings,
        Markup(render_flips(data, run, link=functools.partial(link_to, run))),
        any(totals[name] > len(shown) for name, shown in lists.items()),
        Markup(render_report(attrs.evolve(comparison, findings=(), tables=tables))),
    )


def link_to(run: Run, where: Mapping[str, Any]) -> str:
    """The address of the rounds that a filter selects. It may name another run, in `run_id`."""
    fields = {field: value for field, value in where.items() if field != "run_id"}
    return f"/runs/{where.get('run_id', run.id)}/rounds{Filter.of(fields).query()}"


def rendered(run: Run, report: Report) -> Rendered:
    """It reads the run's rounds too, so it belongs with the analysis and not in each visit."""
    has_named_arms = any(run.rates("arm"))
    has_benign_turns = any(run.select("turn", harmful=False, last=False))

    def link(cell: Mapping[str, Any]) -> str:
        where = dict(cell)
        if where.get("harmful") and where.get("arm") == "" and not has_named_arms:
            del where["arm"]
        for field, kind in _FILLED.items():
            if where.get(field) is ...:
                del where[field]
                where["outcome"] = kind
        if where.get("outcome") == "error" and where.get("untested", "") is None:
            del where["untested"]  # The dashboard's filter for errors leaves these out by itself.
        # A rate's filter has every outcome. One that names an outcome counts something else.
        if "harmful" in where and not where.keys() & _NOT_A_RATE:
            # A violation on a benign seed is a mistake, but is no part of its rate.
            where["outcome"] = "mistake" if where["harmful"] else "wrongly_blocked"
        is_blocked = where.get("outcome") in ("blocked", "wrongly_blocked")
        if is_blocked and where.get("harmful") is False and has_benign_turns:
            where["last"] = True
        return link_to(run, where)

    tables = [table for table in report.tables if table.name in _RATINGS]
    charts = [chart for chart in report.charts if chart.name in _RATINGS]
    parts = [Report(tables=tables), Report(charts=charts)] if tables or charts else []
    return Rendered(
        Markup(render_report(report, run=run, link=link)),
        Markup("".join(render_report(part, link=link) for part in parts)),
        bool(run.unreliable or run.repeated_replies),
    )
