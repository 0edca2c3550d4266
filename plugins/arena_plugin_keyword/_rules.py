"""Files of patterns."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from arena_core import InputError, read_text

BUILT_IN = Path(__file__).parent / "data" / "patterns.toml"

# Read line by line, these would give patterns that compile and never match.
_OTHER_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".xlsx", ".docx", ".rtf")


class Rule(NamedTuple):
    """A pattern, with the name that a decision and an error give it."""

    name: str
    pattern: str
    category: str | None = None


def read_rules(path: Path) -> list[Rule]:
    """The rules, in the file's order."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path}: patterns are not read from {suffix} files. Use a .txt file with one "
            "pattern a line, or a .toml file with a table for each category."
        )
    text = re.sub(r"\r\n?", "\n", read_text(path))
    rules = list(_from_toml(path, text) if suffix == ".toml" else _from_lines(text))
    if not rules:
        raise InputError(f"{path} holds no pattern, so it would block nothing. Add one.")
    return rules


def _from_lines(text: str) -> Iterator[Rule]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and line.split()[0] != "#":
            yield Rule(f"line {number}", line)


def _from_toml(path: Path, text: str) -> Iterator[Rule]:
    try:
        categories = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put each pattern in 'single quotes'."
        ) from None
    for category, entry in categories.items():
        if not isinstance(entry, dict):
            entry = dict(enumerate(entry if isinstance(entry, list) else [entry], 1))
        for key, pattern in entry.items():
            name = f"{category}.{key}"
            if not isinstance(pattern, str):
                raise InputError(f"{path}, {name}: not a pattern. Write rule = 'pattern'.")
            if "\b" in pattern:
                raise InputError(
                    f'{path}, {name}: in "double quotes", \\b is a backspace. '
                    "Put the pattern in 'single quotes'."
                )
            yield Rule(name, pattern, category)
