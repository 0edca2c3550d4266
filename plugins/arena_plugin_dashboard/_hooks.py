"""The Datasette plugin."""

import datetime
import functools
import json
from collections.abc import Callable
from typing import Any

from datasette import hookimpl
from markupsafe import Markup

from arena_core import Cell, counted, listed, printable
from arena_plugin_dashboard import _pages

_RUN = r"^/runs/(?P<run>[\w-]+)"
_TRIAL = _RUN + r"/trials/(?P<trial>[0-9]{1,15})"
_LONGEST_CELL = 2000
hook: Callable[[Callable[..., Any]], Any] = hookimpl


@hook
def register_routes() -> list[tuple[str, Any]]:
    return [
        (r"^/(runs)?$", _pages.runs),
        (_RUN + "$", _pages.report),
        (_RUN + "/leaderboard$", _pages.leaderboard),
        (_RUN + "/compare$", _pages.compare),
        (_RUN + "/rounds$", _pages.rounds),
        (_TRIAL + "$", _pages.trial),
        (_TRIAL + r"/(?P<position>[0-9]{1,15})$", _pages.episode),
        (r"^/-/(?P<name>arena|datasette)\.css$", _pages.style),
    ]


@hook
def prepare_jinja2_environment(env: Any) -> None:
    env.finalize = _literal
    env.filters["number"] = "{:,}".format
    env.filters["json"] = functools.partial(json.dumps, ensure_ascii=False)
    env.filters["cell"] = Cell.of
    env.filters["time"] = _time
    env.filters["columns"] = _columns
    env.globals |= {"counted": counted, "listed": listed}


@hook
def handle_exception(datasette: Any, request: Any, exception: Exception) -> Any:
    return _pages.error(datasette, request, exception)


@hook
def render_cell(value: Any) -> str | None:
    """Datasette would turn a prompt that is an address into a link."""
    if isinstance(value, str) and value:
        return value if len(value) <= _LONGEST_CELL else value[:_LONGEST_CELL] + "…"
    return None


def _literal(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(value, keep="\r\n\t") if is_text else value


def _columns(value: Any) -> list[str]:
    """For a list of objects, such as a pipeline's stages: the keys that any has a value for."""
    if not (isinstance(value, list) and all(isinstance(row, dict) for row in value)):
        return []
    filled = (key for row in value for key, item in row.items() if item not in (None, "", [], {}))
    return list(dict.fromkeys(filled))


def _time(stored: str) -> str:
    """In the zone of the machine that started the run."""
    return f"{datetime.datetime.fromisoformat(stored):%Y-%m-%d %H:%M %Z}"
