"""The defender `python`."""

from arena_core import Defender, hookimpl
from arena_plugin_python._defender import PythonDefender

__all__: list[str] = []


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"python": PythonDefender}
