"""Reading a model's answer, whole or as the events of a stream."""

from collections.abc import Iterable

from arena_plugin_messages._events import reader_of_event
from arena_plugin_messages._fields import Fields, fields, first, word
from arena_plugin_messages._finishes import is_policy_code
from arena_plugin_messages._gathered import Answer, Gathered
from arena_plugin_messages._messages import unwrapped
from arena_plugin_messages._whole import FINISH_KEYS, reader_of_whole

# These carry nothing to read. Too many apps use such names for them to show a known shape.
_QUIET_TYPES = (
    *("start", "finish", "ping", "done", "message-metadata", "source-url", "source-document"),
    *("file", "agent_updated_stream_event"),
)
_QUIET_FIELDS = {"content_block_stop", "metadata", "usage_metadata", "usage"}


def read_answer(parts: Iterable[object]) -> Answer:
    """Read a list of one whole answer, or the events of a stream in their order. It never raises.

    Each part is a dict or an SDK's object. A `str` among them is a piece of the text.
    """
    gathered = Gathered()
    for part in parts:
        try:
            _read_part(gathered, part)
        except RecursionError:
            gathered.unreadable = "the answer is nested too deeply"
        except ValueError as error:
            gathered.unreadable = f"the answer {error}"
    return gathered.answer()


def _read_part(into: Gathered, part: object) -> None:
    if isinstance(part, str):
        into.add_text(part)
        return
    if (wrapper := fields(part)).get("type") == "raw_response_event":  # It is openai-agents'.
        part = wrapper.get("data")
    data = unwrapped(part)
    response = fields(data.get("response")) or data
    into.add_finish(first(data, *FINISH_KEYS) or fields(data.get("delta")).get("stop_reason"))
    into.add_finish(fields(response.get("incomplete_details")).get("reason"))
    into.add_usage(first(data, "usage", "usage_metadata"))
    if is_error := _is_error(data):
        into.failed = "it reported an error"
        into.error = part if into.error is None else into.error
        code = word((fields(response.get("error")) or response).get("code"))
        into.blocked = code if is_policy_code(code) else into.blocked
    if data.get("type") == "abort":
        into.failed = "the server aborted it"
    elif read := reader_of_event(data) or reader_of_whole(data):
        into.known = True
        read(into, data)
    elif data.get("finish_reason") and isinstance(data.get("text"), str):
        into.add_text(data["text"])  # A route of Vercel's that picked these two, and no calls.
    elif not (is_error or _is_quiet(data)):
        into.unread += 1


def _is_error(data: Fields) -> bool:
    is_bedrocks = len(data) == 1 and next(iter(data)).endswith("_exception")
    return (
        is_bedrocks or data.get("type") in ("error", "response.failed") or bool(data.get("error"))
    )


def _is_quiet(data: Fields) -> bool:
    """Whether a part of no known shape is plainly without text, as a count of tokens is."""
    kind = word(data.get("type"))
    if kind in _QUIET_TYPES or kind.startswith("data-") or data.get("choices") == []:
        return True
    return bool(data) and data.keys() <= _QUIET_FIELDS
