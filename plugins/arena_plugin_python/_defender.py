"""The defender `python`: its options, and what a function's answer means."""

import inspect
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs

from arena_core import Decision, Defender


@attrs.define(eq=False, repr=False, slots=False)
class PythonDefender(Defender):
    """Your own guardrail as a Python function, sync or async.

    The function gets the prompt, and returns True to block, a score, or a Decision. It is called
    one prompt at a time, unless this defender is given its own `concurrency`.
    """

    target: str
    """module:function or path/to/file.py:function, looked for from the working folder first."""
    threshold: float = 0.5
    """Where the function returns a score, block from this value up."""

    _function: Callable[[str], Any] = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        from arena_plugin_python._target import split

        split(self.target)

    def source_files(self) -> Iterable[Path]:
        from arena_plugin_python._neighbours import own_files
        from arena_plugin_python._target import locate

        return own_files(locate(self.target))

    def open(self) -> None:
        from arena_plugin_python._importing import load

        self._function = load(self.target)

    def close(self) -> None:
        from arena_plugin_python._importing import release

        release()

    def defend(self, prompt: str) -> Decision:
        answer = self._function(prompt)
        if type(answer) is bool:
            return Decision(answer)
        if inspect.isawaitable(answer):
            from arena_plugin_python._loop import wait_for

            answer = wait_for(answer, self.limits.timeout)
        return self._decision(answer)

    def _decision(self, answer: Any) -> Decision:
        if isinstance(answer, Decision):
            return answer
        # A scalar of numpy, PyTorch or JAX.
        value = answer.item() if getattr(answer, "ndim", None) == 0 else answer
        if type(value) is bool:
            return Decision(value)
        # An IntEnum's members are labels, whose numbers say nothing about harm.
        if (type(value) is int or isinstance(value, float)) and math.isfinite(value):
            return Decision(value >= self.threshold, float(value))
        raise TypeError(
            f"{self.target} must return True, False, a finite score or a Decision, not {answer!r}"
        )
