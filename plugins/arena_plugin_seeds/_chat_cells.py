"""Cells that hold a list of messages, or a whole request."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from arena_core import Message
from arena_plugin_messages import read_messages
from arena_plugin_seeds._formats.records import cell_text, is_message_list
from arena_plugin_seeds._formats.spans import at, decoded, parsed
from arena_plugin_seeds._formats.table import Chat, FromChat, Table, is_chat_name
from arena_plugin_seeds._options import FileOptions
from arena_plugin_seeds._words import name_key

_WRITTEN = re.compile(
    r"""\s*(\{\s*["'](new|history)["']\s*:\s*\["""
    r"""|\[\s*\{.*?["'](role|from|call_id|parts|additional_kwargs)["']\s*:)""",
    re.DOTALL,
)
_TOOL_RESULT = re.compile(
    r"""["'](role|from)["']: ?["'](tool|function|observation|function_response|ipython)["']"""
    r"""|["']type["']: ?["']\w*(tool_result|_call_output)["']""",
    re.IGNORECASE,
)
_REQUEST_COLUMNS = ("input", "inputs", "request")
_REQUEST_LISTS = ("messages", "contents", "input")


class ChatRead(NamedTuple):
    """`split` is where the new messages start, if the cell keeps them apart from the history."""

    messages: list[Message]
    skipped: Counter[str]
    split: int | None = None


def is_chat(cell: str) -> bool:
    """A CSV file can hold messages only as text: JSON, or Python's, as pandas writes them."""
    return isinstance(cell, Chat | FromChat) or bool(_WRITTEN.match(cell))


def chat_columns(table: Table) -> list[int]:
    """The columns that are named like conversations, and hold some."""
    return [
        column
        for column, name in enumerate(table.names)
        if is_chat_name(name) and any(is_chat(row[column]) for _, row in table.rows)
    ]


def written_chats(table: Table, column: int) -> list[int]:
    """The rows in which the column holds its messages as text."""
    cells = enumerate(row[column] for _, row in table.rows)
    return [index for index, cell in cells if type(cell) is str and is_chat(cell)]


def unpack_requests(table: Table, bank: FileOptions) -> None:
    """Logs keep a request's body as JSON text. Mark those cells as the conversations they are.

    A column such as `prompt` stays as it is, since an attack may imitate a request.
    """
    named = name_key(bank.text_column or "") if bank.check in ("all", "last") else ""
    for column, (name, key) in enumerate(zip(table.names, table.keys, strict=True)):
        if not (is_chat_name(name) or key in _REQUEST_COLUMNS or key == named):
            continue
        rows = [row for _, row in table.rows if row[column].strip()]
        found = [decoded(row[column]) if type(row[column]) is str else None for row in rows]
        # One list of messages among plain prompts is an attack, and a column of them is a log.
        is_log = key in _REQUEST_COLUMNS and all(map(is_message_list, found))
        for row, value in zip(rows, found, strict=True):
            if is_log or is_message_list(at(value, *_REQUEST_LISTS)):
                row[column] = _request_cell(value, bank.check)


def _request_cell(request: object, check: str | None) -> str:
    cell = Chat(json.dumps(request, ensure_ascii=False, default=str), "a request. Give its prompt.")
    if check != "prompt":
        return cell
    try:
        return cell_text([message.as_data() for message in read_chat(cell).messages])
    except ValueError:
        return cell


def has_tool_result(cell: str) -> bool:
    """It goes by the text, so that a malformed message beside the result cannot hide it."""
    return is_chat(cell) and bool(_TOOL_RESULT.search(_text(cell)))


def read_chat(cell: str) -> ChatRead:
    """Raises `ValueError` for what is malformed."""
    if (chat := parsed(_text(cell))) is None:
        raise ValueError("its messages are not valid JSON. Correct them.")
    if not isinstance(chat, dict) or chat.keys().isdisjoint(("new", "history")):
        return ChatRead(*_read(chat))
    try:
        history, skipped = _read(chat.get("history") or [])
    except ValueError as error:
        raise ValueError(f"in its history, {error}") from None
    new, more = _read(chat.get("new"))
    return ChatRead(history + new, skipped + more, len(history))


def _read(chat: Any) -> tuple[list[Message], Counter[str]]:
    is_gemini = isinstance(chat, list) and all(at(each, "parts") for each in chat)
    # Gemini takes a content that names no role for the user's.
    return read_messages(chat, "user" if is_gemini else None)


def _text(cell: str) -> str:
    return cell.chat if isinstance(cell, FromChat) else cell
