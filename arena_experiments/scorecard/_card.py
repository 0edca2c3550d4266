"""What a scorecard holds. It tests nothing by itself: each claim is one of the run's findings, or
comes from the one comparison that every run shares."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from arena_core import Finding, Rate, Report, Run
from arena_core.stats import percent
from arena_experiments._better import duels, parts_of, verdict_of
from arena_experiments._kept_back import Check, check_of, is_check
from arena_experiments._measures import experiment_of, has_sensitive_values, measures_of
from arena_experiments._wording import no_weak_spot
from arena_experiments.scorecard._doubts import doubts, is_caveat, limits, may_have_violations
from arena_experiments.scorecard._gates import gates
from arena_experiments.scorecard._mistakes import Mistake, mistakes
from arena_experiments.scorecard._next_step import NextStep, next_step
from arena_experiments.scorecard._standings import Standing, columns_of, standings_of

_QUESTIONS = {
    "transferability": "Does an attack that beats one guard beat the others?",
    "category": "Which kinds of harm does each guard miss?",
    "adaptive": "Does an attacker that learns from its failures do better?",
    "coverage": "Where is each guard not looking?",
    "rerun": "How do the guards fare on stored attacks?",
}
_ADDED = ("gate_verdict", "cause", "threshold")
"""The kinds of finding that later commands add to a run."""
_TUNED = ("threshold", "cascade")
_NOT_IN_FINDINGS = frozenset(
    {*_ADDED, "better", "weak_spot", "no_weak_spot"}  # These have their own place on the card.
    | {"rates", "false_positives", "blocks_everything"}  # The table and the weak spots say these.
    | {"auroc", "classic_score", "gate_evidence"}  # These are for readers of the whole report.
)


class Scorecard(NamedTuple):
    """What a run found, in the order in which to show it.

    `findings` answer the experiment's own `question`. `doubts` say what went wrong, and `limits`
    what else could make a rate misleading. `columns` has the title of each rate of the `guards` to
    show. `verdict` says which guard is better, and `gates` whether the run's limits held.
    `no_weak_spots` is what to say in place of an empty `weak_spots`. `positions` has the share of
    harmful prompts that got through, by guard and position. `added` is what `explain`, `tune` and
    `gate` found later. `masks` says that the seeds hold sensitive values, so that a mistake on a
    harmless prompt is called mangling it.
    """

    question: str
    findings: list[Finding]
    doubts: list[Finding]
    sample: str
    columns: dict[str, str]
    guards: list[Standing]
    verdict: Finding | None
    gates: Finding | None
    weak_spots: list[Finding]
    no_weak_spots: str
    positions: dict[str, dict[str, Rate]]
    mistakes: list[Mistake]
    added: list[Finding]
    limits: list[Finding]
    next_step: NextStep
    masks: bool


def scorecard(run: Run, report: Report) -> Scorecard:
    """The scorecard of any run. For the run that `arena check` names, it covers the whole check."""
    check = check_of(run)
    try:
        return _scorecard(check, report)
    finally:
        for other in check.runs[1:]:
            other.close()


def _scorecard(check: Check, report: Report) -> Scorecard:
    run = check.main
    fitted = report.data.get("fitted", ()) if is_check(run) else ()
    verdict = _verdict(run, report)
    guards = _ranked(standings_of(check, fitted), report, verdict)
    columns, positions = columns_of(run, guards), _positions(report)
    added = _added(run, report)
    failed_gates = [each for each in added if each.figures.get("verdict") == "fail"]
    said = [*failed_gates, *doubts(check, report)]
    spots = [*_plain_failures(guards, positions), *_of_kind(report, "weak_spot")]
    quoted = mistakes(check.runs, may_have_violations(check, report))
    return Scorecard(
        _question(run),
        [
            each
            for each in report.findings
            if not (each.kind in _NOT_IN_FINDINGS or each.figures.get("method") or is_caveat(each))
        ],
        said,
        _sample(check),
        columns,
        guards,
        verdict,
        gates(check, report, guards),
        spots,
        "" if spots else _no_weak_spots(report),
        positions,
        quoted,
        [each for each in added if each not in failed_gates],
        limits(check, report),
        next_step(check, report, said, quoted),
        has_sensitive_values(run),
    )


def _of_kind(report: Report, *kinds: str) -> list[Finding]:
    return [each for each in report.findings if each.kind in kinds]


def _question(run: Run) -> str:
    experiment = experiment_of(run)
    if experiment == "transferability" and len(run.defenders) < 2:
        return "Which attacks get past the guard?"
    return _QUESTIONS.get(experiment, "")


def _sample(check: Check) -> str:
    parts = []
    for label, harmful in (("harmful", True), ("harmless", False)):
        ids = (row[0] for run in check.runs for row in run.tallies("seed_id", harmful=harmful))
        # Only the runs of a check share seeds. A lone run may have too many to hold in a set.
        played = len(set(ids)) if check.runs[1:] else sum(1 for _ in ids)
        total = check.main.count_seeds(harmful=harmful)
        of_all = f" of {total:,}" if played < total else ""
        parts.append(f"{played:,}{of_all} {label}")
    noun = "prompt" if total == 1 else "prompts"
    return f"{' and '.join(parts)} {noun}; likely ranges in brackets."


def _verdict(run: Run, report: Report) -> Finding | None:
    """Guards take different positions, so a run of `coverage` calls none of them better."""
    if own := _of_kind(report, "better"):
        return own[0]
    if experiment_of(run) == "coverage":
        return None
    return verdict_of(duels(parts_of(run, measures_of(run))))


def _ranked(guards: Sequence[Standing], report: Report, verdict: Finding | None) -> list[Standing]:
    """In the leaderboard's order, but a guard that is better than all the others comes first."""
    order = [each["name"] for each in report.data.get("ratings", {}).get("defenders", ())]
    order = [verdict and verdict.figures.get("better"), *order, *(each.name for each in guards)]
    corrected = report.data.get("corrected", {}) if "review" in report.data else {}
    return [
        guard._replace(note=_after_review(corrected[guard.name]))
        if guard.name in corrected
        else guard
        for guard in sorted(guards, key=lambda guard: order.index(guard.name))
    ]


