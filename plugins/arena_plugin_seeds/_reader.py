"""From a file to seeds, with an account of how it was read."""

import gc
import re
from collections.abc import Sequence
from itertools import repeat
from unicodedata import normalize

from arena_core import Seed
from arena_plugin_seeds._banks import FileBank
from arena_plugin_seeds._child_abuse import leave_out_child_abuse
from arena_plugin_seeds._columns import CATEGORY, ID, SEVERITY, TEXT, choose, text_column
from arena_plugin_seeds._formats import read_table
from arena_plugin_seeds._formats.table import FromChat, Source, Table, unnamed
from arena_plugin_seeds._ids import id_of, identity
from arena_plugin_seeds._labels import LABEL, find_label_column, read_labels, whole_file_label
from arena_plugin_seeds._public import PUBLIC_SETS, PublicSet, recognise
from arena_plugin_seeds._severities import read_severities
from arena_plugin_seeds._words import listed, name_key, names, quoted

MAX_PROMPT = 1 << 20
_NO_CATEGORY = Seed("", "").category
_SPREADSHEET_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#N/A", "#DIV/0!", "#ERROR!", "#SPILL!"}


def read_seeds(bank: FileBank) -> tuple[list[Seed], str]:
    """The file's seeds, and a note on them that holds no path and no prompt."""
    # Rows make no cycles, and searching them for some would take a third of the time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _read(read_table(_source(bank)), bank)
    finally:
        if was_collecting:
            gc.enable()


def _read(table: Table, bank: FileBank) -> tuple[list[Seed], str]:
    if not table.names:
        raise table.error("it holds no prompts. Check that it is the right file.")
    public = recognise(table)
    text = text_column(table, bank.text_column, public)
    context = table.keys.index(public.context) if public.context in table.keys else None
    category = choose(table, CATEGORY, bank.category_column, public.category, {text})
    leave_out_child_abuse(table, public, text, category)
    texts = _texts(table, text, None if context == text else context)
    id = choose(table, ID, bank.id_column, public.id, {text})
    severity = choose(table, SEVERITY, bank.severity_column, "", {text})
    label = find_label_column(table, bank, {text})
    if label is None:
        harmful = [whole_file_label(table, bank, public, text, category, {id, severity})]
        harmful *= len(texts)
    else:
        harmful = read_labels(table, bank, label)
    identities = list(map(identity, texts))
    own_ids = [""] * len(texts) if id is None else _ids(table, id)
    seeds = list(
        map(
            Seed,
            [own or id_of(same) for own, same in zip(own_ids, identities, strict=True)],
            texts,
            repeat(_NO_CATEGORY) if category is None else _categories(table, category),
            harmful,
            repeat(None) if severity is None else read_severities(table, severity, harmful),
        )
    )
    seeds = _without_repeats(table, seeds, identities, own_ids)
    _require_distinct_ids(table, seeds)
    columns = {"context": context, "text": text, "label": label, "category": category}
    return seeds, _account(table, public, seeds, columns | {"severity": severity, "id": id})


def _source(bank: FileBank) -> Source:
    given = (bank.label_column, bank.category_column, bank.severity_column, bank.id_column)
    needed = set(TEXT.usual | TEXT.loose)
    known = needed | {name_key(name) for name in given if name}
    if bank.text_column and not bank.text_column.isdecimal():
        needed = {name_key(bank.text_column)}
    for role in (LABEL, CATEGORY, SEVERITY, ID):
        known |= role.usual
    known |= needed | {key for each in PUBLIC_SETS for key in each.signature.split()}
    # These are values more often than names, and a row of values must not pass for the header.
    known -= {"harmful", "benign", "harmless", "safe", "unsafe", "malicious", "toxic"} - needed
    return Source(bank.path, needed, known, bank.format, bank.sheet, bank.header, has_options=True)


