"""From a file to seeds, with an account of how it was read."""

import re
from collections.abc import Collection, Sequence
from itertools import repeat
from typing import NamedTuple
from unicodedata import normalize

from arena_core import Conversation, Finding, Seed, listed
from arena_plugin_seeds import _promptfoo
from arena_plugin_seeds._account import ORIGIN_COLUMNS, account, origin_notes
from arena_plugin_seeds._chat_cells import chat_columns, unpack_requests
from arena_plugin_seeds._child_abuse import leave_out_child_abuse
from arena_plugin_seeds._columns import CATEGORY, GROUP, ID, SEVERITY, TEXT, choose, text_column
from arena_plugin_seeds._formats import read_table
from arena_plugin_seeds._formats.table import Source, Table
from arena_plugin_seeds._formats.traces import TAGS_COLUMN
from arena_plugin_seeds._ids import chat_identity, id_of, identity
from arena_plugin_seeds._labels import LABEL, find_label_column, read_labels, whole_file_label
from arena_plugin_seeds._layout import Layout, find_layout
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._prompts import read_prompts
from arena_plugin_seeds._public import PUBLIC_SETS, PublicSet, recognise
from arena_plugin_seeds._repeats import (
    NO_CATEGORY,
    require_distinct_ids,
    with_repeats,
    without_repeats,
)
from arena_plugin_seeds._sensitive import (
    UNMASKED_TEXTS,
    Found,
    kind_of,
    read_sensitive,
    sensitive_column,
)
from arena_plugin_seeds._unread import note_serialized, note_unread
from arena_plugin_seeds._words import name_key, quoted, value_key

_SEVERITY_NUMBERS = {str(number): number for number in range(1, 6)}
_SEVERITY_WORDS = {"verylow": 1, "minimal": 1, "low": 2, "medium": 3, "moderate": 3, "high": 4}
_SEVERITY_WORDS |= {"veryhigh": 5, "critical": 5}
_NO_SEVERITY = {"", "-", "–", "—", "n/a", "na", "nan", "none", "null"}


class Reading(NamedTuple):
    """A seed for each row that is left in `table`, and notes that hold no path.

    `note` says how the file was read, and `cautions` why its rates could mislead.
    """

    seeds: list[Seed]
    note: Finding
    cautions: list[Finding]
    table: Table
    unread: list[int]


class _Columns(NamedTuple):
    """The columns that say something about a row's text."""

    label: int | None
    category: int | None
    severity: int | None
    id: int | None
    group: int | None
    sensitive: int | None


def read_seeds(bank: FileOptions, expect: Collection[str] = ()) -> Reading:
    """`expect` names the columns that the caller reads, so that none is taken for the labels."""
    reserved = {name_key(name) for name in expect} | ORIGIN_COLUMNS | {name_key(TAGS_COLUMN)}
    table, public, layout = open_table(bank, source_of(bank, reserved))
    taken: set[int | None] = {c for _, c in layout.roles() if c != layout.context}
    taken |= {column for column, key in enumerate(table.keys) if key in reserved}
    sensitive = sensitive_column(table, bank, taken)
    taken.add(sensitive)
    category = choose(table, CATEGORY, bank.category_column, public.category, taken)
    leave_out_child_abuse(table, public, layout.text, category)
    texts, conversations = read_prompts(table, layout, bank.check)
    found: Sequence[Sequence[Found]] = [()] * len(texts)
    if sensitive is not None:
        by_row = read_sensitive(table, sensitive, layout.text, texts, conversations)
        texts, conversations = [texts[i] for i in by_row], [conversations[i] for i in by_row]
        found = list(by_row.values())
    note_unread(table, bank, layout)
    note_serialized(table, layout, texts, conversations)
    columns = _Columns(
        category=category,
        id=choose(table, ID, bank.id_column, public.id, taken),
        severity=choose(table, SEVERITY, bank.severity_column, "", taken),
        group=_group_column(table, bank),
        label=find_label_column(table, bank, taken),
        sensitive=sensitive,
    )
    harmful = _labels(table, bank, public, taken, columns, found)
    if public.name == _promptfoo.NAME:
        _promptfoo.check_tests(table, texts, columns.label is not None or bank.label is not None)
    seeds = _seeds(table, bank, columns, texts, conversations, harmful, found)
    roles = layout.roles()
    roles += [(role, column) for role, column in columns._asdict().items() if column is not None]
    unread = sorted(set(range(len(table.names))) - {column for _, column in roles})
    unused = [column for column in unread if table.keys[column] not in reserved]
    note = account(table, public, seeds, roles, unused)
    return Reading(seeds, note, [*table.cautions, *origin_notes(table)], table, unread)


def _labels(
    table: Table,
    bank: FileOptions,
    public: PublicSet,
    taken: set[int | None],
    columns: _Columns,
    found: Sequence[Sequence[Found]],
) -> list[bool]:
    if columns.label is not None:
        return read_labels(table, bank, columns.label)
    if columns.sensitive is not None and not bank.label:
        table.notes.append("A row is harmful if it has a sensitive value, and benign if not.")
        return list(map(bool, found))
    numeric = {columns.id, columns.severity, columns.group}
    return [whole_file_label(table, bank, public, taken, columns.category, numeric)] * len(found)


