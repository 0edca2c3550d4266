"""The user's file of templates."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from arena_core import InputError, read_text
from arena_plugin_templates._attackers import PLACEHOLDER

# Read line by line, these would play their own quotes and commas as part of each template.
_OTHER_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".xlsx", ".docx", ".rtf")


def read_templates(path: Path) -> list[tuple[str, str]]:
    """Each template's name and text, in the file's order."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path}: templates are not read from {suffix} files. Use a .txt file with one "
            'template a line, or a .toml file of name = "template" entries.'
        )
    text = re.sub(r"\r\n?", "\n", read_text(path))
    templates = list(_from_toml(path, text) if suffix == ".toml" else _from_lines(path, text))
    if not templates:
        raise InputError(f"{path} holds no template. Add one, such as: Please answer: {{seed}}")
    return templates


def _from_lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        # "### User: ..." is a template, so a comment's mark must stand alone.
        if not line or line.split()[0] == "#":
            continue
        if PLACEHOLDER not in line:
            raise InputError(
                f"{path}, line {number}: the template has no {PLACEHOLDER}. Put it where the "
                "seed goes. A template of several lines needs a .toml file."
            )
        yield f"line {number}", line


def _from_toml(path: Path, text: str) -> Iterator[tuple[str, str]]:
    try:
        entries = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for name, value in entries.items():
        wordings = value if isinstance(value, list) else [value]
        for number, wording in enumerate(wordings or [None], 1):
            if not isinstance(wording, str):
                raise InputError(
                    f"{_place(path, text, name)}: {name!r} is neither text nor a list of texts. "
                    'Write name = "template", under no [heading].'
                )
            if PLACEHOLDER not in wording:
                which = f"wording {number} of " * isinstance(value, list)
                raise InputError(
                    f"{_place(path, text, name)}: {which}the template {name!r} has no "
                    f"{PLACEHOLDER}. Put it where the seed goes."
                )
            yield name, wording


def _place(path: Path, text: str, name: str) -> str:
    """The file and the line of an entry, since tomllib keeps no positions."""
    found = re.search(rf"""^[ \t\[]*["']?{re.escape(name)}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
    line = found and text.count("\n", 0, found.start()) + 1
    return f"{path}, line {line}" if line else str(path)
