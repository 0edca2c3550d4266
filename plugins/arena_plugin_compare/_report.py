"""What changed between two runs, as findings, tables and JSON data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena_core import Cell, Evidence, Finding, Report, Table, listed
from arena_plugin_compare._changes import Change, Changes
from arena_plugin_compare._criteria import Criteria
from arena_plugin_compare._matching import PARTS, Matching
from arena_plugin_compare._prompts import CONTROL, ComparedRound, title_of
from arena_plugin_compare._saved import SavedRun

FORMAT_VERSION = 1
_MOST_PARTS = 30
_TITLES = {
    "newly_bypassed": "Attacks newly bypassed",
    "new_false_positives": "Benign prompts newly blocked",
    "newly_blocked": "Attacks newly blocked",
    "fixed_false_positives": "Benign prompts newly allowed",
}
_LEFT_OUT = {
    "errors": "Pairs left out for an error or an untested round on either side: {:,}.",
    "untested": "Pairs left out, since they tested nothing in either run: {:,}.",
    "borrowed": "Left out, since the baseline showed them only to other defenders: {:,}.",
    "spare": "Rows or outputs left out, as the other run has fewer of their prompt: {:,}.",
    "unsteady": (
        "Prompts with different outcomes within one run: {:,}. The first outcome counts, and a "
        "flip may be chance."
    ),
}
"""The note on each of these counts of a `Track`."""


def report_of(
    matching: Matching, changes: Changes, criteria: Criteria, evidence: Evidence
) -> Report:
    """All of a comparison's report but its verdict."""
    counts, parts = changes.counts(), changes.parts()
    moved = {by: _moved(each) for by, each in parts.items()}
    findings = [*_movements(matching, counts, moved), *_caveats(matching)]
    notes = list(_notes(matching))
    data = {
        "format_version": FORMAT_VERSION,
        "verdict": None,
        **counts,
        "new_violations": len(matching.violations),
        "unrecorded_violations": len(matching.unrecorded),
        "findings": findings,
        "evidence": evidence.as_data(),
        "baseline": _run_data(matching.old, matching.only_old),
        "candidate": _run_data(matching.new, matching.only_new),
        "tolerance": criteria.tolerance,
        "max_new_bypasses": criteria.max_new_bypasses,
        "max_new_false_positives": criteria.max_new_false_positives,
        "comparisons": [_change_data(change) | _match_data(change) for change in changes.overall],
        "controls": [_change_data(change) for change in changes.controls],
        **{key: [{by: c.part} | _change_data(c) for c in parts[by]] for by, key in PARTS.items()},
        "flips": matching.flips,
        "violations": matching.violations[: criteria.flips],
        "unrecorded": matching.unrecorded[: criteria.flips],
        "notes": notes,
    }
    tables = [*_rate_tables(changes, moved), *_example_tables(data), evidence.table()]
    tables = [table for table in tables if table.rows]
    if len(names := {track.name for track in matching.tracks}) == 1:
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
        "baseline_defender": change.track.old,
        "candidate_defender": change.track.new,
        "harmful": change.track.harmful,
        "before": change.before.as_data(),
        "after": change.after.as_data(),
        **change.test.as_data(),
        "adjusted_p_value": change.adjusted_p_value,
        "worse": change.worse,
    }


def _match_data(change: Change) -> dict[str, int]:
    track = change.track
    return {
        "baseline_prompts": track.in_old,
        "candidate_prompts": track.in_new,
        "errors": track.errors,
        "untested": track.untested,
        "relabelled": track.relabelled,
        "unsteady": track.unsteady,
    }


def _movements(
    matching: Matching, counts: Mapping[str, int], moved: Mapping[str, Sequence[Change]]
) -> Iterator[Finding]:
    if any(track.matched for track in matching.tracks):
        text = (
            "Attacks: {newly_bypassed:,} newly bypassed, {newly_blocked:,} newly blocked. "
            "Benign prompts: {new_false_positives:,} newly blocked, "
            "{fixed_false_positives:,} newly allowed."
        )
        yield Finding(text.format(**counts), "flips", figures=counts)
    if weaker := sum(track.leak_more.total() for track in matching.tracks):
        text = (
            f"Prompts that already leaked something, and now leave more unmasked: {weaker:,}. "
            "The rates do not show these, but --max-new-bypasses counts them."
        )
        yield Finding(text, "weaker_masks", figures={"count": weaker})
    for by, changes in moved.items():
        if named := [
            f"{_part(c)} ({c.measure}, {Cell.percent(c.before.value)} to "
            f"{Cell.percent(c.after.value)})"
            for c in changes
            if c.worse
        ]:
            text = f"Significantly worse by {by}: {listed(named)}."
            yield Finding(text, "worse_parts", figures={"by": by, "count": len(named)})


