"""An unlabelled log as seeds, read a part at a time so that a million rows fit in little memory."""

import csv
import itertools
import json
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TextIO

from arena_core import Finding, Seed, counted
from arena_plugin_seeds._child_abuse import leave_out_child_abuse
from arena_plugin_seeds._columns import CATEGORY, choose
from arena_plugin_seeds._formats import format_of
from arena_plugin_seeds._formats.delimited import SAMPLE, cell_limit, separator_of
from arena_plugin_seeds._formats.large import MAX_ROW
from arena_plugin_seeds._formats.table import Source, Table
from arena_plugin_seeds._ids import chat_identity, id_of, identity
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._prompts import read_prompts
from arena_plugin_seeds._reader import categories_of, open_table, source_of
from arena_plugin_seeds._unread import note_serialized, note_unread
from arena_plugin_seeds._words import name_key, quoted

PART_ROWS, PART_CHARACTERS = 100_000, 8 << 20
_WHOLE_BYTES = 32 << 20
_HEAD_ROWS = 100

Rows = list[tuple[Seed, str, dict[str, str]]]


class _Part(NamedTuple):
    """A text that reads as a file of its own, whose rows after the first `before` are new.

    A later part repeats the file's first rows, so that it has the header and is read in the same
    way. Empty lines stand for the rows in between, so that errors name the right row.
    """

    text: str | None
    before: int


def traffic_of(
    bank: FileOptions, expect: Collection[str], note: Callable[[Finding], object]
) -> Iterator[tuple[Seed, str, dict[str, str]]]:
    source = source_of(bank, {name_key(name) for name in expect})
    head: list[Seed] = []
    left_out = 0
    for part in _parts(source):
        table, rows = _read(bank, source._replace(text=part.text), expect)
        if table.holds_calls and part.text is not None:
            # A line may hold many spans, and one call may take several lines.
            table, rows = _read(bank, source, expect)
            note(_account(table, is_whole=True))
            yield from rows
            return
        repeated = sum(number <= part.before for number, _ in table.rows)
        if not part.before:
            head = [seed for seed, _, _ in rows[:_HEAD_ROWS]]
            note(_account(table, is_whole=part.text is None))
        elif any(seed != row[0] for seed, row in zip(head, rows[:repeated], strict=False)):
            raise source.error(
                f"its rows after {part.before:,} have another shape than its first ones. Say what "
                "to read, with --set file.text_column=NAME and --set file.check=all or prompt."
            )
        else:
            left_out += sum(number > part.before for number in table.left_out)
        yield from rows[repeated:]
        del table, rows  # Otherwise two parts would be in memory at once.
    if left_out:
        text = f"{source.path.name}: {counted(left_out, 'later row')} could not be used either."
        note(Finding(text, "rows_left_out", figures={"file": source.path.name, "rows": left_out}))


def _read(bank: FileOptions, source: Source, expect: Collection[str]) -> tuple[Table, Rows]:
    table, public, layout = open_table(bank, source)
    names = {name_key(name): name for name in expect}
    wanted = {names[key]: column for column, key in enumerate(table.keys) if key in names}
    taken: set[int | None] = {*wanted.values(), *(column for _, column in layout.roles())}
    category = choose(table, CATEGORY, bank.category_column, public.category, taken)
    leave_out_child_abuse(table, public, layout.text, category)
    texts, conversations = read_prompts(table, layout, bank.check)
    note_unread(table, bank, layout)
    note_serialized(table, layout, texts, conversations)
    if len(table.names) > 1:
        table.notes.insert(0, f"The prompts are those under {quoted(table.names[layout.text])}.")
    categories = categories_of(table, category, [()] * len(texts))
    cells = {name: table.values(column, several=True) for name, column in wanted.items()}
    rows = []
    for index, (text, chat) in enumerate(zip(texts, conversations, strict=True)):
        id = id_of(chat_identity(chat) if chat else identity(text))
        seed = Seed(id, text, categories[index], harmful=False, conversation=chat)
        place = f"{table.unit} {table.rows[index][0]}"
        rows.append((seed, place, {name: values[index] for name, values in cells.items()}))
    return table, rows


def _account(table: Table, is_whole: bool) -> Finding:
    file, rows = table.source.path.name, counted(len(table.rows), table.unit)
    opening = f"{file}: {rows}." if is_whole else f"{file}, in its first {rows}:"
    text = " ".join([opening, *table.notes, *table.cautions])
    quotes = [name for name in map(quoted, table.names) if name in text]
    quotes += [quote for note in table.notes if isinstance(note, Finding) for quote in note.quotes]
    return Finding(text, "log_read", figures={"file": file}, quotes=quotes)


def _parts(source: Source) -> Iterator[_Part]:
    """Only a large file with a row on each line is cut. Any other is read whole, as seeds are."""
    format = format_of(source)
    if format not in ("csv", "json", "text") or _is_small(source):
        yield _Part(None, 0)
        return
    try:
        with source.path.open(encoding=source.encoding or "utf-8-sig", newline="") as file:
            records = _records(file, source, format)
            yield from _cut(records) if records else [_Part(None, 0)]
    except (UnicodeError, LookupError):
        raise source.error(
            f"it is not {source.encoding or 'UTF-8'} text. A log of this size is read in parts, so "
            f"its encoding must be known. Save it as UTF-8{source.or_set('encoding=NAME')}."
        ) from None


def _is_small(source: Source) -> bool:
    if source.path.stat().st_size > _WHOLE_BYTES:
        return False
    return source.path.read_bytes().count(b"\n") <= PART_ROWS


def _records(file: TextIO, source: Source, format: str) -> Iterator[str] | None:
    """The text of each row, or None if the file cannot be cut between its lines."""
    start = file.read(SAMPLE)
    file.seek(0)
    if format == "json" or start.lstrip().startswith("{"):
        is_json_lines = _is_object(next(filter(str.strip, file), ""))
        file.seek(0)
        return file if is_json_lines else None
    if start.lstrip('"').lower().startswith("sep="):  # That line would shift the rows' numbers.
        return None
    separator = separator_of(start, source, format)
    return _csv_records(file, separator, source) if separator else file


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _csv_records(file: TextIO, separator: str, source: Source) -> Iterator[str]:
    """A quoted cell may hold line breaks, so the csv module says where each row ends."""
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in file:
            lines.append(line)
            yield line

    try:
        with cell_limit(MAX_ROW):
            for _ in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
                yield "".join(lines)
                lines.clear()
    except csv.Error:
        raise source.error("a row is far too long, or a quote is never closed. Mend it.") from None


def _cut(records: Iterator[str]) -> Iterator[_Part]:
    head = list(itertools.islice(records, _HEAD_ROWS))
    opening, before, count = "".join(head), 0, len(head)
    while True:
        body, characters = [], 0
        for record in records:
            body.append(record)
            characters += len(record)
            if len(body) == PART_ROWS or characters > PART_CHARACTERS:
                break
        if before and not body:
            return
        # Both characters, since a lone "\n" would join a last "\r" of the opening in one line end.
        yield _Part("".join([opening, "\r\n" * (count - len(head)), *body]), before)
        before = count = count + len(body)
