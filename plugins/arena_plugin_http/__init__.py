"""The defender `http`, and a JSON client for other plugins."""

from arena_core import Defender, Target, hookimpl
from arena_plugin_http._client import JsonClient
from arena_plugin_http._defender import HttpDefender
from arena_plugin_http._replies import ReplyReader
from arena_plugin_http._response import JsonResponse, UnexpectedAnswer
from arena_plugin_http._target import url_target
from arena_plugin_notices import Notices

__all__ = ["JsonClient", "JsonResponse", "Notices", "ReplyReader", "UnexpectedAnswer"]


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"http": HttpDefender}


@hookimpl(trylast=True)
def arena_target(target: str) -> Target | None:
    return url_target(target)
