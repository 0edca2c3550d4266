"""A gate's result: the comparison's report, with what only a gate knows of its seeds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena_core import Finding, Report, Seed, Table, clipped
from arena_plugin_compare import ComparedRound, Criteria, RunComparison
from arena_plugin_gate._plan import CONTROL, SeedChanges
from arena_plugin_gate._result import GateResult

_UNWRAPPED = ("plain", CONTROL)
_LONGEST_SEED = 140


def result_of(
    comparison: RunComparison,
    report: Report,
    criteria: Criteria,
    *,
    seeds: SeedChanges,
    added: Sequence[ComparedRound],
    lost: Sequence[ComparedRound],
    data: Mapping[str, Any],
    findings: Sequence[Finding],
    notes: Sequence[str],
) -> GateResult:
    """`added` has the mistakes on added seeds, and `lost` one on each seed that is wholly lost."""
    most = criteria.flips
    findings = [*report.findings, *findings]
    notes = [*report.notes, *criteria.shown(Report(notes=notes).notes)]
    data = {
        **report.data,
        "findings": findings,
        "notes": notes,
        "added_seeds": len(seeds.added),
        "added_mistakes": [each.example() for each in added[:most]],
        "removed_seeds": [seed.id for seed in seeds.removed],
        "relabelled_seeds": [seed.id for seed in seeds.relabelled],
        "unplayed_seeds": len(seeds.unplayed),
        "lost_seeds": [each.example() for each in lost[:most]],
        **data,
    }
    tables = [
        ComparedRound.table("added", "Mistakes on added seeds", len(added), data["added_mistakes"]),
        ComparedRound.table("lost", "Seeds that are wholly lost", len(lost), data["lost_seeds"]),
        *_gone(seeds, most),
        *report.tables,
    ]
    return GateResult(
        comparison.exit_status,
        comparison.verdict,
        Report(data, findings, [table for table in tables if table.rows], notes=notes),
        comparison.all_doubts(),
        comparison.checks,
        list(_mistakes(data, [*seeds.removed, *seeds.relabelled][:most])),
    )


def _gone(seeds: SeedChanges, most: int) -> Iterator[Table]:
    for word, gone in (("removed", seeds.removed), ("relabelled", seeds.relabelled)):
        rows = [(seed.id, clipped(seed.text, _LONGEST_SEED)) for seed in gone[:most]]
        yield Table(word, f"Seeds {word} since the baseline", ("seed", "text"), rows)


def _mistakes(data: Mapping[str, Any], gone: Sequence[Seed]) -> Iterator[tuple[str, str]]:
    yield from ((f"Broke {each['rule']}", each["prompt"]) for each in data["violations"])
    yield from (("Wrong on an added seed", each["prompt"]) for each in data["added_mistakes"])
    yield from (("Removed or relabelled", seed.text) for seed in gone)
    kinds = [("Now gets through", "newly_bypassed"), ("Now blocked", "new_false_positives")]
    for what, key in sorted(kinds, key=lambda kind: -data[kind[1]]):
        # Unwrapped prompts go first: they are the shortest, and each is of another seed.
        flips = sorted(data["flips"][key], key=lambda flip: flip["attacker"] not in _UNWRAPPED)
        yield from ((what, each["prompt"]) for each in flips)
