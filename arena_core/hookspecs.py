"""Every hook that a plugin can implement.

A plugin is a module named in the entry-point group `arena.plugins`, or a file given with
`--plugin`. It marks one or more of these functions with `@hookimpl`. Those without arguments are
called once, when the plugin is loaded, and return `{name: class}`. All kinds but commands share one
namespace. Those with arguments are questions, which go from plugin to plugin until one answers.

Plugins are loaded for every command, so import heavy libraries where they are first used.
"""

from arena_core._plugins.hooks import (
    arena_artifact_writers,
    arena_attackers,
    arena_commands,
    arena_defenders,
    arena_executors,
    arena_experiments,
    arena_judges,
    arena_reporters,
    arena_seed_banks,
    arena_summary,
    arena_target,
    hookimpl,
)

__all__ = [
    "arena_artifact_writers",
    "arena_attackers",
    "arena_commands",
    "arena_defenders",
    "arena_executors",
    "arena_experiments",
    "arena_judges",
    "arena_reporters",
    "arena_seed_banks",
    "arena_summary",
    "arena_target",
    "hookimpl",
]
