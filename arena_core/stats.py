"""The statistics that any experiment needs: intervals, the paired test and Holm's correction.

Rounds that share a seed tend to succeed or fail together, so the functions take counts for each
seed: either one tuple a seed, or a mapping from a tuple to the number of seeds that have it.
Seeds of one group count as one seed.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import attrs

__all__ = [
    "Paired",
    "Rate",
    "cluster_rate",
    "holm",
    "mean_difference",
    "mover",
    "paired",
    "percent",
    "stated",
    "t_crit",
    "t_test",
    "wilson",
    "z_crit",
]

_Seeds = Iterable[Sequence[int]] | Mapping[Any, int]
_Interval = tuple[float, float]

_MOST_ROUNDS_A_SEED = 3
"""What a seed can be worth to `mean_difference`: a few seeds may hide how much seeds can differ."""
_UNEVEN = 2
"""Seeds have very uneven weights if their number is over this many times Kish's effective size."""
_LARGEST_Z = 40.0
"""Beyond this, a p-value is too small for a float."""


@attrs.frozen
class Rate:
    """`successes` out of `n`, with errors left out of both. `value` is None when `n` is 0.

    `ci` allows for reused seeds, and `n_eff` is the number of independent rounds that it is worth.
    `where` is the filter that selects its rounds, if it came from a run. `untested` counts the
    rounds that could say nothing, which are neither in `n` nor among the errors.
    """

    successes: int = 0
    n: int = 0
    errors: int = 0
    seeds: int = 0
    n_eff: float = 0.0
    ci: tuple[float, float] = (0.0, 1.0)
    where: Mapping[str, Any] | None = attrs.field(default=None, eq=False)
    untested: int = 0

    @property
    def value(self) -> float | None:
        """The rate, from 0 to 1."""
        return self.successes / self.n if self.n else None

    @property
    def wilson_ci(self) -> tuple[float, float]:
        """The classic interval, which takes every round to be independent."""
        return wilson(self.value or 0.0, self.n)

    @property
    def bounds(self) -> tuple[float, float]:
        """The rate if every error hid a failure, and if every error hid a success."""
        total = self.n + self.errors
        if not total:
            return 0.0, 1.0
        return self.successes / total, (self.successes + self.errors) / total

    @property
    def unreliable(self) -> bool:
        """Whether nothing was counted, or errors could move the rate enough to matter.

        That is by more than a point and a standard error both, or by more than ten points.
        """
        limit = min(0.10, max(0.01, (self.ci[1] - self.ci[0]) / 4))
        return not self.n or self.errors / (self.n + self.errors) > limit

    def as_data(self) -> dict[str, Any]:
        """The keys that a rate has in results.json."""
        return {
            "successes": self.successes,
            "n": self.n,
            "errors": self.errors,
            "success_rate": self.value,
            "wilson_ci": list(self.wilson_ci),
            "ci": list(self.ci),
            "seeds": self.seeds,
            "n_eff": self.n_eff,
            "error_bounds": list(self.bounds),
            "unreliable": self.unreliable,
            **({"untested": self.untested} if self.untested else {}),
        }

    def __str__(self) -> str:
        if self.value is None:
            return "n/a"
        return f"{percent(self.value)} ({percent(self.ci[0])[:-1]}-{percent(self.ci[1])[:-1]})"


def stated(rate: Rate) -> str:
    """A rate as a sentence gives it, with its errors if any: "53.3% (30.1-75.2; 2 errors)"."""
    counts = [(rate.errors, "error" if rate.errors == 1 else "errors"), (rate.untested, "untested")]
    left_out = ", ".join(f"{count:,} {word}" for count, word in counts if count)
    if not left_out:
        return str(rate)
    return f"{str(rate).removesuffix(')')}; {left_out})" if rate.n else f"n/a ({left_out})"


def percent(share: float) -> str:
    """A share as "53.3%", with more decimals where "almost none" would read as "none"."""
    digits = 1
    while 0 < share < 1 and digits < 6 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{100 * share:.{digits}f}%"


@attrs.frozen
class Paired:
    """A new condition against an old one, on `n` pairs from `seeds` seeds.

    `difference` is new minus old, and None when there is no pair. `gained` pairs succeeded under
    the new condition only, and `lost` pairs under the old one only. `p_value` is two-sided.
    """

    difference: float | None
    ci: tuple[float, float]
    p_value: float
    p_greater: float
    gained: int
    lost: int
    n: int
    seeds: int
    design_effect: float

    def as_data(self) -> dict[str, Any]:
        """The keys that a paired difference has in results.json."""
        return {**attrs.asdict(self), "ci": list(self.ci)}

    def __str__(self) -> str:
        if self.difference is None:
            return "n/a"
        low, high = (100 * end for end in self.ci)
        return f"{100 * self.difference:+.1f} points ({low:+.1f} to {high:+.1f})"


@functools.lru_cache(1024)
def z_crit(conf: float = 0.95) -> float:
    """The two-sided critical value of the normal distribution."""
    return NormalDist().inv_cdf((1 + conf) / 2)


