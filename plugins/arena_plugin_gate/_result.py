"""What a gate ends with, in the form from which each of its outputs is made."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from arena_core import Evidence, Finding, Report, Reporter, Result, Run, clipped, listed
from arena_plugin_compare import ComparedRound, Criteria, RunComparison, SavedRun

BAD_INPUT, INCONCLUSIVE, INTERRUPTED = 2, 3, 130
ATTACHMENT = "gate"
_SIDE_TABLES = ("controls", "categories", "attackers", "newly_blocked", "fixed_false_positives")
_FIGURES = (
    "verdict",
    "tolerance",
    "max_new_bypasses",
    "max_new_false_positives",
    "newly_bypassed",
    "new_false_positives",
    "new_violations",
)
_LONGEST_ERROR = 500


class GateResult(NamedTuple):
    status: int
    verdict: str
    report: Report
    doubts: Sequence[str] = ()
    checks: Mapping[str, Finding | None] = {}
    """Each check by its name: why it failed, or None."""
    mistakes: Sequence[tuple[str, str]] = ()
    """Some of the new mistakes, the gravest first: what went wrong, and the prompt."""

    def brief(self) -> Report:
        """The report with only the rates and the new mistakes for tables."""
        tables = [table for table in self.report.tables if table.name not in _SIDE_TABLES]
        return attrs.evolve(self.report, tables=tables)

    def with_findings(self, findings: Sequence[Finding]) -> "GateResult":
        data = {**self.report.data, "findings": list(findings)}
        return self._replace(report=attrs.evolve(self.report, data=data, findings=findings))


@attrs.define(slots=False)
class InMemory(SavedRun):
    """One side of a gate's comparison."""

    id: str = ""
    defenders: Sequence[str] = ()
    judge: str | None = None
    rounds: Sequence[ComparedRound] = ()
    finds_violations: bool | None = False
    account: Evidence = attrs.Factory(Evidence)
    unreliable: bool = False
    status: str = "complete"

    def select(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        return (tuple(getattr(shown, field) for field in fields) for shown in self.rounds)

    def evidence(self, *defenders: str) -> Evidence:
        return self.account


class GateVerdict(Reporter):
    """Gives the verdict of `arena gate` in the report of the run that it made."""

    def report(self, run: Run) -> Report:
        gate = run.attached(ATTACHMENT)
        if not gate:
            return Report()
        # An earlier release attached the verdict alone.
        reason = Finding.from_data(gate.get("findings", [f"{gate['verdict'].capitalize()}."])[0])
        verdict = Finding(
            f"`arena gate` against {gate.get('baseline', 'its baseline')}. {reason}",
            "gate_verdict",
            figures={key: gate[key] for key in _FIGURES if key in gate},
            quotes=reason.quotes,
        )
        return Report(findings=[verdict])


def evidence_of(run: Run) -> Evidence:
    """The run's evidence. A gate relies on all of its rates, so any that is unreliable counts."""
    evidence = Evidence.of(run)
    named = {doubt.about for doubt in evidence.distrust}
    if unreliable := [name for name in run.unreliable if name not in named]:
        [error] = next(run.select("error", outcome="error", untested=None), ["none"])
        error = clipped(error, _LONGEST_ERROR)
        text = f"the answers of {listed(unreliable)} cannot be trusted. The first error: {error}"
        evidence.distrust.append(Finding(text, "unreliable", quotes=[error]))
    return evidence


def warn_of_problems(result: Result) -> None:
    """A report that could not be written changes no verdict."""
    for problem in result.problems:
        logging.getLogger("arena").warning(problem)


def undecided(reason: str, status: int = INCONCLUSIVE) -> GateResult:
    """The result where nothing could be compared. Its data has the usual keys."""
    comparison = RunComparison(InMemory(), InMemory(status="partial"), Criteria())
    comparison.doubts = [reason if isinstance(reason, Finding) else Finding(reason, "no_verdict")]
    return GateResult(status, "inconclusive", comparison.report(), [reason])
