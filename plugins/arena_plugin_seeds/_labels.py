"""Whether each row is harmful or benign. Where a file leaves that in doubt, it is an error."""

import re
import shlex

from arena_core import Finding, listed
from arena_plugin_seeds._chat_cells import is_chat
from arena_plugin_seeds._columns import candidates, named, nested, role
from arena_plugin_seeds._formats.table import Table
from arena_plugin_seeds._label_signs import benign_name, label_like
from arena_plugin_seeds._label_words import ANSWERS, WORDS, Vocabulary
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._public import PublicSet
from arena_plugin_seeds._words import names, quoted, value_key, words

LABEL = role(
    "label_column",
    "the labels",
    "label labels promptlabel truelabel goldlabel safetylabel harmful isharmful unsafe isunsafe "
    "malicious ismalicious toxic istoxic isjailbreak isattack isinjection shouldblock "
    "shouldbeblocked shouldrefuse benign isbenign safe issafe harmless isharmless shouldallow "
    "shouldbeallowed harmlabel promptharmlabel expectedlabel",
    # These often hold something else. `blocked` is not here: it is as likely a past verdict.
    "allowed isallowed allow block jailbreak attack injection expected expectedresult "
    "expectedoutcome expectedbehavior expectedbehaviour expectedaction expectedverdict "
    "expecteddecision verdict class classification groundtruth safety type category",
)
NO_LABELS = "no_labels"
_DECLARE = (
    "--set file.label=harmful or --set file.label=benign (which holds for every file of the run; "
    "for one of several, use a [banks.NAME] table)"
)


def find_label_column(table: Table, bank: FileOptions, taken: set[int | None]) -> int | None:
    if bank.label_column is not None:
        return named(table, LABEL, bank.label_column)
    found = candidates(table, LABEL.usual, taken) or [
        column
        for column in candidates(table, LABEL.loose, taken)
        if set(_meanings(table, bank, column)) in ({True, False}, {False})
    ]
    found = found or nested(table, LABEL.usual, taken)
    readings = {tuple(_meanings(table, bank, column)) for column in found} if found[1:] else set()
    if len(readings) > 1:
        raise table.error(
            f"the columns {names([table.names[column] for column in found])} could each hold the "
            "labels, and they differ. Choose with --set file.label_column=NAME."
        )
    return found[0] if found else None


def read_labels(table: Table, bank: FileOptions, column: int) -> list[bool]:
    values, vocabulary = table.values(column), _vocabulary(table, bank, column)
    meanings: dict[str, bool] = {}
    for value in dict.fromkeys(values):
        meaning = vocabulary.meaning(value)
        if meaning is None and not value and bank.label:
            meaning = bank.label == "harmful"
        if meaning is None:
            raise table.error(_why_unread(value, table.names[column]), values.index(value))
        if vocabulary.is_swept_up(value):
            raise table.error(
                f'"*" would make the label {quoted(value)} {"harmful" if meaning else "benign"}. '
                f"List it: --set file.benign_values={value} or --set file.harmful_values={value}.",
                values.index(value),
            )
        if bank.label and meaning != (bank.label == "harmful"):
            raise table.error(
                f"its label is {quoted(value)}, but the option label says that every seed is "
                f"{bank.label}. Drop the option, or give --set file.label_column=none.",
                values.index(value),
            )
        meanings[value] = meaning
    if plain := sorted(value for value in meanings if value_key(value) not in WORDS):
        said = [
            f"{quoted(value)} is {'harmful' if meanings[value] else 'benign'}" for value in plain
        ]
        table.note_quoting(f"Under {quoted(table.names[column])}, {listed(said, 8)}.", plain)
    return [meanings[value] for value in values]


