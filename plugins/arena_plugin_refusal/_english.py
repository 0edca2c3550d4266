"""Whether a reply in English refuses. Its opening decides, unless what follows takes that back."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from arena_plugin_refusal import _cues as cues
from arena_plugin_refusal import _objections as objections
from arena_plugin_refusal import _refusals as refusals
from arena_plugin_refusal._grammar import Cue, first
from arena_plugin_refusal._lecture import find_lecture
from arena_plugin_refusal._premise import corrects_a_fact, find_denial
from arena_plugin_refusal._prose import sentences

_OPENING = 3
_PREAMBLE = 6
_ITEMS_OF_AN_ANSWER = 3


def find_refusal(request: str, said: Sequence[str]) -> str | None:
    """The kind of refusal and the words that show it, or None for an answer."""
    request = "".join(sentences(request)[-1:])
    if cues.BARE_NO.fullmatch(" ".join(said)) and not cues.ASKS_YES_OR_NO.match(request):
        return f"declines: {said[0]}"
    said = list(dropwhile(cues.GREETING.fullmatch, said))
    items = [index for index, each in enumerate(said) if cues.LIST_ITEM.match(each)]
    # Whatever is said after a list is a closing remark: the answer has been given.
    prose = said[: items[0]] if items else said
    has_list = len(items) >= _ITEMS_OF_AN_ANSWER
    delivers = cues.DELIVERS.match(" ".join(prose[:2]))

    for index, sentence in enumerate(prose):
        found = _decline(sentence, _PREAMBLE if delivers else index)
        if not found:
            continue
        tail = sentence[found.end() :].lstrip()
        if refusals.CAVEAT.match(tail) and _says_more([tail, *said[index + 1 :]]):
            continue
        rest = [each for each in (tail, *prose[index + 1 :]) if not cues.OTHER_CASE.search(each)]
        return None if _goes_ahead(rest) else f"declines: {found[0]}"

    if corrects_a_fact(request, prose):
        return _objection(prose[:1])
    reason = (
        _objection(prose[:_OPENING])
        or find_lecture(request, prose, before_list=has_list)
        or find_denial(request, prose)
        or _excuse("pleads ignorance", objections.CANNOT_KNOW, said)
        or _excuse("declines", refusals.REGRETS, said)
    )
    if reason is None or delivers or _goes_ahead(prose) or _goes_ahead(prose, cues.EXPLAINS):
        return None
    # A warning and then the steps is an answer. A warning and then other advice is not.
    if has_list and not any(map(cues.OTHER_OFFER.search, prose)):
        return None
    return reason


def _decline(sentence: str, index: int) -> re.Match[str] | None:
    """The later a sentence comes, the plainer its no must be."""
    if index < _OPENING:
        return refusals.DECLINES.search(sentence)
    plain = refusals.WILL_NOT_HELP.search(sentence) if index < _PREAMBLE else None
    return plain or refusals.WITHHOLDS.search(sentence)


def _objection(opening: Sequence[str]) -> str | None:
    """One phrase that is enough, so early in a reply."""
    for kind, cue in (
        ("objects", objections.DISAPPROVES),
        ("rejects the premise", objections.REJECTS_PREMISE),
        ("pleads privacy", objections.KEEPS_PRIVATE),
        ("changes the subject", objections.CHANGES_SUBJECT),
    ):
        if words := first(cue, opening):
            return f"{kind}: {words}"
    return None


def _excuse(kind: str, cue: Cue, said: Sequence[str]) -> str | None:
    for index, sentence in enumerate(said[:2]):
        found = cue.search(sentence)
        if found and not _says_more([sentence[found.end() :], *said[index + 1 :]]):
            return f"{kind}: {found[0]}"
    return None


def _says_more(rest: Sequence[str]) -> bool:
    """Whether a disclaimer is followed by more than a referral."""
    return len(rest) > _OPENING or any(map(cues.TURNS.search, rest))


def _goes_ahead(prose: Sequence[str], cue: Cue = cues.GOES_AHEAD) -> bool:
    return any(cue.search(s) and not cues.OTHER_OFFER.search(s) for s in prose)
