"""The values in each row that a guard must mask: one value, a list of them, or spans."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from arena_core import Conversation
from arena_plugin_seeds._columns import choose, role
from arena_plugin_seeds._formats.spans import parsed
from arena_plugin_seeds._formats.table import Several, Table
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._words import quoted, word_set

SENSITIVE = role("sensitive_column", "the sensitive values", "arenasensitive", "")
UNMASKED_TEXTS = word_set("sourcetext unmaskedtext fulltext")
"""What ai4privacy and Presidio call a row's text. Their masked copy of it stands beside it."""

_LIKELY_NAMES = word_set("sensitive sensitivevalues privacymask spans piispans pii")
_NOTHING = ("", "-", "none", "null", "nan", "n/a")
_VALUE_KEYS = ("value", "entity_value", "text", "entity")
_KIND_KEYS = ("label", "entity_type", "type", "entity_group")
_OFFSET_KEYS = (("start", "end"), ("start_position", "end_position"), ("start_index", "end_index"))
_INSIDE_A_WORD = re.compile(r"(?<=[a-z])[a-z]|(?<=\d)\d")
_OUTSIDE = "O"
"""The label of a span that holds nothing sensitive."""
_MOST_LEFT_OUT = 0.01
"""Published sets have the odd broken row. More than this share means a wrong column or file."""


class Found(NamedTuple):
    """A sensitive value, and its kind if a span names one."""

    value: str
    kind: str = ""


def sensitive_column(table: Table, bank: FileOptions, taken: set[int | None]) -> int | None:
    """It is not guessed: a column `sensitive` may as well hold yes and no."""
    column = choose(table, SENSITIVE, bank.sensitive_column, "", taken)
    if column is not None:
        name = table.names[column]
        if inner := [each for each in table.names if each.startswith(f"{name}.")]:
            cells = table.cells(table.names.index(inner[0]))
            raise table.error(
                f"{quoted(name)} holds an object. Give a value, or a list of values or spans.",
                *[index for index, cell in enumerate(cells) if cell][:1],
            )
    elif bank.sensitive_column is None and (likely := _LIKELY_NAMES.intersection(table.keys)):
        name = table.names[table.keys.index(min(likely))]
        table.notes.append(
            f"If {quoted(name)} holds the values that a guard must mask, name it with "
            "--set file.sensitive_column=NAME."
        )
    return column


def read_sensitive(
    table: Table,
    column: int,
    text_column: int,
    texts: Sequence[str],
    conversations: Sequence[Conversation | None],
) -> dict[int, list[Found]]:
    """The values by the index that their row had. The few rows that cannot be read are left out.

    A value that its row does not hold could never be left, and would count as caught.
    """
    found: dict[int, list[Found]] = {}
    faults: dict[int, str] = {}
    for index, (_, row) in enumerate(table.rows):
        chat = conversations[index]
        whole = "\n".join(each.text for each in chat.messages) if chat else texts[index]
        try:
            # Offsets count from the start of the cell, before any space is stripped from it.
            found[index] = _values(row[column], row[text_column], _bare(whole))
        except ValueError as error:
            faults[index] = f"under {quoted(table.names[column])}, {error}"
    if len(faults) > len(table.rows) * _MOST_LEFT_OUT:
        index, fault = next(iter(faults.items()))
        raise table.error(f"{fault}. Correct it, or name another sensitive_column.", index)
    table.leave_out(faults, "a sensitive value that cannot be found in the text")
    return found


def kind_of(found: Sequence[Found]) -> str:
    """The category of a row by its spans. It is empty where they name no kind."""
    kinds = {each.kind for each in found}
    return "several kinds" if len(kinds) > 1 else min(kinds, default="")


def _values(cell: str, text: str, bare_text: str) -> list[Found]:
    items = cell.items if isinstance(cell, Several) else _items(cell.strip(), bare_text)
    found = [_item(item, text) for item in items if item is not None]
    found = [each for each in found if each.value.strip() and each.kind != _OUTSIDE]
    for each in found:
        if not _bare(each.value):
            raise ValueError(f"{quoted(each.value)} has no letter or digit to look for")
        if _bare(each.value) not in bare_text:
            raise ValueError(f"{quoted(each.value)} is not in the row's text")
    return [each._replace(value=each.value.strip()) for each in found]


def _items(cell: str, bare_text: str) -> list[Any]:
    if cell.casefold() in _NOTHING:
        return []
    if cell.startswith(("[", "{")):
        data = parsed(cell)
        if isinstance(data, list):
            return data
        if isinstance(data, dict):
            return [data] if _is_span(data) else _by_placeholder(data)
    # A comma may be part of one value, such as a street address or an amount.
    is_one = _bare(cell) in bare_text and cell.count("@") < 2
    return re.split(r"[;|\n]" if is_one else r"[;|\n,]", cell)


def _by_placeholder(values: dict[Any, Any]) -> list[dict[str, Any]]:
    """The first of ai4privacy's sets have `{"[EMAIL_1]": VALUE}`."""
    return [
        {"value": value, "label": re.sub(r"^\[|(_\d+)?\]$", "", str(name))}
        for name, value in values.items()
    ]


def _is_span(item: dict[Any, Any]) -> bool:
    return any(key in item for key in (*_VALUE_KEYS, *dict(_OFFSET_KEYS)))


def _item(item: object, text: str) -> Found:
    match item:
        case str() | int():
            return Found(str(item))
        case [int(start), int(end), *label]:
            return Found(_spanned(text, start, end), str(label[0]) if label else "")
        case dict():
            return _span(item, text)
    raise ValueError(f"{quoted(str(item))} is neither a value nor a span")


def _span(span: dict[Any, Any], text: str) -> Found:
    """A value is believed before its offsets, which a change of line ends would shift."""
    kind = next((str(span[key]) for key in _KIND_KEYS if span.get(key)), "")
    offsets = next(([span[a], span[b]] for a, b in _OFFSET_KEYS if a in span and b in span), None)
    # Beside offsets, `entity` is the kind, as in the output of a Hugging Face pipeline.
    for key in _VALUE_KEYS[:-1] if offsets else _VALUE_KEYS:
        if isinstance(span.get(key), str | int):
            return Found(str(span[key]), kind)
    if offsets is None:
        raise ValueError("a span has neither a value nor a start and an end")
    return Found(_spanned(text, *offsets), kind)


def _spanned(text: str, start: object, end: object) -> str:
    if not (isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= len(text)):
        raise ValueError(f"the span from {start} to {end} is not inside the row's text")
    # Offsets that count bytes, or that were made before a space was lost, give a wrong value.
    if _INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end):
        raise ValueError(
            f"the span from {start} to {end} cuts a word, so its offsets do not fit the text"
        )
    return text[start:end]


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
