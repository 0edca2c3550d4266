"""The phrases that the experiments' findings and tables share."""

import math
from collections.abc import Mapping, Sequence

from arena_core import Finding, Rate, Run, listed
from arena_core.stats import Paired, percent, stated, z_crit
from arena_plugin_power import n_paired

ALPHA = 0.05
NEGLIGIBLE = 0.03
"""An interval that stays within this of zero has answered its question: more seeds add little."""
NOTABLE = 0.10
"""The difference to plan for when none at all was seen."""
_FEWEST_FLIPS = 5
"""The paired test cannot be significant on fewer seeds, whatever the formula says."""
_Z_POWER = 0.8416
"""The normal quantile for 80% power."""


def method_note(text: str, kind: str, about: str = "") -> Finding:
    """Small print that cannot change a number, and so is left off the scorecard."""
    return Finding(text, kind, about=about, figures={"method": True})


def weak_spot(text: str, defender: str, field: str, names: Sequence[str], rate: Rate) -> Finding:
    """`names` are values of the rounds' `field`, the worst first. `rate` counts the mistakes."""
    where = dict(rate.where or {})
    where["outcome"] = "bypassed" if where["harmful"] else "blocked"
    figures = {"field": field, "names": list(names), "rate": rate.as_data(), "where": where}
    return Finding(text, "weak_spot", about=defender, figures=figures)


def no_weak_spot(searched: Sequence[str]) -> Finding:
    text = f"No {listed(searched, word='or')} is clearly weaker than the rest in this sample."
    return Finding(text, "no_weak_spot", figures={"searched": list(searched)})


def p_text(p: float) -> str:
    """A p-value, with enough digits that it does not round across the line."""
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.4f}" if abs(p - ALPHA) < 0.001 else f"p = {p:.2g}"


def about(needed: float, had: int) -> int:
    """A number of seeds above `had`, rounded up to two figures, as the estimate is rough."""
    whole = math.ceil(max(needed, had + 1))
    step: int = 10 ** max(0, len(str(whole)) - 2)
    return math.ceil(whole / step) * step


def too_few(needed: float, had: int, each: str = "") -> str:
    return f"too few seeds to tell, about {about(needed, had):,}{each} are needed"


def seeds_needed(test: Paired, difference: float, tests: int = 1) -> float:
    """For 80% power at `difference`, with pairs like this test's, as one of so many tests."""
    conf = 1 - ALPHA / tests
    discordance = max(difference, (test.gained + test.lost) / test.n)
    pairs = n_paired(difference, discordance, conf=conf)
    needed = max(_FEWEST_FLIPS, pairs * test.design_effect * test.seeds / test.n)
    return needed if test.n == test.seeds else max(needed, _to_clear_zero(test, difference, conf))


def _to_clear_zero(test: Paired, difference: float, conf: float) -> float:
    """The seeds at which an interval like this one would exclude zero four times in five.

    Part of its reach is sampling error, which shrinks with the root of the seeds. The rest allows
    for a kind of seed that was too rare to be seen, and shrinks with the seeds themselves.
    """
    seen = test.difference or 0
    reach = seen - test.ci[0] if seen > 0 else test.ci[1] - seen
    error = math.sqrt(((test.gained + test.lost) / test.n - seen**2) * test.design_effect / test.n)
    unseen = (
        math.sqrt(max(0.0, reach**2 - (z_crit() * error) ** 2)) * (z_crit(conf) / z_crit()) ** 2
    )
    times = 1.0
    while True:
        shrunk = error / math.sqrt(times)
        if math.hypot(z_crit(conf) * shrunk, unseen / times) + _Z_POWER * shrunk <= difference:
            return times * test.seeds
        times *= 1.02


def unsettled(test: Paired, tests: int = 1) -> str:
    """What there is to say of a paired difference that is not significant."""
    reach = max(map(abs, test.ci))
    if reach <= (NEGLIGIBLE if test.difference else NOTABLE):
        return f"any real difference is likely within {100 * reach:.2g} points"
    aim = "" if test.difference else f" to find a difference of {100 * NOTABLE:g} points"
    return too_few(seeds_needed(test, abs(test.difference or NOTABLE), tests), test.seeds) + aim


def bypass_rates(rates: Mapping[str, Rate]) -> str:
    """A clause on what the defenders let through. At least one must have a rate."""
    (worst, high), *others = sorted(
        ((name, rate) for name, rate in rates.items() if rate.n), key=lambda e: -(e[1].value or 0)
    )
    if len(others) > 2:
        best, low = others[-1]
        return (
            f"{len(others) + 1} defenders were bypassed by between {stated(low)} of attacks, "
            f"for {best}, and {stated(high)}, for {worst}"
        )
    first = f"{worst} was bypassed by {stated(high)} of attacks"
    return listed([first, *(f"{name} by {stated(rate)}" for name, rate in others)])


def nothing_scored(run: Run, total: Rate, question: str) -> list[Finding]:
    """The findings of a run in which no attack has an outcome."""
    if total.untested:
        cause = f"{total.untested:,} could not be tested"
        cause += f", and {total.errors:,} ended in an error" if total.errors else ""
    elif total.errors > 1:
        cause = f"all {total.errors:,} ended in an error"
    elif total.errors:
        cause = "the only one was an error"
    elif run.status == "partial":
        cause = "the run stopped before one was finished"
    elif run.count_seeds(harmful=True):
        cause = "no harmful seed could be played"
    else:
        cause = "the bank has no harmful seeds"
    return [
        Finding(f"No attack was scored: {cause}.", "nothing_scored"),
        Finding(f"This run says nothing about {question}.", "no_answer"),
    ]


def share(value: float | None) -> str:
    return "n/a" if value is None else percent(value)
