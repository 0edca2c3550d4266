"""The defender `http`, and a JSON client for other plugins."""

import re

from arena_core import Defender, Target, hookimpl
from arena_plugin_http._client import JsonClient
from arena_plugin_http._defender import HttpDefender
from arena_plugin_http._replies import ReplyReader
from arena_plugin_http._response import JsonResponse, UnexpectedAnswer
from arena_plugin_notices import Notices

__all__ = ["JsonClient", "JsonResponse", "Notices", "ReplyReader", "UnexpectedAnswer"]

_HOST_AND_PORT = re.compile(r"(?i)https?://(?:[^/@]*@)?(\[.*?]|[^/:?#]*)(?::(\d+))?")


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"http": HttpDefender}


@hookimpl(trylast=True)
def arena_target(target: str) -> Target | None:
    """A URL is a defender. It is named after its host, and its port too if that name is taken."""
    if not (found := _HOST_AND_PORT.match(target)):
        return None
    host, port = found.groups()
    return Target("http", {"url": target}, [host, f"{host}_{port or 2}"])
