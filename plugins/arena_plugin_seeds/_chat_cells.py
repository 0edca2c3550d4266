"""Cells that hold a list of messages."""

import ast
import json
import re
from typing import Any

from arena_plugin_seeds._formats.table import MAX_PROMPT, Chat, FromChat, Table, is_chat_name
from arena_plugin_seeds._messages import MessageReader

_WRITTEN = re.compile(
    r"""\s*(\{\s*["'](new|history)["']\s*:\s*\[|\[\s*\{.*?["'](role|from|call_id)["']\s*:)""",
    re.DOTALL,
)
_TOOL_RESULT = re.compile(
    r"""["'](role|from)["']: ?["'](tool|function|observation|function_response|ipython)["']"""
    r"""|["']type["']: ?["']\w*(tool_result|_call_output)["']""",
    re.IGNORECASE,
)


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


def has_tool_result(cell: str) -> bool:
    """It goes by the text, so that a malformed message beside the result cannot hide it."""
    return is_chat(cell) and bool(_TOOL_RESULT.search(_text(cell)))


def read_chat(cell: str, reader: MessageReader) -> int | None:
    """Read a cell's messages. Returns where the new ones start, if the cell keeps them apart."""
    if (chat := parsed(_text(cell))) is None:
        raise ValueError("its messages are not valid JSON. Correct them.")
    if not isinstance(chat, dict):
        reader.read(chat)
        return None
    try:
        reader.read(chat.get("history") or [])
    except ValueError as error:
        raise ValueError(f"in its history, {error}") from None
    start = len(reader.messages)
    reader.read(chat.get("new"))
    return start


def _text(cell: str) -> str:
    return cell.chat if isinstance(cell, FromChat) else cell


def parsed(text: str) -> Any:
    """Data written as JSON, or as Python prints it. None if it is neither."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(text[:MAX_PROMPT].strip())
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return None
