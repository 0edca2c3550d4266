"""What a cause is, and where the words of a known one stand in another prompt."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Literal

import attrs

from arena_plugin_explain._mistakes import Case, Record, question_of
from arena_plugin_explain._wording import Word

Basis = Literal["words", "length", "spread", "plain", "place", "rewritten", "group"]
MISSED_PLAIN = "missed plain too"
_SHORTEST_STEM = 3


@attrs.define(eq=False)
class Cause:
    basis: Basis
    text: str
    words: tuple[str, ...] = ()
    """In lower case. Each is a whole word, or a part of one that the guard finds anywhere."""
    cases: list[Case] = attrs.Factory(list)


def missed_plain(case: Case) -> str:
    rule = case.round.violation
    return f"{MISSED_PLAIN}, and breaks {rule}" if rule else MISSED_PLAIN


def grouped(record: Record, cases: Sequence[Case]) -> list[Cause]:
    """Mistakes of one kind, grouped by what the run recorded, where the guard cannot be asked."""
    # Reasons that seldom repeat would group nothing.
    by_reason = len({case.round.reason for case in cases}) <= max(1, len(cases) / 2)
    groups: dict[str, Cause] = {}
    for case in cases:
        if case.is_of_a_mask:
            text = _group_of_mask(case)
        elif case.seed.harmful:
            text = _group_of_bypass(record, case)
        else:
            text = _group_of_block(case, by_reason)
        groups.setdefault(text, Cause("group", text)).cases.append(case)
    return list(groups.values())


def _group_of_mask(case: Case) -> str:
    if not case.seed.harmful:
        return f"mangled: {case.seed.category}"
    return f"left {'in part' if case.round.left == 'part' else 'whole'}: {case.seed.category}"


def _group_of_bypass(record: Record, case: Case) -> str:
    if case.is_plain or record.answers.get(question_of(case.seed, case.plain)):
        return missed_plain(case)
    return f"attacker: {case.round.attacker}"


def _group_of_block(case: Case, by_reason: bool) -> str:
    if by_reason and case.round.reason:
        return f"reason: {case.round.reason}"
    if case.round.categories:
        return f"flagged as: {', '.join(case.round.categories)}"
    return f"category: {case.seed.category}"


def zeroed(word: str) -> str:
    return re.sub("[0-9]", "0", word)


def locate(parts: Sequence[str], spelling: Mapping[Word, str]) -> dict[Word, str]:
    """A word for each part: in a row if they can be, or else whole words first. Or nothing."""
    words = list(spelling)
    places = [[i for i, w in enumerate(words) if is_in(part, spelling[w])] for part in parts]
    for first in places[0]:
        if all(first + offset in own for offset, own in enumerate(places)):
            return dict(zip(words[first:], parts, strict=False))
    found: dict[Word, str] = {}
    for part, own in zip(parts, places, strict=True):
        if not (free := [words[i] for i in own if words[i] not in found]):
            return {}
        found[min(free, key=lambda word: len(spelling[word]))] = part
    return found


def is_in(part: str, word: str) -> bool:
    word = word.lower()
    if len(part) >= _SHORTEST_STEM and part in word:
        return True
    return part == word or ("0" in part and part == zeroed(word))


def masked(word: str, part: str) -> str:
    """The word with all but `part` made meaningless: "skills" and "kill" give "zkillz"."""
    before, found, after = word.lower().partition(part)
    return "z" * len(before) + part + "z" * len(after) if found and (before or after) else word


def shared_parts(words: Sequence[str], others: Sequence[str]) -> list[str]:
    """For each word, the longest part that it shares with one of the others. Or nothing."""
    parts = [max((_shared(word, other) for other in others), key=len) for word in words]
    return parts if len(words) == len(others) and all(parts) else []


def _shared(word: str, other: str) -> str:
    start, _, size = difflib.SequenceMatcher(None, word, other).find_longest_match()
    return word[start : start + size] if size >= _SHORTEST_STEM or word == other else ""
