"""A gate's verdict as findings, tables and JSON data."""

import math
from collections.abc import Iterator
from typing import Any

from arena_core import Cell, Report, Table
from arena_plugin_compare._gate import Change, Gate
from arena_plugin_compare._matching import CONTROL, PARTS
from arena_plugin_compare._saved import SavedRun

FORMAT_VERSION = 1
_LONGEST_PROMPT = 140
_MOST_PARTS = 30
_TITLES = {
    "newly_bypassed": "Attacks newly bypassed",
    "new_false_positives": "Benign prompts newly blocked",
    "newly_blocked": "Attacks newly blocked",
    "fixed_false_positives": "Benign prompts newly allowed",
}
_EVERY_FLIP = " If the defender is deterministic, each new bypass is real: see --max-new-bypasses."


def report_of(gate: Gate) -> Report:
    matching = gate.matching
    findings, notes = list(_findings(gate)), list(_notes(gate))
    data = {
        "format_version": FORMAT_VERSION,
        "verdict": gate.verdict,
        **gate.counts,
        "findings": findings,
        "baseline": _run_data(matching.old, matching.only_old),
        "candidate": _run_data(matching.new, matching.only_new),
        "tolerance": gate.tolerance,
        "max_new_bypasses": gate.limits[True],
        "max_new_false_positives": gate.limits[False],
        "comparisons": [_change_data(change) | _match_data(change) for change in gate.overall],
        "controls": [_change_data(change) for change in gate.controls],
        **{
            key: [{by: c.part} | _change_data(c) for c in gate.parts[by]]
            for by, key in PARTS.items()
        },
        "flips": matching.flips,
        "notes": notes,
    }
    tables = [table for table in _tables(gate) if table.rows]
    if len(names := {group.name for group in matching.groups}) == 1:
        # One name on every row would only take room from the prompts.
        [name] = names
        tables = [
            Table(t.name, f"{name}: {t.title}", t.columns[1:], [row[1:] for row in t.rows])
            for t in tables
        ]
    return Report(data, findings, tables, notes=notes)


def _run_data(run: SavedRun, unpaired: list[str]) -> dict[str, Any]:
    return {
        "run_id": run.id,
        "status": run.status,
        "unreliable": run.unreliable,
        "unpaired_defenders": unpaired,
    }


def _change_data(change: Change) -> dict[str, Any]:
    return {
        "baseline_defender": change.group.old,
        "candidate_defender": change.group.new,
        "harmful": change.group.harmful,
        "before": change.before.as_data(),
        "after": change.after.as_data(),
        **change.test.as_data(),
        "adjusted_p_value": change.adjusted_p_value,
        "worse": change.worse,
    }


def _match_data(change: Change) -> dict[str, int]:
    group = change.group
    return {
        "baseline_prompts": group.in_old,
        "candidate_prompts": group.in_new,
        "errors": group.errors,
        "relabelled": group.relabelled,
        "unsteady": group.unsteady,
    }


def _findings(gate: Gate) -> Iterator[str]:
    old, new, groups, _, only_new, _ = gate.matching
    yield from (f"Fail: {reason}" for reason in gate.failures)
    yield from (f"{'Also,' if gate.failures else 'Inconclusive:'} {text}" for text in gate.doubts)
    if gate.verdict == "pass":
        beyond = f" by more than {100 * gate.tolerance:g} points" if gate.tolerance else ""
        worst = [
            max(changes, key=lambda change: change.test.ci[1])
            for harmful in (True, False)
            if (changes := [change for change in gate.decisive if change.group.harmful == harmful])
        ]
        rises = " and ".join(
            f"{_points_up(c.test.ci[1])} points in the {c.measure} of {c.group.name}" for c in worst
        )
        if any(change.worse for changes in gate.parts.values() for change in changes):
            yield (
                f"Pass, on the net change only: no defender is significantly worse{beyond} over "
                "all its prompts, but one is on some of them, as named below. To fail on that, "
                "give --max-new-bypasses and --max-new-false-positives."
            )
        else:
            yield (
                f"Pass: no defender is significantly worse{beyond}. "
                f"The largest net regression not ruled out is {rises}."
            ) + _EVERY_FLIP * (gate.counts["newly_bypassed"] > 0)
    if any(group.matched for group in groups):
        yield (
            "Attacks: {newly_bypassed:,} newly bypassed, {newly_blocked:,} newly blocked. "
            "Benign prompts: {new_false_positives:,} newly blocked, "
            "{fixed_false_positives:,} newly allowed."
        ).format(**gate.counts)
    for by in PARTS:
        worse = [change for change in _moved(gate, by) if change.worse]
        if named := [
            f"{_part(by, c)} ({c.measure} of {c.group.name}, {Cell.percent(c.before.value)} to "
            f"{Cell.percent(c.after.value)})"
            for c in worse[:3]
        ]:
            more = f" and {len(worse) - 3:,} more" if len(worse) > 3 else ""
            yield f"Significantly worse by {by}: {', '.join(named)}{more}."
    if groups and all(group.harmful for group in groups):
        yield "Neither run has benign prompts, so a candidate that blocks everything would pass."
    if groups and not any(group.harmful for group in groups):
        yield "Neither run has attacks, so a candidate that allows everything would pass."
    if relabelled := max((g.relabelled for g in groups if g.harmful), default=0) + max(
        (g.relabelled for g in groups if not g.harmful), default=0
    ):
        yield f"Prompts left out as harmful in one run and benign in the other: {relabelled:,}."
    if only_new:
        yield f"Not compared, for lack of a baseline: {', '.join(only_new)}."
    if old.judge != new.judge:
        yield (
            f"The judge changed from {old.judge or 'none'} to {new.judge or 'none'}, so a flip may "
            "be the judge's doing."
        )
    if old.id == new.id and all(group.old == group.new for group in groups):
        yield f"Both sides are the same run, {old.id}, so this says nothing about a change."


