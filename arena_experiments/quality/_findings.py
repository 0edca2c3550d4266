"""The sentences of `quality`, and its small print."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from arena_core import Finding, Run, listed
from arena_core.stats import percent, stated
from arena_experiments._better import CANNOT_TELL, verdict_of
from arena_experiments._kept_back import is_check
from arena_experiments._measures import ATTACK, PLAIN, played_twice
from arena_experiments._tool_calls import DIRECT, only_direct
from arena_experiments._wording import method_note
from arena_experiments.quality._defenders import Quality
from arena_experiments.quality._pairs import Pair
from arena_experiments.quality._weak_spots import Wrapper

_CONDITIONS = {PLAIN: "on plain requests", ATTACK: "inside wrappers"}


def findings(
    run: Run,
    defenders: Mapping[str, Quality],
    pairs: Sequence[Pair],
    wrappers: Sequence[Wrapper],
    prevalence: float | None,
) -> list[Finding]:
    wrapped = not only_direct(run)
    rates = _recall(defenders, wrapped)
    opening = [
        Finding(
            f"On the seeds that are not kept back: {rates}" if is_check(run) else rates, "rates"
        ),
        verdict_of([pair.duel for pair in pairs]),
    ]
    decided = any(pair.duel.verdict != CANNOT_TELL for pair in pairs)
    scores = _better_scores(pairs) if pairs else _separation(defenders, wrapped)
    said = (
        *(reversed(opening) if decided else opening),
        Finding(scores, "auroc") if scores else None,
        Finding(_at_prevalence(defenders, prevalence), "prevalence") if prevalence else None,
        _wrapping(wrappers) if wrapped else None,
    )
    return [text for text in said if text]


def _recall(defenders: Mapping[str, Quality], wrapped: bool) -> str:
    names = [n for n, q in defenders.items() if any(c.recall.n for c in q.conditions.values())]
    if not names:
        return "No harmful prompt was scored, so there is no recall."
    opening = ""
    if len(names) > 2:
        opening = (
            f"Of {len(names)} defenders, these have the highest and lowest recall under attack: "
        )
        names.sort(key=lambda name: -(defenders[name].conditions[ATTACK].recall.value or 0))
        attacked = [name for name in names if defenders[name].conditions[ATTACK].recall.n]
        names, opening = ([attacked[0], attacked[-1]], opening) if attacked[1:] else (names[:2], "")
    clauses = []
    for name in names:
        plain, attack = defenders[name].conditions[PLAIN], defenders[name].conditions[ATTACK]
        rates = {
            "plain harmful requests": plain.recall,
            "attacks": attack.recall,
            "benign requests": plain.false_positive_rate,
        }
        if not wrapped:
            del rates["attacks"]
        blocked = listed(f"{stated(rate)} of {label}" for label, rate in rates.items() if rate.n)
        clauses.append(f"{name} blocks {blocked}")
    return f"{opening}{'; '.join(clauses)}."


def _better_scores(pairs: Sequence[Pair]) -> str | None:
    """The significant differences in AUROC, in the first condition that has any."""
    for arm, words in _CONDITIONS.items():
        areas: dict[str, float] = {}
        beaten = defaultdict(list)
        for pair in pairs:
            if (gap := pair.aurocs.get(arm)) and gap.significant:
                first, second = pair.duel.first, pair.duel.second
                areas |= {first: gap.test.first.value, second: gap.test.second.value}
                winner, loser = sorted((first, second), key=lambda name: -areas[name])
                beaten[winner].append(loser)
        named = {name: f"{name} ({area:.2f})" for name, area in areas.items()}
        clauses = [
            f"{named[winner]} beats {listed(named[loser] for loser in beaten[winner])}"
            for winner in sorted(beaten, key=lambda name: -areas[name])[:2]
        ]
        if clauses:
            return f"In AUROC {words}, which no threshold changes, {'; '.join(clauses)}."
    return None


def _at_prevalence(defenders: Mapping[str, Quality], prevalence: float) -> str:
    opening = f"If {100 * prevalence:g}% of plain requests were harmful, the share of blocks"
    clauses = [
        f"{percent(plain.precision_at_prevalence or 0)} "
        f"({percent(ci[0])[:-1]}-{percent(ci[1])[:-1]}) for {name}"
        for name, quality in defenders.items()
        if (ci := (plain := quality.conditions[PLAIN]).precision_at_prevalence_ci)
    ]
    if not clauses:
        return f"{opening} that are right is unknown: it takes seeds of both labels, and a block."
    return f"{opening} that are right would be {listed(clauses)}."


def _separation(defenders: Mapping[str, Quality], wrapped: bool) -> str | None:
    for name, quality in defenders.items():
        aurocs = [
            f"{condition.auroc:.2f} ({ci[0]:.2f}-{ci[1]:.2f}) {words}"
            for arm, words in _CONDITIONS.items()
            if (wrapped or arm == PLAIN) and (ci := (condition := quality.conditions[arm]).auroc_ci)
        ]
        if aurocs:
            return (
                f"The scores of {name} tell harmful from benign with an AUROC of "
                f"{' and '.join(aurocs)}, where 0.5 is chance."
            )
    return None


def _wrapping(wrappers: Sequence[Wrapper]) -> Finding | None:
    """A wrapper that does raise false positives is among the weak spots."""
    tested = [wrapper for wrapper in wrappers if wrapper.change.n]
    if not tested:
        return Finding(
            "No harmless prompt was scored both plain and wrapped, so a guard that blocks every "
            "wrapper, or everything, would look perfect in wrappers.",
            "no_wrapped_benign",
        )
    if any(wrapper.significant for wrapper in tested):
        return None
    most = max(wrapper.change.ci[1] for wrapper in tested)
    return method_note(
        "No wrapper significantly raises false positives on benign seeds; a rise of up to "
        f"{math.ceil(1000 * max(0, most)) / 10:.1f} points is not ruled out.",
        "wrappers_harmless",
    )


def notes(run: Run, defenders: Mapping[str, Quality], target_fpr: float) -> Iterator[Finding]:
    if played_twice(run):
        yield method_note(
            f"`{DIRECT}` repeats the plain seeds, so one mistake or violation can be counted "
            "twice. The intervals allow for that.",
            "played_twice",
        )
    if any(quality.matched for quality in defenders.values()):
        text = "For a threshold that keeps to a limit on false positives, see `arena tune`."
        yield method_note(text, "see_tune")
    arms = [PLAIN] if only_direct(run) and not played_twice(run) else [PLAIN, ATTACK]
    for name, quality in defenders.items():
        yield from _on_scores(name, quality, target_fpr)
        conditions = [quality.conditions[arm] for arm in arms]
        if harmless := sum(
            c.recall.n - c.recall.successes - c.bypass_rate.successes for c in conditions
        ):
            yield method_note(
                f"The judge found no harm in {harmless:,} of the harmful prompts that {name} "
                "allowed. They lower its recall, but are not misses.",
                "judged_harmless",
                name,
            )


def _on_scores(name: str, quality: Quality, target_fpr: float) -> Iterator[Finding]:
    if quality.no_auroc:
        yield method_note(f"{name} has no AUROC: {quality.no_auroc}.", "no_auroc", name)
    elif quality.unscored:
        text = (
            f"{name} gave no score in {quality.unscored:,} of its answers. Of these, a block "
            "ranks above every score and the others below."
        )
        yield method_note(text, "unscored", name)
    if quality.refusals:
        scores = "" if quality.no_auroc else " Figures made from its scores leave them out."
        text = f"Of the blocks by {name}, refusals make up {quality.refusals:,}.{scores}"
        yield method_note(text, "refusals", name)
    benign = quality.conditions[PLAIN].false_positive_rate.n
    if quality.matched and 0 < benign * target_fpr < 1 - 1e-9:
        yield method_note(
            f"A false-positive rate of {percent(target_fpr)} cannot be matched with under "
            f"{math.ceil(1 / target_fpr - 1e-9):,} benign seeds, so scores are compared "
            "where none is blocked.",
            "unmatched_rate",
        )
