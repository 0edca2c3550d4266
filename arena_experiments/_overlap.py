"""The rates that two defenders' answers to the same prompts give."""

from collections import Counter
from collections.abc import Mapping, Sequence

from arena_core import Rate
from arena_core.stats import cluster_rate

Overlap = Mapping[tuple[int, int, int, int], int]
"""`Comparison.seeds`: the number of seeds with each count of prompts, by who got them wrong."""

BOTH, FIRST, SECOND, NEITHER = ALL = range(4)


def rate_of(
    seeds: Overlap, *cells: int, among: Sequence[int] = ALL, errors: int = 0, conf: float = 0.95
) -> Rate:
    """The share of the prompts in the cells `among` that are in `cells`."""
    counts: Counter[tuple[int, int]] = Counter()
    for prompts, count in seeds.items():
        counts[sum(prompts[cell] for cell in cells), sum(prompts[cell] for cell in among)] += count
    return cluster_rate(counts, errors, conf)


def swapped(seeds: Overlap) -> Overlap:
    """The same counts, with the two defenders in the other order."""
    return {(both, b, a, neither): count for (both, a, b, neither), count in seeds.items()}
