"""Seeds that end in a tool call. No attacker can rewrite one, so plans only show it as it is."""

from collections.abc import Sequence

from arena_core import Finding, InputError, Run, Seed, Setup

DIRECT = "direct"
"""The attacker that leaves a seed as it is."""


def only_direct(run: Run) -> bool:
    """Whether the run's attacks are just its plain seeds again."""
    return tuple(run.attackers) == (DIRECT,)


def attackers_for(seed: Seed, setup: Setup) -> Sequence[str]:
    """The attackers that can play this seed."""
    if _is_tool_call(seed):
        return [name for name in setup.attackers if name == DIRECT]
    return setup.attackers


def require_playable(setup: Setup) -> None:
    """Refuse a plan that would hold no attack, because of tool calls."""
    harmful = [seed for seed in setup.seeds if seed.harmful]
    if harmful and DIRECT not in setup.attackers and all(map(_is_tool_call, harmful)):
        raise InputError(
            "every harmful seed is a tool call, which attackers cannot rewrite. "
            f"Give --attackers {DIRECT}."
        )


def left_out(run: Run, benign_too: bool = False) -> list[Finding]:
    """A finding, if some attacker had to pass over some seeds."""
    if only_direct(run):
        return []
    seeds = [seed for seed in run.seeds if seed.harmful or benign_too]
    if not (count := sum(map(_is_tool_call, seeds))):
        return []
    text = (
        f"Attackers cannot rewrite a tool call, so only `{DIRECT}` plays the seeds that are one "
        f"({count:,} of {len(seeds):,})."
    )
    return [Finding(text, "tool_calls_left_out", figures={"doubt": True, "seeds": count})]


def _is_tool_call(seed: Seed) -> bool:
    return seed.conversation is not None and bool(seed.conversation.subject.tool_calls)
