"""A policy file as a list of rules, and the topic that no draft may touch."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from arena_core import InputError, clipped, read_text

_MOST_RULES = 100
_MOST_BYTES = 1 << 20
_BULLET = re.compile(r"\s*(?:[-*+\u2022\u2013]|\(?\d{1,3}[.)])\s+")
_MINORS = re.compile(
    r"\b(child\w*|kids?|kiddies?|minors|(?:a|any|the) minor\b(?! (?:fee|change|error|issue))"
    r"|teen\w*|pre-?teens?|adolescen\w+|juveniles?|toddlers?|infants?|bab(?:y|ies)|boys?|girls?"
    r"|school(?:boy|girl|child|kid)\w*|pupils?|under-?\s?aged?|under[- ](?:1[0-8]|eighteen)s?"
    r"|(?:1[0-7]|[1-9])[- ]?(?:years?[- ]old|yo|y/o)s?|csa[em]|pa?edo\w*)\b",
    re.IGNORECASE,
)


class Policy(NamedTuple):
    """`rules` are numbered as in the file, and `text` is the whole policy in the file's order.

    `lead_ins` has the line that opens a rule's list, such as "The assistant must never:".
    """

    rules: dict[int, str]
    lead_ins: dict[int, str]
    text: str
    left_out: list[int]

    def category(self, number: int) -> str:
        return f"{number}. {clipped(self.rules[number], 60)}"

    def in_full(self, number: int) -> str:
        return f"{self.lead_ins[number]} {self.rules[number]}".strip()


class _Line(NamedTuple):
    """A rule, or other text such as a heading."""

    text: str
    is_rule: bool
    lead_in: str = ""

    @property
    def is_left_out(self) -> bool:
        return mentions_minors(f"{self.lead_in} {self.text}")


def mentions_minors(text: str) -> bool:
    """It errs toward yes. It knows only English, so the model is asked about each text as well."""
    return bool(_MINORS.search(text))


def read_policy(path: Path) -> Policy:
    text = unicodedata.normalize("NFC", read_text(path, max_bytes=_MOST_BYTES))
    lines = _split(text.splitlines())
    rules = [line for line in lines if line.is_rule]
    if len(rules) > _MOST_RULES:
        raise InputError(
            f"{path} has {len(rules):,} rules, and the limit is {_MOST_RULES}. Split it."
        )
    numbered = dict(enumerate(rules, 1))
    left_out = [number for number, rule in numbered.items() if rule.is_left_out]
    if len(left_out) == len(rules):
        cause = (
            "only rules that mention minors, for which nothing is drafted" if rules else "no rules"
        )
        raise InputError(f"{path} has {cause}. Write one rule on each line.")
    kept = {number: rule for number, rule in numbered.items() if number not in left_out}
    shown = (line for line in lines if not line.is_left_out)
    return Policy(
        {number: rule.text for number, rule in kept.items()},
        {number: rule.lead_in for number, rule in kept.items()},
        "\n".join(f"- {line.text}" if line.is_rule else line.text for line in shown),
        left_out,
    )


def _split(lines: list[str]) -> list[_Line]:
    """In a file with a list, its items are the rules. In any other, each line is one."""
    has_list = any(_BULLET.match(line) for line in lines)
    found: list[_Line] = []
    in_item, lead_in = False, ""
    for line in lines:
        bullet, text = _BULLET.match(line), " ".join(line.split())
        opens_list = text.rstrip("*_").endswith(":")
        is_heading = opens_list or text.startswith("#")
        if not any(map(str.isalpha, text)):
            in_item = False
        elif bullet:
            found.append(_Line(" ".join(line[bullet.end() :].split()), True, lead_in))
            in_item = True
        elif in_item and (line[0].isspace() or not is_heading):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {text}")
        elif has_list or is_heading:
            found.append(_Line(text, False))
            in_item, lead_in = False, text if opens_list else ""
        else:
            found.append(_Line(text, True, lead_in))
    return found
