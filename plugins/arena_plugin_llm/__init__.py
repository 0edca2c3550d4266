"""Attackers, defenders and judges that are chat models, and the two back ends that they share."""

from arena_core import Attacker, Defender, Judge, hookimpl
from arena_plugin_llm import _agents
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