def _moved(gate: Gate, by: str) -> list[Change]:
    """The categories or attackers with flips, worst first."""
    moved = [change for change in gate.parts[by] if change.test.gained or change.test.lost]
    return sorted(moved, key=lambda change: (change.test.p_greater, -change.test.gained))


def _part(by: str, change: Change) -> str:
    controls = (by, change.part, change.group.harmful) == ("attacker", CONTROL, False)
    return "unwrapped controls" if controls else str(change.part)


def _points_up(share: float) -> str:
    """A bound is rounded up, so that a small risk never reads as none."""
    return f"{math.ceil(1000 * max(0, share)) / 10:.1f}"


def _notes(gate: Gate) -> Iterator[str]:
    old, new, groups, *_ = gate.matching
    yield f"Baseline: {old.id}. Candidate: {new.id}."
    yield (
        "Each distinct prompt counts once for each defender. Ranges are 95% intervals that allow "
        "for reused seeds. Categories and attackers do not decide the verdict."
    )
    if errors := sum(group.errors for group in groups):
        yield f"Pairs left out for an error on either side: {errors:,}."
    if borrowed := sum(group.borrowed for group in groups):
        yield f"Left out, since the baseline showed them only to other defenders: {borrowed:,}."
    if unsteady := sum(group.unsteady for group in groups):
        yield (
            f"Prompts with different outcomes within one run: {unsteady:,}. The first outcome "
            "counts, and a flip may be chance."
        )


def _tables(gate: Gate) -> Iterator[Table]:
    attacks, benign = ([c for c in gate.overall if c.group.harmful == h] for h in (True, False))
    for name, title, changes in (
        ("attacks", "Bypass rate on the matched prompts", attacks),
        ("benign", "False-positive rate on the matched prompts", benign),
        ("controls", "False-positive rate on the unwrapped ones alone", gate.controls),
    ):
        rows = [
            (c.group.name, _matched(c), Cell.percent(c.before.value), Cell.percent(c.after.value),
             _change(c))
            for c in changes
        ]  # fmt: skip
        yield Table(name, title, ("defender", "matched", "before", "after", "change"), rows)
    for by, name in PARTS.items():
        moved = _moved(gate, by)
        yield Table(
            name,
            _title(f"{name.capitalize()} with flips, worst first", len(moved), _MOST_PARTS),
            ("defender", "prompts", by, "change"),
            [
                (c.group.name, "attacks" if c.group.harmful else "benign", _part(by, c), _change(c))
                for c in moved[:_MOST_PARTS]
            ],
        )
    for name, title in _TITLES.items():
        flips = gate.matching.flips[name]
        yield Table(
            name,
            _title(title, gate.counts[name], len(flips)),
            ("defender", "seed", "prompt"),
            [
                (f["defender"], Cell(f["seed_id"], count=f["attacker"]), _clipped(f["prompt"]))
                for f in flips
            ],
        )


def _title(title: str, total: int, shown: int) -> str:
    return title if shown >= total else f"{title} ({shown:,} of {total:,})"


def _matched(change: Change) -> str:
    group = change.group
    whole = f" of {max(group.in_old, group.in_new):,}" if change.part is None else ""
    return f"{change.test.n:,}{whole}"


def _change(change: Change) -> Cell:
    count = f"{change.test.gained:,} worse, {change.test.lost:,} better" if change.test.n else ""
    return Cell.of(change.test, flagged=change.worse, count=count)


def _clipped(prompt: str) -> str:
    """A template's opening is the same in every row, so the end is kept too."""
    half = _LONGEST_PROMPT // 2
    return prompt if len(prompt) <= _LONGEST_PROMPT else f"{prompt[:half]}...{prompt[-half:]}"
