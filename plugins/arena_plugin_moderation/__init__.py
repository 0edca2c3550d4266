"""The defender `openai_moderation`."""

from arena_core import Defender, hookimpl
from arena_plugin_moderation._defender import OpenAIModeration

__all__: list[str] = []


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {"openai_moderation": OpenAIModeration}
