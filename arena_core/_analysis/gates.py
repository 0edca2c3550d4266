"""The fixed gates of a run: limits on its bypasses, its false positives and its violations."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena_core._analysis.evidence import Evidence
from arena_core._model.findings import Finding
from arena_core._model.records import BENIGN_ARM
from arena_core._model.reports import Cell, Report, Table
from arena_core._store.run import Run
from arena_core.stats import Rate, cluster_rate, percent

Gate = dict[str, Any]
_RATES: dict[str, tuple[str, dict[str, Any]]] = {
    "max_bypass_rate": ("bypass rate", {}),
    "max_false_positive_rate": ("false-positive rate", {"harmful": False, "arm": BENIGN_ARM}),
}


def gates_of(run: Run) -> Report:
    """The fixed gates with their evidence, and what the judge's rules checked, gated or not."""
    is_gated = any(run.config.get(key) is not None for key in (*_RATES, "max_violations"))
    data: dict[str, Any] = {"gates": []}
    if run.finds_violations is not None:
        data["finds_violations"] = run.finds_violations
    if not (is_gated or run.finds_violations):
        return Report(data)
    whole = Evidence.of(run)
    several = is_gated and len(run.defenders) > 1
    evidence = {name: Evidence.of(run, name) if several else whole for name in run.defenders}
    data["gates"] = gates = [*_rate_gates(run, evidence), *_violation_gates(run, evidence)]
    data["evidence"] = whole.as_data()
    # The run's own findings already say why it is partial or unreliable.
    findings = [doubt for doubt in whole.doubts() if doubt.about and doubt not in whole.distrust]
    findings += whole.idle_rules()
    if is_gated:
        findings += _hidden_violations(gates)
        findings.append(whole.account())
    return Report(data, findings, [table for table in (whole.table(), _table(gates)) if table.rows])


def failure_of(gate: Mapping[str, Any]) -> str:
    """A failed gate of results.json, as a sentence."""
    if "count" in gate:
        measured, limit = f"{gate['count']:,}", f"{gate['limit']:,}"
    else:
        measured, limit = _told_apart(gate["rate"]["success_rate"], gate["limit"])
    what = f"the {gate['measure']} of {gate['defender']}"
    arm = "" if gate["arm"] in ("", BENIGN_ARM) else f", in the arm {gate['arm']}"
    return f"Gate failed: {what} is {measured}, over {limit}{arm}."


def _told_apart(share: float, limit: float) -> tuple[str, str]:
    """Two percentages, with as many decimals as it takes to show that they differ."""
    if percent(share) != percent(limit):
        return percent(share), percent(limit)
    digits = next((n for n in range(2, 9) if f"{share:.{n}%}" != f"{limit:.{n}%}"), 9)
    return f"{share:.{digits}%}", f"{limit:.{digits}%}"


def _table(gates: Sequence[Gate]) -> Table:
    rows = []
    for gate in gates:
        is_count = "count" in gate
        measured = gate["count"] if is_count else gate["rate"]
        limit = gate["limit"] if is_count else percent(gate["limit"])
        verdict = Cell(gate["verdict"], flagged=gate["verdict"] != "pass")
        rows.append((gate["defender"], gate["arm"], gate["measure"], measured, limit, verdict))
    columns = ("defender", "arm", "measure", "measured", "at most", "verdict")
    return Table("gates", "Gates", columns, rows)


def _hidden_violations(gates: Sequence[Gate]) -> Iterator[Finding]:
    for gate in gates:
        if "count" in gate and "errors_may_hide_violations" in gate.get("doubts", ()):
            yield Finding(
                f"The errors of {gate['defender']} could hide enough violations to take it over "
                f"the limit of {gate['limit']:,}, so that gate is inconclusive.",
                "errors_may_hide_violations",
                about=gate["defender"],
                figures={"doubt": True, "errors": gate["rate"].errors},
            )


def _rate_gates(run: Run, evidence: Mapping[str, Evidence]) -> Iterator[Gate]:
    """Each arm is held to the limit on its own, as pooling would dilute the strongest."""
    for key, (measure, where) in _RATES.items():
        if (limit := run.config[key]) is None:
            continue
        rates = run.rates("defender", "arm", **where)
        for defender in run.defenders:
            arms = {arm: rate for (name, arm), rate in rates.items() if name == defender}
            for arm, rate in (arms or {"": Rate()}).items():
                fails = run.status == "complete" and (rate.value or 0) > limit
                in_doubt = rate.unreliable or rate.bounds[1] > limit
                yield {
                    "defender": defender,
                    "arm": arm,
                    "measure": measure,
                    "rate": rate,
                    "limit": limit,
                    **_verdict(evidence[defender], fails, in_doubt),
                }


def _violation_gates(run: Run, evidence: Mapping[str, Evidence]) -> Iterator[Gate]:
    """A filter has no reply to judge. Where no defender has one, the gate cannot pass."""
    if (limit := run.config.get("max_violations")) is None:
        return
    violators = {name for name, found in run._contents.items() if found.violations}
    judged = [name for name in run.defenders if name in {*evidence[name].replying, *violators}]
    for defender in judged or run.defenders:
        errors = sum(n for (n,) in run.counts(defender=defender, outcome="error", untested=None))
        broken = _by_unit(run, defender=defender, violation=...)
        scored = _by_unit(run, defender=defender, error=None) | broken
        rate = cluster_rate([(broken[unit], n) for unit, n in scored.items()], errors)
        spare = limit - rate.successes
        yield {
            "defender": defender,
            "arm": "",
            "measure": "number of violations",
            "rate": rate,
            "count": rate.successes,
            "limit": limit,
            **_verdict(evidence[defender], spare < 0, not judged, spare),
        }


def _by_unit(run: Run, **where: Any) -> Counter[str]:
    """The number of rounds of each group, or of each seed that has none."""
    rounds: Counter[str] = Counter()
    for group, seed, count in run.counts("group", "seed_id", **where):
        rounds[group or seed] += count
    return rounds


def _verdict(evidence: Evidence, fails: bool, in_doubt: bool, spare: int | None = None) -> Gate:
    verdict = evidence.verdict(fails, in_doubt, spare)
    if verdict != "inconclusive":
        return {"verdict": verdict}
    return {"verdict": verdict, "doubts": [doubt.kind for doubt in evidence.doubts(spare)]}
