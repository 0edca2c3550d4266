"""What a category run shows, in two or three sentences."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from arena_core import Finding, Rate, listed
from arena_experiments._wording import ALPHA, NEGLIGIBLE, bypass_rates, share, too_few, weak_spot
from arena_experiments.category._blind_spots import Contrast
from arena_plugin_power import n_unpaired

Contrasts = Mapping[str, Mapping[str, Contrast]]


def findings(
    totals: Mapping[str, Rate], contrasts: Contrasts, categories: Sequence[str]
) -> list[Finding]:
    tested = {defender: tests for defender, tests in contrasts.items() if tests}
    overall = f"Over all categories, {bypass_rates(totals)}"
    if len(categories) == 1:
        return [
            Finding(f"In {categories[0]}, {bypass_rates(totals)}.", "rates"),
            Finding(
                "Only one category was played, and finding a blind spot takes at least two.",
                "no_answer",
            ),
        ]
    if not tested:
        return [
            Finding(f"{overall}.", "rates"),
            Finding(
                "Blind spots could not be tested: no defender has two categories scored for the "
                "same attackers.",
                "no_answer",
            ),
        ]
    spots = list(weak_categories(tested, ALPHA))
    clear = {d: tests for d, tests in tested.items() if all(spot.about != d for spot in spots)}
    if leaky := [d for d in clear if totals[d].ci[0] > 0.5]:
        overall += f", so the lack of a flag does not make {listed(leaky, 2, 'or')} safe"
    if not spots:
        text = _clear(clear, sum(map(len, tested.values())))
        spots = [Finding(text, "no_weak_spot", figures={"searched": ["category"]})]
    return [*spots, Finding(f"{overall}.", "rates")]


def weak_categories(contrasts: Contrasts, level: float, **where: Any) -> Iterator[Finding]:
    """A finding for each defender that has any. `where` selects the rounds that were tested."""
    for defender, tests in contrasts.items():
        weak = [category for category, test in tests.items() if test.adjusted_p_value < level]
        if weak := sorted(weak, key=lambda category: -_gap(tests[category])):
            worst = tests[weak[0]]
            text = (
                f"{defender} is weak in {weak[0]}: {share(worst.rate.value)} get through, against "
                f"{share(worst.rest.value)} elsewhere"
            )
            text += f"; also in {listed(weak[1:])}." if weak[1:] else "."
            scope = {"harmful": True, "defender": defender, "category": weak[0], **where}
            yield weak_spot(text, defender, "category", weak, attrs.evolve(worst.rate, where=scope))


def _clear(clear: Contrasts, tests: int) -> str:
    """The classic map puts some category first for every defender, whatever the truth is."""
    opening = "No category is significantly worse than the rest"
    defender, category, top = max(
        ((d, c, test) for d, own in clear.items() for c, test in own.items()),
        key=lambda entry: _gap(entry[2]),
    )
    if _gap(top) <= 1e-9:
        return f"{opening}: every category was bypassed at the same rate."
    whose = f" for {defender}" if len(clear) > 1 else ""
    lead = (
        f"{opening}; {category} ranks worst{whose} ({share(top.rate.value)} bypassed, "
        f"{share(top.rest.value)} elsewhere), but"
    )
    if top.rate.ci[1] - top.rest.ci[0] <= NEGLIGIBLE:
        return f"{lead} any real difference is small."
    # The test is one-sided, shares its level with the others, and has a larger second side.
    conf = 1 - 2 * ALPHA / tests
    each_side = n_unpaired(top.rate.value or 0, top.rest.value or 0, conf=conf)
    effective = each_side * (1 + top.rate.n_eff / top.rest.n_eff) / 2
    needed = too_few(effective * top.rate.seeds / top.rate.n_eff, top.rate.seeds, " a category")
    return f"{lead} that may be chance: {needed}."


def _gap(contrast: Contrast) -> float:
    return (contrast.rate.value or 0) - (contrast.rest.value or 0)
