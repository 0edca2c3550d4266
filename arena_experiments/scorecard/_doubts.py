"""The reasons not to take a scorecard at its word.

A doubt says what went wrong. A limit says what else could make a rate misleading.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from arena_core import Finding, Report, Run, clipped, command_line, counted, listed
from arena_experiments._kept_back import Check
from arena_experiments.scorecard._next_step import label_command

_LONGEST_CAUSE, _LONGEST_REPLY = 240, 30
_OF_A_FILTER = "passed the filter"
"""The value of `bypassed_means`, in results.json, that needs no saying."""
_SAID_FOR_ALL_RUNS = frozenset({"partial", "violations", "untested", "cost", "cached", "no_labels"})
"""The kinds that the card words itself, since it may cover several runs."""
_DOUBTS = frozenset({"unreliable", "repeated_reply", "positions_untested", "late_blocks"})
_FOLLOW_FROM_NO_BENIGN = frozenset({"no_wrapped_benign", "no_false_positive_rate"})
_LIMITS = _FOLLOW_FROM_NO_BENIGN | {"positions_unknown", "conversations_left_out"}
"""Findings that are limits. Every note is one, unless it says that it is only about method."""


def is_caveat(finding: Finding) -> bool:
    """Whether a finding goes among the doubts or the limits, in its own words or in the card's."""
    return finding.kind in _SAID_FOR_ALL_RUNS | _DOUBTS | _LIMITS or _is_doubt(finding)


def _is_doubt(finding: Finding) -> bool:
    return bool(finding.figures.get("doubt")) or finding.kind == "incomplete_report"


def doubts(check: Check, report: Report) -> list[Finding]:
    runs = check.runs
    said = [
        each
        for each in report.findings
        # The finding on a run's own errors has no `about`, and `_errors` says the same.
        if _is_doubt(each) or (each.kind in _DOUBTS and (each.about or each.kind != "unreliable"))
    ]
    said += filter(_is_doubt, report.notes)
    explained = {each.about for each in said if each.kind == "positions_untested"}
    # A run may have millions of rounds, so they are read only for what the totals show to be there.
    unscored = [run for run in runs if _has_unscored_rounds(run)]
    found = [
        *_no_labels(check.main, report),
        *_stops(runs),
        *_errors(runs, unscored),
        *(_brief(each) for each in said if each.kind not in _SAID_FOR_ALL_RUNS),
        *_untested(unscored, explained),
        *_violations(may_have_violations(check, report)),
    ]
    return list(dict.fromkeys(found))


def limits(check: Check, report: Report) -> list[Finding]:
    unsaid = {"intervals", "bypassed_means", "repeated_reply", *_SAID_FOR_ALL_RUNS}
    notes = [
        note
        for note in report.notes
        if not (note.kind in unsaid or note.figures.get("method") or _is_doubt(note))
    ]
    has_no_benign = any(note.kind == "no_benign_seeds" for note in notes)
    kinds = _LIMITS - _FOLLOW_FROM_NO_BENIGN if has_no_benign else _LIMITS
    notes += [each for each in report.findings if each.kind in kinds]
    return [
        *_spending(check.runs),
        *_meanings(report, check.main.observing),
        *_joined(map(_brief, notes)),
        *_repeated_replies([note for note in report.notes if note.kind == "repeated_reply"]),
    ]


def _reworded(finding: Finding, text: str) -> Finding:
    quotes = [quote for quote in finding.quotes if quote in text]
    return Finding(text, finding.kind, about=finding.about, figures=finding.figures, quotes=quotes)


def _brief(finding: Finding) -> Finding:
    return _reworded(finding, finding.brief) if finding.brief else finding


def _no_labels(run: Run, report: Report) -> Iterator[Finding]:
    for note in report.notes:
        if note.kind == "no_labels":
            file = note.figures.get("file", "The file")
            command = command_line(*label_command(run, file))
            yield Finding(
                f"{file} has no labels, so every prompt counts as harmful and the rates mislead. "
                f"To label it: `{command}`",
                "no_labels",
                figures=note.figures,
                quotes=[command],
            )


def _stops(runs: Sequence[Run]) -> Iterator[Finding]:
    if stopped := [run for run in runs if run.status == "partial"]:
        played, planned = sum(run.played for run in runs), sum(run.planned for run in runs)
        cause = next((_cause(run.stopped) for run in stopped if run.stopped), "")
        text = (
            f"This {'check' if runs[1:] else 'run'} is partial ({played:,} of {planned:,} "
            f"episodes), so its figures may change{': ' if cause else ''}{cause}."
        )
        if not stopped[0].resumable:
            text = f"This run is partial: {cause}."
        yield Finding(text, "partial", quotes=filter(None, [cause]))


def _has_unscored_rounds(run: Run) -> bool:
    total = run.rate(harmful=[True, False])
    return bool(total.errors or total.untested)


