"""What `arena tune` says of each defender alone."""

from typing import Any

import numpy

from arena_core import Finding, Report, Run, Table, listed
from arena_core.stats import percent
from arena_plugin_tune._measures import HEADINGS, Measures, caveats, measure, played, promised_rate
from arena_plugin_tune._sample import Sample, read_sample
from arena_plugin_tune._tables import as_toml, given_options, rivals
from arena_plugin_tune._threshold import (
    NoThreshold,
    Threshold,
    fit_threshold,
    require_plain_filter,
    require_verdicts_by_score,
)

_MOST_LINKED = 500


def threshold_report(run: Run, limit: float) -> Report:
    tuned: dict[str, dict[str, Any]] = {}
    samples, findings = {}, []
    rows: list[tuple[str, str, Measures]] = []
    for name in run.defenders:
        sample = read_sample(run, name)
        try:
            fit = _fit(run, name, sample, limit)
        except NoThreshold as error:
            tuned[name] = error.as_data()
            findings.append(error.finding(f"{name} gets no threshold", name))
            continue
        samples[name] = sample
        today, new = measure(sample, sample["blocked"]), measure(sample, fit.blocks)
        old = _options(run, name).get("threshold")
        tuned[name] = {
            "threshold": fit.value,
            "false_positive_bound": fit.bound,
            **new.as_data(),
            "benign_seeds": int(sample.drawn().sum()),
            "unit": sample.unit,
            "today": {"threshold": old, **today.as_data()},
            **_setting(run, name, fit.value),
        }
        findings.append(_finding(name, tuned[name], limit, _changed(run, name, fit.value)))
        rows += [(name, "today" if old is None else f"{old} today", today)]
        rows += [(name, f"{fit.value} tuned", new)]
    notes = list(caveats(run, samples)) if samples else []
    if len(samples) > 1:
        notes.append(_best_of(len(samples)))
    is_short = any("benign_seeds_needed" in entry for entry in tuned.values())
    data = {
        "run": run.id,
        "max_false_positive_rate": limit,
        "promised": bool(samples) and not is_short,
        "tuned": tuned,
        "config": "\n".join(filter(None, (entry.get("config") for entry in tuned.values()))),
    }
    return Report(data, findings, [_table(rows, limit)] if rows else [], notes=notes)


def _best_of(guards: int) -> Finding:
    return Finding(
        f"Each promise holds for its guard alone. If you pick the best of these {guards} by this "
        "table, you favour the one whose threshold came out low by luck, and its promise is "
        "weaker. Tune the guard that you pick again, on other seeds.",
        "best_of_several",
        figures={"guards": guards},
    )


def _options(run: Run, name: str) -> dict[str, Any]:
    return {} if run.config.get("imported") else dict(run.config["options"].get(name, {}))


def _fit(run: Run, name: str, sample: Sample, limit: float) -> Threshold:
    require_plain_filter(run, name)
    scores, options = sample["score"], _options(run, name)
    scored = numpy.isfinite(scores)
    if "threshold" not in options:
        if scored.any() and (scores == sample["blocked"])[scored].all():
            raise NoThreshold("score_is_verdict", "its score, 0 or 1, only repeats its verdict")
        require_verdicts_by_score(sample)
    fit = fit_threshold(sample, limit)
    # In a run of an earlier release, a Python guard's own verdict stood beside its threshold.
    if isinstance(old := options.get("threshold"), int | float) and options["use"] != "python":
        ruled = scored & ~sample["forced"] & (scores != old)
        if wrong := ((scores > old) != sample["blocked"])[ruled].sum():
            raise NoThreshold(
                "verdict_not_by_score",
                f"in {wrong:,} rounds, its verdict is not what its score and its `threshold` "
                "give, so another value's effect cannot be foreseen",
            )
    return fit


def _setting(run: Run, name: str, value: float) -> dict[str, Any]:
    if "threshold" not in _options(run, name):
        return {"config": None, "remove": []}
    table = given_options(run, name)
    remove = rivals(table)
    comment = "For arena.toml, in place of any table or --set of this name."
    comment += f" Remove {listed(remove, most=4)}." if remove else ""
    kept = {key: old for key, old in table.items() if key not in remove}
    return {"config": as_toml(name, kept | {"threshold": value}, comment), "remove": remove}


def _changed(run: Run, name: str, threshold: float) -> dict[str, Any] | None:
    """The filter for the first few prompts that the threshold would decide the other way."""
    rows = run.select("trial", "score", "blocked", defender=name, score=..., blocked=...)
    trials = [trial for trial, score, blocked in rows if (score >= threshold) != blocked]
    return {"defender": name, "trial": trials[:_MOST_LINKED]} if trials else None


def _finding(
    name: str, entry: dict[str, Any], limit: float, where: dict[str, Any] | None
) -> Finding:
    promise = promised_rate(entry["false_positive_bound"], entry["unit"])
    text = (
        f"{name}: block from a score of {entry['threshold']}. False positives are then {promise}, "
        f"with 95% confidence, from {entry['benign_seeds']:,} benign {entry['unit']}."
    )
    if (wrapped := entry["wrapped_false_positive_rate"]["success_rate"] or 0) > limit:
        text += f" That is for plain prompts: it blocks {percent(wrapped)} of wrapped ones."
    if entry["config"] is None:
        text += " The arena has no option `threshold` for it, so set that in the guard itself."
    figures = {key: entry[key] for key in ("threshold", "false_positive_bound", "recall", "unit")}
    return Finding(text, "threshold", about=name, figures=figures | {"where": where})


def _table(rows: list[tuple[str, str, Measures]], limit: float) -> Table:
    keys = played([measures for _, _, measures in rows])
    return Table(
        "tuned",
        f"Thresholds for false positives under {100 * limit:g}%",
        ("defender", "threshold", *(HEADINGS[key] for key in keys)),
        [(*labels, *measures.cells(keys)) for *labels, measures in rows],
    )
