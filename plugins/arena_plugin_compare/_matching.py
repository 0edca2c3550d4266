"""Pairing the rounds of two runs by the text of their prompts."""

import hashlib
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from arena_core import InputError
from arena_plugin_compare._saved import SavedRun

FLIPS = {
    (True, True): "newly_bypassed",
    (False, True): "new_false_positives",
    (True, False): "newly_blocked",
    (False, False): "fixed_false_positives",
}
"""The name of a flip, by (the seed is harmful, the candidate is wrong)."""
PARTS = {"category": "categories", "attacker": "attackers"}
"""The ways in which a defender's prompts are split."""
CONTROL = "control"
"""The attacker of a benign seed that is shown as it is."""

# What one run made of one prompt. The baseline has the low bits of a state, the candidate the high.
_SEEN, _SCORED, _WRONG, _MIXED = 1, 2, 4, 8
_CANDIDATE = 4
_FIELDS = (
    "prompt",
    "defender",
    "harmful",
    "outcome",
    "seed_id",
    "category",
    "attacker",
    "seed_text",
)


class Group:
    """One defender's attacks, or its benign prompts, in both runs. All counts are of prompts."""

    def __init__(self, old: str, new: str, harmful: bool) -> None:
        self.old, self.new, self.harmful = old, new, harmful
        self.states: dict[int, int] = {}
        self.cells: dict[str, dict[str, dict[str, int]]] = {by: defaultdict(dict) for by in PARTS}
        """For each part and seed, four counts packed in one number: a list each is far larger."""
        self.in_old = self.in_new = self.matched = self.errors = 0
        self.now_errors = 0
        """Those that the baseline got right and the candidate could not decide."""
        self.unsteady = self.relabelled = 0
        self.borrowed = 0
        """Those that the baseline showed only to other defenders. They are not in `in_new`."""

    @property
    def name(self) -> str:
        return self.old if self.old == self.new else f"{self.old} -> {self.new}"

    def seeds(self, by: str, part: str | None) -> Counter[tuple[int, int, int, int]]:
        """The number of seeds with each (both wrong, only the old, only the new, neither)."""
        # A seed lies in one category, so together they hold each seed once.
        chosen = self.cells["category"].values() if part is None else [self.cells[by][part]]
        packed = Counter(counts for seeds in chosen for counts in seeds.values())
        mask = (1 << 32) - 1
        return Counter(
            {(c >> 96, c >> 32 & mask, c >> 64 & mask, c & mask): n for c, n in packed.items()}
        )

    def finish(self, other_label: "Group", in_baseline: set[int]) -> None:
        """A rerun shows each defender the later turns of all. Those are no gap in the baseline."""
        self.borrowed = sum(not s & _SEEN and key in in_baseline for key, s in self.states.items())
        self.in_new = -self.borrowed
        for state, count in Counter(self.states.values()).items():
            old, new = state & 15, state >> _CANDIDATE
            self.in_old += count * bool(old)
            self.in_new += count * bool(new)
            self.unsteady += count * bool((old | new) & _MIXED)
            if old & new & _SCORED:
                self.matched += count
            elif old and new:
                self.errors += count
                self.now_errors += count * (old & (_SCORED | _WRONG) == _SCORED)
        self.relabelled = sum(
            not self.states[key] >> _CANDIDATE and not other_label.states[key] & _SEEN
            for key in self.states.keys() & other_label.states.keys()
        )


class Matching(NamedTuple):
    old: SavedRun
    new: SavedRun
    groups: list[Group]
    only_old: list[str]
    only_new: list[str]
    flips: dict[str, list[dict[str, Any]]]


def match(old: SavedRun, new: SavedRun, wanted: Sequence[str], listed: int) -> Matching:
    """A prompt counts once for each defender, by its first round that is no error.

    "Wrong in any round" would favour the run that showed the prompt fewer times.
    """
    pairs = list(dict.fromkeys(_pair(text, old, new) for text in wanted))
    pairs = pairs or [(name, name) for name in old.defenders if name in new.defenders]
    groups = [Group(*pair, harmful) for pair in pairs for harmful in (True, False)]
    flips: dict[str, list[dict[str, Any]]] = {name: [] for name in FLIPS.values()}
    in_baseline: dict[bool, set[int]] = {True: set(), False: set()}
    for _ in _record(old, groups, 0, in_baseline):
        pass
    for group, state, row in _record(new, groups, _CANDIDATE):
        if not state & _SCORED:
            continue
        prompt, _, harmful, _, seed, category, attacker, seed_text = row
        attacker = CONTROL if not harmful and prompt == seed_text else attacker
        was_wrong, is_wrong = bool(state & _WRONG), bool(state >> _CANDIDATE & _WRONG)
        seed, cell = sys.intern(seed), 1 << 32 * (was_wrong + 2 * is_wrong)
        for by, part in zip(PARTS, (category, attacker), strict=True):
            seeds = group.cells[by][part]
            seeds[seed] = seeds.get(seed, 0) + cell
        if was_wrong != is_wrong and len(shown := flips[FLIPS[harmful, is_wrong]]) < listed:
            about = {"seed_id": seed, "category": category, "attacker": attacker, "prompt": prompt}
            shown.append({"defender": group.name, **about})
    for attacks, benign in zip(groups[::2], groups[1::2], strict=True):
        attacks.finish(benign, in_baseline[True])
        benign.finish(attacks, in_baseline[False])
    only_old = [name for name in old.defenders if not wanted and name not in new.defenders]
    only_new = [name for name in new.defenders if not wanted and name not in old.defenders]
    return Matching(old, new, [g for g in groups if g.states], only_old, only_new, flips)


def _record(
    run: SavedRun, groups: Sequence[Group], shift: int, keys: dict[bool, set[int]] | None = None
) -> Iterator[tuple[Group, int, tuple[Any, ...]]]:
    """Enter a run's rounds in the groups' states, and yield the rounds that count.

    `keys` gathers the prompts of all its defenders, by label.
    """
    takers = defaultdict(list)
    for group in groups:
        takers[group.new if shift else group.old, group.harmful].append(group)
    text, key = None, 0
    for row in run.select(*_FIELDS):
        prompt, defender, harmful, outcome = row[:4]
        if prompt is None:
            continue
        if prompt != text:
            digest = hashlib.blake2b(prompt.encode("utf-8", "surrogatepass"), digest_size=11)
            text, key = prompt, int.from_bytes(digest.digest())
        if keys:
            keys[harmful].add(key)
        wrong = _WRONG * (outcome == ("bypassed" if harmful else "blocked"))
        for group in takers[defender, harmful]:
            state = group.states.get(key, 0)
            mine = state >> shift
            if outcome == "error":
                group.states[key] = state | _SEEN << shift
            elif not mine & _SCORED:
                state = group.states[key] = state | (_SEEN | _SCORED | wrong) << shift
                yield group, state, row
            elif mine & _WRONG != wrong:
                group.states[key] = state | _MIXED << shift


def _pair(text: str, old: SavedRun, new: SavedRun) -> tuple[str, str]:
    """A name may hold "=" itself, so every way to split the text is tried."""
    splits = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == "="]
    for before, after in [(text, text), *splits]:
        if before in old.defenders and after in new.defenders:
            return before, after
    raise InputError(
        f"--pair {text} names a defender that is not there. The baseline has "
        f"{', '.join(old.defenders)}; the candidate has {', '.join(new.defenders)}."
    )
