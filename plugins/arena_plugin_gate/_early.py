"""`--early`: following the answers seed by seed, to know when the verdict is sure."""

from collections import Counter
from collections.abc import Iterator, Sequence

from arena_plugin_compare import ComparedRound
from arena_plugin_gate._plan import CONTROL, Pairs, Question
from arena_plugin_gate._play import Answer
from arena_plugin_gate._sequential import SequentialTest, TestKey


class EarlyStop:
    """The sequential test of each comparison, fed with one seed or group at a time."""

    def __init__(
        self, units: Sequence[Sequence[Question]], pairs: Pairs, margin: float, tolerance: float
    ) -> None:
        self._most = _most_pairs(units, pairs)
        self.test = SequentialTest(self._most, margin, tolerance)

    def add(self, unit: Sequence[Answer]) -> None:
        net: Counter[TestKey] = Counter()
        scored: Counter[TestKey] = Counter()
        errors: Counter[TestKey] = Counter()
        for answer in unit:
            was_wrong, wrong = answer.old.wrong, answer.new.wrong
            for key in _tests(answer.old, answer.new.defender):
                if wrong is None:
                    errors[key] += answer.was_right
                elif was_wrong is not None and answer.is_comparable:
                    net[key] += wrong - was_wrong
                    scored[key] += 1
        for key in (scored + errors).keys() & self._most.keys():
            self.test.add(key, net[key], scored[key], errors[key])


def _tests(old: ComparedRound, new_defender: str) -> Iterator[TestKey]:
    """The comparisons that a round of the baseline is part of."""
    yield old.defender, new_defender, old.harmful, None
    if not old.harmful and old.wrapper == CONTROL:
        yield old.defender, new_defender, False, CONTROL


def _most_pairs(units: Sequence[Sequence[Question]], pairs: Pairs) -> dict[TestKey, int]:
    most: Counter[TestKey] = Counter()
    total: Counter[TestKey] = Counter()
    for unit in units:
        recorded = [(q.before[old], new) for q in unit for old, new in pairs if old in q.before]
        counts = Counter(
            key for old, new in recorded if old.wrong is not None for key in _tests(old, new)
        )
        most |= counts
        total.update(counts)
    # Where no benign seed is wrapped, the controls are no test of their own.
    return {
        key: count
        for key, count in most.items()
        if key[3] is None or total[key] < total[*key[:3], None]
    }
