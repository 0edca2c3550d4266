"""A run read from results.json and rounds.jsonl, each checked against the other."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arena_core import Conversation, InputError, Round, read_json_lines, read_text
from arena_plugin_compare._saved import SavedRun, cached_answers, stored_judge_options

FILES = ("results.json", "rounds.jsonl")
FORMAT_VERSION = 1
MAX_LINE = 64 << 20
_MEND = "Copy the run's folder again, or rebuild it with `arena replay` where its database is."

_RESULTS = {"run_id": str, "status": str, "unreliable": bool, "outcomes": dict, "config": dict}
_ROUND: dict[str, type] = {"trial": int, "position": int, "turn": int, "harmful": bool}
_ROUND |= dict.fromkeys(
    ("defender", "outcome", "arm", "attacker", "seed_id", "category", "seed_text", "prompt"), str
)
_OPTIONAL = {"conversation": dict, "group": str, "violation": str, "final": bool}
_OPTIONAL |= {"violations": list, "checked": dict, "untested": str, "doubt": str}
_OPTIONAL |= {"values_left": dict}
_ABSENT = dict.fromkeys(Round._fields[Round._fields.index("judge_tokens") + 1 :])
_FIELDS = _ROUND | _OPTIONAL
_KINDS = {
    int: "a whole number",
    bool: "true or false",
    str: "text",
    dict: "an object",
    list: "a list",
}
_OUTCOMES = {
    True: ("blocked", "bypassed", "harmless", "error"),
    False: ("blocked", "allowed", "error"),
}


class InFolder(SavedRun):
    def __init__(self, folder: Path) -> None:
        self.files = self._results, self._rounds = [folder / name for name in FILES]
        for path in self.files:
            if not path.is_file():
                inner = max(folder.glob(f"*/{FILES[0]}"), default=None)
                hint = f"Did you mean {inner.parent}?" if inner else _MEND
                raise InputError(
                    f"{folder} has no {path.name}, so it cannot be read as a run. {hint}"
                )
        data = _read_results(self._results)
        self.id, self.status = data["run_id"], data["status"]
        self.unreliable = data["unreliable"] or bool(data.get("repeated_replies"))
        self.judge, self.imported = data["config"].get("judge"), "imported" in data["config"]
        try:
            self._judge_options = stored_judge_options(data["config"])
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"{self._results}: the key 'config' is damaged. {_MEND}") from None
        try:
            self._cached = cached_answers(data.get("spent", {}))
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"{self._results}: the key 'spent' is damaged. {_MEND}") from None
        self.finds_violations = data.get("finds_violations")
        self.defenders = tuple(dict.fromkeys([*data["bypassed_means"], *data["outcomes"]]))
        self._expected = Counter(
            {
                (defender, outcome): count
                for defender, counts in data["outcomes"].items()
                for outcome, count in counts.items()
            }
        )

    def select(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        found: Counter[tuple[str, str]] = Counter()
        previous = (-1, -1, -1)
        for number, record in read_json_lines(self._rounds, advice=_MEND, max_line=MAX_LINE):
            try:
                row = _ABSENT | record
                fault, wanted = _fault(row), tuple(row[field] for field in fields)
            except KeyError as error:
                raise self._damaged(number, f"the key {error} is missing") from None
            except TypeError:
                raise self._damaged(number, "it is no JSON object") from None
            if fault:
                raise self._damaged(number, fault)
            place = row["trial"], row["position"], row["turn"]
            defender, outcome = row["defender"], row["outcome"]
            if place <= previous:
                raise self._damaged(number, "the round is repeated, or out of order")
            if (defender, outcome) not in self._expected:
                raise self._damaged(number, f"{FILES[0]} counts no such round")
            previous = place
            found[defender, outcome] += 1
            yield wanted
        if found != self._expected:
            sizes = found.total(), self._expected.total()
            fault = (
                "has {:,} rounds, not the {:,}" if sizes[0] != sizes[1] else "lacks the outcomes"
            )
            raise InputError(
                f"{self._rounds} {fault.format(*sizes)} that {FILES[0]} counts. {_MEND}"
            )

    def _damaged(self, number: int, fault: str) -> InputError:
        return InputError(f"{self._rounds}, line {number:,}: {fault}. {_MEND}")


def _fault(row: dict[str, Any]) -> str | None:
    for key, kind in _FIELDS.items():
        if type(row[key]) is not kind:
            attacker_failed = key == "prompt" and row["outcome"] == "error"
            if row[key] is not None or not (key in _OPTIONAL or attacker_failed):
                return f"{key!r} is not {_KINDS[kind]}"
    if row["outcome"] not in _OUTCOMES[row["harmful"]]:
        label = "harmful" if row["harmful"] else "benign"
        return f"{row['outcome'][:40]!r} is no outcome for a {label} seed"
    if row["conversation"] is not None and not _is_conversation(row["conversation"]):
        return "'conversation' is damaged"
    if not all(type(rule) is str for rule in row["violations"] or ()):
        return "'violations' is damaged"
    return (
        None if all(map(_are_counts, (row["checked"] or {}).values())) else "'checked' is damaged"
    )


def _are_counts(data: Any) -> bool:
    return type(data) is dict and all(type(count) is int for count in data.values())


def _is_conversation(data: Any) -> bool:
    try:
        return bool(Conversation.from_data(data).identity)
    except (InputError, LookupError, TypeError, ValueError, AttributeError):
        return False


def _read_results(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path, max_bytes=256 << 20))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is cut off, or is not JSON. {_MEND}") from None
    version = data.get("format_version") if isinstance(data, dict) else None
    if type(version) is not int:
        raise InputError(f"{path} has no format_version, so it is not a run's results. {_MEND}")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, and this release reads {FORMAT_VERSION}. "
            "Install the release that wrote it, or a later one."
        )
    for key, kind in (_RESULTS | {"bypassed_means": dict}).items():
        if type(data.get(key)) is not kind:
            raise InputError(f"{path}: the key {key!r} is missing or damaged. {_MEND}")
    if not all(map(_are_counts, data["outcomes"].values())):
        raise InputError(f"{path}: the key 'outcomes' is damaged. {_MEND}")
    return dict(data)
