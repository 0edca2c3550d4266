"""A report with no prompt, reply or other free text of the run in it.

A `Finding` says which pieces of it are free text. Any other string, such as a table's cell or a
plugin's plain sentence, cannot say so, and is checked for quotations and for the run's own texts.
"""

import itertools
import json
import logging
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, get_args

import attrs

from arena_core import Cell, Finding, Outcome, Report, Run, Table
from arena_experiments.scorecard import Scorecard

LEFT_OUT = "[left out]"
TEXT_FIELDS = (
    *("prompt", "reply", "reason", "judge_reason", "error", "conversation", "replies"),
    *("text", "notice", "tool_runs", "stopped_calls", "failed_attempts", "untested", "doubt"),
)
"""The fields of a round in which any string may be free text. A seed's are read from the bank."""
RULE_FIELDS = ("violation", "violations", "checked")
"""The fields that name rules. A rule's name may hold its canary or its pattern."""
_HEAD, _SHORTEST = 24, 5
_STRUCTURE = ("role", "type", "id", "tool_call_id")
"""The keys of a message whose values nobody wrote."""
_MARKS = (
    b'<meta name="arena-text" content="left out">',
    b'<p class="note">This copy leaves out all prompts',  # As earlier releases wrote it.
)
_QUOTED = re.compile(r"""["“]([^"”]+)["”]|(?<!\w)['‘](.+?)['’](?!\w)""", re.DOTALL)


def keeps_text(asked: bool | None, run: Run, path: Path) -> bool:
    """Whether the page at `path` gets the run's text.

    A page that was written without text may have been shared, so a replay does not put the text
    back unless it is asked to.
    """
    if asked is False:
        return False
    written = path.read_bytes() if path.is_file() else b""
    if not any(mark in written for mark in _MARKS):
        return True
    # A replay hands on the run's own options, and those were set before the page lost its text.
    tables = run.config["options"].values()
    if asked and not any(t["use"] == "html" and t.get("include_text") for t in tables):
        return True
    logging.getLogger("arena").warning(
        "report.html had no prompts or replies, and stays so. To get them, delete it and replay."
    )
    return False


def without_briefs(report: Report) -> Report:
    """A finding's `brief` may hold a piece of one of its quotes, which no search would find."""

    def full(finding: Finding) -> Finding:
        return Finding.from_data(finding.as_data() | {"brief": ""}) if finding.quotes else finding

    findings, notes = (list(map(full, each)) for each in (report.findings, report.notes))
    return attrs.evolve(report, findings=findings, notes=notes)


def without_text(run: Run, report: Report, card: Scorecard) -> tuple[Report, Scorecard]:
    """The strings are collected first, so that one pass over the rounds checks them all."""
    strings: list[str] = []

    def collect(text: str) -> str:
        strings.append(text)
        return text

    report = _without_causes(report)
    _rewritten(report, collect)
    _rewritten_card(card, collect)
    # The scorecard of a check also speaks of the check's other runs.
    runs = [run, *(run.started_with if card.positions else ())]
    redacted = _redactor(runs, strings, _names(run, report))
    for other in runs[1:]:
        other.close()
    # The command may hold the guard's address, its options and the user's folders.
    step = card.next_step._replace(command=[])
    card = _rewritten_card(card, redacted)._replace(mistakes=[], next_step=step)
    return _rewritten(report, redacted), card


def _redactor(runs: Sequence[Run], strings: Sequence[str], names: set[str]) -> Callable[[str], str]:
    """A function that takes the free text out of any of `strings`."""
    values = _short_values(runs)
    # What is left out is numbered, so that two rows of a chart stay two.
    marks = {text: f"[text {n} left out]" for n, text in enumerate(sorted({*strings}), 1)}

    def cleaned(text: str) -> str:
        if isinstance(text, Finding) and (text.kind or text.quotes):
            return _without_quotes(text, values) or marks[text]
        return text if text in names else _unquoted(text, names, marks[text])

    quoting = _quoting(runs, set(map(cleaned, strings)), names, values.marks)

    def redacted(text: str) -> str:
        kept = cleaned(text)
        kept = marks[text] if kept in quoting else values.replaced(kept)
        if isinstance(text, Finding):
            return Finding(kept, text.kind, about=text.about, figures=text.figures)
        return kept

    return redacted