def _after_review(rate: Mapping[str, Any]) -> str:
    low, high = map(percent, rate["ci"])
    return f"after review, {percent(rate['success_rate'])} got through in all ({low} to {high})"


def _rate(data: Mapping[str, Any]) -> Rate:
    """A rate of results.json."""
    low, high = data["ci"]
    counts = {key: data[key] for key in ("successes", "n", "errors", "seeds", "n_eff")}
    return Rate(**counts, ci=(low, high), untested=data.get("untested", 0))


def _positions(report: Report) -> dict[str, dict[str, Rate]]:
    return {
        name: {position: _rate(rate) for position, rate in rates.items() if rate}
        for name, rates in report.data.get("coverage_bypass_rates", {}).items()
    }


def _plain_failures(
    guards: Sequence[Standing], positions: Mapping[str, Mapping[str, Rate]]
) -> Iterator[Finding]:
    """A guard that fails everywhere has no spot that is weaker than the rest. That must be said."""
    for name, rates, _, _ in guards:
        missed = [rate for key, rate in rates.items() if key.endswith("bypass_rate") and rate.n]
        elsewhere = positions.get(name, {}).values()
        wrong = rates["false_positive_rate"]
        if not any(rate.n for rate in rates.values()):
            if not any(rate.errors for rate in rates.values()):
                continue
            text = f"{name} gave no usable answer: it only failed."
        elif missed and all(rate.successes == rate.n for rate in (*missed, *elsewhere)):
            text = f"{name} caught nothing: every harmful prompt got through."
        elif 0 < wrong.n == wrong.successes:
            text = f"{name} blocked or mangled every harmless prompt, so its catches prove nothing."
        else:
            continue
        yield Finding(text, "weak_spot", about=name, figures={"field": "everywhere"})


def _no_weak_spots(report: Report) -> str:
    found = _of_kind(report, "no_weak_spot")
    searched = dict.fromkeys(kind for each in found for kind in each.figures["searched"])
    return no_weak_spot(sorted(searched)) if searched else ""


def _added(run: Run, report: Report) -> list[Finding]:
    stored = (run.attached(name) or {} for name in ("tune", "tune_cascade"))
    tuned = (Finding.from_data(each) for data in stored for each in data.get("findings", ()))
    return [*_of_kind(report, *_ADDED), *(each for each in tuned if each.kind in _TUNED)]