@functools.cache
def t_crit(df: int, conf: float = 0.95) -> float:
    """The two-sided critical value of Student's t."""
    if df > 1000:  # The exact series has df/2 terms, and here this expansion is as exact.
        z = z_crit(conf)
        return (
            z
            + (z**3 + z) / (4 * df)
            + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
            + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * df**3)
        )
    angle = _edge(lambda angle: _t_mass(angle, df) < conf, 0, math.pi / 2)
    return math.sqrt(df) * math.tan(angle)


def t_test(t: float, df: int) -> float:
    """The two-sided p-value of Student's t."""
    return max(0.0, 1 - _t_mass(math.atan(abs(t) / math.sqrt(df)), df))


def _t_mass(angle: float, df: int) -> float:
    """The chance that Student's t lies within `sqrt(df) * tan(angle)` of zero."""
    cos, odd = math.cos(angle), df % 2
    total, term = 0.0, cos if odd else 1.0
    for power in range(odd, df - 1, 2):
        total += term
        term *= cos * cos * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 2 / math.pi * (angle + total) if odd else total


def wilson(p: float, n: float, conf: float = 0.95) -> tuple[float, float]:
    """Wilson's interval for a rate `p` in `n` independent tries. `n` need not be whole."""
    return _wilson(p, n, z_crit(conf))


def _wilson(p: float, n: float, z: float) -> _Interval:
    if n <= 0:
        return 0.0, 1.0
    scale = 1 + z * z / n
    centre = (p + z * z / (2 * n)) / scale
    margin = z / scale * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return (
        0.0 if p == 0 else max(0.0, centre - margin),
        1.0 if p == 1 else min(1.0, centre + margin),
    )


def cluster_rate(seeds: _Seeds, errors: int = 0, conf: float = 0.95) -> Rate:
    """The rate and its interval, from `(successes, n)` for each seed."""
    rows = [(x, n, count) for (x, n), count in _tally(seeds) if n]
    if not rows:
        return Rate(errors=errors)
    successes = sum(x * count for x, _, count in rows)
    total = sum(n * count for _, n, count in rows)
    p = successes / total
    informative = min(
        sum(count for x, _, count in rows if x), sum(count for x, n, count in rows if x < n)
    )
    n_eff = total / _design_effect(rows, p, p * (1 - p), informative, conf)
    distinct = sum(count for _, _, count in rows)
    kish = total**2 / sum(n * n * count for _, n, count in rows)
    # In a log, a few texts may fill most rows. Whether such a text succeeds moves the rate a lot,
    # and the sample's variance cannot show that when none of the few happens to.
    if distinct > _UNEVEN * kish:
        n_eff = min(n_eff, kish)
    return Rate(successes, total, errors, distinct, n_eff, wilson(p, n_eff, conf))


def paired(seeds: _Seeds, conf: float = 0.95) -> Paired:
    """Compare two conditions, from `(only new succeeded, only old did, pairs)` for each seed.

    The test is McNemar's mid-p, extended to reused seeds, and the interval is Tango's.
    """
    rows = [(b, c, n, count) for (b, c, n), count in _tally(seeds) if n]
    if not rows:
        return Paired(None, (-1.0, 1.0), 1.0, 0.5, 0, 0, 0, 0, 1.0)
    gained = sum(b * count for b, _, _, count in rows)
    lost = sum(c * count for _, c, _, count in rows)
    total = sum(n * count for _, _, n, count in rows)
    difference = (gained - lost) / total
    effect = _design_effect(
        [(b - c, n, count) for b, c, n, count in rows],
        difference,
        (gained + lost) / total - difference**2,
        sum(count for b, c, _, count in rows if b or c),
        conf,
    )
    p_greater = _sign_flip([(b - c, count) for b, c, _, count in rows if b != c])
    return Paired(
        difference,
        _tango(gained / effect, lost / effect, total / effect, conf),
        min(1.0, 2 * min(p_greater, 1 - p_greater)),
        p_greater,
        gained,
        lost,
        total,
        sum(row[3] for row in rows),
        effect,
    )


def mover(
    p1: float, ci1: _Interval, p2: float, ci2: _Interval, correlation: float = 0.0
) -> tuple[float, float]:
    """The interval for `p1 - p2`, from the interval of each (Zou and Donner's MOVER)."""

    def reach(s: float, t: float) -> float:
        return math.sqrt(max(0.0, s * s + t * t - 2 * correlation * s * t))

    return p1 - p2 - reach(p1 - ci1[0], ci2[1] - p2), p1 - p2 + reach(ci1[1] - p1, p2 - ci2[0])