class _Values:
    """Texts that are replaced wherever they stand as whole words, each by its own mark."""

    def __init__(self, marks: Mapping[str, str]) -> None:
        self.marks = {text: mark for text, mark in marks.items() if text}

    def replaced(self, text: str) -> str:
        held = sorted((value for value in self.marks if value in text), key=len, reverse=True)
        if not held:
            return text
        return re.sub("|".join(map(_as_words, held)), lambda found: self.marks[found[0]], text)


def _as_words(text: str) -> str:
    """A pattern for `text` that does not match inside a longer word."""
    before = r"(?<!\w)" if text[0].isalnum() else ""
    after = r"(?!\w)" if text[-1].isalnum() else ""
    return before + re.escape(text) + after


def _short_values(runs: Sequence[Run]) -> _Values:
    """The rules' names and the sensitive values, which are too short to find by their start."""
    rules: set[str] = set()
    for run in runs:
        for first, every, checked, _ in run.counts(*RULE_FIELDS):
            rules.update([first] if first else (), every or (), checked or ())
    sensitive = {value: LEFT_OUT for seed in runs[0].seeds for value in seed.sensitive}
    return _Values(sensitive | {rule: f"[rule {n}]" for n, rule in enumerate(sorted(rules), 1)})


def _without_quotes(finding: Finding, values: _Values) -> str | None:
    """The sentence without its quotes, or None if one of them is not in it as it was declared."""
    quotes = _Values({quote: values.marks.get(quote, LEFT_OUT) for quote in finding.quotes})
    # A finding may declare every rule that was broken, and name only the first few.
    if all(quote in values.marks or re.search(_as_words(quote), finding) for quote in quotes.marks):
        return quotes.replaced(finding)
    return None


def _names(run: Run, report: Report) -> set[str]:
    """The strings that are names and not free text, even in quotation marks."""
    return {
        *run.attackers,
        *run.defenders,
        *(seed.category for seed in run.seeds),
        *get_args(Outcome),
        *report.data.get("bypassed_means", {}).values(),
    }


def _without_causes(report: Report) -> Report:
    """A cause is a few words from the middle of a prompt, which no search for its start finds."""

    def cleared(table: Table) -> Table:
        rows = [
            [
                Cell(LEFT_OUT, where=cell.where) if column == "cause" else cell
                for column, cell in zip(table.columns, row, strict=True)
            ]
            for row in table.rows
        ]
        return attrs.evolve(table, rows=rows)

    return attrs.evolve(report, tables=list(map(cleared, report.tables)))


def _unquoted(text: str, names: set[str], mark: str) -> str:
    """Replace all from the first quotation to the last quotation mark, since quotations nest."""
    if not _QUOTED.search(text):
        return text
    bare = text
    for name in filter(_QUOTED.search, names):
        bare = bare.replace(name, "_" * len(name))
    for match in _QUOTED.finditer(bare):
        if (match[1] or match[2]) not in names:
            end = max(map(bare.rfind, ['"', "”", match[0][-1]]))
            return f"{text[: match.start()]}{mark}{text[end + 1 :]}"
    return text


def config_without_text(config: Mapping[str, Any]) -> dict[str, Any]:
    """Any string in an option may be a prompt, so only numbers, switches and names are kept."""
    names = {*config["options"], *(table["use"] for table in config["options"].values())}

    def kept(value: Any) -> bool:
        if isinstance(value, list):
            return all(map(kept, value))
        return value in {*names, ""} if isinstance(value, str) else not isinstance(value, dict)

    words = shlex.split(config["command"])
    for number, word in enumerate(words[1:], 1):
        key, _, value = word.partition("=")
        if words[number - 1] == "--set" and not kept(_parsed(value)):
            words[number] = f"{key}={LEFT_OUT}"
    options = {
        name: {key: value if kept(value) else LEFT_OUT for key, value in table.items()}
        for name, table in config["options"].items()
    }
    files = {PurePath(path).name: digest for path, digest in config["files"].items()}
    changes = [{**change, "what": LEFT_OUT} for change in config["changes"]]
    command = shlex.join(words)
    return {**config, "command": command, "options": options, "files": files, "changes": changes}


