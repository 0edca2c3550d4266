"""The defender `hf_classifier`, which needs the extra `hf`."""

from arena_core import Defender, hookimpl
from arena_plugin_hf._defender import HfClassifier

__all__: list[str] = []


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"hf_classifier": HfClassifier}
