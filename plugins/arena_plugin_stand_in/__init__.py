"""The defender `stand_in`: a scripted model behind the user's own gateway or agent."""

from arena_core import Defender, hookimpl
from arena_plugin_stand_in._defender import StandIn

__all__: list[str] = []


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"stand_in": StandIn}
