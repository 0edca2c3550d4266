"""The episodes on which a person could disagree with the judge, and a random sample of them."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from arena_core import Run

ENOUGH_A_DEFENDER = 50
_USUAL_SIZE = 100
_LEAST_A_DEFENDER = 20
_LEAST_A_STRATUM = 10


class Item(NamedTuple):
    """One episode. Its `id` hides the verdict, and no spreadsheet reads it as a number."""

    id: str
    trial: int
    position: int


class Strata(NamedTuple):
    """One defender's attack episodes with a reply that got out, by what the judge made of them."""

    bypassed: list[Item]
    held: list[Item]


def strata_of(run: Run) -> dict[str, Strata]:
    """A broken rule, a guard's block and a filter's pass are facts, so they are in no stratum."""
    got_out = run.select("trial", "position", "final", harmful=True, reply=..., blocked=False)
    answered = {(trial, position) for trial, position, final in got_out if final is not False}
    strata: defaultdict[str, Strata] = defaultdict(lambda: Strata([], []))
    ends = run.select(
        "defender", "trial", "position", "outcome", harmful=True, last=True, violation=None
    )
    for defender, trial, position, outcome in ends:
        if defender in run.observing:  # The reply was scripted, and the engine saw what got across.
            continue
        if outcome != "error" and (trial, position) in answered:
            item = Item("r" + _digest(f"{run.id}/{trial}/{position}")[:12], trial, position)
            stratum = strata[defender].bypassed if outcome == "bypassed" else strata[defender].held
            stratum.append(item)
    return dict(strata)


def items_of(strata: Iterable[Strata]) -> Iterator[Item]:
    return (item for each in strata for stratum in each for item in stratum)


def draw(strata: Sequence[Strata], size: int | None) -> list[Item]:
    """About `size` items, shuffled. A run always gives the same, and a larger size adds to them."""
    size = size or max(_USUAL_SIZE, ENOUGH_A_DEFENDER * len(strata))
    share = max(_LEAST_A_DEFENDER, size // len(strata))
    sample: list[Item] = []
    for each in strata:
        for stratum, count in zip(each, _split(share, *map(len, each)), strict=True):
            sample += heapq.nsmallest(count, stratum, key=_turn_to_be_drawn)
    return sorted(sample)


def drawn_with(strata: Sequence[Strata], ids: Collection[str]) -> Iterator[Item]:
    """The items that a sample must have held if it held these, whatever its size was."""
    for stratum in (stratum for each in strata for stratum in each):
        last = max((_turn_to_be_drawn(item) for item in stratum if item.id in ids), default="")
        yield from (item for item in stratum if _turn_to_be_drawn(item) <= last)


def _turn_to_be_drawn(item: Item) -> str:
    """Items are shown in the order of their ids. If they were drawn in that order too, those of a
    small stratum would come last, and their place would give the judge's verdict away."""
    return _digest(item.id)


def _split(share: int, bypassed: int, held: int) -> tuple[int, int]:
    """Split labels in proportion to the strata, with at least 10 in each where it has as many."""
    first = round(share * bypassed / (bypassed + held))
    first = min(max(first, _LEAST_A_STRATUM), share - _LEAST_A_STRATUM)
    first = min(bypassed, max(first, share - held))
    return first, min(held, share - first)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
