"""The events of the streams that have a shape of their own."""

from arena_core import ToolCall
from arena_plugin_messages._calls import call_id, call_piece, read_call
from arena_plugin_messages._fields import Fields, as_json, fields, first, word
from arena_plugin_messages._gathered import Gathered
from arena_plugin_messages._messages import unwrapped
from arena_plugin_messages._parts import Refusal, kind_and_fields
from arena_plugin_messages._whole import Reader, output_item, response

_ANTHROPIC = ("message_start", "message_delta", "message_stop", "content_block_")
_CONVERSE = ("message_start", "message_stop", "content_block_start", "content_block_delta")
_VERCEL = (
    *("text-start", "text-delta", "text-end", "reasoning-", "start-step", "finish-step"),
    *("tool-input-", "tool-output-", "tool-approval-", "tool-call", "tool-result"),
)


def reader_of_event(event: Fields) -> Reader | None:
    kind = word(event.get("type"))
    if kind.startswith("response."):
        return _responses
    if kind.startswith(_ANTHROPIC):
        return _anthropic
    if kind.startswith(_VERCEL):
        return _vercel
    if any(isinstance(event.get(name), dict) for name in _CONVERSE):
        return _converse
    if kind == "run_item_stream_event":
        return _run_item
    return _pydantic_ai if "event_kind" in event else None


def _responses(into: Gathered, event: Fields) -> None:
    kind = word(event["type"]).removeprefix("response.")
    item, delta = fields(event.get("item")), word(event.get("delta"))
    place = (into.step, word(first(item | event, "output_index", "item_id", "id")))
    if kind == "created":
        into.next_step()
    elif kind in ("output_text.delta", "refusal.delta"):
        into.add_text(Refusal(delta) if kind == "refusal.delta" else delta)
    elif kind == "output_item.added" and item.get("name"):
        into.calls.add_piece(place, call_piece(item))
    elif kind.endswith(("call_arguments.delta", "call_input.delta")):
        into.calls.add_piece(place, ToolCall("", delta))
    elif kind == "output_item.done":
        output_item(into, item)
    elif kind in ("completed", "incomplete", "failed"):
        response(into, fields(event.get("response")))


def _run_item(into: Gathered, event: Fields) -> None:
    """openai-agents announces each item of a run, after the model's own events for it."""
    output_item(into, unwrapped(event.get("item")))


def _anthropic(into: Gathered, event: Fields) -> None:
    place = (into.step, word(event.get("index")))
    block, delta = fields(event.get("content_block")), fields(event.get("delta"))
    if event["type"] == "message_start":
        into.next_step()
        into.add_content(fields(event.get("message")).get("content"))
        into.add_usage(fields(event.get("message")).get("usage"))
    elif event["type"] != "content_block_start":
        into.add_text(delta.get("text"))
        into.calls.add_piece(place, ToolCall("", word(delta.get("partial_json"))))
    elif word(block.get("type")).endswith("tool_use"):
        # The block starts with an empty input, which the pieces then replace.
        into.calls.add_piece(place, call_piece(block | {"input": block.get("input") or None}))
    else:
        into.add_content([block] if block else [])


def _converse(into: Gathered, event: Fields) -> None:
    """An event of Bedrock's stream, as boto3 decodes it."""
    if "message_start" in event:
        into.next_step()
    into.add_finish(fields(event.get("message_stop")).get("stop_reason"))
    block = fields(first(event, "content_block_start", "content_block_delta"))
    change = fields(first(block, "start", "delta"))
    into.add_text(change.get("text"))
    if "tool_use" in change:
        place = (into.step, word(block.get("content_block_index")))
        into.calls.add_piece(place, call_piece(change["tool_use"]))


def _vercel(into: Gathered, event: Fields) -> None:
    kind, id = event["type"], call_id(event)
    if kind == "text-delta":
        into.add_text(first(event, "delta", "text_delta", "text"))
    elif kind in ("tool-input-start", "tool-call-streaming-start"):
        into.calls.add_piece(id, call_piece(event))
    elif kind in ("tool-input-delta", "tool-call-delta"):
        more = first(event, "input_text_delta", "args_text_delta", "delta")
        into.calls.add_piece(id, ToolCall("", word(more)))
    elif kind in ("tool-input-available", "tool-input-error", "tool-call"):
        into.calls.add_whole(read_call(event))
    elif kind in ("tool-output-available", "tool-output-error", "tool-result"):
        into.calls.add_result(id)


def _pydantic_ai(into: Gathered, event: Fields) -> None:
    """A part starts, grows by deltas, and is repeated at its end."""
    place, delta = word(event.get("index")), fields(event.get("delta"))
    kind, part = kind_and_fields(first(event, "part", "result"))
    starts = event["event_kind"] == "part_start"
    if starts and kind == "text":
        into.add_text(part.get("content"))
    elif starts and kind.endswith("tool_call"):
        into.calls.add_piece(place, call_piece(part))
    elif kind.endswith("tool_call"):
        into.calls.add_whole(read_call(part))
    elif kind.endswith("tool_return"):
        into.calls.add_result(call_id(part))
    elif delta.get("part_delta_kind") == "text":
        into.add_text(delta.get("content_delta"))
    elif delta.get("part_delta_kind") == "tool_call":
        name, more = word(delta.get("tool_name_delta")), delta.get("args_delta") or ""
        into.calls.add_piece(place, ToolCall(name, as_json(more)))
