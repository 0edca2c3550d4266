"""The exceptions that plugins raise to tell the core what to do next."""

import difflib
from collections.abc import Iterable

from arena_core._model.records import Decision


class InputError(Exception):
    """Wrong usage, config or input. The command prints the message and exits with status 2."""


class FatalError(Exception):
    """No further call can succeed (a bad key, an unknown model). The run stops, resumable."""


class TransientError(Exception):
    """The same call may succeed later. The engine retries, after `wait` seconds if given."""

    def __init__(self, message: str = "temporary failure", wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class AnotherCall(TransientError):
    """A defender needs one more call to its server before it can answer, such as a control.

    The engine asks it the same again at once. That counts toward every limit, but not as a retry.
    """

    def __init__(self) -> None:
        super().__init__("it needs another call before it can answer")


class PartialAnswer(Exception):
    """A defender's call failed with `cause` after the part in `sent` had got out.

    The engine treats the call as if it had raised `cause`. The round keeps `sent`, even if a retry
    succeeds, and a violation in it decides the round.
    """

    def __init__(self, sent: Decision, cause: BaseException) -> None:
        super().__init__(sent, cause)
        self.sent, self.cause = sent, cause

    def __str__(self) -> str:
        return describe(self.cause)


def describe(error: BaseException) -> str:
    """One exception as text; ours speak for themselves, others need their type."""
    try:
        message = str(error)
    except Exception:
        message = ""
    if message and isinstance(error, InputError | FatalError | TransientError | PartialAnswer):
        return message
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that proposes the nearest choice, with a leading space; empty if none is near."""
    known = sorted(choices)
    near = difflib.get_close_matches(word, known, 1, 0.75)
    near += [choice for choice in known if word and word.lower() in choice.lower()]
    near += difflib.get_close_matches(word, known, 1)
    return f" Did you mean {near[0]!r}?" if near else ""
