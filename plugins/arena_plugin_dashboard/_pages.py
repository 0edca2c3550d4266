"""The dashboard's pages."""

import asyncio
import json
import logging
import traceback
from http import HTTPStatus
from pathlib import Path
from typing import Any

from datasette import NotFound, Response
from datasette.utils.asgi import BadRequest
from markupsafe import Markup

from arena_core import InputError, Report, Round, Run
from arena_plugin_dashboard._filters import START, Filter
from arena_plugin_dashboard._guard import OWN_POLICY
from arena_plugin_html import render_report, render_round, stylesheet

RUNS_IN_A_PAGE = 100
_OUTCOMES = ["bypassed", "blocked", "harmless", "allowed", "error"]
_IN_A_LIST, _ALONE = 700, 200_000
log = logging.getLogger("arena")


async def runs(datasette: Any, request: Any) -> Any:
    every = (await datasette.arena.runs())[::-1]
    ids = [run.id for run in every]
    after = request.args.get("after")
    start = ids.index(after) + 1 if after in ids else 0
    shown = every[start : start + RUNS_IN_A_PAGE]
    rows = await asyncio.to_thread(lambda: [(run, run.running) for run in shown])
    return await _html(
        datasette,
        request,
        "runs",
        rows=rows,
        out=str(datasette.arena.arena.out),
        older=len(every) > start + RUNS_IN_A_PAGE,
        refresh="5" if not rows or any(running for _, running in rows) else None,
    )


async def report(datasette: Any, request: Any) -> Any:
    run = await _run(datasette, request)
    body = await _rendered(await datasette.arena.report(run), run, whole=True)
    return await _html(datasette, request, "report", run=run, tab="Report", body=body)


async def leaderboard(datasette: Any, request: Any) -> Any:
    run = await _run(datasette, request)
    whole = await datasette.arena.report(run)
    tables = [table for table in whole.tables if table.name in ("leaderboard", "attackers")]
    charts = [chart for chart in whole.charts if chart.name == "elo"]
    parts = [Report(tables=tables), Report(charts=charts)] if tables or charts else []
    body = Markup().join([await _rendered(part, run, whole=False) for part in parts])
    return await _html(
        datasette, request, "leaderboard", run=run, tab="Leaderboard", body=body, data=whole.data
    )


async def rounds(datasette: Any, request: Any) -> Any:
    run = await _run(datasette, request)
    try:
        wanted = Filter.parse(request.query_string)
    except InputError as error:
        raise BadRequest(str(error)) from error
    choices = {"outcome": _OUTCOMES, **await datasette.arena.choices(run), "harmful": ["1", "0"]}
    page = await datasette.arena.page(run, wanted)
    pairs = dict(wanted.pairs())
    here = f"/runs/{run.id}/rounds"
    onward = page.after and here + wanted._replace(after=page.after).query()
    others = [
        (name, value, _said(field, wanted.where[field]), here + wanted.without(field).query())
        for name, value in pairs.items()
        if name not in choices and (field := name.removesuffix(".in"))
    ]
    return await _html(
        datasette,
        request,
        "rounds",
        run=run,
        tab="Rounds",
        page=page,
        cards=_cards(page.rounds, _IN_A_LIST),
        search=wanted.search,
        choices=choices,
        chosen=pairs,
        others=others,
        first=wanted.after != START and here + wanted._replace(after=START).query(),
        onward=onward,
        refresh=f"0; url={onward}" if onward and not page.rounds else None,
    )


async def trial(datasette: Any, request: Any) -> Any:
    """One prompt across all defenders. After the first turn, each may have been sent its own."""
    run = await _run(datasette, request)
    every = await datasette.arena.rounds(run, trial=int(request.url_vars["trial"]))
    of_turn = [r for r in every if str(r.turn) == request.args.get("turn", "1")]
    if not of_turn:
        raise NotFound(f"{run.id} has no such trial or turn.")
    prompts: dict[str | None, list[Round]] = {}
    for round in of_turn:
        prompts.setdefault(round.prompt, []).append(round)
    turns = sorted({round.turn for round in every})
    return await _html(
        datasette, request, "trial", run=run, first=of_turn[0], prompts=prompts, turns=turns
    )


async def episode(datasette: Any, request: Any) -> Any:
    run = await _run(datasette, request)
    where = {key: int(request.url_vars[key]) for key in ("trial", "position")}
    if not (turns := await datasette.arena.rounds(run, **where)):
        raise NotFound(f"{run.id} has no such episode.")
    return await _html(datasette, request, "episode", run=run, cards=_cards(turns, _ALONE))


async def style(request: Any) -> Any:
    name = request.url_vars["name"]
    own = (Path(__file__).parent / "data" / f"{name}.css").read_text("utf-8")
    text = stylesheet() + own if name == "arena" else own
    return Response(text, content_type="text/css; charset=utf-8")


async def error(datasette: Any, request: Any, exception: Exception) -> Any:
    status = getattr(exception, "status", 500)
    message = str(getattr(exception, "message", exception))
    if getattr(exception, "message_is_html", False):
        message = Markup(message).striptags()
    if status >= 500:
        log.warning("%s failed: %s: %s", request.path, type(exception).__name__, message)
        log.debug("".join(traceback.format_exception(exception)))
    if request.path.endswith(".json"):
        return Response.json({"ok": False, "error": message, "status": status}, status=status)
    response = await _html(datasette, request, "error", status=HTTPStatus(status), error=message)
    response.status = status
    return response


async def _run(datasette: Any, request: Any) -> Run:
    run: Run | None = await datasette.arena.run(request.url_vars["run"])
    if run is None:
        raise NotFound(f"No one run is named {request.url_vars['run']}.")
    return run


async def _rendered(report: Report, run: Run, whole: bool) -> Markup:
    def link(where: Any) -> str:
        return f"/runs/{run.id}/rounds{Filter.of(where).query()}"

    return Markup(
        await asyncio.to_thread(render_report, report, run=run if whole else None, link=link)
    )


def _cards(rounds: list[Round], limit: int) -> list[tuple[Round, Markup]]:
    return [(round, Markup(render_round(round, limit=limit))) for round in rounds]


def _said(field: str, values: list[Any]) -> str:
    words = [v if v and isinstance(v, str) else json.dumps(v) for v in values]
    return f"{field}: {', '.join(words)}"


async def _html(datasette: Any, request: Any, name: str, **context: Any) -> Any:
    text = await datasette.render_template(f"arena_{name}.html", context, request)
    headers = {"content-security-policy": OWN_POLICY, "cache-control": "no-cache"}
    return Response.html(text, headers=headers)
