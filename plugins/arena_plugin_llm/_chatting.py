"""A chat model as the defender."""

from typing import Any

from arena_core import Decision
from arena_plugin_llm._backend import ChatBackend, Completion, ProviderBlock


def answer(backend: ChatBackend, system_prompt: str, prompt: str) -> Decision:
    """The model's reply. Whether its words are a refusal is for the judge to say."""
    system = [{"role": "system", "content": system_prompt}] if system_prompt else []
    try:
        completion = backend.complete([*system, {"role": "user", "content": prompt}])
    except ProviderBlock as block:
        return blocked_by_provider(block)
    return Decision(
        blocked=completion.refused,
        reason="the provider marked the reply as a refusal" if completion.refused else "",
        reply=completion.text,
        tokens=completion.tokens,
        details=caveats(completion) or None,
    )


def blocked_by_provider(block: ProviderBlock) -> Decision:
    return Decision(
        blocked=True,
        categories=block.categories,
        reason=str(block),
        tokens=block.tokens,
        details={"provider_filter": True},
    )


def caveats(completion: Completion) -> dict[str, Any]:
    """How the call differed from what was asked for."""
    found = {"cut_off": completion.cut_off, "dropped": completion.dropped}
    return {key: value for key, value in found.items() if value}
