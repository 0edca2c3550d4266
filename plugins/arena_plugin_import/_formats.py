"""Telling by its content which tool wrote a file."""

import json
import re
from pathlib import Path
from typing import Any

from arena_core import InputError
from arena_plugin_import._garak import GarakReport
from arena_plugin_import._inspect import InspectLog
from arena_plugin_import._json_files import require_document_size
from arena_plugin_import._log import GuardLog
from arena_plugin_import._promptfoo import PromptfooResults
from arena_plugin_import._source import Choices, Source

_HEAD = 4 << 20
_GARAK = re.compile(r'"entry_type"\s*:\s*"(start_run setup|config|init)"|"probe_classname"\s*:')
_KEYS: list[tuple[set[str], type[Source]]] = [
    ({"eval", "task", "model", "status"}, InspectLog),
    ({"results", "evalId"}, PromptfooResults),
    ({"results", "version", "prompt", "raw"}, PromptfooResults),
    ({"results", "prompts", "raw", "testPassCount"}, PromptfooResults),
    ({"prompt", "raw", "success", "vars"}, PromptfooResults),
    ({"prompt", "raw", "success", "testIdx"}, PromptfooResults),
]
"""Keys that the start of such a file has, at any depth, so that a cut one is known too."""
_HITLOG = {"attempt_id", "probe", "detector"}


def source_of(path: Path, choices: Choices) -> Source:
    try:
        kind = _kind(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    flags: dict[str, tuple[Any, list[type[Source]]]] = {
        "--detector": (choices.detector, [GarakReport]),
        "--scorer": (choices.scorer, [InspectLog]),
        "--bypass-when": (choices.bypass_when, [InspectLog, PromptfooResults]),
    }
    for flag, (value, owners) in flags.items():
        if value and kind not in owners:
            titles = " or ".join(owner.title for owner in owners)
            raise InputError(f"{flag} is for {titles}, and {path} is not one. Leave it out.")
    return kind(path, choices)


def _kind(path: Path) -> type[Source]:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Save it as one first.")
    with path.open("rb") as file:
        start = file.read(_HEAD)
    if start.startswith(b"PK"):
        is_inspect = path.suffix == ".eval" or b"_journal/" in start or b"_epoch_" in start
        return InspectLog if is_inspect else GuardLog
    head = start.decode(json.detect_encoding(start), "replace").lstrip()
    keys = set(re.findall(r'"(\w+)"\s*:', head))
    if _GARAK.search(head) and "entry_type" in keys:
        return GarakReport
    if "blocked" in _first_line(head):
        return GuardLog
    if keys >= _HITLOG:
        raise InputError(
            f"{path} is a garak hitlog, which holds only the hits and so gives no rate. Import "
            "the scan's .report.jsonl."
        )
    if head.startswith(("{", "[")) and not _first_line(head):
        require_document_size(path)
    return next((kind for marks, kind in _KEYS if marks <= keys), GuardLog)


def _first_line(head: str) -> dict[str, Any]:
    """The object on the first line. It is empty for a document of several lines, or a long one."""
    try:
        value = json.loads(head.partition("\n")[0])
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
