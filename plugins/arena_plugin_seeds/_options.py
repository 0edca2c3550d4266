"""The options of the `file` bank."""

from pathlib import Path
from typing import Literal

import attrs

from arena_plugin_seeds._words import value_key


@attrs.define(slots=False, eq=False, repr=False)
class FileOptions:
    """A file of seeds, and how to read it."""

    path: Path
    """The file."""
    label: Literal["harmful", "benign"] | None = None
    """The label of every seed, for a file that has no labels."""
    text_column: str | None = None
    """The column with the prompts."""
    label_column: str | None = None
    """The column that says harmful or benign."""
    category_column: str | None = None
    """The column with the categories."""
    severity_column: str | None = None
    """The column with severities from 1 to 5."""
    id_column: str | None = None
    """The column with the ids. Without one, an id is made from the text."""
    harmful_values: tuple[str | int | bool, ...] = ()
    """Your own labels that mean harmful. "*" is any that is not listed, and "" an empty cell."""
    benign_values: tuple[str | int | bool, ...] = ()
    """Your own labels that mean benign. They are written in the same way."""
    header: bool = True
    """False for a file whose first row is a seed."""
    sheet: str | None = None
    """A workbook's sheet, or a JSON object's key. It is needed where there are several."""
    format: Literal["csv", "json", "text", "xlsx", "parquet", "yaml"] | None = None
    """The format, if not the ending's. TSV is "csv", JSON Lines "json"."""
    encoding: str | None = None
    """The encoding, such as cp1250. Unicode and Windows-1252 need none."""
    check: Literal["all", "last", "prompt"] | None = None
    """What is checked of a conversation. All its messages, the last, or the user's prompt."""
    reply_column: str | None = None
    """The column with the assistant's replies."""
    document_column: str | None = None
    """The column with documents. Each is checked as a tool's result."""
    group_column: str | None = None
    """The column that marks wordings of one idea. They count once in intervals and tests."""
    keep_repeats: bool = False
    """Count every row of a log. Equal texts are one group."""
    sensitive_column: str | None = None
    """The column with what a guard must mask in each row: a value, a list of values, or spans."""

    def __attrs_post_init__(self) -> None:
        harmful = {value_key(str(value)) for value in self.harmful_values}
        for value in self.benign_values:
            if value_key(str(value)) in harmful:
                raise ValueError(f"{value!r} is in both harmful_values and benign_values")
