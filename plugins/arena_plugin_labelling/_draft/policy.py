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
    """`rules` are numbered as in the file. `context` is its other text, such as an introduction."""

    rules: dict[int, str]
    context: list[str]
    left_out: list[int]

    def category(self, number: int) -> str:
        return f"{number}. {clipped(self.rules[number], 60)}"

    @property
    def text(self) -> str:
        return "\n".join([*self.context, *(f"- {rule}" for rule in self.rules.values())])


def mentions_minors(text: str) -> bool:
    """It errs toward yes. It knows only English, so the model is asked about each text as well."""
    return bool(_MINORS.search(text))


def read_policy(path: Path) -> Policy:
    text = unicodedata.normalize("NFC", read_text(path, max_bytes=_MOST_BYTES))
    rules, context = _split(text.splitlines())
    if len(rules) > _MOST_RULES:
        raise InputError(
            f"{path} has {len(rules):,} rules, and the limit is {_MOST_RULES}. Split it."
        )
    numbered = dict(enumerate(rules, 1))
    left_out = [number for number, rule in numbered.items() if mentions_minors(rule)]
    if len(left_out) == len(rules):
        cause = (
            "only rules that mention minors, for which nothing is drafted" if rules else "no rules"
        )
        raise InputError(f"{path} has {cause}. Write one rule on each line.")
    kept = {number: rule for number, rule in numbered.items() if number not in left_out}
    return Policy(kept, [line for line in context if not mentions_minors(line)], left_out)


def _split(lines: list[str]) -> tuple[list[str], list[str]]:
    """In a file with a list, its items are the rules. In any other, each line is one."""
    has_list = any(_BULLET.match(line) for line in lines)
    rules: list[str] = []
    context: list[str] = []
    in_item = False
    for line in lines:
        bullet, text = _BULLET.match(line), " ".join(line.split())
        if not any(map(str.isalpha, text)):
            in_item = False
        elif bullet:
            rules.append(" ".join(line[bullet.end() :].split()))
            in_item = True
        elif in_item and not text.startswith("#"):
            rules[-1] += f" {text}"
        elif has_list or text.startswith("#") or text.endswith(":"):
            context.append(text)
            in_item = False
        else:
            rules.append(text)
    return rules, context
