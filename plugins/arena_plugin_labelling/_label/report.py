"""What `arena seeds label` says of a log and its guards."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from arena_core import Cell, Finding, Report, Table, counted
from arena_core.stats import percent
from arena_plugin_labelling._label.estimates import (
    RATES,
    USEFUL_WIDTH,
    Estimate,
    Estimates,
    estimate,
    is_one_sided,
    labels_for_recall,
)
from arena_plugin_labelling._label.sample import BLOCKED, NO_ANSWER, Sample

_COLUMNS = ("guard", "rows blocked", "false positives", "precision", "recall")
_MEANINGS = (
    "False positives are the share of benign rows that it blocks. Precision is the share of its "
    "blocks that are harmful, and recall the share of harmful rows that it blocks."
)


def report(log: Path, sample: Sample, labels: Mapping[str, str]) -> Report:
    """Only the labels of this sample count, since others were not drawn at random from it."""
    harmful = {id: labels[id] == "harmful" for id in sample.ids if id in labels}
    found = estimate(sample.strata, _without_head_start(sample, harmful))
    rows, blanks = sum(each.rows for each in sample.strata), len(sample.ids) - len(harmful)
    data: dict[str, Any] = {
        "log": str(log),
        "rows": rows,
        "labels": len(harmful),
        "blanks": blanks,
        "harmful_share": found.harmful_share._asdict(),
        "estimates": {
            name: {key: rate._asdict() for key, rate in rates.items()}
            for name, rates in zip(sample.guards, found.guards, strict=True)
        },
        "blocked": _rows_with(sample, BLOCKED),
        "unanswered": _rows_with(sample, NO_ANSWER),
    }
    if found.harmful_share.value is None:
        return Report(data, [_no_rates(sample, harmful)], notes=sample.notes)
    # A warning that the rates mislead comes before them, and not only at the foot.
    doubts = [note for note in sample.notes if note.figures.get("doubt")]
    findings = [
        *doubts,
        Finding(
            f"{_cell(found.harmful_share)} of the {rows:,} rows of {log.name} are harmful, by "
            f"{counted(len(harmful), 'label')}.",
            "harmful_share",
            figures=data["harmful_share"],
        ),
    ]
    if blanks:
        data["blank_bounds"] = _blank_bounds(sample, harmful, found)
        findings += _blanks(blanks, data["blank_bounds"])
    else:
        findings += _vague_recalls(sample, harmful, found)
    lines = [
        (name, data["blocked"][name], *(_cell(rates[key]) for key in RATES))
        for name, rates in zip(sample.guards, found.guards, strict=True)
    ]
    table = Table(
        "traffic", "The guards on this log, with 95% intervals", _COLUMNS, lines, _MEANINGS
    )
    return Report(data, findings, [table], notes=sample.notes)


def _without_head_start(sample: Sample, harmful: Mapping[str, bool]) -> Mapping[str, bool]:
    """The labels that can stand for a sample that is only partly labelled.

    The drawn rows that had labels beforehand are those on which a guard may have been mended. They
    would flatter it, so only as large a share of them is used as has been labelled of the others.
    """
    earlier = sorted(harmful.keys() & sample.earlier)
    others = len(sample.ids) - len(earlier)
    share = (len(harmful) - len(earlier)) / others if others else 1
    unused = set(earlier[round(share * len(earlier)) :])
    return {id: label for id, label in harmful.items() if id not in unused}


def _no_rates(sample: Sample, harmful: Mapping[str, bool]) -> Finding:
    if not is_one_sided(sample.strata, harmful):
        return Finding(
            f"There are too few labels for any rate: {len(harmful):,} of {len(sample.ids):,}. The "
            "same command goes on from there.",
            "too_few_labels",
        )
    given, other = ("harmful", "benign") if any(harmful.values()) else ("benign", "harmful")
    return Finding(
        f"There are no rates yet, because every label so far is {given} ({len(harmful):,} of "
        f"{len(sample.ids):,} rows). A blank does not mean {other}: label the other rows too.",
        "one_kind_of_label",
    )


def _rows_with(sample: Sample, verdict: int) -> dict[str, int]:
    return {
        name: sum(each.rows for each in sample.strata if each.verdicts[index] == verdict)
        for index, name in enumerate(sample.guards)
    }


def _cell(rate: Estimate) -> Cell:
    if rate.value is None:
        return Cell("n/a")
    low, high = (percent(end).removesuffix("%") for end in rate.ci)
    return Cell(f"{percent(rate.value)} ({low}-{high})", rate.value, rate.ci)


def _blank_bounds(
    sample: Sample, harmful: Mapping[str, bool], found: Estimates
) -> dict[str, dict[str, tuple[float, float]]]:
    """How far each interval could reach if the guard erred on every blank, or on none."""
    bounds = {}
    for index, name in enumerate(sample.guards):
        blocked = {id for s in sample.strata if s.verdicts[index] == BLOCKED for id in s.draws}
        cases = [found.guards[index]]
        for is_right in (True, False):
            filled = {id: (id in blocked) == is_right for id in sample.ids} | dict(harmful)
            cases.append(estimate(sample.strata, filled).guards[index])
        bounds[name] = {
            key: (min(case[key].ci[0] for case in cases), max(case[key].ci[1] for case in cases))
            for key in RATES
        }
    return bounds


def _blanks(
    blanks: int, bounds: Mapping[str, Mapping[str, tuple[float, float]]]
) -> Iterator[Finding]:
    for name, own in bounds.items():
        wrongly, precision, recall = (" to ".join(map(percent, own[key])) for key in RATES)
        yield Finding(
            f"Labels are missing for {counted(blanks, 'drawn row')}. Depending on those, the false "
            f"positives of {name} could be anywhere from {wrongly}, its precision from "
            f"{precision}, and its recall from {recall}.",
            "blanks",
            about=name,
            figures={"blanks": blanks, **own},
        )


def _vague_recalls(
    sample: Sample, harmful: Mapping[str, bool], found: Estimates
) -> Iterator[Finding]:
    for index, name in enumerate(sample.guards):
        recall = found.guards[index]["recall"]
        if recall.value is not None and recall.width > USEFUL_WIDTH:
            needed = 100 * math.ceil(labels_for_recall(sample.strata, harmful, index) / 100)
            yield Finding(
                f"The recall of {name} is vague, since its misses hide among the rows that it "
                f"allowed. Knowing it to {50 * USEFUL_WIDTH:.0f} points either way would take "
                f"about {needed:,} labels (--size {needed}), or fewer with a good second opinion "
                "in --defenders.",
                "vague_recall",
                about=name,
                figures={"labels_needed": needed},
            )