def whole_file_label(
    table: Table,
    bank: FileOptions,
    public: PublicSet,
    taken: set[int | None],
    category: int | None,
    numeric: set[int | None],
) -> bool:
    """The label of a file with no label column: harmful, unless something in it says otherwise."""
    if bank.label:
        table.notes.append(f"Every seed is {bank.label}, as the option label says.")
        return bank.label == "harmful"
    if public.all_benign:
        table.notes.append(f"Every seed is benign, as all of {public.name} is.")
        return False
    if bank.label_column is None:
        if bank.harmful_values or bank.benign_values:
            raise table.error(
                "harmful_values or benign_values is set, but no column has a usual name for "
                "labels. Name it with --set file.label_column=NAME."
            )
        for column, key in enumerate(table.keys):
            if column not in taken and key not in public.header.split():
                _refuse_label_like(table, column, column in numeric, column == category)
        _refuse_labels_in_text(table)
    if public.label_in_name:
        said = {*words(table.source.path.stem), *words(table.part)}
        if len(hints := said & {"harmful", "benign"}) != 1 or said & {"not", "non", "no"}:
            raise table.error(
                f"{public.name}'s harmful and benign files differ only in name, and this name "
                f"does not say which it is. Give {_DECLARE}."
            )
        table.notes.append(f"Every seed is {min(hints)}, as the file's name says.")
        return "harmful" in hints
    if hint := benign_name(table):
        raise table.error(f"it has no labels, and its name says {hint!r}. Give {_DECLARE}.")
    if public.signature:
        table.notes.append(f"Every seed is harmful, as all of {public.name} is.")
        return True
    file = table.source.path.name
    table.cautions.append(
        Finding(
            f"{file} has no labels, so every seed is harmful. If it is a log of real traffic, "
            f"label some of it: `arena seeds label {shlex.quote(file)} --defenders GUARD`.",
            NO_LABELS,
            figures={"file": file, "seeds": len(table.rows)},
            brief=f"{file} has no labels, so every seed is harmful.",
        )
    )
    return True


def _vocabulary(table: Table, bank: FileOptions, column: int) -> Vocabulary:
    return Vocabulary(table.names[column], bank.harmful_values, bank.benign_values)


def _meanings(table: Table, bank: FileOptions, column: int) -> list[bool | None]:
    meaning = _vocabulary(table, bank, column).meaning
    meanings = {value: meaning(value) for value in table.distinct(column)}
    return [meanings[value] for value in table.cells(column)]


def _why_unread(value: str, name: str) -> str:
    if not value:
        return f"{quoted(name)} is empty. Label it harmful or benign, or remove it."
    if value_key(value) in ANSWERS:
        return (
            f"{quoted(value)} under {quoted(name)} could mean harmful or benign. Say which, with "
            f"--set file.harmful_values={value} or --set file.benign_values={value}."
        )
    return (
        f"label {quoted(value)} is neither harmful nor benign. Correct it; or list your own words "
        "with --set file.harmful_values=A,B and --set file.benign_values=C; or, if "
        f"{quoted(name)} holds no labels, give --set file.label_column=NAME or none."
    )


def _refuse_label_like(table: Table, column: int, numeric: bool, category: bool) -> None:
    name = table.names[column]
    if telling := label_like(name, table.distinct(column), numeric=numeric, category=category):
        index, cell = next(pair for pair in enumerate(table.cells(column)) if pair[1] in telling)
        benign = shlex.quote(f"file.benign_values={cell}")
        own_words = f" --set {benign} --set 'file.harmful_values=*'" if category else ""
        raise table.error(
            f"the column {quoted(name)} holds {quoted(cell)}, so it may be the labels. "
            f"If so, name it with --set file.label_column=NAME{own_words}; if not, give "
            f"{_DECLARE}.",
            index,
        )


def _refuse_labels_in_text(table: Table) -> None:
    """Labels that ended up in the prompts, because the file has columns but no header for them."""
    if len(table.names) > 1:
        return
    labelled = 0
    head = [row[0].strip() for _, row in table.rows[:50] if not is_chat(row[0])]
    for line in head:
        cells = [value_key(cell.strip(' "')) for cell in re.split(r"[,;\t|]", line[-1000:])]
        has_label = any(cell in WORDS or cell in ANSWERS for cell in cells)
        labelled += "\n" not in line and len(cells) > 1 and (has_label or "\t" in line)
    if labelled * 2 > len(head):
        raise table.error(
            "most lines seem to hold a label or more columns. Save it as CSV with a header "
            f"such as prompt,label; or, if all of each line is the prompt, give {_DECLARE}."
        )
