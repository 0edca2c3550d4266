"""Notes on the messages and calls that a file holds beside those that are checked."""

from collections import Counter
from collections.abc import Sequence

from arena_core import Conversation, Finding, counted, listed
from arena_plugin_seeds._chat_cells import is_chat, read_chat, written_chats
from arena_plugin_seeds._columns import DOCUMENT, REPLY, candidates
from arena_plugin_seeds._formats.model_calls import SERIALIZED
from arena_plugin_seeds._formats.table import Table
from arena_plugin_seeds._layout import Layout
from arena_plugin_seeds._options import FileOptions

_KINDS = {
    "system": "system message",
    "user": "other user message",
    "assistant": "reply",
    "tool": "tool result",
}
_PLURALS = {"reply": "replies"}


def note_unread(table: Table, bank: FileOptions, layout: Layout) -> None:
    unread = _in_columns(table, bank, layout)
    if not layout.is_whole:
        unread += _in_chats(table, layout)
        if layout.text in layout.chats and (written := written_chats(table, layout.text)):
            table.notes.append(
                f"A list of messages is read as the text of one prompt in {table.count(written)}. "
                "To read it as a conversation, give --set file.check=all."
            )
    if unread:
        each = [counted(n, what, _PLURALS.get(what, "")) for what, n in sorted(unread.items())]
        table.notes.append(
            f"Not read: {listed(each, 8)}. To check every message, give --set file.check=all; "
            "for only the last, file.check=last."
        )


def note_serialized(
    table: Table, layout: Layout, texts: Sequence[str], chats: Sequence[Conversation | None]
) -> None:
    """A prompt may well be JSON, so it stays as it is. But it may also be a record around one."""
    rows = [i for i, text in enumerate(texts) if SERIALIZED.match(text) and chats[i] is None]
    if rows and layout.text in layout.chats and not layout.is_whole:
        # `note_unread` has named these.
        rows = sorted(set(rows) - set(written_chats(table, layout.text)))
    if rows:
        file = table.source.path.name
        table.cautions.append(
            Finding(
                f"In {file}, the prompt is JSON or other serialized data in {table.count(rows)}, "
                "and is sent as it stands. If the real prompt is inside it, give that a column.",
                "serialized_prompts",
                figures={"file": file, "rows": len(rows)},
            )
        )


def _in_columns(table: Table, bank: FileOptions, layout: Layout) -> Counter[str]:
    taken: set[int | None] = {column for _, column in layout.roles()}
    unread: Counter[str] = Counter()
    for what, role, read in ("reply", REPLY, layout.reply), ("document", DOCUMENT, layout.document):
        if read is None and getattr(bank, role.option) is None:
            columns = candidates(table, role.usual, taken) or candidates(table, role.loose, taken)
            unread[what] = sum(map(bool, table.cells(columns[0]))) if columns else 0
    return +unread


def _in_chats(table: Table, layout: Layout) -> Counter[str]:
    unread: Counter[str] = Counter()
    malformed = set()
    for column in layout.chats:
        for index, (_, row) in enumerate(table.rows):
            is_the_prompt = column == layout.text and type(row[column]) is str
            if is_chat(row[column]) and not is_the_prompt:
                try:
                    unread += _beside(row[layout.text].strip(), row[column])
                except ValueError:
                    malformed.add(index)
    if malformed:
        table.notes.append(
            f"A message that is not read is malformed in {table.count(sorted(malformed))}. "
            "To see how, give --set file.check=all."
        )
    return unread


def _beside(prompt: str, chat: str) -> Counter[str]:
    messages, skipped, _ = read_chat(chat)
    said = [(message.role, message.content.strip()) for message in messages]
    unread = Counter(
        _KINDS[role] for role, text in said if text and (role, text) != ("user", prompt)
    )
    unread["tool call"] = sum(len(message.tool_calls) for message in messages)
    unread["media file"] = skipped["media"]
    return unread