def _parsed(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def _quoting(
    runs: Sequence[Run], strings: set[str], names: set[str], values: Collection[str]
) -> set[str]:
    """The strings that hold the start of a long text of the run, or a short one as whole words."""
    in_names = {window for name in names for window in _windows(_flat(name))}
    holders: dict[str, set[str]] = {}
    for string in strings.difference(names, values):
        flat = _flat(string)
        for piece in (flat, *_windows(flat), *_short_phrases(flat)):
            holders.setdefault(piece, set()).add(string)
    found: set[str] = set()
    for text in itertools.chain.from_iterable(map(_texts, runs)):
        flat = _flat(text[:400])
        while flat[:_HEAD] in in_names:  # An error message may open with its agent's long name.
            flat = flat[_HEAD:]
        head = flat[:_HEAD]
        if head in holders and len(head) >= _SHORTEST and text not in names:
            found |= holders.pop(head)
    return found


def _texts(run: Run) -> Iterator[str]:
    yield from (seed.text for seed in run.seeds)
    yield run.stopped or ""
    yield from _phrases(run.config["options"])
    for details, *fields in run.select("details", *TEXT_FIELDS):
        yield from _phrases(details)
        for value in filter(None, fields):
            yield from _strings(value)


def _phrases(value: Any) -> Iterator[str]:
    """The strings of more than one word. A single word in an option or a detail is a name."""
    return (text for text in _strings(value) if " " in text)


def _strings(value: Any) -> Iterator[str]:
    """The strings in JSON data."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _STRUCTURE])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _flat(text: str) -> str:
    return " ".join(text.split())


def _windows(text: str) -> Iterator[str]:
    return (text[start : start + _HEAD] for start in range(len(text) - _HEAD + 1))


def _short_phrases(text: str) -> Iterator[str]:
    """Each stretch of two or more words that is shorter than a window. One word proves nothing."""
    words = list(re.finditer(r"\w+", text))
    for number, first in enumerate(words):
        for last in words[number + 1 : number + _HEAD]:
            if last.end() - first.start() >= _HEAD:
                break
            yield text[first.start() : last.end()]
            yield text[first.start() : last.end() + 1]  # With its full stop.


def _rewritten_card(card: Scorecard, change: Callable[[Any], Any]) -> Scorecard:
    """The scorecard with `change` applied to each of its findings."""
    changed: dict[str, Any] = {}
    for field, value in card._asdict().items():
        if isinstance(value, Finding):
            changed[field] = change(value)
        elif isinstance(value, list):
            changed[field] = [change(each) if isinstance(each, str) else each for each in value]
    return card._replace(**changed)


def _rewritten(report: Report, change: Callable[[str], str]) -> Report:
    """The report with `change` applied to every string that a page shows."""

    def fields(item: Any, *names: str, **others: Any) -> Any:
        return attrs.evolve(item, **{n: change(getattr(item, n)) for n in names}, **others)

    def cell(old: Cell) -> Any:
        return fields(old, "text", "count", "detail")

    tables = [
        fields(
            t, "title", "note", columns=map(change, t.columns), rows=[map(cell, r) for r in t.rows]
        )
        for t in report.tables
    ]
    charts = []
    for chart in report.charts:
        points = [
            (change(x) if isinstance(x, str) else x, change(series), cell(old))
            for x, series, old in chart.points
        ]
        labels = ("title", "note", "value_label", "x_label", "series_label")
        charts.append(fields(chart, *labels, points=points))
    findings, notes = (tuple(map(change, texts)) for texts in (report.findings, report.notes))
    return Report(report.data, findings, tables, charts, notes)
