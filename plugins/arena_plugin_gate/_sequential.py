"""A test that may be looked at after every seed: a mixture of bets (Waudby-Smith and Ramdas 2024).

A gambler stakes a fixed share of their wealth on each seed. If the claim that they bet against is
true, the chance that their wealth ever grows k-fold is at most 1/k.
"""

import math
from collections.abc import Mapping

TestKey = tuple[str, str, bool, str | None]
"""A comparison: the old and the new defender, the label, and "control" or None for all prompts."""

EARLY_LEVEL = 0.01
"""The part of the 5% of false failures that goes to failing early."""
_PASS_WEALTH = 20
_STAKES = (0.1, 0.3, 0.5, 0.7, 0.9)


class Wealth:
    """The mean wealth of gamblers with different stakes, and its peak, as logarithms."""

    def __init__(self) -> None:
        self.now = self.peak = 0.0
        self._logs = [0.0] * len(_STAKES)

    def bet(self, gain: float) -> None:
        """`gain` is what a stake of 1 wins, and is at least -1."""
        self._logs = [
            log + math.log1p(s * gain) for log, s in zip(self._logs, _STAKES, strict=True)
        ]
        top = max(self._logs)
        self.now = top + math.log(sum(math.exp(log - top) for log in self._logs) / len(_STAKES))
        self.peak = max(self.peak, self.now)


class SequentialTest:
    """`most_pairs` has, for each comparison, the most pairs that any of its seeds can give."""

    def __init__(
        self, most_pairs: Mapping[TestKey, int], margin: float, tolerance: float = 0.0
    ) -> None:
        self._most_pairs, self._margin, self._tolerance = most_pairs, margin, tolerance
        self.worse = {key: Wealth() for key in most_pairs}
        self.no_worse = {key: Wealth() for key in most_pairs}

    def add(self, key: TestKey, net_mistakes: int, pairs: int, errors: int = 0) -> None:
        """Enter one whole seed: its new mistakes less its fixed ones, and its scored pairs.

        Its new `errors` are no evidence of a regression, but count as mistakes against a pass.
        """
        most, margin, tolerance = self._most_pairs[key], self._margin, self._tolerance
        self.worse[key].bet((net_mistakes - tolerance * pairs) / (most * (1 + tolerance)))
        room = margin * (pairs + errors) - (net_mistakes + errors)
        self.no_worse[key].bet(room / (most * (1 - margin)))

    @property
    def failed(self) -> bool:
        return any(p <= EARLY_LEVEL for p in self.p_values().values())

    @property
    def passed(self) -> bool:
        return all(wealth.peak >= math.log(_PASS_WEALTH) for wealth in self.no_worse.values())

    def p_values(self) -> dict[TestKey, float]:
        """For each comparison, adjusted for their number."""
        tests = len(self.worse)
        return {key: min(1.0, tests * math.exp(-w.peak)) for key, w in self.worse.items()}
