"""Commands that we suggest, quoted so that they can be pasted into the user's shell."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from arena_core._model.text import short_path
from arena_core._settings.config import Config
from arena_core._store.run import Run

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def command_line(*words: str | Path | Run) -> str:
    """The words as one command for this platform's shell, each quoted where it needs it.

    A `Path` is shortened. A `Run` becomes its id, with `--out` unless it is in the usual folder.
    """
    quote = _quoted_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(part) for word in words for part in _parts(word))


def _parts(word: str | Path | Run) -> Iterator[str]:
    if isinstance(word, Run):
        yield word.id
        if (out := short_path(word.database.parent)) != str(Config().out):
            yield from ("--out", out)
    else:
        yield short_path(word) if isinstance(word, Path) else word


def _quoted_for_windows(word: str) -> str:
    """cmd.exe knows only double quotes. Inside them, backslashes before a quote are doubled."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    return '"' + doubled.replace('"', '\\"') + '"'
