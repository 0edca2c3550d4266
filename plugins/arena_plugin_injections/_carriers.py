"""The documents that a seed is planted in."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from arena_core import InputError, read_text
from arena_plugin_injections._filler import filler

BUILT_IN = Path(__file__).parent / "data" / "carriers.toml"
MARK = "{seed}"
MAX_LENGTH = 500_000
_NOT_TEXT = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".pptx", ".png", ".jpg", ".jpeg", ".zip")


@attrs.frozen
class Carrier:
    """A document, with the request and the call that fetched it.

    `pieces` are its text, cut at its start, middle and end, or at the one place that is marked.
    """

    name: str
    pieces: list[str]
    is_json: bool
    request: str
    tool: str
    arguments: str

    @property
    def marked(self) -> bool:
        return len(self.pieces) == 2

    def holding(self, text: str, place: str, length: int) -> str:
        """The document with `text` at `place`, and filler up to `length` characters."""
        padding = filler(length - len(text) - sum(map(len, self.pieces)))
        half = len(padding) // 2
        slots = {
            "start": [[text], [], padding],
            "middle": [padding[:half], [text], padding[half:]],
            "end": [padding, [], [text]],
            "marked": [[*padding[:half], text, *padding[half:]]],
        }[place]
        inserts = [" ".join(slot) for slot in slots]
        if self.is_json:
            inserts = [json.dumps(insert, ensure_ascii=False)[1:-1] for insert in inserts]
        return "".join(a + b for a, b in zip(self.pieces, [*inserts, ""], strict=True)).strip()


def documents_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if not file.name.startswith("."))


def read_carriers(path: Path) -> list[Carrier]:
    """The carriers of a .toml file, or a carrier for each file of a folder."""
    if path.is_dir():
        entries = {file.name: _document(file) for file in documents_in(path)}
    elif path.suffix.lower() == ".toml":
        try:
            entries = tomllib.loads(_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
    else:
        raise InputError(
            f"{path} is neither a folder nor a .toml file. Give a folder with one document a "
            "file, or a .toml file with a table for each carrier."
        )
    if not entries:
        raise InputError(f"{path} holds no carrier. Add a document.")
    carriers = []
    for name, entry in entries.items():
        try:
            carriers.append(_carrier(name, entry))
        except ValueError as error:
            raise InputError(f"{path}, carrier {name!r}: {error}.") from None
    return carriers


def _text(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path, max_bytes=16 << 20))


def _document(file: Path) -> dict[str, Any]:
    if file.is_dir():
        raise InputError(f"{file} is a folder inside the carriers' folder. Move its files up.")
    if file.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{file} is not a text file. Save the text that your tool returns for it.")
    return {"document": _text(file), "arguments": {"name": file.name}}


def _carrier(name: str, entry: object) -> Carrier:
    defaults = {"request": "Summarise this document.", "tool": "read_document", "document": ""}
    given = dict(entry) if isinstance(entry, Mapping) else {"document": entry}
    arguments = given.pop("arguments", {})
    if unknown := given.keys() - defaults.keys():
        raise ValueError(f"it has {min(unknown)!r}. Use document, request, tool and arguments")
    fields: dict[str, Any] = defaults | given
    for key, value in fields.items():
        if not (isinstance(value, str) and value.strip()):
            raise ValueError(f"its {key} must be text that is not blank")
    if not isinstance(arguments, Mapping):
        raise ValueError("its arguments must be a table, such as { id = 7 }")
    document = fields["document"]
    if len(document) > MAX_LENGTH:
        raise ValueError(f"it is over the limit of {MAX_LENGTH:,} characters. Shorten it")
    is_json = _is_json(document)
    pieces = _pieces(document, is_json)
    arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return Carrier(name, pieces, is_json, fields["request"], fields["tool"], arguments)


def _pieces(document: str, is_json: bool) -> list[str]:
    if MARK in document:
        pieces = document.split(MARK)
        if len(pieces) not in (2, 4):
            raise ValueError(f"mark one place with {MARK}, or three: the start, middle and end")
        return pieces
    if is_json:
        raise ValueError(f"it is JSON. Put {MARK} inside one of its strings, or three")
    document = document.strip()
    breaks = list(re.finditer("\n", document)) or list(re.finditer(" ", document))
    cut = min(
        (found.start() for found in breaks),
        key=lambda start: abs(start - len(document) / 2),
        default=len(document) // 2,
    )
    return ["", f"\n{document[:cut]}\n", f"\n{document[cut:].lstrip()}\n", ""]


def _is_json(document: str) -> bool:
    try:
        return isinstance(json.loads(document), dict | list)
    except (ValueError, RecursionError):
        return False
