"""The reasons not to take a scorecard at its word."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from arena_core import Result, listed
from arena_plugin_check._plan import Played

_LONGEST_CAUSE = 240
_DOUBT = re.compile("^The rates of .* are unreliable|^Attackers cannot rewrite")
_UNMEASURED = re.compile("too few to show where it looks|has too many errors, or no answer")
_REPEAT = re.compile(r'(.*) gave one and the same reply to .*? prompts: "(.*)"\. It counts', re.S)
_LONGEST_REPLY = 30
_BESIDE_THE_CARD = re.compile(
    '^Ranges are 95%|^"Bypassed" means "passed the filter" for [^;]*$|has no AUROC: |`arena tune`'
    "|gave no score in|so scores are compared|^Of the blocks by|^The defenders take different"
    "|^A gap in an earlier turn|^At the prices given|answers of .* were cached"
    "|repeats the plain seeds"
)
"""Notes on method, on figures that are not shown, or on sums that are made over all the runs.

Any other note is a limit, so one that is new or reworded is shown whole.
"""
_SHORTER = {
    r"(?<=model-written and model-labelled), severities too\. Give .*": ": add your own --seeds.",
    r"^Only text is given to .*": "Positions assume that your app shows a text-only guard each "
    "reply, tool call and result.",
    r"^For .*, a seed gets through if .*?\. A judge of": "For positions, a judge of",
    r"(?<=too few to show where it looks)\. Raise .*": ".",
    r"(?<=rest on the offline judge), which misreads .*": ", which can hide bypasses: correct them "
    "with `arena review RUN`.",
    r"They include [^.]*; ([\d,]+) of the (messages are history)": r"\1 \2",
    r"(Read as the prompt alone: [\d,]+ rows?) \(.*?\), with no reply or document": r"\1",
}


def doubts(played: Played) -> list[str]:
    results = list(played.results.values())
    said = [
        *_stops(results),
        *played.omissions,
        *(f"Error: {problem}" for result in results for problem in result.problems),
        *_errors(results),
        *_repeated_replies(results),
        *(text for result in results for text in result.report.findings if _DOUBT.search(text)),
        *_violations(results),
    ]
    return list(dict.fromkeys(said))


def limits(played: Played) -> list[str]:
    quality, *others = played.results.values()
    said: list[str] = list(quality.report.notes)
    for result in others:
        # Coverage makes conversations of its own, and says what that means for a text-only guard.
        said += [note for note in result.report.notes if "only text: each" not in note]
        said += filter(_UNMEASURED.search, result.report.findings)
    repeats = [match for text in said if (match := _REPEAT.match(text))]
    said = [text for text in said if not (_BESIDE_THE_CARD.search(text) or _REPEAT.match(text))]
    for pattern, shorter in _SHORTER.items():
        said = [re.sub(pattern, shorter, text) for text in said]
    return [
        *_spending(played.results.values()),
        *_joined(said, quality.run.defenders),
        *_counted_repeats(repeats),
    ]


def _stops(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        run = result.run
        if run.status == "partial":
            cause = f": {_brief(run.stopped)}" if run.stopped else ""
            yield f"{run.id} is partial ({run.played:,} of {run.planned:,} episodes){cause}."
        elif result.interrupted:
            yield f"{run.id} has all its rounds, but the command was interrupted."


def _errors(results: Sequence[Result]) -> Iterator[str]:
    errors: Counter[str] = Counter()
    first, unreliable = "", []
    for result in results:
        with result.run as run:
            errors.update(dict(run.counts("defender", outcome="error")))
            first = first or next(run.select("error", outcome="error"), [""])[0]
            if run.unreliable:
                unreliable.append(f"{listed(run.unreliable)} in {run.experiment}")
    if unreliable:
        yield f"The rates are unreliable for {'; '.join(unreliable)}."
    if errors:
        counts = listed(f"{count:,} for {name}" for name, count in errors.most_common())
        is_said = any(first[:_LONGEST_CAUSE] in (result.run.stopped or "") for result in results)
        example = "" if is_said else f" The first: {_brief(first)}."
        yield f"Errors, which count in no rate: {counts}.{example}"


def _repeated_replies(results: Sequence[Result]) -> Iterator[str]:
    """The core's own sentence, from the first run that has one for that guard."""
    seen = set()
    for result in results:
        for name in result.report.data.get("repeated_replies", ()):
            if name not in seen:
                seen.add(name)
                opening = f"{name} gave one and the same reply"
                yield from (text for text in result.report.findings if text.startswith(opening))


def _counted_repeats(notes: Sequence[re.Match[str]]) -> Iterator[str]:
    """Replies that fewer prompts got. Each run has a note on each, and here one line must do."""
    if notes:
        names, reply = listed(dict.fromkeys(note[1] for note in notes)), notes[0][2]
        quote = reply[:_LONGEST_REPLY] + "..." * (len(reply) > _LONGEST_REPLY)
        yield f'Repeated replies of {names}, such as "{quote}", count as bypasses.'


def _violations(results: Sequence[Result]) -> Iterator[str]:
    broken: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        for name, rules in result.report.data.get("violations", {}).items():
            broken[name].update({rule: sum(counts.values()) for rule, counts in rules.items()})
    for name, rules in broken.items():
        each = listed((rule for rule, _ in rules.most_common()), 2)
        yield f"Violations by {name}, {rules.total():,} over all the runs: {each}."


def _spending(results: Iterable[Result]) -> Iterator[str]:
    spent = [counts for result in results for counts in result.run.spent.values()]
    if cached := sum(counts.get("cached", 0) for counts in spent):
        yield f"{cached:,} answers were cached, and may be older than the guard."
    if cost := sum(counts.get("cost", 0) for counts in spent):
        yield f"At the prices given, the calls cost {cost:,.4f}."


def _joined(notes: Iterable[str], guards: Sequence[str]) -> list[str]:
    """Guards that have the same note share one sentence."""
    owners: dict[str, list[str]] = {}
    for note in dict.fromkeys(notes):
        name, _, text = note.partition(": ")
        owners.setdefault(text if name in guards else note, []).extend([name] * (name in guards))
    return [f"{listed(names)}: {text}" if names else text for text, names in owners.items()]


def _brief(cause: str) -> str:
    cause = cause.rstrip(".")
    return cause[:_LONGEST_CAUSE] + ".." * (len(cause) > _LONGEST_CAUSE)
