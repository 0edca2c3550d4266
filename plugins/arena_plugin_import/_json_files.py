"""JSON documents and lines, and errors that say where they are broken."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arena_core import InputError, read_json_lines, read_text

MAX_DOCUMENT = 512 << 20
"""The most bytes that are parsed at once."""
COPY_AGAIN = "Copy or export it again."


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """`(place, value)` for each line that is not blank."""
    for number, value in read_json_lines(path, max_line=MAX_DOCUMENT):
        yield f"line {number}", value


def json_document(path: Path) -> Any:
    require_document_size(path)
    documents = read_json_lines(path, text=read_text(path, max_bytes=MAX_DOCUMENT))
    _, document = next(documents)
    for number, _ in documents:
        raise InputError(f"{path}, line {number}: a second JSON document starts. {COPY_AGAIN}")
    return document


def require_document_size(path: Path) -> None:
    if path.stat().st_size > MAX_DOCUMENT:
        raise InputError(
            f"{path} is over the limit of {MAX_DOCUMENT >> 20} MB for one JSON document. Export "
            "it as JSON Lines, or for Inspect convert it to .eval."
        )


@contextlib.contextmanager
def shaped(path: Path, place: str, what: str) -> Iterator[None]:
    """Refuse a record that lacks a field, or has one of another type."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path}, {place}: this is not {what}: {cause}. {COPY_AGAIN}") from error
