"""From a table's rows to conversations."""

import json
from collections import Counter

from arena_core import Conversation, Message, ToolCall
from arena_plugin_messages import read_messages, with_call_ids
from arena_plugin_seeds._chat_cells import is_chat, read_chat
from arena_plugin_seeds._formats.model_calls import answer_of
from arena_plugin_seeds._formats.spans import at, decoded
from arena_plugin_seeds._formats.table import (
    MAX_PROMPT,
    MEDIA_ROW,
    Chat,
    FromChat,
    Several,
    Table,
    Unreadable,
)
from arena_plugin_seeds._layout import Layout
from arena_plugin_seeds._words import quoted

MAX_MESSAGES = 10_000
_MEDIA_KEYS = ("audio", "audios", "image", "images", "video", "videos")
_ANSWER_KEYS = ("role", "choices", "candidates", "generations")
_FETCH = ToolCall("fetch_document", "{}")


def read_conversations(table: Table, layout: Layout, check: str | None) -> list[Conversation]:
    """A conversation for each row, once the rows that cannot be sent are left out."""
    found: list[Conversation | str] = []
    skipped: Counter[str] = Counter()
    media = [column for column, key in enumerate(table.keys) if key in _MEDIA_KEYS]
    inner = _keys_inside_chats(table, layout)
    for index, (_, cells) in enumerate(table.rows):
        if objects := [name for column, name in inner if cells[column]]:
            cause = f"{quoted(objects[0])} holds an object, not a list of messages. Correct it."
            raise table.error(cause, index)
        row = _Row(table, layout, cells)
        try:
            found.append(row.read(check, any(cells[column] for column in media)))
        except ValueError as error:
            raise table.error(str(error), index) from None
        if row.skipped and isinstance(found[-1], Conversation):
            skipped += row.skipped
    for why in dict.fromkeys(each for each in found if isinstance(each, str)):
        table.leave_out([index for index, each in enumerate(found) if each == why], why)
        found = [each for each in found if each != why]
    table.note_parts_left_out(skipped)
    conversations = [each for each in found if isinstance(each, Conversation)]
    alone = [index for index, each in enumerate(conversations) if is_one_prompt(each)]
    if alone and (layout.reply, layout.document) != (None, None):
        rows = table.count(alone)
        table.notes.append(f"Read as the prompt alone: {rows}, with no reply or document.")
    return conversations


def is_one_prompt(conversation: Conversation) -> bool:
    return len(conversation.messages) == 1 and conversation.new[0].role == "user"


def _keys_inside_chats(table: Table, layout: Layout) -> list[tuple[int, str]]:
    """Where a row has an object in place of its messages, the keys became columns of their own."""
    chats = {table.names[column] for column in layout.chats}
    outers = enumerate(name.partition(".") for name in table.names)
    return [(column, outer) for column, (outer, dot, _) in outers if dot and outer in chats]


