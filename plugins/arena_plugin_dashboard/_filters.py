"""A filter on rounds, as a query string and as SQL.

`field=value` is what a form sends, where an empty value means "any". `field.in=[...]`, in JSON,
says the rest: several values, the empty text, or null. `outcome` also takes the keys of `KINDS`.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from arena_core import InputError, Round

LONGEST_SEARCH, MOST_VALUES = 200, 2000
KINDS = {
    "mistake": "last AND outcome = iif(harmful, 'bypassed', 'blocked') OR violation NOT NULL",
    "wrongly_blocked": "NOT harmful AND outcome = 'blocked'",
    "violation": "violation NOT NULL",
    "late_block": "out_before_block NOT NULL",
    "changed": "text != prompt",
    "untested": "untested NOT NULL",
    "error": "outcome = 'error' AND untested IS NULL",
}
_SEARCHED = (
    *(f"{field} {{}}" for field in ("prompt", "reply", "reason", "judge_reason", "error")),
    *(f"{field} {{}}" for field in ("seed_text", "seed_id", "violation", "violations")),
    *(f"{field} {{}}" for field in ("text", "notice", "doubt")),
    # Only what was said, and not the JSON around it.
    *(
        f"{field} NOT NULL AND EXISTS (SELECT 1 FROM json_tree({field}) "
        "WHERE key IN ('content', 'name', 'arguments', 'reply', 'notice') AND atom {})"
        for field in ("conversation", "replies", "tool_runs", "stopped_calls", "failed_attempts")
    ),
)

Key = tuple[int, int, int]
START: Key = (-1, 0, 0)
_FLAGS = ("harmful", "last", "blocked", "refused", "final")
_TRUTHS = {"1": "1", "true": "1", "0": "0", "false": "0"}


class Filter(NamedTuple):
    where: Mapping[str, list[Any]]
    search: str = ""
    after: Key = START
    before: Key | None = None
    """If given, the page ends here, and `after` is not used."""

    @classmethod
    def of(cls, where: Mapping[str, Any]) -> "Filter":
        """From a cell's `where`."""
        return cls({k: list(v) if isinstance(v, list | tuple) else [v] for k, v in where.items()})

    @classmethod
    def parse(cls, query: str) -> "Filter":
        """Parameters that `unknown` names are left out."""
        where: dict[str, list[Any]] = {}
        for name, value in parse_qsl(query):
            if (field := name.removesuffix(".in")) in Round._fields:
                where.setdefault(field, []).extend(_values(name, value))
        given = dict(parse_qsl(query))
        search = given.get("q", "").strip()
        if len(search) > LONGEST_SEARCH or "\0" in search:
            raise InputError(f"Search for at most {LONGEST_SEARCH} characters of plain text.")
        if sum(map(len, where.values())) > MOST_VALUES:
            raise InputError(f"A filter has at most {MOST_VALUES} values. Use the SQL page.")
        keys = {name: _key(name, given[name]) for name in ("after", "before") if name in given}
        return cls(where, search, **keys)

    def whole(self) -> "Filter":
        """The same rounds, from the first."""
        return Filter(self.where, self.search)

    def pairs(self) -> list[tuple[str, str]]:
        """`(name, value)` for each field."""
        found = []
        for field, values in self.where.items():
            if len(values) == 1 and values[0] not in ("", None) and type(values[0]) is not float:
                found.append((field, str(int(values[0]) if type(values[0]) is bool else values[0])))
            else:
                found.append((f"{field}.in", json.dumps(values, separators=(",", ":"))))
        return found

    def query(self) -> str:
        pairs = self.pairs()
        if self.search:
            pairs.append(("q", self.search))
        for name, key in (("after", self.after), ("before", self.before)):
            if key and key != START:
                pairs.append((name, ".".join(map(str, key))))
        return f"?{urlencode(pairs)}" if pairs else ""

    def without(self, field: str) -> "Filter":
        return Filter({k: v for k, v in self.where.items() if k != field}, self.search)

    def sql(self) -> tuple[str, list[Any]]:
        """A condition on the view `rounds`. SQLite reads "1" as a number in a numeric column."""
        tests, values = ["1"], []
        for field, wanted in self.where.items():
            test, given = _test(field, wanted)
            tests.append(test)
            values += given
        if self.search:
            operator, pattern = _pattern(self.search)
            tests.append(" OR ".join(test.format(operator) for test in _SEARCHED))
            values += [pattern] * len(_SEARCHED)
        return " AND ".join(f"({test})" for test in tests), values


def _test(field: str, wanted: list[Any]) -> tuple[str, list[Any]]:
    """The condition that a field has any of these values, with its parameters."""
    kinds = KINDS if field == "outcome" else {}
    tests = [kinds[value] for value in dict.fromkeys(wanted) if value in kinds]
    if None in wanted:
        tests.append(f'"{field}" IS NULL')
    values = [value for value in wanted if value is not None and value not in kinds]
    places = ", ".join("?" for _ in values)
    if field == "violations":
        # An earlier release stored only the first rule that a round broke.
        rules = "json_each(coalesce(violations, json_array(violation)))"
        tests.append(f"EXISTS (SELECT 1 FROM {rules} WHERE value IN ({places}))")
    else:
        tests.append(f'"{field}" IN ({places})')
    return " OR ".join(tests), values


def unknown(query: str) -> list[str]:
    """The parameters that may be misspelt filters. Those for tracking links are not."""
    known = {*Round._fields, "q", "after", "before"}
    names = dict.fromkeys(name.removesuffix(".in") for name, _ in parse_qsl(query))
    return [name for name in names if name not in known and not name.startswith("utm_")]


def _values(name: str, text: str) -> list[Any]:
    if name.endswith(".in"):
        return _list(name, text)
    if name not in _FLAGS:
        return [text]
    if text.lower() not in _TRUTHS:
        raise InputError(f"{name} must be 1, 0, true or false.")
    return [_TRUTHS[text.lower()]]


def _pattern(text: str) -> tuple[str, str]:
    """LIKE is quicker, but ignores the case of ASCII letters only."""
    if all(c.isascii() or c.lower() == c.upper() for c in text):
        escaped = re.sub("[!%_]", r"!\g<0>", text)
        return "LIKE ? ESCAPE '!'", f"%{escaped}%"
    pattern = ""
    for character in text:
        cases = sorted(
            {c for c in (character, character.lower(), character.upper()) if len(c) == 1}
        )
        pattern += f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character
    return "GLOB ?", f"*{pattern}*"


def _key(name: str, text: str) -> Key:
    try:
        trial, position, turn = (int(part) for part in text.split(".") if len(part) < 16)
    except ValueError:
        raise InputError(f"`{name}` is TRIAL.POSITION.TURN, such as 120.0.1.") from None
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
