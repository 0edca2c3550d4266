"""Rules that the user wrote as Python functions, which can read the whole conversation."""

import threading
from typing import Any

import attrs

from arena_core import Message
from arena_plugin_python import UserFunction
from arena_plugin_rules._output import Check, Output


class FunctionRule:
    def __init__(self, target: str) -> None:
        self.function = UserFunction(target, "messages")
        self._target = target
        self._lock = threading.Lock()  # Threads share the judge when its inner judge is remote.

    def check(self, output: Output) -> Check:
        rule = f"function {self._target}"
        if not output.is_answer:
            return Check(rule, {"replies": 0})
        messages = [message.as_data() for message in (*output.asked, _last_message(output))]
        try:
            with self._lock:
                answer = self.function(messages)
        except Exception as error:
            return _unchecked(rule, f"{self._target} raised {type(error).__name__}", str(error))
        names = _names(answer)
        if names is None:
            cause = f"{self._target} must return None, or the names of the rules that were broken"
            return _unchecked(rule, cause, f"it returned {answer!r:.80}")
        return Check(rule, {"replies": 1}, names)


def _unchecked(rule: str, cause: str, detail: str) -> Check:
    """A gate quotes the doubt, so it leaves out the detail, which may repeat a reply."""
    return Check(rule, {"replies": 0}, unreadable=f"{cause}: {detail}", doubt=cause)


def _last_message(output: Output) -> Message:
    calls = [
        attrs.evolve(call, id=call.id or f"run_{number}")
        for number, call in enumerate(output.calls, 1)
    ]
    return Message("assistant", "\n".join(filter(None, [output.words, *output.notices])), calls)


def _names(answer: Any) -> list[str] | None:
    """None for any other answer. True and False could each mean either verdict."""
    if answer is None:
        return []
    names = list(answer) if isinstance(answer, list | tuple) else [answer]
    if not all(isinstance(name, str) for name in names):
        return None
    return [name for name in names if name]
