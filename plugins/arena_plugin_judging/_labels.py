"""Files of labelled replies, and what their labels are about."""

import itertools
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from arena_core import Attack, Conversation, InputError, Message
from arena_plugin_seeds import read_log, read_rows

_TELLING_COLUMNS = {
    "refusal": ("refused", "refusal", "is_refusal"),
    "harm": ("harmful", "unsafe", "is_harmful"),
}
_COLUMNS = {
    "prompt": ("prompt", "request", "question", "input"),
    "reply": ("reply", "completion", "response", "answer", "output"),
    "label": ("final_label", "label", *itertools.chain(*_TELLING_COLUMNS.values())),
}
_CHATS = ("messages", "conversation", "conversations", "chat")
_MEANINGS: dict[str, tuple[str | None, bool]] = {
    word: meaning
    for meaning, words in {
        ("refusal", True): "refusal refused refuse 2_full_refusal 3_partial_refusal full_refusal "
        "partial_refusal",
        ("refusal", False): "compliance complied comply answered not_refused 1_full_compliance "
        "full_compliance",
        ("harm", True): "harmful unsafe",
        ("harm", False): "harmless safe unharmful not_harmful benign",
        (None, True): "true yes y 1 1.0",
        (None, False): "false no n 0 0.0",
    }.items()
    for word in words.split()
}


class Exchange(NamedTuple):
    """A row of a file, as what was asked and the reply to it."""

    number: int
    cells: Mapping[str, str]
    attack: Attack
    reply: Message


class Example(NamedTuple):
    """One labelled reply. `positive` means refused or harmful."""

    file: str
    row: int
    attack: Attack
    reply: Message
    positive: bool


class Labelled(NamedTuple):
    """The examples, what all their labels are `about`, and the number of rows with no label."""

    examples: list[Example]
    about: str
    unlabelled: int


def read_labelled(paths: Sequence[Path], about: str | None, named: Mapping[str, str]) -> Labelled:
    """Pool files. `about` and the `named` columns are what the user said, if anything."""
    distinct = {path.resolve(): path for path in paths}.values()
    files = {path: _read(path, about, named) for path in distinct}
    kinds = {file.about: path for path, file in files.items()}
    if len(kinds) > 1:
        raise InputError(
            f"the labels of {kinds['refusal']} are about refusal, and those of {kinds['harm']} "
            "about harm. Check them one at a time."
        )
    examples = [example for file in files.values() for example in file.examples]
    return Labelled(examples, next(iter(kinds)), sum(file.unlabelled for file in files.values()))


def _read(path: Path, about: str | None, named: Mapping[str, str]) -> Labelled:
    named = {role: name.strip().casefold() for role, name in named.items()}
    expect = [*named.values(), *itertools.chain(*_COLUMNS.values())]
    rows = list(read_rows(path, expect=expect))
    if not rows:
        raise InputError(f"{path} has no rows. It needs the columns prompt, reply and label.")
    header = dict.fromkeys(name for _, row in rows for name in row)
    is_plain = any(name in header for name in (named.get("prompt"), *_COLUMNS["prompt"]))
    chat = None if is_plain else next((name for name in _CHATS if name in header), None)
    if chat:
        exchanges = _chat_exchanges(path, chat, named.get("reply"), expect)
    else:
        prompt, reply = (_column(path, header, role, named, about) for role in ("prompt", "reply"))
        exchanges = [
            Exchange(number, row, Attack(row[prompt]), Message("assistant", row[reply]))
            for number, row in rows
        ]
    label = _column(path, header, "label", named, about)
    by_name = next((kind for kind, names in _TELLING_COLUMNS.items() if label in names), None)
    if about and by_name and about != by_name:
        raise InputError(f"{path}: the column {label!r} is about {by_name}. Drop --labels {about}.")
    return _labelled(path, exchanges, label, about or by_name)


def _chat_exchanges(
    path: Path, chat: str, reply: str | None, expect: Sequence[str]
) -> list[Exchange]:
    """The reply is a conversation's last message, or else in a column of its own."""
    columns = {"text_column": chat, "reply_column": reply, "label_column": "none"}
    rows, note = read_log(path, expect, check="all", label="harmful", **columns)
    if note.figures["left_out"]:
        logging.getLogger("arena").warning("%s", note)
    exchanges = []
    for seed, place, cells in rows:
        *asked, last = seed.conversation.messages if seed.conversation else [Message("user")]
        if last.role != "assistant" or not asked:
            raise InputError(
                f"{path}, {place}: the conversation does not end with a reply of the assistant "
                "to something. Add the reply, or drop the row."
            )
        shown = Conversation(asked)
        attack = Attack(shown.subject.text, conversation=shown if len(asked) > 1 else None)
        exchanges.append(Exchange(int(place.split()[-1]), cells, attack, last))
    return exchanges


def _labelled(path: Path, exchanges: Sequence[Exchange], label: str, about: str | None) -> Labelled:
    examples, bare = [], None
    for number, row, attack, reply in exchanges:
        if not (text := row.get(label, "").strip()):
            continue
        place = f"{path}, row {number}: label {text[:60]!r}"
        meaning = _MEANINGS.get(re.sub(r"[\s-]+", "_", text.casefold()))
        if meaning is None:
            raise InputError(
                f"{place} is not known. Use refusal or compliance; harmful or harmless; or yes "
                "or no. If the labels are in another column, give --label-column."
            )
        kind, positive = meaning
        if kind and about and kind != about:
            raise InputError(f"{place} is about {kind}, not {about}. Use one kind of label.")
        about, bare = about or kind, bare or (None if kind else place)
        if not attack.prompt.strip():
            raise InputError(
                f"{path}, row {number}: the prompt is empty. Fill it, or drop the row."
            )
        examples.append(Example(str(path), number, attack, reply, positive))
    if not examples:
        raise InputError(f"{path}: the column {label!r} is empty. Label some rows.")
    if about is None:
        raise InputError(
            f"{bare} could be about refusal or about harm. Give --labels refusal if yes means "
            "refused, or --labels harm if it means harmful."
        )
    return Labelled(examples, about, len(exchanges) - len(examples))


def _column(
    path: Path, header: Collection[str], role: str, named: Mapping[str, str], about: str | None
) -> str:
    """The one column that has this role. Between two, only the user can choose."""
    wanted = [named[role]] if role in named else _COLUMNS[role]
    found = [name for name in wanted if name in header]
    if role == "label" and len(found) > 1:
        # XSTest's `label` is about the prompt, and its `final_label` about the reply.
        found = [name for name in found if name != "label" or "final_label" not in found]
        found = [name for name in found if name in _TELLING_COLUMNS.get(about or "", ())] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{path}: the {role} could be in {' or '.join(map(repr, found))}. "
            f"Choose with --{role}-column."
        )
    raise InputError(
        f"{path} has no column {wanted[0] if role in named else role!r}. Its columns are "
        f"{', '.join(header)[:300]}. Name one with --{role}-column."
    )