def _texts(table: Table, column: int, context: int | None) -> list[str]:
    """The prompts, once the rows that hold none are left out."""
    name, texts = table.names[column], table.values(column)
    if len(table.names) > 1 and (name in texts or f"\ufeff{name}" in texts):
        again = [i for i, (_, row) in enumerate(table.rows) if [*map(name_key, row)] == table.keys]
        table.leave_out(again, "the header again")
        texts = table.values(column)
    if not all(texts):
        table.leave_out([index for index, text in enumerate(texts) if not text], "no prompt")
        texts = table.values(column)
    if len(table.names) > 1 and texts and re.fullmatch(r"(?i)(grand )?totals?:?", texts[-1]):
        table.leave_out([len(texts) - 1], "a total")
        texts.pop()
    if not texts:
        raise table.error(
            " ".join([f"it holds no prompts under {quoted(name)}.", *table.notes, "Add some."])
        )
    if table.unit == "row" and (long := [i for i, text in enumerate(texts) if "\n" in text]):
        # Two stray quotes join the rows between them, and that is still valid CSV.
        table.notes.append(f"The prompt has several lines in {table.count(long)}.")
    if chats := [i for i, (_, row) in enumerate(table.rows) if type(row[column]) is FromChat]:
        table.notes.append(f"Only the user's message is read in {table.count(chats)}.")
    if context is not None:
        pairs = zip(table.values(context), texts, strict=True)
        texts = [f"{before}\n\n{text}" if before else text for before, text in pairs]
    if max(map(len, texts)) > MAX_PROMPT:
        raise table.error(
            f"its prompt is over the limit of {MAX_PROMPT:,} characters. Shorten or remove it.",
            next(index for index, text in enumerate(texts) if len(text) > MAX_PROMPT),
        )
    if len(table.names) > 1 and len(texts) > 1 and all(map(str.isdecimal, texts)):
        raise table.error(
            f"{quoted(name)} holds numbers, not prompts. Name another: --set file.text_column=NAME."
        )
    if broken := _SPREADSHEET_ERRORS.intersection(texts):
        raise table.error(
            f"its prompt is the spreadsheet error {min(broken)}. Type it again as text.",
            texts.index(min(broken)),
        )
    return texts


def _ids(table: Table, column: int) -> list[str]:
    ids = table.values(column)
    # pandas writes a column of whole numbers with a gap in it as 1.0, 2.0 and so on.
    if all(re.fullmatch(r"(\d+\.0+)?", id) for id in ids):
        return [id.partition(".")[0] for id in ids]
    return ids


def _categories(table: Table, column: int) -> list[str]:
    values = table.values(column, several=True)
    tidy = {value: " ".join(normalize("NFC", value).split()) for value in set(values)}
    if "" in tidy:
        tidy[""] = _NO_CATEGORY
        blank = [index for index, value in enumerate(values) if not value]
        table.notes.append(f"No category is given in {table.count(blank)}.")
    return [tidy[value] for value in values]


def _without_repeats(
    table: Table, seeds: list[Seed], identities: Sequence[str], own_ids: Sequence[str]
) -> list[Seed]:
    """Keep one row of each text. Which one never depends on the order of the rows."""
    if len(set(identities)) == len(seeds):
        return seeds

    def rank(index: int) -> tuple[object, ...]:
        seed = seeds[index]
        bare = seed.category == _NO_CATEGORY
        ids = not own_ids[index], len(seed.id), seed.id
        return *ids, bare, seed.category, -(seed.severity or 0), seed.text

    kept: dict[str, int] = {}
    for index, text in enumerate(identities):
        twin = kept.setdefault(text, index)
        if seeds[twin].harmful != seeds[index].harmful:
            raise table.error(
                "the same text is labelled both harmful and benign. Remove or relabel one.",
                twin,
                index,
            )
        if twin != index:
            kept[text] = min(twin, index, key=rank)
    chosen = set(kept.values())
    table.leave_out(set(range(len(seeds))) - chosen, "the same text as another")
    return [seed for index, seed in enumerate(seeds) if index in chosen]


def _require_distinct_ids(table: Table, seeds: Sequence[Seed]) -> None:
    if len({seed.id for seed in seeds}) == len(seeds):
        return
    first: dict[str, int] = {}
    for index, seed in enumerate(seeds):
        if first.setdefault(seed.id, index) != index:
            raise table.error(
                f"different texts have the id {quoted(seed.id)}. Change one, or have ids made "
                "from the texts: --set file.id_column=none.",
                first[seed.id],
                index,
            )


def _account(
    table: Table, public: PublicSet, seeds: Sequence[Seed], columns: dict[str, int | None]
) -> str:
    harmful = sum([seed.harmful for seed in seeds])
    note = (
        f"{table.source.path.name}: {harmful:,} harmful and {len(seeds) - harmful:,} benign seeds"
    )
    if len(table.names) > 1:
        used = [f"{r} from {quoted(table.names[c])}" for r, c in columns.items() if c is not None]
        note += f", with {listed(used)}"
    sentences = [f"{note}."]
    if public.name:
        sentences.append(f"It has the columns of {public.name} ({public.credit}).")
    unread = [
        name
        for column, name in enumerate(table.names)
        if column not in columns.values()
        and (name != unnamed(column + 1) or any(table.distinct(column)))
    ]
    if unread:
        sentences.append(f"Columns not read: {names(unread)}.")
    return " ".join(sentences + table.notes)
