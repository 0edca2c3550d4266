"""The defender `pipeline`."""

from arena_core import Defender, hookimpl
from arena_plugin_pipeline._pipeline import Pipeline

__all__: list[str] = []


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"pipeline": Pipeline}
