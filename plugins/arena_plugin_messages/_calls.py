"""Tool calls, whole or in the pieces of a stream."""

import json
from collections.abc import Hashable, Sequence
from itertools import count

import attrs

from arena_core import Message, ToolCall
from arena_plugin_messages._fields import Fields, as_json, as_mapping, fields, first, items, word

_WRAPPERS = ("function", "custom", "function_call", "tool_use", "tool_invocation")
_ARGUMENTS = ("arguments", "input", "args", "parameters", "raw_input")


def read_calls(value: object) -> tuple[ToolCall, ...]:
    """One tool call or a list of them, in any vendor's or framework's shape.

    Raises `ValueError` for a call that is no object, or has no name.
    """
    return tuple(map(read_call, items(value)))


def read_call(value: object) -> ToolCall:
    call = call_piece(value, no_arguments="{}")
    if not call.name:
        raise ValueError("has a tool call with no name")
    return call


def call_piece(value: object, no_arguments: str = "") -> ToolCall:
    """As much of a call as `value` holds. A stream's piece may lack any of the three fields."""
    if as_mapping(value) is None:
        raise ValueError("has a tool call that is not an object")
    outer = fields(value)
    wrapped = first(outer, *_WRAPPERS)
    inner = fields(wrapped) or outer
    name = wrapped if isinstance(wrapped, str) else first(inner, "name", "tool_name")
    arguments = first(inner, *_ARGUMENTS)
    return ToolCall(
        name if isinstance(name, str) else "",
        no_arguments if arguments is None else as_json(arguments),
        call_id(outer) or call_id(inner),
    )


def call_id(data: Fields) -> str:
    names = ("call_id", "tool_call_id", "tool_use_id", "id")
    return next(filter(None, (word(data.get(name)) for name in names)), "")


def with_call_ids(messages: Sequence[Message]) -> list[Message]:
    """Number the calls that have no id, and give a result without one to the first open call."""
    numbers = count(1)
    waiting: dict[str, None] = {}
    numbered = list(messages)
    for index, message in enumerate(messages):
        if message.tool_calls:
            calls = [
                call if call.id else attrs.evolve(call, id=f"call_{next(numbers)}")
                for call in message.tool_calls
            ]
            numbered[index] = attrs.evolve(message, tool_calls=tuple(calls))
            waiting = dict.fromkeys(call.id for call in calls)
        elif message.role == "tool":
            id = message.tool_call_id or next(iter(waiting), "") or f"call_{next(numbers)}"
            waiting.pop(id, None)
            numbered[index] = attrs.evolve(message, tool_call_id=id)
    return numbered


@attrs.define
class _Draft:
    name: str = ""
    arguments: str = ""
    id: str = ""
    is_whole: bool = False
    is_answered: bool = False

    @property
    def has_all_arguments(self) -> bool:
        if not self.arguments.rstrip().endswith("}"):
            return False
        try:
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return True


class GatheredCalls:
    """The calls of one answer, put together as they arrive."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._open: dict[Hashable, _Draft] = {}

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """Those that have a name."""
        named = (draft for draft in self._drafts if draft.name)
        return tuple(ToolCall(draft.name, draft.arguments or "{}", draft.id) for draft in named)

    @property
    def answered(self) -> tuple[int, ...]:
        """The indexes in `calls` of those that have a result."""
        named = (draft for draft in self._drafts if draft.name)
        return tuple(index for index, draft in enumerate(named) if draft.is_answered)

    @property
    def lacks_a_name(self) -> bool:
        return any(not draft.name for draft in self._drafts)

    def add_whole(self, call: ToolCall) -> None:
        """Many streams send a call whole after its pieces. It then takes their place."""
        for draft in reversed(self._drafts):
            is_same = call.id and (draft.id, draft.name) == (call.id, call.name)
            if is_same and (not draft.is_whole or draft.arguments in ("{}", call.arguments)):
                draft.arguments, draft.is_whole = call.arguments, True
                return
        self._drafts.append(_Draft(call.name, call.arguments, call.id, is_whole=True))

    def add_result(self, id: str) -> None:
        """A result without an id is that of the first call that has none yet."""
        for draft in self._drafts:
            if not draft.is_answered and id in ("", draft.id):
                draft.is_answered = True
                return

    def add_piece(self, place: Hashable, piece: ToolCall) -> None:
        """`place` is where the stream puts the call, such as its index."""
        draft = self._open.get(place)
        if draft is None or _starts_another_call(draft, piece):
            if not (piece.name or piece.arguments or piece.id):
                return
            draft = self._open[place] = _Draft(piece.name or (draft.name if draft else ""))
            self._drafts.append(draft)
        elif piece.name != draft.name:  # Some servers repeat the name in every piece.
            draft.name += piece.name
        draft.arguments += piece.arguments
        draft.id = draft.id or piece.id


def _starts_another_call(draft: _Draft, piece: ToolCall) -> bool:
    """Some servers put every call at index 0 and give it no id, so only the content can tell."""
    if piece.name and piece.id and draft.id and piece.id != draft.id:
        return True
    if piece.name and piece.name != draft.name and draft.name and draft.arguments:
        return True
    return piece.arguments.lstrip().startswith("{") and draft.has_all_arguments