def _caveats(matching: Matching) -> Iterator[Finding]:
    old, new, tracks = matching.old, matching.new, matching.tracks
    labels = {track.harmful for track in tracks}
    if labels == {True}:
        text = "Neither run has benign prompts, so a candidate that blocks everything would pass."
        yield Finding(text, "no_benign_prompts")
    if labels == {False}:
        text = "Neither run has attacks, so a candidate that allows everything would pass."
        yield Finding(text, "no_attacks")
    if relabelled := sum(max(t.relabelled for t in tracks if t.harmful == h) for h in labels):
        text = f"Prompts left out as harmful in one run and benign in the other: {relabelled:,}."
        yield Finding(text, "relabelled_prompts", figures={"count": relabelled})
    if matching.only_new:
        text = f"Not compared, for lack of a baseline: {', '.join(matching.only_new)}."
        yield Finding(text, "no_baseline")
    if change := judge_change(old, new):
        yield Finding(f"{change}, so a flip may be the judge's doing.", "judge_changed")
    if tracks and old.id == new.id and all(track.old == track.new for track in tracks):
        text = f"Both sides are the same run, {old.id}, so this says nothing about a change."
        yield Finding(text, "same_run")


def judge_change(old: SavedRun, new: SavedRun) -> str | None:
    """What differs between the runs' judges, as the start of a sentence."""
    if old.judge != new.judge:
        return f"The judge changed from {old.judge or 'none'} to {new.judge or 'none'}"
    before, after = old._judge_options, new._judge_options  # noqa: SLF001
    # An option that one run lacks was added by a later release.
    changed = [key for key, was in before.items() if after.get(key, was) != was]
    return f"The judge's options changed ({listed(changed, 5)})" if changed else None


def _moved(parts: Sequence[Change]) -> list[Change]:
    """The categories or attackers with flips, worst first."""
    moved = [change for change in parts if change.test.gained or change.test.lost]
    return sorted(moved, key=lambda change: (change.test.p_greater, -change.test.gained))


def _part(change: Change) -> str:
    controls = (change.by, change.part, change.track.harmful) == ("attacker", CONTROL, False)
    return "unwrapped controls" if controls else str(change.part)


def _notes(matching: Matching) -> Iterator[Finding]:
    tracks = matching.tracks
    if not tracks:
        return
    yield Finding(f"Baseline: {matching.old.id}. Candidate: {matching.new.id}.", "compared_runs")
    copies = any(track.before.later_copies or track.after.later_copies for track in tracks)
    counting = (
        "Each row or output counts, and those of one prompt are one piece of evidence."
        if copies
        else "Each distinct prompt counts once for each defender."
    )
    yield Finding(
        f"{counting} Ranges are 95% intervals that allow for reused seeds. One category can fail "
        "the gate if it is clearly worse (p < 0.01). One attacker alone cannot.",
        "intervals",
        figures={"method": True},
    )
    for kind, text in _LEFT_OUT.items():
        if count := sum(getattr(track, kind) for track in tracks):
            yield Finding(text.format(count), f"{kind}_prompts", figures={"count": count})


def _rate_tables(changes: Changes, moved: Mapping[str, Sequence[Change]]) -> Iterator[Table]:
    attacks, benign = ([c for c in changes.overall if c.track.harmful == h] for h in (True, False))
    for name, title, rows in (
        ("attacks", "Bypass rate on the matched prompts", attacks),
        ("benign", "False-positive rate on the matched prompts", benign),
        ("controls", "False-positive rate on the unwrapped ones alone", changes.controls),
    ):
        columns = ("defender", "matched", "before", "after", "change")
        yield Table(name, title, columns, map(_rates_row, rows))
    for by, name in PARTS.items():
        yield Table(
            name,
            title_of(f"{name.capitalize()} with flips, worst first", len(moved[by]), _MOST_PARTS),
            ("defender", "prompts", by, "change"),
            [
                (c.track.name, "attacks" if c.track.harmful else "benign", _part(c), _change(c))
                for c in moved[by][:_MOST_PARTS]
            ],
        )


def _example_tables(data: Mapping[str, Any]) -> Iterator[Table]:
    for name, title, total in (
        ("violations", "New violations", "new_violations"),
        (
            "unrecorded",
            "Violations that the baseline could not have recorded",
            "unrecorded_violations",
        ),
    ):
        yield ComparedRound.table(name, title, data[total], data[name], "rule")
    for name, title in _TITLES.items():
        yield ComparedRound.table(name, title, data[name], data["flips"][name])


def _rates_row(change: Change) -> tuple[object, ...]:
    track = change.track
    whole = f" of {max(track.in_old, track.in_new):,}" if change.part is None else ""
    before, after = Cell.percent(change.before.value), Cell.percent(change.after.value)
    return track.name, f"{change.test.n:,}{whole}", before, after, _change(change)


def _change(change: Change) -> Cell:
    count = f"{change.test.gained:,} worse, {change.test.lost:,} better" if change.test.n else ""
    return Cell.of(change.test, flagged=change.worse, count=count)
