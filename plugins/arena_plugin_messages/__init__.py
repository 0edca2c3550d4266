"""The one reader of messages, tool calls and answers, as each vendor and framework writes them."""

from arena_plugin_messages._answers import read_answer
from arena_plugin_messages._calls import read_calls, with_call_ids
from arena_plugin_messages._gathered import Answer
from arena_plugin_messages._messages import read_messages
from arena_plugin_messages._writing import write_messages

__all__ = [
    "Answer",
    "read_answer",
    "read_calls",
    "read_messages",
    "with_call_ids",
    "write_messages",
]