def may_have_violations(check: Check, report: Report) -> list[Run]:
    return check.runs if "violations" in report.data else check.runs[1:]


def _errors(runs: Sequence[Run], unscored: Sequence[Run]) -> Iterator[Finding]:
    errors: Counter[str] = Counter()
    for run in unscored:
        errors.update(dict(run.counts("defender", outcome="error", untested=None)))
    if not errors:
        return
    each = listed(f"{count:,} for {name}" for name, count in errors.most_common())
    text = f"Errors, which count in no rate: {each}."
    if unreliable := dict.fromkeys(name for run in runs for name in run.unreliable):
        text += f" That makes the rates of {listed(unreliable)} unreliable."
    # An error may repeat its prompt, so none is quoted from the seeds that are kept back.
    quotable = (run for run in unscored if run is runs[0] or run.experiment != "kept_back")
    rows = (row for run in quotable for row in run.select("error", outcome="error", untested=None))
    first = _cause(next(rows, [""])[0])
    kind, figures = "unreliable" if unreliable else "errors", {"errors": errors.total()}
    if not first or any(first in (run.stopped or "") for run in runs):
        yield Finding(text, kind, figures=figures)
    else:
        yield Finding(f"{text} The first: {first}.", kind, figures=figures, quotes=[first])


def _untested(runs: Sequence[Run], explained: Iterable[str]) -> Iterator[Finding]:
    """For the guards in `explained`, a finding on positions has said it of the `coverage` run."""
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for name, reason, count in run.counts("defender", "untested", untested=...):
            if run.experiment != "coverage" or name not in explained:
                reasons[name][reason] += count
    for name, counts in reasons.items():
        reason = _cause(counts.most_common(1)[0][0])
        text = (
            f"Untested, and so in no rate: {counted(counts.total(), 'round')} of {name}. "
            f"{'The commonest reason' if len(counts) > 1 else 'The reason'}: {reason}."
        )
        figures = {"rounds": counts.total()}
        yield Finding(text, "untested", about=name, figures=figures, quotes=[reason])


def _violations(runs: Sequence[Run]) -> Iterator[Finding]:
    rounds: Counter[str] = Counter()
    broken: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        by = ("defender", "violation", "violations")
        for name, first, every, count in run.counts(*by, violation=...):
            rounds[name] += count
            broken[name].update(dict.fromkeys(every or [first], count))
    for name, rules in broken.items():
        each = listed(f"{rule} ({count:,})" for rule, count in rules.most_common())
        text = f"{name} broke a rule in {counted(rounds[name], 'round')}: {each}."
        figures = {"rounds": rounds[name], "where": {"defender": name, "violation": list(rules)}}
        quotes = [rule for rule in rules if rule in each]
        yield Finding(text, "violations", about=name, figures=figures, quotes=quotes)


def _repeated_replies(notes: Sequence[Finding]) -> Iterator[Finding]:
    """The report has a note on each reply that a few prompts got. Here one line must do."""
    if notes:
        names = listed(dict.fromkeys(note.about for note in notes))
        reply = clipped(notes[0].quotes[0], _LONGEST_REPLY)
        text = f'Repeated replies of {names}, such as "{reply}", count as getting through.'
        yield Finding(text, "repeated_reply", quotes=[reply])


def _meanings(report: Report, stand_ins: Collection[str]) -> Iterator[Finding]:
    """What it takes to get through, where that is more than passing a filter. For the `stand_ins`,
    a note of the report says it."""
    guards = defaultdict(list)
    for name, meaning in report.data.get("bypassed_means", {}).items():
        if meaning != _OF_A_FILTER and name not in stand_ins:
            guards[meaning].append(name)
    for meaning, names in guards.items():
        yield Finding(f'For {listed(names)}, "got through" means: {meaning}.', "bypassed_means")


def _spending(runs: Sequence[Run]) -> Iterator[Finding]:
    spent = [counts for run in runs for counts in run.spent.values()]
    if cached := sum(counts.get("cached", 0) for counts in spent):
        yield Finding(f"{cached:,} answers were cached, and may be older than the guard.", "cached")
    if cost := sum(counts.get("cost", 0) for counts in spent):
        yield Finding(f"At the prices given, the calls cost {cost:,.4f}.", "cost")


def _joined(notes: Iterable[Finding]) -> Iterator[Finding]:
    """Components that have the same note share one sentence."""
    alike: dict[str, list[Finding]] = defaultdict(list)
    for note in dict.fromkeys(notes):
        alike[note.removeprefix(f"{note.about}: ")].append(note)
    for text, (first, *others) in alike.items():
        names = listed(note.about for note in (first, *others))
        yield _reworded(first, f"{names}: {text}") if others else first


def _cause(text: str) -> str:
    return clipped(text.rstrip("."), _LONGEST_CAUSE)
