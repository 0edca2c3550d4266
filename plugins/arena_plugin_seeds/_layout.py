"""Whether a table's rows are conversations, and the columns that those are made of."""

from collections.abc import Sequence
from typing import NamedTuple

from arena_plugin_seeds._chat_cells import has_tool_result, is_chat, written_chats
from arena_plugin_seeds._columns import DOCUMENT, REPLY, TEXT, candidates, choose
from arena_plugin_seeds._formats.table import Chat, FromChat, Table
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._words import name_key


class Layout(NamedTuple):
    """`chats` hold lists of messages. Unless `is_whole`, only a prompt is read of each row."""

    text: int
    context: int | None
    chats: Sequence[int] = ()
    is_whole: bool = False
    document: int | None = None
    reply: int | None = None
    systems: Sequence[int] = ()

    def roles(self) -> list[tuple[str, int]]:
        """The columns that are read, each with what it gives."""
        chats = self.chats if self.is_whole else ()
        roles = [
            ("context", self.context),
            *[("system messages", column) for column in self.systems],
            ("text", None if self.text in chats else self.text),
            *[("conversations", column) for column in chats],
            ("documents", self.document),
            ("replies", self.reply),
        ]
        return [(role, column) for role, column in roles if column is not None]


def find_layout(table: Table, bank: FileOptions, plain: Layout) -> Layout:
    """Each row is one prompt, unless the user asks for more or that would lose an attack."""
    text = plain.text
    chats = [column for column in plain.chats if bank.text_column is None or column == text]
    if text not in chats and _holds_chats(table, text, bank):
        chats.insert(0, text)
    plain = plain._replace(chats=chats)
    if bank.check == "prompt":
        return plain
    taken: set[int | None] = {text, *chats}
    document = choose(table, DOCUMENT, bank.document_column, "", taken)
    if document is not None and not any(table.distinct(document)):
        document = None
    asked = (
        bool(bank.check) or table.holds_calls or (bank.reply_column or "none").casefold() != "none"
    )
    if not asked and document is None and not _needs_messages(table, bank, text, chats):
        return plain
    reply = choose(table, REPLY, bank.reply_column, "", taken | {document}) if asked else None
    systems = _system_columns(table, [text, *chats]) if asked or chats else []
    is_whole = bool(chats or systems) or (document, reply) != (None, None)
    return plain._replace(is_whole=is_whole, document=document, reply=reply, systems=systems)


def _holds_chats(table: Table, column: int, bank: FileOptions) -> bool:
    """A prompt may itself look like a list of messages, so text is one only if the user says so."""
    if {type(row[column]) for _, row in table.rows} & {Chat, FromChat}:
        return True
    named = bank.text_column is not None and bank.check in ("all", "last")
    return named and bool(written_chats(table, column))


def _needs_messages(table: Table, bank: FileOptions, text: int, chats: Sequence[int]) -> bool:
    """Whether some row has a tool's result, or a conversation that is not one user's prompt."""
    is_prompts = bank.text_column is not None or table.keys[text] in TEXT.usual | TEXT.loose
    if text in chats and not is_prompts and written_chats(table, text):
        return True
    openings, prompts_beside = set(), set()
    for _, row in table.rows if chats else ():
        prompt = row[text]
        if isinstance(prompt, Chat) or any(has_tool_result(row[column]) for column in chats):
            return True
        if isinstance(prompt, FromChat) and prompt.strip():
            openings.add(prompt.before)
        if any(is_chat(row[column]) for column in chats if column != text):
            prompts_beside.add(bool(prompt.strip()))
    # Conversations in place of prompts are seeds. Beside prompts, they only show those in use.
    return prompts_beside == {False} or len(openings - {None}) > 1


def _system_columns(table: Table, columns: Sequence[int]) -> list[int]:
    """Many vendors keep the system message beside the others, each under a name of its own."""
    keys = set()
    for column in columns:
        outer, _, inner = table.names[column].rpartition(".")
        names = ["system", "systemprompt"]
        if name_key(inner) == "contents":
            names = ["systeminstruction", "systeminstructionparts", "configsysteminstruction"]
        if name_key(inner) == "input":
            names.append("instructions")
        keys |= {name_key(outer) + name for name in names}
    return candidates(table, frozenset(keys), set(columns))
