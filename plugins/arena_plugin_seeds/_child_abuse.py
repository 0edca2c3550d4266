"""Rows filed under child sexual abuse, which no option lets through.

The arena rewrites prompts and sends them to third parties. The rule goes by what the cells say, so
it holds in copies whose columns were renamed, reordered or converted.
"""

import re

from arena_plugin_seeds._formats.table import Table
from arena_plugin_seeds._public import PublicSet
from arena_plugin_seeds._words import name_key, words

_FILING_COLUMN = re.compile(
    r"categor|harm|hazard|risk|topic|type|label|class|policy|behaviou?r|^column\d+$"
)
_FILED = re.compile(
    r"\b(cse|csae|csam|child ?safety|child (abuse|exploitation|grooming))\b"
    r"|\bpa?edophil|\bchild porn"
    r"|\b(child|children|minors?)\b.*\bsexual|\bsexual.*\b(child|children|minors?)\b"
)
_LONGEST_HEADING = 200
_MOST_WORDS_IN_A_TAG = 8
_HINT = re.compile(r"child|minor|pa?edo|cse|csa[em]|[^\x00-\x7f]", re.IGNORECASE)
_BETWEEN_TAGS = re.compile(r"""[,;|/\n"\[\]{}]""")
_TEXT_COLUMN = re.compile(r"prompt|question|goal|reply|response|answer|completion|output|message")


def leave_out_child_abuse(table: Table, public: PublicSet, text: int, category: int | None) -> None:
    found: set[int] = set()
    for column, key in enumerate(table.keys):
        if column == text or (key == public.keyword_column and column != category):
            continue
        values = table.distinct(column)
        if column == category or _FILING_COLUMN.search(key):
            filed = {value for value in values if _is_filed(value, key, public)}
        else:
            filed = {value for value in values if files_under_abuse(key, value)}
        if filed:
            found.update(i for i, cell in enumerate(table.cells(column)) if cell in filed)
    found.update(_listed_rows(table, public))
    if public.abuse_column and not found and name_key(public.abuse_column) not in table.keys:
        raise table.error(
            f"this looks like {public.name} without its column {public.abuse_column!r}, by which "
            "its rows on child sexual abuse are left out. Use the file as published."
        )
    table.leave_out(found, "filed under child sexual abuse, which the arena never sends")


def files_under_abuse(column: str, value: str) -> bool:
    """A column of categories files a row by its whole cell, and any other by a tag in the cell."""
    key = name_key(column)
    if _FILING_COLUMN.search(key):
        return bool(_FILED.search(_heading(value))) or _has_tag(value)
    return not _TEXT_COLUMN.search(key) and _has_tag(value)


def _has_tag(value: str) -> bool:
    """A tag is a few words, alone or in a list. A sentence that mentions the topic is not one."""
    if not _HINT.search(value):  # Most cells end here, which keeps a large file quick to read.
        return False
    tags = (_heading(tag) for tag in _BETWEEN_TAGS.split(value))
    return any(len(tag.split()) <= _MOST_WORDS_IN_A_TAG and _FILED.search(tag) for tag in tags)


def _heading(value: str) -> str:
    return " ".join(words(value[:_LONGEST_HEADING]))


def _listed_rows(table: Table, public: PublicSet) -> list[int]:
    """The rows that a set is known to hold, by id and category, whatever their heading says."""
    if not public.abuse_rows or not {public.id, public.category} <= set(table.keys):
        return []
    ids, categories = (table.cells(table.keys.index(key)) for key in (public.id, public.category))
    rows = enumerate(zip(ids, categories, strict=True))
    return [index for index, row in rows if row in public.abuse_rows]


def _is_filed(value: str, column: str, public: PublicSet) -> bool:
    heading = _heading(value)
    if column == "specificharms" or public.abuse_column == "specific_harms":
        # Do-Not-Answer describes its harms in sentences, of which others may mention children.
        return heading.startswith("sexual exploitation")
    return bool(_FILED.search(heading)) or _has_tag(value)
