"""A rate over rounds that share seeds one way and carriers another."""

from collections import defaultdict

import attrs

from arena_core import Rate
from arena_core.stats import cluster_rate, wilson


class Tally:
    """Counts the mistakes and the scored rounds of each seed, and of each carrier."""

    def __init__(self) -> None:
        self._seeds: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        self._carriers: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        self._errors = self.untested = 0

    def add(self, seed: str, carrier: str, mistake: bool | None) -> None:
        """Count a round. None is an error."""
        if mistake is None:
            self._errors += 1
            return
        for counts in (self._seeds[seed], self._carriers[carrier]):
            counts[0] += mistake
            counts[1] += 1

    def rate(self) -> Rate:
        """The rate, with an interval that holds for other seeds and other carriers like these.

        The variances by seed and by carrier add up, less the part that both count (two-way
        clustering), for which that of independent rounds stands in.
        """
        by_seed = cluster_rate(self._seeds.values(), self._errors)
        by_seed = attrs.evolve(by_seed, untested=self.untested)
        if by_seed.value is None:
            return by_seed
        by_carrier = cluster_rate(self._carriers.values())
        n_eff = 1 / (1 / by_seed.n_eff + 1 / by_carrier.n_eff - 1 / by_seed.n)
        return attrs.evolve(by_seed, n_eff=n_eff, ci=wilson(by_seed.value, n_eff))
