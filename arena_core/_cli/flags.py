"""The flags that every command with an `Arena` takes."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from arena_core._session.arena import Arena
from arena_core._settings.config import parse_assignments

CONFIG_FILE = Path("arena.toml")
_ARENA = "arena_core.arena"
_FLAGS = (
    click.option(
        "--out", metavar="DIR", help="Holds arena.db and the run folders.  [default: runs]"
    ),
    click.option("--config", metavar="FILE", help="Settings.  [default: arena.toml, if there]"),
    click.option(
        "--set",
        "assignments",
        metavar="NAME.KEY=VALUE",
        multiple=True,
        help="An option of an agent, bank, experiment or writer.",
    ),
    click.option(
        "--plugin", "plugins", metavar="FILE.py", multiple=True, help="Load a plugin file."
    ),
    click.option("--disable", metavar="PLUGIN", multiple=True, help="Switch a plugin off."),
)


def current_arena() -> Arena | None:
    """The arena that `pass_arena` gave to the command that is running, if any."""
    context = click.get_current_context(silent=True)
    return context.meta.get(_ARENA) if context else None


def pass_arena(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command --out, --config, --set, --plugin and --disable.

    The function gets, as its first argument, the `Arena` that they describe.
    """

    @functools.wraps(command)
    def wrapper(
        out: str | None,
        config: str | None,
        assignments: tuple[str, ...],
        plugins: tuple[str, ...],
        disable: tuple[str, ...],
        **arguments: Any,
    ) -> Any:
        settings: dict[str, Any] = {"out": out, "plugins": plugins, "disable": disable}
        settings = {key: value for key, value in settings.items() if value not in (None, ())}
        file = config or (CONFIG_FILE if CONFIG_FILE.exists() else None)
        arena = Arena(config=file, options=parse_assignments(assignments), **settings)
        arena._file_was_found, arena._command_budgets = not config, {}
        if context := click.get_current_context(silent=True):
            context.meta[_ARENA] = arena
        return command(arena, **arguments)

    # click lists a function's parameters in reverse, and these belong after the command's own.
    own = vars(wrapper).pop("__click_params__", [])
    decorated: Callable[..., Any] = wrapper
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    vars(decorated)["__click_params__"] += own
    return decorated
