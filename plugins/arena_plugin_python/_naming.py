"""A function as a defender, as in `arena check guard.py:check`."""

import re
from pathlib import PurePath

from arena_core import InputError, Target

_SCHEME = re.compile(r"(?i)([a-z][a-z0-9+.-]+)://")


def function_target(target: str) -> Target | None:
    """The defender is named after its function, and after its module too where that is taken."""
    if scheme := _SCHEME.match(target):
        if scheme[1].lower() in ("ws", "wss"):
            raise InputError(
                "a guard behind a WebSocket needs a function: write one that sends the prompt and "
                "returns the answer, and give it as guard.py:check."
            )
        return None
    source, _, function = target.rpartition(":")
    module = PurePath(source.removesuffix(".py")).name
    # A function that a program hands over is kept in a module whose name would tell nobody much.
    is_handed_over = module.startswith("arena_functions_")
    names = [function] if is_handed_over else [function, f"{module}_{function}"]
    return Target("python", {"target": target}, names)
