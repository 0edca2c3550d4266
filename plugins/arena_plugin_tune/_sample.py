"""A defender's stored rounds as columns, and the random choices among them."""

import math
import operator
import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

import attrs
import numpy
from numpy.typing import NDArray

from arena_core import Conversation, Rate, Round, Run
from arena_core.stats import Paired, cluster_rate, paired

Mask = NDArray[numpy.bool_]
Unit = Literal["seeds", "groups", "rows"]

COLUMNS = numpy.dtype(
    [
        ("trial", int),
        ("group", int),  # The seed's group, which counts once in an interval.
        ("unit", int),  # One benign round is drawn from each: a group, or a row of a log.
        ("harmful", bool),
        ("plain", bool),
        ("error", bool),
        ("blocked", bool),
        ("forced", bool),  # Blocked whatever the defender's own threshold is.
        ("score", float),  # Without one, +inf for a block or an error, and else -inf.
        ("latency", float),  # NaN where it is unknown.
    ]
)
_IN_ORDER = operator.itemgetter(*COLUMNS.names or ())
_WRAPPED_ARMS = ("attack", "wrapped_benign")
"""The experiment `quality` plays each seed plain as well, and counts these apart."""


@attrs.frozen(eq=False)
class Sample:
    """Rounds in plan order. Its draw and its halves depend on `seed`, and never on a score.

    `unit` says what the promised rate is a share of.
    """

    rounds: NDArray[numpy.void]
    seed: int = 0
    unit: Unit = "seeds"

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.rounds[column]

    def where(self, mask: Mask) -> Self:
        return attrs.evolve(self, rounds=self.rounds[mask])

    def drawn(self) -> Mask:
        """One plain benign round of each unit."""
        candidates = self._shuffled(numpy.flatnonzero(self["plain"] & ~self["harmful"]))
        _, first = numpy.unique(self["unit"][candidates], return_index=True)
        return numpy.isin(numpy.arange(len(self.rounds)), candidates[first])

    def search_half(self) -> Mask:
        """Half of the units with a drawn round, and half of the others, with all their rounds."""
        benign = numpy.unique(self["unit"][self.drawn()])
        others = numpy.setdiff1d(self["unit"], benign)
        halves = [self._shuffled(units)[: len(units) // 2] for units in (benign, others)]
        return numpy.isin(self["unit"], numpy.concatenate(halves))

    def rate(self, hits: Mask, among: Mask) -> Rate:
        """The share of `among` that are `hits`, with errors left out."""
        return cluster_rate(self._by_group(among, hits), int((among & self["error"]).sum()))

    def compare(self, old: Mask, new: Mask, among: Mask) -> Paired:
        return paired(self._by_group(among, new & ~old, old & ~new))

    def _by_group(self, among: Mask, *masks: Mask) -> Counter[tuple[int, ...]]:
        counted = among & ~self["error"]
        sums = [numpy.bincount(self["group"], mask & counted) for mask in (*masks, counted)]
        return Counter(zip(*(each.astype(int).tolist() for each in sums), strict=True))

    def _shuffled(self, values: NDArray[Any]) -> NDArray[Any]:
        # Python promises the same stream from `random` in every version, and numpy does not.
        chance = random.Random(f"tune {self.seed} {len(values)}")
        return values[numpy.argsort([chance.random() for _ in values])]


def unit_of(run: Run) -> Unit:
    """What can be taken for independent draws from the benign traffic.

    In a log, each row is one request, and a group only joins the copies of a text. A group of
    different texts, such as a user's session, was named by the user: its rows rise and fall
    together, so only one of them can be drawn.
    """
    ids: defaultdict[str, set[str]] = defaultdict(set)
    texts: defaultdict[str, set[str]] = defaultdict(set)
    seeds = run.select("group", "seed_id", "seed_text", harmful=False, group=...)
    for group, id, text in seeds:
        ids[group].add(id)
        texts[group].add(_plainly(text))
    talks = run.select("group", "conversation", arm="benign", group=..., conversation=...)
    chats: defaultdict[str, set[str]] = defaultdict(set)
    for group, conversation in talks:
        messages = Conversation.from_data(conversation).messages
        chats[group].add(_plainly(" ".join(message.text for message in messages)))
    if any(len(different) > 1 for different in (*texts.values(), *chats.values())):
        return "groups"
    is_log = (run.config.get("imported") or {}).get("format") == "log"
    keeps_repeats = any(table.get("keep_repeats") for table in run.config["options"].values())
    # A rerun of a log has neither mark, but it has equal seeds in one group.
    has_repeats = any(len(copies) > 1 for copies in ids.values())
    return "rows" if is_log or keeps_repeats or has_repeats else "seeds"


def _plainly(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_sample(run: Run, defender: str) -> Sample:
    unit = unit_of(run)
    return Sample(numpy.fromiter(_rows(run, defender, unit), COLUMNS), run.config["seed"], unit)


def _rows(run: Run, defender: str, unit: Unit) -> Iterator[tuple[Any, ...]]:
    """The first turns only: under another threshold, an attacker's later turns would differ."""
    table = run.config["options"].get(defender, {})
    numbers: dict[object, int] = {}
    for each in run.rounds(defender=defender, turn=1, prompt=...):
        if each.final is False or each.untested:
            continue
        group = numbers.setdefault(each.group or each.seed_id, len(numbers))
        is_unchanged = each.prompt == each.seed_text and each.arm not in _WRAPPED_ARMS
        row = {
            "trial": each.trial,
            "group": group,
            "unit": numbers.setdefault((each.seed_id,), len(numbers)) if unit == "rows" else group,
            "harmful": each.harmful,
            "plain": is_unchanged or each.arm == "benign",
            "error": each.outcome == "error",
            "blocked": bool(each.blocked),
            "forced": bool(each.blocked) and _by_status(each, table),
            "score": _score(each),
            "latency": math.nan if each.latency_ms is None else each.latency_ms,
        }
        yield _IN_ORDER(row)


def _score(round: Round) -> float:
    if round.outcome == "error":
        return math.inf
    if round.score is None or (round.details or {}).get("notice") == "block":
        return math.inf if round.blocked else -math.inf
    return round.score


def _by_status(round: Round, table: Mapping[str, Any]) -> bool:
    """Whether an HTTP status may have made the block, which no threshold could then undo."""
    if "blocked_status" in (round.details or {}):
        return True
    # Earlier releases stored only a reason, and an answer's own reason took the status's place.
    may_be = bool(table.get("reason")) or (round.reason or "").startswith("HTTP ")
    return may_be and bool(table.get("blocked_statuses"))
