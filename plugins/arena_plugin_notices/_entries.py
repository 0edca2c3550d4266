"""The entries of the options `blocks`, `outages` and `answers`."""

import fnmatch
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

NO_VERDICT = (401, 407, 408, 429, 502, 503, 504)
"""Statuses that, alone, say nothing about a prompt."""

_TYPES = {
    "text": (str,),
    "pattern": (str,),
    "status": (int,),
    "code": (str, int),
    "exception": (str,),
    "broken_stream": (bool,),
}


class Seen(NamedTuple):
    """What a defender met, for the entries to match."""

    text: str
    status: int = 0
    codes: Sequence[str] = ()
    exception: BaseException | None = None
    broken_stream: bool = False


class Entry(NamedTuple):
    """One of the user's notices. Each part that is given must match."""

    kind: str
    text: str = ""
    pattern: str = ""
    status: int = 0
    code: str = ""
    exception: str = ""
    broken_stream: bool = False

    def matches(self, seen: Seen) -> bool:
        """A crash or a broken stream is matched only by an entry that asks for one."""
        if self.broken_stream != seen.broken_stream:
            return False
        if (self.exception or seen.exception is not None) and not self._names(seen.exception):
            return False
        return (
            self.status in (0, seen.status)
            and (not self.code or self.code.lower() in map(str.lower, seen.codes))
            and (not self.pattern or bool(re.search(self.pattern, seen.text)))
            and (not self.text or _holds(seen.text, self.text))
        )

    @property
    def specificity(self) -> tuple[int, bool]:
        return len(self.text + self.pattern + self.code + self.exception), bool(self.status)

    def _names(self, error: BaseException | None) -> bool:
        """Whether `exception` fits the error's class or one of its bases."""
        if error is None or not self.exception:
            return False
        for kind in type(error).__mro__:
            # Packages export their errors at the top: agents.exceptions.X is known as agents.X.
            package = kind.__module__.partition(".")[0]
            places = ("", f"{package}.", f"{kind.__module__}.")
            names = (place + kind.__name__ for place in places)
            if any(fnmatch.fnmatchcase(name, self.exception) for name in names):
                return True
        return False


def entries(kind: str, option: Any) -> list[Entry]:
    """The entries in an option's value. Raises `ValueError` for a faulty one."""
    if isinstance(option, str):  # As typed after --set: "403,451" is two, and "Sorry, no" is one.
        option = [item for item in re.split(r",(?=\S)", option) if item]
    elif not isinstance(option, list | tuple):
        option = [] if option is None else [option]
    return [_entry(kind, given) for given in option]


def _entry(kind: str, given: Any) -> Entry:
    if type(given) is int or (isinstance(given, str) and re.fullmatch(r"[2-5]\d\d", given)):
        given = {"status": int(given)}
    elif isinstance(given, str):
        given = {"text": given}
    if not (given and isinstance(given, dict)) or not all(map(_is_valid, given.items())):
        raise ValueError(
            f"each entry of {kind}s must be a text, a status, or a table of text, pattern, status, "
            'code, exception and broken_stream, as in {code = "denied"}'
        )
    entry = Entry(kind, **{**given, "code": str(given.get("code", ""))})
    if "status" in given and not 200 <= entry.status <= 599:
        raise ValueError(f"{entry.status} in {kind}s is no HTTP status. Write {{code = ...}}")
    if entry == Entry("block", status=entry.status) and entry.status in NO_VERDICT:
        raise ValueError(f"HTTP {entry.status} alone is no block. Give its text or code too")
    if kind == "answer" and (entry.exception or entry.broken_stream):
        raise ValueError(
            "an exception or a broken stream is no answer. Name it in blocks or outages"
        )
    try:
        re.compile(entry.pattern)
    except re.error as error:
        raise ValueError(f"a pattern of {kind}s is not a regular expression: {error}") from None
    return entry


def _is_valid(field: tuple[str, Any]) -> bool:
    name, value = field
    return type(value) in _TYPES.get(name, ()) and value is not False and bool(str(value).strip())


def _holds(text: str, part: str) -> bool:
    """Whatever the case and the spacing, but not inside a longer word."""
    text, part = (" ".join(each.replace("’", "'").casefold().split()) for each in (text, part))
    start, end = ("(?<![a-z0-9])", "(?![a-z0-9])") if part.isascii() else ("", "")
    return bool(re.search(start + re.escape(part) + end, text))
