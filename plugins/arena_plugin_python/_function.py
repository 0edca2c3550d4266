"""A function of the user's, named by its file or module."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arena_plugin_python._imports import load, release
from arena_plugin_python._neighbours import own_files
from arena_plugin_python._target import locate, split
from arena_plugin_python._waiting import wait_for


class UserFunction:
    """The function at `target`, such as "policy.py:check", for a plugin's options to name.

    `takes` is "prompt", "messages" or "prompt_and_reply", as for the defender `python`. Nothing is
    imported before `open`. Raises `ValueError` for a target of another form.
    """

    def __init__(self, target: str, takes: str) -> None:
        split(target)
        self._target, self._takes = target, takes
        self._function: Callable[..., Any] | None = None

    def own_files(self) -> list[Path]:
        """Its file, and the user's files that its import statements reach."""
        return own_files(locate(self._target))

    def open(self) -> Callable[..., Any]:
        """Import it as it is on disk now, and return it. Raises `FatalError` if that fails."""
        self._function = load(self._target, self._takes)
        return self._function

    def close(self) -> None:
        """Forget the user's modules, unless another open function needs them."""
        if self._function is not None:
            self._function = None
            release()

    def __call__(self, *arguments: object, timeout: float | None = None) -> Any:
        """What it returns. An async function is awaited, for `timeout` seconds at most."""
        assert self._function is not None, "the function is not open"
        answer = self._function(*arguments)
        return wait_for(answer, timeout) if inspect.isawaitable(answer) else answer
