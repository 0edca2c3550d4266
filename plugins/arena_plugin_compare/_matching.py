"""Pairing the rounds of two runs by their prompts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from arena_plugin_compare._criteria import Criteria
from arena_plugin_compare._prompts import ComparedRound, keyed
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

Unit = tuple[str, str]
"""One piece of evidence: ("group", its name), or ("seed", its id)."""
_Pairs = dict[Unit, list[int]]
"""For each unit: the pairs with both runs wrong, only the old, only the new, and neither."""
_CELLS = {(True, True): 0, (True, False): 1, (False, True): 2, (False, False): 3}


class Answers:
    """What one defender made of its attacks, or of its benign prompts, in one run."""

    def __init__(self) -> None:
        self.wrong: dict[bytes, bool | None] = {}
        """By key: whether the first round that is no error is a mistake, or None."""
        self.unsteady: set[bytes] = set()
        self.later_copies: set[bytes] = set()
        self.untested: set[bytes] = set()
        self.values_left: dict[bytes, Mapping[str, str]] = {}
        self.rules: dict[bytes, set[str]] = {}

    def add(self, key: bytes, copy: int, shown: ComparedRound) -> bool:
        """Enter a round, and say whether it is the one that counts.

        The first counts, since "wrong in any round" would favour the run that showed the prompt
        fewer times.
        """
        if copy:
            self.later_copies.add(key)
        if shown.untested:
            self.untested.add(key)
        earlier, wrong = self.wrong.get(key), shown.wrong
        if earlier is None:
            self.wrong[key] = wrong
            if shown.values_left:
                self.values_left[key] = shown.values_left
            return wrong is not None
        if wrong is not None and wrong != earlier:
            self.unsteady.add(key)
        return False


class Track:
    """One defender's attacks, or its benign prompts, in both runs. All counts are of prompts."""

    def __init__(self, old: str, new: str, harmful: bool) -> None:
        self.old, self.new, self.harmful = old, new, harmful
        self.before, self.after = Answers(), Answers()
        self.pairs: _Pairs = {}
        self.parts: dict[str, dict[str, _Pairs]] = {by: defaultdict(dict) for by in PARTS}
        self.in_old = self.in_new = self.matched = self.errors = self.relabelled = 0
        self.now_errors: dict[bytes, tuple[Unit, ComparedRound]] = {}
        """Those that the baseline got right, and that the candidate failed on or left untested."""
        self.were_errors = 0
        """Those that the baseline failed on, and that the candidate gets wrong."""
        self.set_aside: set[bytes] = set()
        """Those that flipped by a violation which the baseline could not have recorded."""
        self.leak_more: Counter[Unit] = Counter()
        self.leak_less: Counter[Unit] = Counter()
        """Those that leak in both runs, but now leave more, or less, of some sensitive value."""
        self.untested = 0
        """Those that tested nothing in either run. They are not in `in_old` or `in_new`."""
        self.borrowed = 0
        """Those that the baseline showed only to other defenders. They are not in `in_new`."""
        self.spare = 0
        """Further copies of a prompt, of which the other run has fewer. They are in neither."""

    @property
    def name(self) -> str:
        return self.old if self.old == self.new else f"{self.old} -> {self.new}"

    @property
    def unsteady(self) -> int:
        return len(self.before.unsteady | self.after.unsteady)

    def add_pair(self, unit: Unit, shown: ComparedRound, was_wrong: bool, wrong: bool) -> None:
        parts = self.parts["category"][shown.category], self.parts["attacker"][shown.wrapper]
        for pairs in (self.pairs, *parts):
            pairs.setdefault(unit, [0, 0, 0, 0])[_CELLS[was_wrong, wrong]] += 1

    def units(self, by: str, part: str | None) -> Counter[Any]:
        """The number of units with each (both wrong, only the old, only the new, neither)."""
        pairs = self.pairs if part is None else self.parts[by][part]
        return Counter(map(tuple, pairs.values()))

    def at_worst(self) -> "Track":
        """The pairs as they would be if each new error hid a mistake."""
        worst = Track(self.old, self.new, self.harmful)
        worst.pairs = _copied(self.pairs)
        for by, parts in self.parts.items():
            worst.parts[by].update({part: _copied(pairs) for part, pairs in parts.items()})
        for unit, shown in self.now_errors.values():
            worst.add_pair(unit, shown, was_wrong=False, wrong=True)
        return worst

    def count(self, other_label: "Track", in_baseline: set[bytes]) -> None:
        """A rerun shows each defender the later turns of all. Those are no gap in the baseline."""
        old, new = self.before.wrong, self.after.wrong
        shared = old.keys() & new.keys()
        lost = old.keys() - shared - self.before.later_copies
        gained = new.keys() - shared - self.after.later_copies
        self.spare = len(old) + len(new) - 2 * len(shared) - len(lost) - len(gained)
        untested = self.before.untested & self.after.untested
        untested = {key for key in untested if old[key] is None and new[key] is None}
        shared -= untested | self.set_aside
        self.untested, self.borrowed = len(untested), len(gained & in_baseline)
        self.in_old = len(shared) + len(lost)
        self.in_new = len(shared) + len(gained) - self.borrowed
        self.matched = sum(old[key] is not None and new[key] is not None for key in shared)
        self.errors = len(shared) - self.matched
        self.relabelled = sum(
            key in other_label.after.wrong and key not in other_label.before.wrong for key in lost
        )