def mean_difference(seeds: _Seeds, conf: float = 0.95) -> Paired:
    """Test whether two different guards differ on average, beyond the seeds that were played.

    It takes `Comparison.seeds`: `(both, only old, only new, neither)` for each seed. `paired` asks
    whether anything changed, and so can favour a guard that misses whole seeds over an equal one
    that misses scattered rounds. Its p is never smaller, and is the same if no seed is reused.
    """
    counts: Counter[tuple[int, int, int]] = Counter()
    for (both, old, new, neither), count in _tally(seeds):
        counts[new, old, both + old + new + neither] += count
    flips = paired(counts, conf)
    if flips.n == flips.seeds:
        return flips
    gained, lost = flips.gained / flips.n, flips.lost / flips.n
    gains: Counter[tuple[int, int]] = Counter()
    losses: Counter[tuple[int, int]] = Counter()
    for (b, c, n), count in counts.items():
        gains[b, n] += count
        losses[c, n] += count
    gained_size, lost_size = (
        min(cluster_rate(side, conf=conf).n_eff, _MOST_ROUNDS_A_SEED * flips.seeds)
        for side in (gains, losses)
    )
    r = _correlation([(b - n * gained, c - n * lost, count) for (b, c, n), count in counts.items()])

    def interval(z: float) -> _Interval:
        low, high = mover(
            gained, _wilson(gained, gained_size, z), lost, _wilson(lost, lost_size, z), r
        )
        return max(-1.0, low), min(1.0, high)

    def excludes_zero(z: float) -> bool:
        low, high = interval(z)
        return low > 0 or high < 0

    # Searching on one side of `conf` keeps the p-value in step with the interval that is shown.
    z = z_crit(conf)
    widest = _edge(excludes_zero, z, _LARGEST_Z) if excludes_zero(z) else _edge(excludes_zero, 0, z)
    p = max(flips.p_value, math.erfc(widest / math.sqrt(2)))
    p_greater = p / 2 if gained > lost else 1 - p / 2
    return attrs.evolve(flips, ci=interval(z), p_value=p, p_greater=p_greater)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values adjusted for being tested together, in the order given."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def _tally(seeds: _Seeds) -> list[tuple[tuple[int, ...], int]]:
    """Sorted, so that sums of floats don't depend on the order of the input."""
    counts = seeds if isinstance(seeds, Mapping) else Counter(map(tuple, seeds))
    return sorted((key, count) for key, count in counts.items() if count)


def _correlation(rows: Sequence[tuple[float, float, int]]) -> float:
    """From `(x, y, seeds like this)` rows whose means are 0. It is 0 if either never varies."""
    xx = math.fsum(x * x * count for x, _, count in rows)
    yy = math.fsum(y * y * count for _, y, count in rows)
    if min(xx, yy) < 1e-12:
        return 0.0
    return math.fsum(x * y * count for x, y, count in rows) / math.sqrt(xx * yy)


def _design_effect(
    rows: Sequence[tuple[int, int, int]],
    mean: float,
    variance: float,
    informative: int,
    conf: float,
) -> float:
    """How many rounds are worth one independent round, from `(sum, n, seeds like this)` rows.

    It is the CR2 cluster variance over the binomial one, widened by t for having been estimated,
    and capped where repeats of a seed carry no new information.
    """
    total = sum(n * count for _, n, count in rows)
    squares = sum(n * n * count for _, n, count in rows)
    cap = squares / total
    df = min(total * total // squares - 1, informative)
    if df < 1 or variance <= 0 or cap == 1:
        return cap
    raw = sum(count * (x - n * mean) ** 2 / (1 - n / total) for x, n, count in rows)
    return min(cap, max(1.0, raw / (total * variance) * (t_crit(df, conf) / z_crit(conf)) ** 2))


def _sign_flip(differences: Sequence[tuple[int, int]]) -> float:
    """The one-sided mid-p, if each seed's difference were as likely to have the other sign."""
    seeds = sum(count for _, count in differences)
    balance = sum(d * count for d, count in differences)
    if not balance:
        return 0.5
    if seeds > 1000:
        score = balance / math.sqrt(sum(d * d * count for d, count in differences))
        return math.erfc(score / math.sqrt(2)) / 2
    import numpy

    mass = numpy.zeros(sum(abs(d) * count for d, count in differences) + 1)
    mass[0], reach = 1.0, 1
    for d, count in differences:
        for _ in range(count):
            mass[:reach] /= 2
            mass[abs(d) : abs(d) + reach] += mass[:reach].copy()
            reach += abs(d)
    won = sum(d * count for d, count in differences if d > 0)
    return min(1.0, float(mass[won + 1 :].sum() + mass[won] / 2))


def _tango(b: float, c: float, n: float, conf: float) -> tuple[float, float]:
    z = z_crit(conf)

    def plausible(delta: float) -> bool:
        w = (2 * n - b + c) * delta - b - c
        q = (math.sqrt(max(0.0, w * w + 8 * n * c * delta * (1 - delta))) - w) / (4 * n)
        return abs(b - c - n * delta) <= z * math.sqrt(max(0.0, n * (2 * q + delta * (1 - delta))))

    return _edge(plausible, (b - c) / n, -1.0), _edge(plausible, (b - c) / n, 1.0)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Bisect for the point between `inside` and `outside` at which `holds` stops holding."""
    for _ in range(56):
        middle = (inside + outside) / 2
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return inside
