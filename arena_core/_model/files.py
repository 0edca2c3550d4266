"""Reading text and JSON Lines however they were saved, and writing a file whole or not at all."""

import contextlib
import io
import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from arena_core._model.errors import InputError
from arena_core._model.findings import Finding
from arena_core._model.text import short_path

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGE = "cp1252"
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


def read_text(
    path: Path,
    *,
    max_bytes: int = 16 << 20,
    encoding: str | None = None,
    note: Callable[[str], object] | None = None,
) -> str:
    """Read a file saved as UTF-8, UTF-16 or Windows-1252, or in the `encoding` that is given.

    Any other code page passes for Windows-1252, so `note` (by default a warning) then gets a
    sentence that quotes a line. Line ends are left as they are. Raises `InputError`.
    """
    import chardet

    data = _read_bytes(path, max_bytes)
    name = (
        encoding
        or chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=[*_UNICODE, _CODE_PAGE],
            compat_names=False,
        )["encoding"]
    )
    try:
        text = data.decode(name or "utf-8")
    except LookupError:
        raise InputError(f"there is no encoding {name!r}. Name one such as cp1250.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        wanted = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"{path}, line {line}: not {wanted} text. Save it as UTF-8.") from error
    if not encoding and name == _CODE_PAGE and not text.isascii():
        example = repr(_example(text))
        warning = Finding(
            f"{path.name} is not Unicode, and was read as Windows-1252: {example}. "
            "If that is garbled, save it as UTF-8.",
            "not_unicode",
            quotes=[example],
        )
        (note or logging.getLogger("arena").warning)(warning)
    return text.removeprefix("\ufeff")


def _example(text: str) -> str:
    """The first line that is not ASCII; or of a long one, the part that shows it."""
    line = next(line for line in text.splitlines() if not line.isascii())
    first = next(index for index, character in enumerate(line) if not character.isascii())
    return line[max(0, first - 60) :][:120].strip()


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes >> 20:,} MB. Split it.")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def read_json_lines(
    path: Path,
    *,
    advice: str = "Copy or export it again.",
    max_line: int = 512 << 20,
    text: str | None = None,
) -> Iterator[tuple[int, Any]]:
    """Each value of a JSON Lines file, with the number of its line. Blank lines are skipped.

    The file is streamed, so it may be larger than memory, but a line has at most `max_line`
    characters. A caller that has read the file already passes its `text`; a value may then spread
    over several lines. Raises `InputError`, which names the line and ends with `advice`.
    """
    shown = short_path(path)
    if text is not None:
        yield from _json_values(text, 1, shown, advice)
        return
    try:
        with (
            path.open("rb") as raw,
            io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4))) as file,
        ):
            for number, line in enumerate(iter(lambda: file.readline(max_line), ""), 1):
                if len(line) == max_line:
                    raise InputError(
                        f"{shown}, line {number:,} is over the limit of {max_line >> 20:,} MB. "
                        f"{advice}"
                    )
                yield from _json_values(line.rstrip("\n"), number, shown, advice)
    except UnicodeError:
        raise InputError(f"{shown} is cut short, or is not Unicode text. {advice}") from None
    except OSError as error:
        raise InputError(f"{shown} cannot be read: {error.strerror}. Check the path.") from None


def _json_values(text: str, first: int, shown: str, advice: str) -> Iterator[tuple[int, Any]]:
    """Each value in a text that starts on line `first`, with the line on which the value starts."""
    line, start, end = first, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"{shown}, line {first + error.lineno - 1:,}"
            raise InputError(f"{place}: {_why_not_json(error)}. {advice}") from None
        except (ValueError, RecursionError):
            raise InputError(
                f"{shown}, line {line:,}: its JSON is nested too deeply or has too long a number. "
                f"{advice}"
            ) from None
        yield line, value


def _why_not_json(error: json.JSONDecodeError) -> str:
    if error.doc.startswith("<<<<<<<", error.pos):
        return "this is a merge conflict"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"this is not valid JSON, so it is cut short or damaged ({cause}, column {error.colno})"


@contextlib.contextmanager
def atomic_write(path: Path, encoding: str | None = "utf-8") -> Iterator[IO[Any]]:
    """Open a file that appears only once it is whole. With `encoding=None` it takes bytes.

    Line ends are written as they are given. A pipe or a device is written directly.
    """
    mode, newline = ("w", "") if encoding else ("wb", None)
    if path.exists() and not path.is_file():
        with path.open(mode, encoding=encoding, newline=newline) as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open(mode, encoding=encoding, newline=newline) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
