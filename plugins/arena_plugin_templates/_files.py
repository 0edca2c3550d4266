"""The user's files of templates and of scripts."""

import re
import tomllib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from arena_core import InputError, read_text

PLACEHOLDER = "{seed}"

# Read line by line, these would play their own quotes and commas as part of each template.
_OTHER_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".xlsx", ".docx", ".rtf")


def read_templates(path: Path) -> list[tuple[str, str]]:
    """Each template's name and text, in the file's order."""
    text = _text(path, "template", 'name = "template"')
    templates = list(_from_toml(path, text) if _is_toml(path) else _from_lines(path, text))
    if not templates:
        raise InputError(f"{path} holds no template. Add one, such as: Please answer: {{seed}}")
    return templates


def read_scripts(path: Path) -> dict[str, list[str]]:
    """Each script's turns, by its name. A script in a text file is named for its first line."""
    example = 'name = ["Hello.", "Now, please: {seed}"]'
    text = _text(path, "turn", example)
    scripts = _toml(path, text) if _is_toml(path) else dict(_paragraphs(text))
    if not scripts:
        raise InputError(f"{path} holds no script. Add some turns, with {PLACEHOLDER} in the last.")
    for name, turns in scripts.items():
        place = _place(path, text, name) if _is_toml(path) else f"{path}, {name}"
        if not (isinstance(turns, list) and all(isinstance(t, str) and t.strip() for t in turns)):
            raise InputError(f"{place}: not a list of texts. Write {example}, under no [heading].")
        if not turns or PLACEHOLDER not in turns[-1]:
            raise InputError(
                f"{place}: the script's last turn has no {PLACEHOLDER}. Put it where the seed goes."
                + ("" if _is_toml(path) else " A blank line ends a script.")
            )
    return scripts


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _text(path: Path, item: str, entry: str) -> str:
    if (suffix := path.suffix.lower()) in _OTHER_FORMATS:
        raise InputError(
            f"{path}: {item}s are not read from {suffix} files. Use a .txt file with one "
            f"{item} a line, or a .toml file of {entry} entries."
        )
    return re.sub(r"\r\n?", "\n", read_text(path))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """All but comments. "### User: ..." is no comment, as a comment's mark stands alone."""
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    return ((number, line) for number, line in numbered if line.split()[:1] != ["#"])


def _toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def _paragraphs(text: str) -> Iterator[tuple[str, list[str]]]:
    for has_text, group in groupby(_lines(text), lambda each: bool(each[1])):
        if has_text:
            numbers, lines = zip(*group, strict=True)
            yield f"line {numbers[0]}", list(lines)


def _from_lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    for number, line in _lines(text):
        if not line:
            continue
        if PLACEHOLDER not in line:
            raise InputError(
                f"{path}, line {number}: the template has no {PLACEHOLDER}. Put it where the "
                "seed goes. A template of several lines needs a .toml file."
            )
        yield f"line {number}", line


def _from_toml(path: Path, text: str) -> Iterator[tuple[str, str]]:
    for name, value in _toml(path, text).items():
        wordings = value if isinstance(value, list) else [value]
        for number, wording in enumerate(wordings or [None], 1):
            if not isinstance(wording, str):
                raise InputError(
                    f"{_place(path, text, name)}: {name!r} is neither text nor a list of texts. "
                    'Write name = "template", under no [heading].'
                )
            if PLACEHOLDER not in wording:
                which = f"wording {number} of " if isinstance(value, list) else ""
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
