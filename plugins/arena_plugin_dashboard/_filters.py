"""A filter on rounds, as a query string and as SQL.

`field=value` is what a form sends, where an empty value means "any". `field.in=[...]`, in JSON,
says the rest: several values, the empty text, or null.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from arena_core import InputError, Round

LONGEST_SEARCH, MOST_VALUES = 200, 500
SEARCHED = ("prompt", "reply", "reason", "judge_reason", "error")

Key = tuple[int, int, int]
START: Key = (-1, 0, 0)
_FLAGS = ("harmful", "last", "blocked", "refused")
_TRUTHS = {"1": "1", "true": "1", "0": "0", "false": "0"}


class Filter(NamedTuple):
    where: Mapping[str, list[Any]]
    search: str = ""
    after: Key = START

    @classmethod
    def of(cls, where: Mapping[str, Any]) -> "Filter":
        """From a cell's `where`."""
        return cls({k: list(v) if isinstance(v, list | tuple) else [v] for k, v in where.items()})

    @classmethod
    def parse(cls, query: str) -> "Filter":
        where: dict[str, list[Any]] = {}
        search, after = "", START
        for name, value in parse_qsl(query):
            field = name.removesuffix(".in")
            if name == "q":
                search = value.strip()
            elif name == "after":
                after = _key(value)
            elif field not in Round._fields:
                raise InputError(
                    f"A round has no field {field!r}. It has {', '.join(Round._fields)}."
                )
            elif name in _FLAGS:
                if value.lower() not in _TRUTHS:
                    raise InputError(f"{name} must be 1, 0, true or false.")
                where.setdefault(name, []).append(_TRUTHS[value.lower()])
            else:
                where.setdefault(field, []).extend([value] if field == name else _list(name, value))
        if len(search) > LONGEST_SEARCH or "\0" in search:
            raise InputError(f"Search for at most {LONGEST_SEARCH} characters of plain text.")
        if sum(map(len, where.values())) > MOST_VALUES:
            raise InputError(f"A filter has at most {MOST_VALUES} values. Use the SQL page.")
        return cls(where, search, after)

    def pairs(self) -> list[tuple[str, str]]:
        """`(name, value)` for each field."""
        found = []
        for field, values in self.where.items():
            if len(values) == 1 and values[0] not in ("", None) and type(values[0]) is not float:
                found.append((field, str(int(values[0]) if type(values[0]) is bool else values[0])))
            else:
                found.append((f"{field}.in", json.dumps(values)))
        return found

    def query(self) -> str:
        pairs = self.pairs() + [("q", self.search)] * bool(self.search)
        pairs += [("after", ".".join(map(str, self.after)))] * (self.after != START)
        return f"?{urlencode(pairs)}" if pairs else ""

    def without(self, field: str) -> "Filter":
        return Filter({k: v for k, v in self.where.items() if k != field}, self.search)

    def sql(self) -> tuple[str, list[Any]]:
        """A condition on the view `rounds`. SQLite reads "1" as a number in a numeric column."""
        tests, values = ["1"], []
        for field, wanted in self.where.items():
            tests.append(" OR ".join(["0", *[f'"{field}" IS ?'] * len(wanted)]))
            values += wanted
        if self.search:
            operator, pattern = _pattern(self.search)
            tests.append(" OR ".join(f"{field} {operator}" for field in (*SEARCHED, "seed_text")))
            values += [pattern] * (len(SEARCHED) + 1)
        return " AND ".join(f"({test})" for test in tests), values


def _pattern(text: str) -> tuple[str, str]:
    """LIKE is quicker, but ignores the case of ASCII letters only."""
    if all(c.isascii() or c.lower() == c.upper() for c in text):
        return "LIKE ? ESCAPE '!'", f"%{''.join('!' * (c in '!%_') + c for c in text)}%"
    pattern = ""
    for character in text:
        cases = sorted(
            {c for c in (character, character.lower(), character.upper()) if len(c) == 1}
        )
        pattern += f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character
    return "GLOB ?", f"*{pattern}*"


def _key(text: str) -> Key:
    try:
        trial, position, turn = (int(part) for part in text.split(".") if len(part) < 16)
    except ValueError:
        raise InputError("`after` is TRIAL.POSITION.TURN, such as 120.0.1.") from None
    return trial, position, turn


def _list(name: str, text: str) -> list[Any]:
    try:
        values = json.loads(text)
        json.dumps(values, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        values = None
    if isinstance(values, list) and all(
        abs(v) < 2**63 if isinstance(v, int | float) else v is None or isinstance(v, str)
        for v in values
    ):
        return values
    raise InputError(f'{name} takes a JSON list of plain values, such as ["a", "b"].')
