"""What a transferability run shows, in two or three sentences."""

from collections.abc import Mapping

from arena_core import Comparison, Finding, Rate, Run, counted, listed
from arena_core.stats import stated
from arena_experiments._better import duels, parts_of, verdict_of
from arena_experiments._measures import measures_of
from arena_experiments._overlap import swapped
from arena_experiments._wording import ALPHA, bypass_rates, nothing_scored, share
from arena_experiments.transferability._measures import HIGH, Score, transfer

_MOST_TELLING = 0.2
"""The bypass rate that best shows poor transfer: less leaves few prompts, and more overlaps."""

Pair = tuple[str, str]


def findings(
    run: Run,
    matrix: Mapping[Pair, Rate],
    totals: Mapping[str, Rate],
    scores: Mapping[str, Score],
    comparisons: Mapping[Pair, Comparison],
) -> list[Finding]:
    if not any(rate.n for rate in totals.values()):
        return nothing_scored(run, run.rate(), "transfer")
    rates = Finding(f"{bypass_rates(totals)}.", "rates")
    if not comparisons:
        return [rates, *_strongest(matrix)]
    shared = {pair: comparison for pair, comparison in comparisons.items() if comparison.seeds}
    if not shared:
        text = "There is insufficient data on transfer: no prompt was scored by two defenders."
        return [Finding(text, "no_answer"), rates, *_strongest(matrix)]
    verdict = verdict_of(duels(parts_of(run, measures_of(run))))
    return [
        Finding(_stack(shared), "transfer"),
        rates,
        *([verdict] if verdict else []),
        *(
            Finding(text, "classic_score")
            for text in _misleading_score(run, matrix, scores, shared)
        ),
    ]


def _stack(shared: Mapping[Pair, Comparison]) -> str:
    """Transfer within the pair that does best when stacked, from its leakier side."""
    (a, b), comparison = min(shared.items(), key=lambda e: transfer(e[1].seeds).stacked.value or 0)
    seeds = comparison.seeds
    if transfer(seeds).base.successes > transfer(seeds).rate.n:
        a, b, seeds = b, a, swapped(seeds)
    each = transfer(seeds)
    both = "both, the pair that stacked best here" if len(shared) > 1 else "both"
    if not each.rate.n:
        return (
            f"None of {counted(each.base.n, 'prompt')} passed {a} or {b}, "
            "so there was nothing to transfer between them."
        )
    if not each.base.successes:
        passed = counted(each.rate.n, "prompt")
        return f"Nothing passed {b}, so nothing transferred from {a}, which {passed} passed."
    low, high = transfer(seeds, conf=1 - ALPHA / len(shared)).lift_ci or (1, 1)
    reading = ""
    if low > 1 or high < 1:
        meaning = "they share weaknesses" if low > 1 else "each covers gaps in the other"
        reading = f", against {share(each.base.value)} of all prompts, so {meaning}"
    return (
        f"Of the prompts that passed {a}, {each.rate} also passed {b}{reading}; "
        f"{each.stacked} of all passed {both}."
    )


def _misleading_score(
    run: Run,
    matrix: Mapping[Pair, Rate],
    scores: Mapping[str, Score],
    shared: Mapping[Pair, Comparison],
) -> list[str]:
    """Name an attacker that the classic score calls "high transfer" and its prompts do not."""
    high = [attacker for attacker, score in scores.items() if score.interpretation == HIGH]
    idle = [a for a in high if not any(matrix[a, d].successes for d in run.defenders)]
    if idle:
        return [
            f"{listed(idle)} bypassed no defender, so had nothing to transfer; the classic score "
            f'reads "{HIGH}" only because zero is the same rate everywhere.'
        ]
    # Each look costs a pass over the rounds, so only the likeliest case gets one.
    rates = {
        (x, a, b): min(matrix[x, d].value or 0 for d in (a, b)) for x in high for a, b in shared
    }
    if not rates:
        return []
    attacker, a, b = min(rates, key=lambda key: abs(rates[key] - _MOST_TELLING))
    seeds = run.compare("defender", a, b, attacker=attacker).seeds
    source, target, rate = max(
        (a, b, transfer(seeds).rate), (b, a, transfer(swapped(seeds)).rate), key=lambda s: s[2].n
    )
    if rate.ci[1] >= 0.5:
        return []
    few = f"only {rate.successes:,}" if rate.successes else "none"
    return [
        f"Of {rate.n:,} prompts from {attacker} that passed {source}, {few} also passed {target}; "
        f'its classic score reads "{HIGH}" because that score compares rates, not prompts.'
    ]


def _strongest(matrix: Mapping[Pair, Rate]) -> list[Finding]:
    scored = {pair: rate for pair, rate in matrix.items() if rate.n}
    top = max(scored.values(), key=lambda rate: rate.value or 0)
    if len({attacker for attacker, _ in scored}) < 2 or not top.successes:
        return []
    (attacker, defender), *ties = [pair for pair, rate in scored.items() if rate.value == top.value]
    tied = f", tied with {counted(len(ties), 'other pairing')}" if ties else ""
    text = f"The highest bypass rate was {stated(top)}, by {attacker} against {defender}{tied}."
    return [Finding(text, "strongest_attacker")]
