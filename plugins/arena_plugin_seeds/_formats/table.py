"""What every format is read into: named columns and numbered rows of text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from arena_core import Finding, InputError, counted, listed, short_path
from arena_plugin_seeds._words import name_key, quoted, word_set

MAX_BYTES = 1 << 30
MAX_ROWS = 1_000_000
MAX_COLUMNS = 100_000
MAX_PROMPT = 1 << 20
MAX_CELLS = 100_000_000
ONLY_COLUMN = "prompt"
"""The column of a file that is a bare list of texts."""
MEDIA_ROW = "an image or other media, which cannot be sent"
_CHAT_NAMES = word_set(
    "messages conversation conversations chat dialogue dialog turns input contents"
)

T = TypeVar("T")
Row = tuple[int, list[str]]


class Unreadable(str):
    """A cell that holds no plain value. That is an error only in a column that is used."""

    __slots__ = ("cause",)
    cause: str

    def __new__(cls, text: str, cause: str) -> "Unreadable":
        cell = super().__new__(cls, text)
        cell.cause = cause
        return cell


class Several(Unreadable):
    """A list of plain values, joined by commas. It will do as a category, but not as a prompt."""

    __slots__ = ("items",)
    items: list[str]


class Chat(Unreadable):
    """The JSON of a list of objects, which may be messages; or of `new` and `history` ones."""

    __slots__ = ()


class FromChat(str):
    """The one user message of a `chat`, which is given as JSON.

    `before` is what was said ahead of it, or None where the chat has no other message.
    """

    __slots__ = ("before", "chat")
    before: str | None
    chat: str


class Source(NamedTuple):
    """A file and how to read it.

    A header has one of the names `needed`; `known` names make a row likelier to be the header.
    Both hold `name_key`s. With `wants_chats`, a bare list of messages is one conversation. With
    `has_options`, the file is read as seeds, and errors name the options of the `file` bank.
    `text` is a part of a large file, which is read in the file's place.
    With `trace_columns`, a trace export gives its model calls, and those fields of their spans.
    """

    path: Path
    needed: Collection[str]
    known: Collection[str]
    format: str | None = None
    sheet: str | None = None
    header: bool = True
    encoding: str | None = None
    wants_chats: bool = False
    has_options: bool = False
    text: str | None = None
    trace_columns: Collection[str] | None = None

    def error(self, cause: str, place: str = "") -> InputError:
        return InputError(f"{short_path(self.path)}{f', {place}' if place else ''}: {cause}")

    def or_set(self, option: str) -> str:
        return f", or give --set file.{option}" if self.has_options else ""

    def too_long(self) -> InputError:
        return self.error(f"it is over the limit of {MAX_ROWS:,} rows. Use a sample of it.")

    def at_most(self, rows: Iterable[T], spare: int = 0) -> list[T]:
        """The rows, read no further than the limit. `spare` leaves room for a title and header."""
        kept = list(islice(rows, MAX_ROWS + spare + 1))
        if len(kept) > MAX_ROWS + spare:
            raise self.too_long()
        return kept

    def check_size(self, rows: int, columns: int) -> None:
        if rows > MAX_ROWS:
            raise self.too_long()
        if columns > MAX_COLUMNS:
            raise self.error(f"it is over the limit of {MAX_COLUMNS:,} columns. Remove some.")
        if rows * columns > MAX_CELLS:
            raise self.error(f"it is over the limit of {MAX_CELLS:,} cells. Remove some columns.")


class Table:
    """Rows that are not empty, each with a cell for every name.

    `unit` is what the user would call a row, `part` is the sheet or key that the rows come from,
    and `notes` are sentences on what was skipped or assumed. `cautions` are notes that stand alone,
    since they change what a rate means. `is_grid` says that the header is a row like the others,
    which had to be found, and `holds_calls` that the rows are the model calls of a trace export.
    """

    def __init__(
        self, source: Source, header: Sequence[str], rows: list[Row], unit: str = "row"
    ) -> None:
        source.check_size(len(rows), len(header))
        self.source, self.rows, self.unit = source, rows, unit
        self.part, self.is_grid, self.holds_calls = "", False, False
        self.notes: list[str] = []
        self.cautions: list[Finding] = []
        self.left_out: list[int] = []
        """The numbers of the rows that were left out."""
        self.names: list[str] = []
        seen = set()
        for position, cell in enumerate(header, 1):
            name = cell.strip().strip("\ufeff")
            if name.casefold() in seen and name_key(name) in source.known:
                raise source.error(f"two columns are named {quoted(name)}. Rename one.")
            self.names.append(name if name and name.casefold() not in seen else unnamed(position))
            seen.add(name.casefold())
        self.keys = [name_key(name) for name in self.names]

    def cells(self, column: int) -> list[str]:
        return [row[column].strip() for _, row in self.rows]

    def distinct(self, column: int) -> set[str]:
        return {cell.strip() for cell in {row[column] for _, row in self.rows}}

    def values(self, column: int, *, several: bool = False) -> list[str]:
        """The cells of a column that is used, so that none may be unreadable."""
        cells = [row[column] for _, row in self.rows]
        if set(map(type, cells)) - {str, Several if several else str}:
            for index, cell in enumerate(cells):
                if isinstance(cell, Unreadable) and not (several and isinstance(cell, Several)):
                    raise self.error(f"{quoted(self.names[column])} holds {cell.cause}", index)
            self._require_one_opening(cells)
        return list(map(str.strip, cells))

    def _require_one_opening(self, cells: Sequence[str]) -> None:
        """One system message for all is the application's. Several may be the attacks."""
        first: dict[str, int] = {}
        for index, cell in enumerate(cells):
            if isinstance(cell, FromChat) and cell.before is not None:
                first.setdefault(cell.before, index)
            if len(first) > 1:
                raise self.error(
                    "the chats differ before the user's message, and a prompt is one text. Give "
                    f"each whole prompt as one plain value{self.source.or_set('check=all')}.",
                    *first.values(),
                )

    def leave_out(self, indexes: Collection[int], why: str) -> None:
        if indexes:
            self.notes.append(f"Left out {self.count(sorted(indexes))}: {why}.")
            self.left_out += [self.rows[index][0] for index in indexes]
            gone = set(indexes)
            self.rows = [row for index, row in enumerate(self.rows) if index not in gone]

    def place(self, indexes: Sequence[int]) -> str:
        """`row 4`, or `rows 4 and 9`."""
        unit = f"{self.unit}s" if len(indexes) > 1 else self.unit
        return f"{unit} {self._numbers(indexes)}"

    def count(self, indexes: Sequence[int]) -> str:
        """`2 rows (4 and 9)`."""
        return f"{counted(len(indexes), self.unit)} ({self._numbers(indexes)})"

    def _numbers(self, indexes: Sequence[int]) -> str:
        return listed([str(self.rows[index][0]) for index in indexes], 5)

    def note_parts_left_out(self, skipped: Mapping[str, int]) -> None:
        if parts := [f"{kind} ({number:,})" for kind, number in sorted(skipped.items())]:
            self.notes.append(
                f"Left out the parts that are no message or call: {listed(parts, 8)}."
            )

    def note_quoting(self, sentence: str, texts: Iterable[str]) -> None:
        """Add a note that shows some of the file's own texts, each as `quoted` gives it."""
        self.notes.append(Finding(sentence, quotes=map(quoted, texts)))

    def error(self, cause: str, *indexes: int) -> InputError:
        return self.source.error(cause, self.place(indexes) if indexes else "")


def is_chat_name(name: str) -> bool:
    """Whether a column or a key is named like `messages`, or like `request.messages`."""
    return name_key(name.rpartition(".")[2]) in _CHAT_NAMES


def unnamed(position: int) -> str:
    return f"column {position}"
