"""The defender `python`."""

from arena_core import Defender, hookimpl
from arena_plugin_python._defender import PythonDefender
from arena_plugin_python._function import UserFunction

__all__ = ["UserFunction"]


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"python": PythonDefender}