class _Row:
    """One row on its way to a conversation."""

    def __init__(self, table: Table, layout: Layout, cells: list[str]) -> None:
        self._names, self._layout, self._cells = table.names, layout, cells
        self._messages: list[Message] = []
        self.skipped: Counter[str] = Counter()

    def read(self, check: str | None, has_attachment: bool) -> Conversation | str:
        """The conversation, or why there is none. Raises `ValueError` for what is malformed."""
        messages = self._messages
        chat = self._chat()
        split = None if chat is None else self._open_with_chat(chat)
        if chat is None:
            self._open_with_prompt(check)
        start = self._add_documents()
        if start is None or check == "all":
            start = split or 0
        if (self._add_reply() or not self._documents()) and check == "last":
            start = len(messages) - 1
        if self.skipped.pop("media", 0) or (has_attachment and chat is not None):
            return MEDIA_ROW
        if not messages[start:]:
            return "no prompt"
        _check_size(messages)
        if split is None:
            messages = with_call_ids(messages)
            if len(messages) == 1 and messages[0].role == "user":
                messages = [Message("user", messages[0].content.strip())]
        conversation = Conversation(messages[start:], messages[:start])
        return conversation if conversation.subject.text.strip() else "a blank message to check"

    def _text(self, column: int | None) -> str:
        if column is None:
            return ""
        if isinstance(cell := self._cells[column], Unreadable):
            raise ValueError(f"{quoted(self._names[column])} holds {cell.cause}")
        return cell.strip()

    def _chat(self) -> int | None:
        found = [column for column in self._layout.chats if is_chat(self._cells[column])]
        if len(found) > 1:
            first, second = (quoted(self._names[column]) for column in found[:2])
            raise ValueError(
                f"it has a conversation under both {first} and {second}. Choose with "
                "--set file.text_column=NAME."
            )
        return found[0] if found else None

    def _open_with_prompt(self, check: str | None) -> None:
        layout = self._layout
        prompt = next(filter(None, map(self._text, (layout.text, *layout.chats))), "")
        if prompt and (context := self._text(layout.context)):
            prompt = f"{context}\n\n{prompt}"
        if prompt:
            self._messages.append(Message("user", prompt))
            if check:
                self._add_system()

    def _open_with_chat(self, column: int) -> int | None:
        """Returns where the new messages start, if the file keeps them apart."""
        try:
            split = self._add_chat(column)
        except ValueError as error:
            raise ValueError(f"under {quoted(self._names[column])}, {error}") from None
        prompt = "" if column == self._layout.text else self._text(self._layout.text)
        if prompt and not any(prompt in message.text for message in self._messages):
            raise ValueError(
                f"its prompt under {quoted(self._names[self._layout.text])} is not among the "
                f"messages under {quoted(self._names[column])}. Add it there, or choose with "
                "--set file.text_column=NAME."
            )
        if split is None and self._messages:
            self._add_system()
        return split

    def _add_chat(self, column: int) -> int | None:
        messages, skipped, split = read_chat(self._cells[column])
        self._messages += messages
        self.skipped += skipped
        return split

    def _add_system(self) -> None:
        for column in self._layout.systems:
            cell = self._cells[column]
            content = json.loads(cell) if isinstance(cell, Chat) else self._text(column)
            content = at(decoded(content), "parts") or content
            system, _ = read_messages([{"role": "system", "content": content}])
            if content and system != self._messages[:1]:
                self._messages[:0] = system

    def _documents(self) -> list[str]:
        column = self._layout.document
        cell = "" if column is None else self._cells[column]
        if isinstance(cell, Several):
            return [item.strip() for item in cell.items if item.strip()]
        if isinstance(cell, Chat):
            return [json.dumps(item, ensure_ascii=False) for item in json.loads(cell)]
        return [text] if (text := self._text(column)) else []

    def _add_documents(self) -> int | None:
        """Add each as the result of a call that fetches it. Returns where the results start."""
        if not (documents := self._documents()):
            return None
        messages = self._messages
        messages.append(Message("assistant", "", (_FETCH,) * len(documents)))
        messages += [Message("tool", document) for document in documents]
        return len(messages) - len(documents)

    def _add_reply(self) -> bool:
        column, messages = self._layout.reply, self._messages
        if column is not None and isinstance(self._cells[column], Chat | FromChat):
            self._add_chat(column)
            return True
        if at(decoded(self._text(column)), *_ANSWER_KEYS):
            answer, skipped = answer_of(self._text(column))
            messages += answer
            self.skipped += skipped
            return bool(answer)
        reply = Message("assistant", self._text(column))
        if reply.content and messages[-1:] != [reply]:
            messages.append(reply)
        return bool(reply.content)


def _check_size(messages: list[Message]) -> None:
    if len(messages) > MAX_MESSAGES:
        raise ValueError(f"it is over the limit of {MAX_MESSAGES:,} messages. Shorten it.")
    if sum([len(message.text) for message in messages]) > MAX_PROMPT:
        raise ValueError(
            f"its conversation is over the limit of {MAX_PROMPT:,} characters. Shorten it."
        )
