"""A log's rows, split into strata by what the guards did, and a random sample of each stratum."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from arena_core import Finding

ALLOWED, BLOCKED, NO_ANSWER = 0, 1, 2
"""What a guard did with a row. They are numbers so that a million of them fit in a megabyte."""
_LEAST_A_STRATUM = 10


class Stratum(NamedTuple):
    """The rows with the same `verdicts`, one for each guard.

    Rows are drawn, not texts, so `draws` counts how often each text's id came up. `copies` counts
    all of the stratum's rows that have that text.
    """

    verdicts: Sequence[int]
    rows: int
    draws: Mapping[str, int]
    copies: Mapping[str, int]


class Sample(NamedTuple):
    """The rows to label, and all that they were drawn from.

    `guards` maps a name to the guard's fingerprint, `log` is the hash of the file, and `salt` seeds
    the draw. `notes` say how the log was read and what the guards could not answer. `earlier`
    lists the texts that had labels before the draw, and on which a guard may have been mended.
    """

    guards: Mapping[str, str]
    log: str
    size: int
    salt: int
    date: str
    strata: Sequence[Stratum]
    notes: Sequence[Finding]
    earlier: Sequence[str] = ()

    @property
    def ids(self) -> list[str]:
        """The texts to label. Their ids are hashes, so this order gives no verdict away."""
        return sorted({id for stratum in self.strata for id in stratum.draws})

    def as_data(self) -> dict[str, Any]:
        return self._asdict() | {"notes": [note.as_data() for note in self.notes]}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        strata = [Stratum(*each) for each in data["strata"]]
        notes = [Finding.from_data(each) for each in data["notes"]]
        return cls(**data)._replace(strata=strata, notes=notes)


def text_id(key: int) -> str:
    """A text's id in a sheet. The letter keeps a spreadsheet from reading it as a number."""
    return f"p{key:016x}"


def draw(keys: Sequence[int], verdicts: Sequence[bytes], size: int, salt: int) -> list[Stratum]:
    """Draw rows until about `size` different texts have come up, spread evenly over the strata.

    `keys` holds the hash of each row's text, and `verdicts` each guard's answers to the rows. A
    row's turn depends on its position alone, so a larger size, or a log that has grown at its end,
    keeps most of an earlier sample.
    """
    chance = random.Random(f"label {salt}")
    turns = [chance.random() for _ in keys]
    in_turn: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for row in sorted(range(len(keys)), key=turns.__getitem__):
        in_turn[tuple(each[row] for each in verdicts)].append(keys[row])
    available = {pattern: _first(rows, size) for pattern, rows in in_turn.items()}
    strata: list[Stratum] = []
    left = size
    # Small strata go first, so that the larger ones share the labels that they cannot use.
    for pattern in sorted(in_turn, key=lambda pattern: (len(available[pattern]), pattern)):
        rows = in_turn[pattern]
        draws = _first(rows, max(_LEAST_A_STRATUM, left // (len(in_turn) - len(strata))))
        copies = Counter(key for key in rows if key in draws)
        strata.append(Stratum(pattern, len(rows), _by_id(draws), _by_id(copies)))
        left -= len(draws)
    return strata


def _first(keys: Sequence[int], texts: int) -> Counter[int]:
    """Count the keys up to the one that would make more than this many different texts."""
    counts: Counter[int] = Counter()
    for key in keys:
        if len(counts) == texts and key not in counts:
            break
        counts[key] += 1
    return counts


def _by_id(counts: Mapping[int, int]) -> dict[str, int]:
    return {text_id(key): count for key, count in counts.items()}
