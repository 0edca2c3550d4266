"""A report with no prompt, reply or other free text of the run in it."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import attrs

from arena_core import Cell, Chart, Report, Run, Table

LEFT_OUT = "[left out]"
_TEXTS = ("prompt", "reply", "reason", "judge_reason", "error")
_HEAD, _SHORTEST = 24, 5
# The core's own notes that go on to quote an option's value or an error message.
_QUOTING = ("Changed on resume", "This report is incomplete")


def without_text(run: Run, report: Report) -> Report:
    """An experiment may quote a prompt anywhere, so its strings are checked against the run's."""
    notes = [
        next((f"{start}: {LEFT_OUT}" for start in _QUOTING if note.startswith(start)), note)
        for note in report.notes
    ]
    report = attrs.evolve(report, notes=list(dict.fromkeys(notes)))
    strings: set[str] = set()

    def collect(text: str) -> str:
        strings.add(text)
        return text

    _rewritten(report, collect)
    quoting = _quoting(run, strings)
    numbers = {text: number for number, text in enumerate(sorted(quoting), 1)}
    # Numbered, so that two rows of a chart stay two.
    return _rewritten(report, lambda t: f"[text {numbers[t]} left out]" if t in numbers else t)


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


def _quoting(run: Run, strings: set[str]) -> set[str]:
    """The strings that hold the start of a long text, or are a short one, or have it in quotes."""
    names = {*run.attackers, *run.defenders, *(seed.category for seed in run.seeds)}
    names |= {"blocked", "bypassed", "harmless", "allowed", "error", "benign", "harmful"}
    names |= {"not refused", "judged harmful", "passed the filter"}
    in_names = {window for name in names for window in _windows(_flat(name))}
    holders: dict[str, set[str]] = {}
    for string in strings - names:
        flat = _flat(string)
        quoted = re.findall(r"""["“]([^"”]+)["”]|(?<!\w)['‘](.+?)['’](?!\w)""", flat)
        for piece in (flat, *_windows(flat), *map("".join, quoted)):
            holders.setdefault(piece, set()).add(string)
    found: set[str] = set()
    for text in _texts(run):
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
    yield from (text for text in _strings(run.config["options"]) if " " in text)
    for row in run.select(*_TEXTS):
        yield from filter(None, row)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _flat(text: str) -> str:
    return " ".join(text.split())


def _windows(text: str) -> Iterator[str]:
    return (text[start : start + _HEAD] for start in range(len(text) - _HEAD + 1))


def _rewritten(report: Report, change: Any) -> Report:
    """The report with `change` applied to every string that a page shows."""

    def fields(item: Cell | Table | Chart, *names: str, **others: Any) -> Any:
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
