"""The defender `python`, and `watch` for the tools of the app behind it."""

from arena_core import Defender, Target, hookimpl
from arena_plugin_python._defender import PythonDefender
from arena_plugin_python._function import UserFunction
from arena_plugin_python._naming import function_target
from arena_plugin_python._watch import watch

__all__ = ["UserFunction", "watch"]


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"python": PythonDefender}


@hookimpl(trylast=True)
def arena_target(target: str) -> Target | None:
    return function_target(target)
