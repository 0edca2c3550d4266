"""The Datasette plugin."""

from collections.abc import Callable
from typing import Any

from datasette import hookimpl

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
        (_RUN + "/rounds$", _pages.rounds),
        (_TRIAL + "$", _pages.trial),
        (_TRIAL + r"/(?P<position>[0-9]{1,15})$", _pages.episode),
        (r"^/-/(?P<name>arena|datasette)\.css$", _pages.style),
    ]


@hook
def handle_exception(datasette: Any, request: Any, exception: Exception) -> Any:
    return _pages.error(datasette, request, exception)


@hook
def render_cell(value: Any) -> str | None:
    """Datasette would turn a prompt that is an address into a link."""
    if isinstance(value, str) and value:
        return value if len(value) <= _LONGEST_CELL else value[:_LONGEST_CELL] + "…"
    return None
