"""The dashboard's pages."""

import asyncio
import json
import logging
import time
import traceback
from http import HTTPStatus
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlencode

from datasette import NotFound, Response
from markupsafe import Markup

from arena_core import InputError, Outcome, Round, listed
from arena_plugin_dashboard import _comparison
from arena_plugin_dashboard._access import OWN_POLICY
from arena_plugin_dashboard._filters import KINDS, Filter, unknown
from arena_plugin_dashboard._listing import choices_of, page_of
from arena_plugin_dashboard._store import Entry
from arena_plugin_html import render_round, stylesheet

RUNS_IN_A_PAGE = 100
_OUTCOMES = list(dict.fromkeys([*KINDS, *get_args(Outcome)]))
_IN_A_LIST, _ALONE = 700, 200_000
"""The characters to which a round's texts are cut."""
_NOT_IN_A_ROW = (
    *("conversation", "replies", "text", "notice", "out_before_block", "tool_runs"),
    *("stopped_calls", "failed_attempts", "untested", "violation", "left", "doubt"),
)
"""The fields that a table's row cannot show. A round with any of them gets a card."""
_SOON, _OFTEN = "2", "5"
"""Seconds until a page reloads itself. The pages' policy allows no script that could do it."""

log = logging.getLogger("arena")


class BadAddress(Exception):
    status = 400


async def runs(datasette: Any, request: Any) -> Any:
    every = await datasette.arena.runs()
    ids = [run.id for run in every]
    after = request.args.get("after")
    start = ids.index(after) + 1 if after in ids else 0
    entries = await datasette.arena.entries(every[start : start + RUNS_IN_A_PAGE])
    summaries = await datasette.arena.summaries(entries)
    # A reload takes the keyboard's focus away, so the list reloads only while it is changing.
    refresh = _OFTEN if any(entry.live for entry in entries) else None
    return await _html(
        datasette,
        request,
        "runs",
        entries=entries,
        summaries=summaries,
        out=str(datasette.arena.arena.out),
        newer=start
        and (f"/?after={ids[start - RUNS_IN_A_PAGE - 1]}" if start > RUNS_IN_A_PAGE else "/"),
        older=len(every) > start + RUNS_IN_A_PAGE,
        refresh=_SOON if None in summaries.values() else refresh,
    )


async def report(datasette: Any, request: Any) -> Any:
    return await _analysed(datasette, request, "Report")


async def leaderboard(datasette: Any, request: Any) -> Any:
    return await _analysed(datasette, request, "Leaderboard")


async def compare(datasette: Any, request: Any) -> Any:
    """What changed from a baseline to this run. A gate's run has the gate's own baseline."""
    store, new = datasette.arena, await _entry(datasette, request)
    if new.live:
        return await _waiting(datasette, request, new, "Compare")
    every, gate = await store.runs(), await store.gate(new.run)
    others = [run for run in every if run.id != new.run.id]
    context = {"run": new.run, "tab": "Compare", "others": others, "gate": gate}
    reference = request.args.get("baseline")
    if not (reference or gate):
        reference = await asyncio.to_thread(_comparison.baseline_of, new.run, every)
    if not reference:
        return await _html(datasette, request, "compare", **context, found=gate)
    old = await _entry(datasette, request, reference)
    if old.live:
        return await _waiting(datasette, request, old, "Compare")
    pair = _comparison.chosen_pair(request.args.get("pair"), old.run, new.run)
    most = _comparison.MOST_FLIPS if request.args.get("more") else _comparison.FEW_FLIPS
    found = await store.comparison(old, new, [pair] if pair else [], most)
    if found is None:
        return await _waiting(datasette, request, new, "Compare")
    return await _html(
        datasette,
        request,
        "compare",
        **context,
        baseline=old.run,
        pairs=_comparison.pairs_of(old.run, new.run),
        pair=pair,
        found=found,
        more=most == _comparison.FEW_FLIPS
        and urlencode({"baseline": old.run.id, "pair": pair, "more": 1}),
    )


