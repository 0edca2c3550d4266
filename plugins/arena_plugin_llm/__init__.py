"""Attackers, defenders and judges that are chat models, and the two back ends that they share."""

from typing import TYPE_CHECKING, Any

from arena_core import Attacker, Defender, Judge, hookimpl
from arena_plugin_llm import _agents

if TYPE_CHECKING:
    from arena_plugin_llm._backend import ChatBackend, Completion, ProviderBlock
    from arena_plugin_llm._failures import FailurePolicy
    from arena_plugin_llm._ollama import OllamaBackend
    from arena_plugin_llm._openai import OpenAIBackend

__all__ = [
    "ChatBackend",
    "Completion",
    "FailurePolicy",
    "OllamaBackend",
    "OpenAIBackend",
    "ProviderBlock",
]
_HOMES = {"FailurePolicy": "_failures", "OllamaBackend": "_ollama", "OpenAIBackend": "_openai"}


def __getattr__(name: str) -> Any:
    """The public names are imported on first use, as every command loads this plugin."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES.get(name, '_backend')}"), name)


@hookimpl
def arena_attackers() -> dict[str, type[Attacker]]:
    return {"openai_attacker": _agents.OpenAIAttacker, "ollama_attacker": _agents.OllamaAttacker}


@hookimpl
def arena_defenders() -> dict[str, type[Defender]]:
    return {
        "openai_chat": _agents.OpenAIChat,
        "ollama_chat": _agents.OllamaChat,
        "openai_guard": _agents.OpenAIGuard,
        "ollama_guard": _agents.OllamaGuard,
    }


@hookimpl
def arena_judges() -> dict[str, type[Judge]]:
    return {"openai_judge": _agents.OpenAIJudge, "ollama_judge": _agents.OllamaJudge}
