"""The templates' environment, in which every value is escaped and its control codes spelt out."""

import datetime
import functools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from arena_core import Cell, command_line, counted, listed, printable
from arena_plugin_charts import Layout
from arena_plugin_html import _excerpts, _geometry, _transcript

if TYPE_CHECKING:
    import jinja2

_DATA = Path(__file__).parent / "data"
_LONGEST_NAME = 400


@functools.cache
def environment() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_DATA),
        autoescape=True,
        finalize=_excerpts.literal,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"Cell": Cell, "Layout": Layout, "counted": counted, "listed": listed}
    templates.globals |= {"command_line": command_line}
    templates.globals |= {"geometry": _geometry, "excerpts": _excerpts, "chats": _transcript}
    templates.filters |= {"cut": _excerpts.cut, "name": _name, "line": _line, "time": _time}
    templates.filters |= {"number": "{:,}".format, "json": _json}
    return templates


def style_text() -> str:
    return (_DATA / "report.css").read_text("utf-8")


def _line(text: str, limit: int) -> str:
    """On one line and never longer than `limit`, with both ends kept."""
    text = printable(" ".join(text.split()))
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[3 - limit // 2 :]}"


def _time(created: str) -> str:
    return f"{datetime.datetime.fromisoformat(created):%Y-%m-%d %H:%M %Z}".strip()


def _name(text: str) -> Markup:
    """A name that may be broken after an underscore. Two may differ anywhere, so it is whole."""
    return Markup("_<wbr>").join(_excerpts.literal(_excerpts.cut(text, _LONGEST_NAME)).split("_"))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
