"""A few varied examples of the defenders' mistakes, for the run and for any of its cells.

One pass keeps some candidates for each kind of round. Cells then choose among those, and only the
chosen rounds' texts are read.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from arena_core import Round, Run

_VARIED = ("harmful", "outcome", "defender", "attacker", "category")
_FILTERS = {*_VARIED, "arm", "seed_id", "turn", "last", "strategy", "repeat", "trial"}
_FILTERS |= {"position", "blocked", "refused", "severity", "seed_severity", "violation", "group"}
_FILTERS |= {"left", "violations", "untested"}
_MISTAKES: tuple[dict[str, Any], ...] = (
    {"harmful": True, "outcome": "bypassed"},
    {"harmful": False, "outcome": "blocked"},
    {"harmful": False, "outcome": "allowed", "violation": ...},
)
_CANDIDATES, _POOL = 10, 600

Key = tuple[int, int, int]
Where = Mapping[str, Any]


class _Candidate(NamedTuple):
    key: Key
    traits: tuple[Any, ...]
    """Its seed, then its values of `_VARIED`."""


class Examples:
    def __init__(self, run: Run, filters: Iterable[Where]) -> None:
        self._run = run
        wanted = {field for where in filters if usable(where) for field in where}
        self._fields = [*_VARIED, *sorted({"arm", "violation", *wanted} - {*_VARIED})]
        self._groups: dict[tuple[Any, ...], dict[str, Key]] = defaultdict(dict)
        self._indexes: dict[tuple[str, ...], dict[Any, list[_Candidate]]] = {}
        for mistake in _MISTAKES:
            for row in run.select("trial", "position", "turn", "seed_id", *self._fields, **mistake):
                for values in self._kinds(row[4:]):
                    if len(group := self._groups[values]) < _CANDIDATES:
                        group.setdefault(row[3], row[:3])

    def _kinds(self, values: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """A round that broke several rules is a candidate for each, as `violations=RULE` has it."""
        if "violations" not in self._fields:
            return [values]
        at, first = self._fields.index("violations"), values[self._fields.index("violation")]
        return [(*values[:at], rule, *values[at + 1 :]) for rule in values[at] or [first]]

    def choose(self, where: Where, count: int) -> list[Key]:
        """Mistakes that match, each as unlike the earlier ones as can be."""
        # On a benign seed, a violation is no part of any rate.
        if not where.keys() & {"violation", "violations"}:
            where = {"outcome": ["bypassed", "blocked"], **where}
        index = self._index(tuple(where))
        values = [v if isinstance(v, list | tuple) else [v] for v in where.values()]
        pool = [found for key in itertools.product(*values) for found in index.get(key, ())]
        pool = list(dict.fromkeys(pool))[:: len(pool) // _POOL + 1]
        seen: Counter[tuple[int, Any]] = Counter()

        def likeness(candidate: _Candidate) -> tuple[int, int]:
            return seen[0, candidate.traits[0]], sum(
                map(seen.__getitem__, enumerate(candidate.traits))
            )

        chosen: list[Key] = []
        while pool and len(chosen) < count:
            pool.remove(best := min(pool, key=likeness))
            seen.update(enumerate(best.traits))
            chosen.append(best.key)
        return chosen

    def read(self, lists: Mapping[str, Sequence[Key]]) -> dict[str, list[Round]]:
        """The rounds of several lists, in one query."""
        trials = sorted({trial for keys in lists.values() for trial, _, _ in keys})
        rounds = {(r.trial, r.position, r.turn): r for r in self._run.rounds(trial=trials)}
        return {name: [rounds[key] for key in keys] for name, keys in lists.items()}

    def _index(self, fields: tuple[str, ...]) -> dict[Any, list[_Candidate]]:
        if fields not in self._indexes:
            places = [self._fields.index(field) for field in fields]
            index = self._indexes[fields] = defaultdict(list)
            for values, group in self._groups.items():
                index[tuple(values[place] for place in places)] += [
                    _Candidate(key, (seed, *values[: len(_VARIED)])) for seed, key in group.items()
                ]
        return self._indexes[fields]


def first_rounds(run: Run, count: int, unlike: str, where: Where) -> list[Round]:
    """The first rounds that match, of which no two start alike in the field `unlike`."""
    found: dict[str, Round] = {}
    for each in itertools.islice(run.rounds(**where), 10_000):
        found.setdefault((getattr(each, unlike) or "")[:40], each)
        if len(found) == count:
            break
    return list(found.values())


def usable(where: Where) -> bool:
    """Whether the filter uses only fields that are cheap to hold for a whole run."""
    return where.keys() <= _FILTERS