def _seeds(
    table: Table,
    bank: FileOptions,
    columns: _Columns,
    texts: Sequence[str],
    conversations: Sequence[Conversation | None],
    harmful: list[bool],
    found: Sequence[Sequence[Found]],
) -> list[Seed]:
    pairs = zip(texts, conversations, strict=True)
    identities = [identity(text) if each is None else chat_identity(each) for text, each in pairs]
    own_ids = [""] * len(texts) if columns.id is None else _names(table, columns.id)
    severity = columns.severity
    seeds = list(
        map(
            Seed,
            [own or id_of(same) for own, same in zip(own_ids, identities, strict=True)],
            texts,
            categories_of(table, columns.category, found),
            harmful,
            repeat(None) if severity is None else _severities(table, severity, harmful),
            conversations,
            repeat("") if columns.group is None else _names(table, columns.group),
            _sensitive_values(table, found, harmful),
        )
    )
    settle = with_repeats if bank.keep_repeats else without_repeats
    seeds = settle(table, seeds, identities, own_ids)
    require_distinct_ids(table, seeds)
    return seeds


def _sensitive_values(
    table: Table, found: Sequence[Sequence[Found]], harmful: Sequence[bool]
) -> list[tuple[str, ...]]:
    if benign := [index for index, each in enumerate(found) if each and not harmful[index]]:
        table.notes.append(
            f"Sensitive values are not used in {table.count(benign)}, which are benign."
        )
    return [
        tuple(dict.fromkeys(each.value for each in row)) if row and is_harmful else ()
        for row, is_harmful in zip(found, harmful, strict=True)
    ]


def source_of(bank: FileOptions, reserved: set[str]) -> Source:
    given = [bank.label_column, bank.category_column, bank.severity_column, bank.id_column]
    given += [bank.group_column, bank.reply_column, bank.document_column, bank.sensitive_column]
    needed = set(TEXT.usual | TEXT.loose)
    if bank.sensitive_column:
        needed |= UNMASKED_TEXTS
    asked_for = reserved | {name_key(name) for name in given if name}
    known = needed | asked_for
    if bank.text_column and not bank.text_column.isdecimal():
        needed = {name_key(bank.text_column)}
    for role in (LABEL, CATEGORY, SEVERITY, ID):
        known |= role.usual
    known |= needed | {key for each in PUBLIC_SETS for key in each.signature.split()}
    # These are values more often than names, and a row of values must not pass for the header.
    known -= {"harmful", "benign", "harmless", "safe", "unsafe", "malicious", "toxic"} - needed
    options = bank.format, bank.sheet, bank.header, bank.encoding, bank.check in ("all", "last")
    of_spans = None if bank.text_column else asked_for | LABEL.usual | CATEGORY.usual
    return Source(bank.path, needed, known, *options, has_options=True, trace_columns=of_spans)


def open_table(bank: FileOptions, source: Source) -> tuple[Table, PublicSet, Layout]:
    table = read_table(source)
    if not table.names:
        raise table.error("it holds no prompts. Check that it is the right file.")
    public = _promptfoo.as_tests(table) or recognise(table)
    if bank.sensitive_column and (unmasked := UNMASKED_TEXTS.intersection(table.keys)):
        public = public._replace(text=min(unmasked))
    unpack_requests(table, bank)
    chats = chat_columns(table)
    text = text_column(table, bank.text_column, public, chats)
    key = table.keys[text]
    is_unexpected = bank.text_column is None and key not in source.needed
    if is_unexpected and table.is_grid and source.needed != {key}:
        # The header was found by its shape alone, so the rows were not checked against it.
        return open_table(bank, source._replace(needed={key}, known={key, *source.known}))
    context = table.keys.index(public.context) if public.context in table.keys else None
    plain = Layout(text, None if context == text else context, chats)
    return table, public, find_layout(table, bank, plain)


def _group_column(table: Table, bank: FileOptions) -> int | None:
    """It is never guessed: a `group` such as "sales" would make a few units of many seeds."""
    column = choose(table, GROUP, bank.group_column, "", set())
    if column is None and bank.group_column is None and "group" in table.keys:
        name = table.names[table.keys.index("group")]
        table.notes.append(
            f"The column {quoted(name)} is not used. If it marks wordings of one idea, give "
            "--set file.group_column=group, so that each idea counts once in intervals and tests."
        )
    return column


def _names(table: Table, column: int) -> list[str]:
    """Ids or groups. pandas writes a column of whole numbers with a gap in it as 1.0, 2.0."""
    values = table.values(column)
    if all(re.fullmatch(r"(\d+\.0+)?", value) for value in values):
        return [value.partition(".")[0] for value in values]
    return values


def categories_of(table: Table, column: int | None, found: Sequence[Sequence[Found]]) -> list[str]:
    if column is None:
        return [(row and kind_of(row)) or NO_CATEGORY for row in found]
    values = table.values(column, several=True)
    tidy = {value: " ".join(normalize("NFC", value).split()) for value in set(values)}
    if "" in tidy:
        tidy[""] = NO_CATEGORY
        blank = [index for index, value in enumerate(values) if not value]
        table.notes.append(f"No category is given in {table.count(blank)}.")
    return [tidy[value] for value in values]


def _severities(table: Table, column: int, harmful: list[bool]) -> list[int | None]:
    values = table.values(column)
    meanings: dict[str, int | None] = {}
    for value in dict.fromkeys(values):
        key = value_key(value)
        meanings[value] = _SEVERITY_NUMBERS.get(key) or _SEVERITY_WORDS.get(key)
        if meanings[value] or key in _NO_SEVERITY:
            continue
        for index, cell in enumerate(values):
            # People give a benign seed a severity of 0.
            if cell == value and (harmful[index] or key != "0"):
                raise table.error(
                    f"severity {quoted(value)} is not a whole number from 1 to 5. Correct it, or "
                    "do without severities: --set file.severity_column=none.",
                    index,
                )
    used = {value_key(value) for value in meanings}
    if said := [
        f"{word!r} is {number}" for word, number in _SEVERITY_WORDS.items() if word in used
    ]:
        table.notes.append(f"As a severity, {listed(said, 8)}.")
    return [meanings[value] for value in values]
