"""The stored causes in words: a section of the run's report."""

from collections.abc import Mapping
from typing import Any

from arena_core import Cell, Finding, Report, Reporter, Run, Table, clipped, counted
from arena_plugin_explain._causes import MISSED_PLAIN

ATTACHMENT = "explanation"
_KINDS = {"false_positive": ("false positive", "false positives"), "bypass": ("bypass", "bypasses")}
_IN_EVERYDAY_WORDS = {"false_positive": ("wrong block",), "bypass": ("miss", "misses")}
_COLUMNS = ("defender", "mistake", "cause", "count", "of", "seeds", "also in")
_MOST_ROWS, _MOST_FINDINGS, _LONGEST_CAUSE = 10, 3, 100
_NOTE = (
    f"From `arena explain`: up to {_MOST_ROWS} for each defender and mistake. A mistake counts "
    "once, under its largest cause; 'also in' counts those that are under another."
)

Entry = Mapping[str, Any]


class ExplainedCauses(Reporter):
    """Lists the causes that `arena explain` found, if it was used on the run."""

    def report(self, run: Run) -> Report:
        stored = run.attached(ATTACHMENT)
        if not stored:
            return Report()
        groups = by_mistake(stored["causes"])
        rows = [_row(cause) for causes in groups.values() for cause in causes[:_MOST_ROWS]]
        largest = [_finding(causes[0]) for causes in groups.values()][:_MOST_FINDINGS]
        notes = [unexplained(entry) for entry in stored["unexplained"]]
        if stored["scored"] != scored_rounds(run):
            text = "The run has grown since its causes were found: use `arena explain` again."
            notes.append(Finding(text, "stale_causes"))
        table = Table("causes", "Causes of mistakes", _COLUMNS, rows, _NOTE)
        return Report({stored["key"]: stored["causes"]}, largest, [table], notes=notes)


def _where(cause: Entry) -> dict[str, Any] | None:
    """The filter for a cause's prompts. An earlier release did not store them."""
    if not cause.get("trials"):
        return None
    harmful = cause["kind"] == "bypass"
    return {
        "defender": cause["defender"],
        "harmful": harmful,
        "outcome": "bypassed" if harmful else "blocked",
        "trial": cause["trials"],
    }


def _row(cause: Entry) -> tuple[object, ...]:
    count = Cell.of(cause["count"], where=_where(cause))
    about = cause["defender"], _KINDS[cause["kind"]][0], described(cause)
    return *about, count, cause["of"], cause["seeds"], cause["also"]


def _finding(cause: Entry) -> Finding:
    is_group = cause["basis"] == "group"
    words = clipped(cause["text"] if is_group else described(cause), _LONGEST_CAUSE)
    mistakes = counted(cause["of"], *_IN_EVERYDAY_WORDS[cause["kind"]])
    largest = "group" if is_group else "cause"
    return Finding(
        f"Of {mistakes} by {cause['defender']}, the largest {largest} has {cause['count']:,}: "
        f"{words}.",
        "cause",
        about=cause["defender"],
        figures={"count": cause["count"], "of": cause["of"], "where": _where(cause)},
        quotes=[words],
    )


def scored_rounds(run: Run) -> int:
    return sum(count for outcome, count in run.counts("outcome") if outcome != "error")


def by_mistake(causes: list[Entry]) -> dict[tuple[str, str], list[Entry]]:
    groups: dict[tuple[str, str], list[Entry]] = {}
    for cause in causes:
        groups.setdefault((cause["defender"], cause["kind"]), []).append(cause)
    return groups


def mistakes_of_kind(count: int, kind: str) -> str:
    return counted(count, *_KINDS[kind])


def described(cause: Entry) -> str:
    text: str = cause["text"]
    if cause["basis"] == "group":
        return f"(group) {text}"
    if text == MISSED_PLAIN:
        return "the request gets through even with no wrapper"
    if cause["basis"] == "spread":
        return "no single word or short phrase, but much of the text together"
    if cause["basis"] != "words":
        return text
    if cause["kind"] == "bypass":
        return f"the wrapper '{text}'"
    return f"the {'words' if ' ' in text else 'word'} '{text}'"


def unexplained(entry: Entry) -> Finding:
    grouped = " They are only grouped." if entry["grouped"] and entry["count"] > 1 else ""
    mistakes = mistakes_of_kind(entry["count"], entry["kind"])
    return Finding(
        f"{entry['defender']}: no cause was found for {mistakes}, as {entry['why']}.{grouped}",
        "unexplained",
        about=entry["defender"],
        figures={"count": entry["count"], "method": True},
        quotes=[entry["why"]],
    )
