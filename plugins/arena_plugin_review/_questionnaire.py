"""Asking a person for labels: one text at a time in the terminal, or through a spreadsheet."""

import io
import itertools
import re
import textwrap
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

import attrs
import click

from arena_core import InputError, atomic_write, clipped, listed, printable
from arena_plugin_export import write_csv
from arena_plugin_seeds import read_rows

_LONGEST_CELL = 30_000  # Excel's cells hold 32,767 characters.
_MOVES = ("skip", "back", "quit")


@attrs.frozen(kw_only=True)
class Questionnaire:
    """One question, asked of many items that each have an id.

    `answers` maps each answer to the other words that a sheet may have for it. `texts` gives an
    item's texts by their titles. The terminal shows them all, and a sheet has those in `columns`,
    between `id` and `answer_column`. `unknown_id` ends the error "the id X ...".
    """

    instruction: str
    answers: Mapping[str, Collection[str]]
    texts: Callable[[str], Mapping[str, str]]
    columns: Sequence[str]
    answer_column: str
    unknown_id: str

    def ask(self, ids: Sequence[str], done: int, store: Callable[[str, str], None]) -> None:
        """Ask in the terminal, after `done` earlier answers. `store` gets each id and answer at
        once, with "" for a skip. Everything goes to standard error, which leaves --json alone."""
        click.echo(printable(self.instruction), err=True)
        index = 0
        while index < len(ids):
            click.secho(f"\n== {done + index + 1} of {done + len(ids)} ==", bold=True, err=True)
            _show(self.texts(ids[index]))
            choice = _choice([*self.answers, *_MOVES])
            if choice == "quit":
                return
            if choice == "back":
                index = max(0, index - 1)
            else:
                store(ids[index], "" if choice == "skip" else choice)
                index += 1

    def write_sheet(self, path: Path, ids: Iterable[str], given: Mapping[str, str]) -> None:
        """Write a CSV file to fill in, which holds the answers that were `given` so far."""
        sheet = io.StringIO(newline="")
        write_csv(sheet, self._header, [(id, *self._cells(id), given.get(id, "")) for id in ids])
        write_keeping_old(path, sheet.getvalue().encode("utf-8-sig"))

    def read_sheets(self, paths: Sequence[Path], ids: Collection[str]) -> dict[str, str]:
        """The answer for each id in the sheets, or "" for a blank. One doubtful row refuses all."""
        found: dict[str, str] = {}
        for path in paths:
            for id, answer in self._read_sheet(path, ids).items():
                earlier = found.get(id)
                if earlier and answer and earlier != answer:
                    raise InputError(
                        f"{path} gives {id} another {self.answer_column} than an earlier sheet. "
                        "Keep one. No label was stored."
                    )
                found[id] = earlier or answer
        return found

    def _read_sheet(self, path: Path, ids: Collection[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for number, row in read_rows(path, expect=self._header):
            if missing := [name for name in ("id", self.answer_column) if name not in row]:
                raise InputError(
                    f"{path} has no column {missing[0]!r}. Keep the header that --export wrote: "
                    f"{','.join(self._header)}."
                )
            try:
                self._read_row(row, ids, found)
            except ValueError as error:
                raise InputError(f"{path}, row {number}: {error}. No label was stored.") from None
        if not any(found.values()):
            raise InputError(
                f"{path} has no {self.answer_column}s. Write {self._choices} in that column."
            )
        return found

    @property
    def _header(self) -> tuple[str, ...]:
        return "id", *self.columns, self.answer_column

    @property
    def _choices(self) -> str:
        return listed(self.answers, word="or")

    def _read_row(
        self, row: Mapping[str, str], ids: Collection[str], found: dict[str, str]
    ) -> None:
        id = row["id"].casefold()
        if not row[self.answer_column]:
            if id in ids:
                found.setdefault(id, "")
            return
        answer = self._answer(row[self.answer_column])
        if id not in ids:
            raise ValueError(f"the id {clipped(row['id'], 60)!r} {self.unknown_id}")
        for column, written in zip(self.columns, self._cells(id), strict=True):
            if row.get(column) and not _same_words(row[column], written):
                raise ValueError(
                    f"the {column} is not that of {id}: it was edited, or a column was sorted "
                    "without the others. Restore it, or empty the cell if the "
                    f"{self.answer_column} is right"
                )
        if (found.get(id) or answer) != answer:
            raise ValueError(f"an earlier row gives {id} the other {self.answer_column}. Keep one")
        found[id] = answer

    def _answer(self, cell: str) -> str:
        word = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
        for answer, other_words in self.answers.items():
            if word in (answer, answer[0], *other_words):
                return answer
        raise ValueError(
            f"the {self.answer_column} {clipped(cell, 60)!r} is not known. Write {self._choices}, "
            "or leave it empty"
        )

    def _cells(self, id: str) -> list[str]:
        texts = self.texts(id)
        shown = (printable(texts[column], keep="\t\r\n") for column in self.columns)
        return [
            text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + " [cut short]"
            for text in shown
        ]


def write_keeping_old(path: Path, data: bytes) -> None:
    """Write a file. Another of that name may hold someone's work, so it is renamed first."""
    try:
        if path.is_file() and path.read_bytes() not in (b"", data):
            names = (path.with_stem(f"{path.stem}.old{n}") for n in itertools.count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            click.echo(printable(f"The file that was there is now {kept}."), err=True)
        with atomic_write(path, None) as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the path.") from None


def _show(texts: Mapping[str, str]) -> None:
    for title, text in texts.items():
        click.secho(f"{title.capitalize()}:", bold=True, err=True)
        # The margin keeps a text from passing for this program's own words.
        shown = printable(text.replace("\r\n", "\n"), keep="\t\n")
        click.echo(textwrap.indent(shown, "  | ", lambda _: True), err=True)


def _choice(words: Sequence[str]) -> str:
    """The first word that starts with what is typed, so "b" is benign and "ba" is back."""
    hints = []
    for index, word in enumerate(words):
        letters = 2 if any(earlier[0] == word[0] for earlier in words[:index]) else 1
        hints.append(f"[{word[:letters]}]{word[letters:]}")
    while True:
        try:
            typed = click.prompt(listed(hints, len(hints), "or"), err=True).strip().lower()
        except click.Abort:
            click.echo(err=True)
            return "quit"
        if typed and (matches := [word for word in words if word.startswith(typed)]):
            return matches[0]


def _same_words(cell: str, written: str) -> bool:
    """Saving a sheet may respell spaces, signs and numbers, and turn rare letters into "?"."""
    if not any(map(str.isalpha, written)):
        return True
    letters = "[a-z0-9]" if "?" in cell and not written.isascii() else r"[^\W_]"
    found, wanted = (
        re.findall(letters, unicodedata.normalize("NFC", text).lower()) for text in (cell, written)
    )
    return found == wanted
