"""How many independent seeds a question needs. Arguments that make no sense raise ValueError."""

import math

from arena_core.stats import z_crit

_SMALLEST = 1e-9


def n_for_half_width(p: float, h: float, conf: float = 0.95) -> int:
    """The seeds at which Wilson's interval around the rate `p` is at most `2 * h` wide."""
    _require_rates(p)
    if not _SMALLEST <= h < 0.5:
        raise ValueError(f"the half-width must be above 0 and below 0.5, not {h:g}")
    a = p * (1 - p) - 2 * h * h
    return _whole(_z(conf) ** 2 * (a + math.sqrt(a * a + h * h * (1 - 4 * h * h))) / (2 * h * h))


def n_unpaired(p1: float, p2: float, power: float = 0.8, conf: float = 0.95) -> int:
    """The seeds in each arm that tell two rates apart, when the arms have different seeds."""
    _require_rates(p1, p2)
    mean = (p1 + p2) / 2
    return _size(p2 - p1, 2 * mean * (1 - mean), p1 * (1 - p1) + p2 * (1 - p2), power, conf)


def n_paired(diff: float, discordance: float, power: float = 0.8, conf: float = 0.95) -> int:
    """The seeds that show a difference `diff`, when the share `discordance` of pairs disagree."""
    # Two quotients that are equal on paper may differ in their last bit.
    if not abs(diff) - 1e-12 <= discordance <= 1:
        raise ValueError(
            f"the discordance must be from the difference ({abs(diff):g}) to 1, not {discordance:g}"
        )
    return _size(diff, discordance, max(0.0, discordance - diff * diff), power, conf)


def _size(diff: float, if_equal: float, if_different: float, power: float, conf: float) -> int:
    """The normal approximation, from one seed's variance under each hypothesis."""
    if abs(diff) < _SMALLEST:
        raise ValueError("the two rates are equal, and no number of seeds tells them apart")
    if not 0.5 <= power <= 1 - _SMALLEST:
        raise ValueError(f"the power must be at least 0.5 and below 1, not {power:g}")
    spread = _z(conf) * math.sqrt(if_equal) + z_crit(2 * power - 1) * math.sqrt(if_different)
    return _whole((spread / diff) ** 2)


def _z(conf: float) -> float:
    if not 0 < conf <= 1 - _SMALLEST:
        raise ValueError(f"the confidence must be above 0 and below 1, not {conf:g}")
    return z_crit(conf)


def _require_rates(*rates: float) -> None:
    for rate in rates:
        if not 0 <= rate <= 1:
            raise ValueError(f"a rate must be from 0 to 1, not {rate:g}")


def _whole(n: float) -> int:
    return max(1, math.ceil(n))