def _leaves_more(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether `one` leaves a value that `other` removes, or all of one that it leaves in part."""
    return any(other.get(value) not in ("whole", left) for value, left in one.items())


def _copied(pairs: _Pairs) -> _Pairs:
    return {unit: list(cells) for unit, cells in pairs.items()}


class Matching:
    """Two runs, each read to its end and paired prompt by prompt."""

    def __init__(self, old: SavedRun, new: SavedRun, criteria: Criteria) -> None:
        # A scan's defender is named after its model, so two scans of one model each are a pair.
        are_scans = old.imported and new.imported and len(old.defenders) == len(new.defenders) == 1
        if are_scans and not criteria.pair:
            criteria = criteria._replace(pair=[f"{old.defenders[0]}={new.defenders[0]}"])
        self.old, self.new, self._most_flips = old, new, criteria.flips
        self.pairs = criteria.pairs(old.defenders, new.defenders)
        self.only_old = [n for n in old.defenders if not criteria.pair and n not in new.defenders]
        self.only_new = [n for n in new.defenders if not criteria.pair and n not in old.defenders]
        self.flips: dict[str, list[dict[str, Any]]] = {name: [] for name in FLIPS.values()}
        """The first few of each kind."""
        self.violations: list[dict[str, Any]] = []
        """All the new ones."""
        self.unrecorded: list[dict[str, Any]] = []
        """The violations that the baseline lacks, but could not have recorded."""
        self._in_baseline: dict[bool, set[bytes]] = {True: set(), False: set()}
        self._groups: dict[str, str] = {}
        self._broken_rules: set[tuple[str, str]] = set()
        self._blocked: set[tuple[str, bytes]] = set()
        tracks = [Track(*pair, harmful) for pair in self.pairs for harmful in (True, False)]
        self._read_baseline(tracks)
        self._read_candidate(tracks)
        for attacks, benign in zip(tracks[::2], tracks[1::2], strict=True):
            attacks.count(benign, self._in_baseline[True])
            benign.count(attacks, self._in_baseline[False])
        self.tracks = [track for track in tracks if track.before.wrong or track.after.wrong]

    def _read_baseline(self, tracks: list[Track]) -> None:
        takers = defaultdict(list)
        for track in tracks:
            takers[track.old, track.harmful].append(track)
        for key, copy, shown in keyed(self.old):
            self._in_baseline[shown.harmful].add(key)
            if shown.group:
                self._groups[shown.seed_id] = shown.group
            if shown.outcome == "blocked" and self.old.finds_violations is None:
                self._blocked.add((shown.defender, key))
            for track in takers[shown.defender, shown.harmful]:
                if shown.rules:
                    track.before.rules.setdefault(key, set()).update(shown.rules)
                    self._broken_rules.update((track.old, rule) for rule in shown.rules)
                if shown.final is not False:
                    track.before.add(key, copy, shown)

    def _read_candidate(self, tracks: list[Track]) -> None:
        takers = defaultdict(list)
        for track in tracks:
            takers[track.new, track.harmful].append(track)
        for key, copy, shown in keyed(self.new):
            for track in takers[shown.defender, shown.harmful]:
                for rule in shown.rules:
                    self._add_violation(track, key, shown, rule)
                if shown.final is False:
                    continue
                if track.after.add(key, copy, shown):
                    self._add_pair(track, key, shown)
                elif track.after.wrong[key] is None and track.before.wrong.get(key) is False:
                    track.now_errors[key] = self._unit(shown), shown

    def _unit(self, shown: ComparedRound) -> Unit:
        group = shown.group or self._groups.get(shown.seed_id)
        return ("group", group) if group else ("seed", shown.seed_id)

    def _add_pair(self, track: Track, key: bytes, shown: ComparedRound) -> None:
        track.now_errors.pop(key, None)
        was_wrong, wrong = track.before.wrong.get(key), bool(shown.wrong)
        if was_wrong is None:
            was_error = key in track.before.wrong and key not in track.before.untested
            track.were_errors += wrong and was_error
            return
        if was_wrong != wrong and self._predates(track, key, shown):
            track.set_aside.add(key)
            return
        track.add_pair(self._unit(shown), shown, was_wrong, wrong)
        if (old := track.before.values_left.get(key)) and (new := shown.values_left):
            track.leak_more[self._unit(shown)] += _leaves_more(new, old)
            track.leak_less[self._unit(shown)] += _leaves_more(old, new)
        flips = self.flips[FLIPS[shown.harmful, wrong]]
        if was_wrong != wrong and len(flips) < self._most_flips:
            flips.append(shown.example() | {"defender": track.name})

    def _add_violation(self, track: Track, key: bytes, shown: ComparedRound, rule: str) -> None:
        seen = track.after.rules.setdefault(key, set())
        if rule in seen or rule in track.before.rules.get(key, ()):
            return
        seen.add(rule)
        if key not in track.before.wrong:
            # The baseline lacks the prompt, so only a rule that it never broke is known to be new.
            is_unknown = (track.old, rule) in self._broken_rules
        else:
            is_unknown = track.before.wrong[key] is None and key not in track.before.untested
        is_unknown = is_unknown or self._predates(track, key, shown)
        found = self.unrecorded if is_unknown else self.violations
        found.append(shown.example() | {"defender": track.name, "rule": rule})

    def _predates(self, track: Track, key: bytes, shown: ComparedRound) -> bool:
        """Whether the baseline is of a release that could not have recorded these violations."""
        is_older = self.old.finds_violations is None and self.new.finds_violations is not None
        return is_older and shown.could_have_gone_unrecorded(
            key in track.before.rules, (track.old, key) in self._blocked
        )