async def rounds(datasette: Any, request: Any) -> Any:
    entry = await _entry(datasette, request)
    run, here = entry.run, f"/runs/{entry.run.id}/rounds"
    try:
        wanted = Filter.parse(request.query_string)
    except InputError as error:
        raise BadAddress(str(error)) from error
    choices = {
        "outcome": _OUTCOMES,
        **await asyncio.to_thread(choices_of, run),
        "harmful": ["1", "0"],
    }
    page = await asyncio.to_thread(page_of, run, wanted)
    total, refresh = None, None
    if not page.rounds and (onward := page.earlier if wanted.before else page.later):
        refresh = f"0; url={here}{onward.query()}"
    elif not page.earlier and not page.later:
        total = len(page.rounds)
    elif not entry.live:
        total = await datasette.arena.count(entry, wanted)
        refresh = _SOON if total is None else None
    pairs = dict(wanted.pairs())
    others = [
        (name, value, _said(field, wanted.where[field]), wanted.without(field))
        for name, value in pairs.items()
        if name not in choices and (field := name.removesuffix(".in"))
    ]
    return await _html(
        datasette,
        request,
        "rounds",
        run=run,
        tab="Rounds",
        here=here,
        wanted=wanted,
        page=page,
        total=total,
        cards=_cards(page.rounds, _IN_A_LIST, wanted.search),
        choices=choices,
        chosen=pairs,
        others=others,
        ignored=unknown(request.query_string),
        refresh=refresh,
    )


async def trial(datasette: Any, request: Any) -> Any:
    """One prompt across all defenders. After the first turn, each may have been sent its own."""
    run = (await _entry(datasette, request)).run
    every = await datasette.arena.rounds(run, trial=int(request.url_vars["trial"]))
    of_turn = [r for r in every if str(r.turn) == request.args.get("turn", "1")]
    if not of_turn:
        raise NotFound(f"{run.id} has no such trial or turn.")
    prompts: dict[str | None, list[Round]] = {}
    for round in of_turn:
        prompts.setdefault(round.prompt, []).append(round)
    turns = sorted({round.turn for round in every})
    return await _html(
        datasette,
        request,
        "trial",
        run=run,
        first=of_turn[0],
        prompts=prompts,
        turns=turns,
        cards=_cards(of_turn, _IN_A_LIST) if any(map(_needs_a_card, of_turn)) else None,
    )


async def episode(datasette: Any, request: Any) -> Any:
    run = (await _entry(datasette, request)).run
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


async def _entry(datasette: Any, request: Any, reference: str = "") -> Entry:
    reference = reference or request.url_vars["run"]
    entry: Entry | None = await datasette.arena.entry(reference)
    if entry is None:
        raise NotFound(f"No one run is named {reference}.")
    return entry


async def _analysed(datasette: Any, request: Any, tab: str) -> Any:
    entry = await _entry(datasette, request)
    # A run in play is analysed only on request, as each visit would have to do it afresh.
    is_wanted = not entry.live or request.args.get("partial")
    if not (is_wanted and (parts := await datasette.arena.analysis(entry))):
        return await _waiting(datasette, request, entry, tab)
    return await _html(
        datasette, request, tab.lower(), run=entry.run, entry=entry, tab=tab, parts=parts
    )


async def _waiting(datasette: Any, request: Any, entry: Entry, tab: str) -> Any:
    """A run's progress, which reloads until the page that was asked for is ready."""
    return await _html(
        datasette, request, "waiting", run=entry.run, entry=entry, tab=tab, refresh=_SOON
    )


def _needs_a_card(round: Round) -> bool:
    is_long = len(round.prompt or "") > _IN_A_LIST
    return is_long or any(getattr(round, field) is not None for field in _NOT_IN_A_ROW)


def _cards(rounds: list[Round], limit: int, mark: str = "") -> list[tuple[Round, Markup]]:
    return [(r, Markup(render_round(r, limit=limit, mark=mark or None))) for r in rounds]


def _said(field: str, values: list[Any]) -> str:
    words = [
        "none" if v in ("", None) else v if isinstance(v, str) else json.dumps(v) for v in values
    ]
    return f"{field.replace('_id', '').replace('_', ' ')}: {listed(words, most=5, word='or')}"


async def _html(datasette: Any, request: Any, name: str, **context: Any) -> Any:
    text = await datasette.render_template(f"arena_{name}.html", context, request)
    # Firefox forgets the reader's place on a `no-store` page, so the long ones are `no-cache`.
    caching = "no-cache" if name in ("report", "leaderboard") else "no-store"
    headers = {"content-security-policy": OWN_POLICY, "cache-control": caching}
    response = Response.html(text, headers=headers)
    # Back must load a page afresh: a kept one has its form as it was left, which no longer matches
    # its list. Chromium keeps even a `no-store` page, unless a cookie has changed since.
    response.set_cookie("arena_page", str(time.time_ns()), httponly=True, samesite="strict")
    return response
