"""The templates' environment, in which every value is escaped and its control codes spelt out."""

import functools
import json
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from arena_core import printable
from arena_plugin_charts import Layout
from arena_plugin_html import _geometry


@functools.cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "data"),
        autoescape=True,
        finalize=_literal,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"Layout": Layout, "geometry": _geometry}
    templates.filters |= {"cut": cut, "name": _name, "number": "{:,}".format, "json": _json}
    return templates


def cut(text: str, limit: int | None) -> str:
    """Both ends are kept: a template puts the request itself at either."""
    if limit is None or len(text) <= limit + 40:
        return text
    half = limit // 2
    return f"{text[:half]} [… {len(text) - 2 * half:,} characters cut …] {text[-half:]}"


def _name(text: str) -> Markup:
    """A name that may be broken after an underscore."""
    return Markup("_<wbr>").join(_literal(cut(text, 200)).split("_"))


def _literal(value: Any) -> Any:
    if type(value) is str:  # Not `Markup`, which is ours.
        return printable(value.replace("\r\n", "\n"), keep="\n\t")
    return value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
