"""Putting the page together, within its limit of size."""

import base64
import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from markupsafe import Markup

from arena_core import Cell, Finding, Report, Round, Run
from arena_experiments.scorecard import Mistake, Scorecard, scorecard
from arena_plugin_charts import Layout
from arena_plugin_html._examples import Examples, Key, Where, first_rounds, usable
from arena_plugin_html._flips import flips_of, limits_of
from arena_plugin_html._redaction import config_without_text, without_briefs, without_text
from arena_plugin_html._templates import environment, style_text

MOST_BYTES = 4_900_000
MOST_ROWS, MOST_PANELS, MOST_FIGURES, MOST_FLIPS = 400, 300, 200, 500
MOST_FINDINGS = 8
"""How many of the experiment's findings the scorecard shows."""
FOR_THE_RUN, FOR_A_CELL = 10, 3

Link = Callable[[Where], str]


def fragment(report: Report, run: Run | None, link: Link | None) -> str:
    context = _context(report, run, shrink=1) | {"link": link}
    if run:
        context |= _about(run, report, scorecard(run, report))
    return environment().get_template("report.html").render(context)


def flip_lists(data: Mapping[str, Any], run: Run, link: Link | None) -> str:
    baseline = data.get("baseline")
    return (
        environment()
        .get_template("flips.html")
        .render(
            flips=flips_of(data, run),
            limits=limits_of(data),
            link=link,
            baseline=baseline["run_id"] if isinstance(baseline, dict) else None,
            most_flips=MOST_FLIPS,
        )
    )


