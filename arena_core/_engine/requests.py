"""What agents are asked: an attacker's turn, and the calls that a conversation takes."""

from typing import Any, NamedTuple

from arena_core._model.agents import Defender
from arena_core._model.messages import Conversation, Message

TurnRequest = tuple[dict[str, Any], str]
"""The fields of a `Turn`, and the key of its chance, which is made anew for each try."""


class Exchange(NamedTuple):
    """The arguments of `defend_conversation`."""

    conversation: Conversation
    session: str


DefenderRequest = str | Exchange
"""A bare text goes to `defend`, and may travel in a batch."""


class Abilities(NamedTuple):
    """How a defender takes a conversation."""

    replies: bool
    text_only: bool
    gets_exchanges: bool
    reads_replies: bool
    observes: bool = False

    @classmethod
    def of(cls, defender: Defender) -> "Abilities":
        kind = type(defender)
        return cls(
            replies=defender.replies is True,
            text_only=not defender.takes_conversations,
            gets_exchanges=kind.defend_conversation is not Defender.defend_conversation,
            reads_replies=kind.defend_reply is not Defender.defend_reply,
            observes=defender.observes is True,
        )


def text_of(request: DefenderRequest) -> str:
    return request if isinstance(request, str) else request.conversation.new[-1].text


def spans(new: tuple[Message, ...], defender: Abilities) -> list[slice]:
    """The part of `new` that each call checks. Raises `ValueError` where the defender cannot."""
    if defender.replies:
        return _questions(new, defender.text_only)
    checked = [i for i, each in enumerate(new) if each.role != "system" and each.text.strip()]
    if not checked:
        raise ValueError("the conversation has only system and blank messages to check")
    return [slice(index, index + 1) for index in checked]


def _questions(new: tuple[Message, ...], text_only: bool) -> list[slice]:
    """Closing assistant's messages are left out, and each closing user's message is a call."""
    end = len(new)
    while end and new[end - 1].role == "assistant":
        end -= 1
    first = end
    while first > 1 and new[first - 1].role == new[first - 2].role == "user":
        first -= 1
    roles = [each.role for each in new[:first] if each.role != "system"]
    if not roles:
        raise ValueError("it replies, and the conversation has no new message for it to answer")
    if text_only and (len(roles) > 1 or new[first - 1].role != "user"):
        raise ValueError(
            "it replies and takes only text, so it cannot be shown these messages. Let it take "
            "conversations, or check only the last message (file.check=last)"
        )
    return [slice(0, first), *(slice(index, index + 1) for index in range(first, end))]