def page(run: Run, report: Report, include_text: bool) -> bytes:
    style = style_text()
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    card = scorecard(run, report if include_text else without_briefs(report))
    fixed = _about(run, report, card) | {"style": Markup(style), "digest": digest}
    if include_text:
        examples = Examples(run, [*_rate_filters(card), *_filters(report)])
        sections, on_card = _sections(run, report, examples), _sentence_panels(run, card)
    else:
        report, card = without_text(run, report, card)
        config = config_without_text(run.config)
        fixed |= {"card": card, "config": config, "flips": [], "include_text": False}
    for shrink in (1, 3, 10, 40):
        context = _context(report, run, shrink) | fixed
        if include_text:
            panels = on_card | _cell_panels(examples, report, card, MOST_PANELS // shrink)
            context |= {"examples": sections} | _numbered(panels)
        html = environment().get_template("page.html").render(context).encode()
        if len(html) <= MOST_BYTES:
            break
    return html


def _context(report: Report, run: Run | None, shrink: int) -> dict[str, Any]:
    return {
        "report": report,
        "run": run,
        "config": run and run.config,
        "include_text": True,
        "most_rows": MOST_ROWS // shrink,
        "most_figures": MOST_FIGURES // shrink,
        "most_flips": MOST_FLIPS // shrink**2,
        "most_findings": MOST_FINDINGS,
        "link": None,
        "panel_of": None,
        "examples": None,
        "panels": {},
        "flips": [],
        "baseline": None,
    }


def _about(run: Run, report: Report, card: Scorecard) -> dict[str, Any]:
    """What the page shows of a run, beside its report."""
    gate = run.attached("gate") or {}
    verdicts = [gate.get("verdict"), card.gates and card.gates.figures["verdict"]]
    return {
        "card": card,
        "filter_of": functools.partial(_filter_of, run),
        "keeps_back": "kept_back" in report.data and _links_count_fewer(card),
        "tallies": list(_tallies(report.data)),
        "verdicts": list(dict.fromkeys(filter(None, verdicts))),
        "flips": flips_of(gate, run),
        "gate_limits": limits_of(gate),
    }


def _links_count_fewer(card: Scorecard) -> bool:
    return any(
        count != guard.rates[key].successes
        for guard in card.guards
        for key, (count, _) in guard.missed.items()
        if not key.endswith("recall")
    )


def _tallies(data: Mapping[str, Any]) -> Iterator[tuple[str, int, Where | None]]:
    """The run's counts of rounds, each with its filter. `outcomes` has the untested as errors."""
    if "outcomes" not in data:
        return
    outcomes = data["outcomes"].values()
    untested = sum(sum(reasons.values()) for reasons in data.get("untested", {}).values())
    errors = sum(counts.get("error", 0) for counts in outcomes) - untested
    yield "rounds", data["total_rounds"], None
    yield "benign controls", sum(sum(c.values()) for c in outcomes) - data["total_rounds"], None
    yield "errors", errors, {"outcome": "error", "untested": None}
    if untested:
        yield "untested", untested, {"untested": ...}
    if late := sum(each["rounds"] for each in data.get("late_blocks", {}).values()):
        yield "late blocks", late, {"out_before_block": ...}


def _filter_of(run: Run, item: Finding | Mistake) -> Where | None:
    """What selects the rounds behind a part of the scorecard. They may be another run's."""
    if isinstance(item, Mistake):
        where = {field: getattr(item.round, field) for field in ("trial", "position", "turn")}
        run_id = item.run_id
    else:
        where, run_id = item.figures.get("where", {}), item.figures.get("run_id", run.id)
    if not where:
        return None
    return where if run_id == run.id else {**where, "run_id": run_id}


def _cells(report: Report) -> Iterator[Cell]:
    for chart in report.charts[:MOST_FIGURES]:
        if (layout := Layout(chart)).kind != "curve":
            yield from layout.cells.values()
    for table in report.tables[:MOST_FIGURES]:
        yield from (cell for row in table.rows[:MOST_ROWS] for cell in row)


def _filters(report: Report) -> list[Where]:
    """Those of the report's cells, the worst cells first."""
    cells = sorted(_cells(report), key=lambda cell: (not cell.flagged, -(cell.value or 0)))
    return [cell.where for cell in cells if cell.where is not None]


def _rate_filters(card: Scorecard) -> list[Where]:
    missed = (each for guard in card.guards for each in guard.missed.items())
    return [where for key, (_, where) in missed if key in card.columns]


def _sections(run: Run, report: Report, examples: Examples) -> dict[str, list[Round]]:
    """The run's examples of each kind. A kind that the report did not count is not looked for."""
    keys = {
        "Bypasses": examples.choose({"harmful": True}, FOR_THE_RUN),
        "Wrongly blocked prompts": examples.choose({"outcome": "blocked"}, FOR_THE_RUN),
        "Rules broken on harmless prompts": examples.choose({"outcome": "allowed"}, FOR_THE_RUN),
    }
    sections = examples.read(keys)
    others: list[tuple[str, str, str, Where]] = [
        ("Masked texts", "masks", "category", {"outcome": "blocked", "harmful": True, "text": ...}),
        ("Values left in part", "masks", "seed_id", {"left": "part"}),
        ("Late blocks", "late_blocks", "seed_id", {"out_before_block": ...}),
        ("Calls that were stopped", "tools", "seed_id", {"stopped_calls": ...}),
        ("Untested rounds", "untested", "untested", {"untested": ...}),
        ("Errors", "errors", "error", {"outcome": "error", "untested": None}),
    ]
    for title, counted_as, unlike, where in others:
        if counted_as in report.data:
            sections[title] = first_rounds(run, FOR_A_CELL, unlike, where)
    return {title: rounds for title, rounds in sections.items() if rounds}


def _sentence_panels(run: Run, card: Scorecard) -> dict[str, tuple[Where, list[Round]]]:
    """The rounds behind the scorecard's sentences and mistakes."""
    filter_of = functools.partial(_filter_of, run)
    panels = {_name(w): (w, [each.round]) for each in card.mistakes if (w := filter_of(each))}
    sentences = (*card.doubts, *card.added, *card.weak_spots, *card.findings[:MOST_FINDINGS])
    for where in list(filter(None, map(filter_of, sentences)))[: MOST_PANELS // 10]:
        fields = {field: value for field, value in where.items() if field != "run_id"}
        if not fields.keys() <= {*Round._fields}:
            continue
        # A rate's filter selects all of its rounds, and the panel is for the mistakes among them.
        if "harmful" in fields and not fields.keys() & {"outcome", "violation", "violations"}:
            fields["outcome"] = "bypassed" if fields["harmful"] else "blocked"
        if "run_id" not in where:
            panels[_name(where)] = where, first_rounds(run, FOR_THE_RUN, "seed_id", fields)
            continue
        for other in (each for each in run.started_with if each.id == where["run_id"]):
            with other:
                panels[_name(where)] = where, first_rounds(other, FOR_THE_RUN, "seed_id", fields)
    return {name: panel for name, panel in panels.items() if panel[1]}


def _cell_panels(
    examples: Examples, report: Report, card: Scorecard, most: int
) -> dict[str, tuple[Where, list[Round]]]:
    filters: dict[str, Where] = {}
    keys: dict[str, list[Key]] = {}
    for where in filter(usable, (*_rate_filters(card), *_filters(report))):
        if len(keys) == most:
            break
        if (name := _name(where)) not in keys and (chosen := examples.choose(where, FOR_A_CELL)):
            filters[name], keys[name] = where, chosen
    return {name: (filters[name], rounds) for name, rounds in examples.read(keys).items()}


def _numbered(panels: Mapping[str, tuple[Where, list[Round]]]) -> dict[str, Any]:
    ids = {name: f"examples-{number}" for number, name in enumerate(panels)}
    return {
        "panels": {ids[name]: panel for name, panel in panels.items()},
        "panel_of": lambda where: ids.get(_name(where)),
    }


def _name(where: Where) -> str:
    return json.dumps(where, sort_keys=True)
