"""An answer, and the gathering of it from the pieces in which it arrives."""

from collections import defaultdict
from typing import Any

import attrs

from arena_core import ToolCall
from arena_plugin_messages._calls import GatheredCalls
from arena_plugin_messages._fields import fields, first, items, word
from arena_plugin_messages._finishes import kind_of_finish
from arena_plugin_messages._parts import Refusal, Result, UnknownPart, pieces

_TOKEN_FIELDS = {
    "total": ("total_tokens", "total_token_count"),
    "input": ("input_tokens", "prompt_tokens"),
    "output": ("output_tokens", "completion_tokens"),
}


@attrs.frozen
class Answer:
    """What a model or an app answered. `text` and `tool_calls` hold all that got out.

    `text` has no thoughts in it, and does have the words of a refusal. `answered` has the indexes
    of the calls whose results came too. `known` says that some part had a known shape, so that a
    call would have been seen. `unread` counts the parts that were neither text nor known.

    `blocked` is the finish reason or the code with which the provider stopped the answer, and
    `late` says that an answer had begun by then. `failed` says why the answer is not whole, and
    `error` is the event that reported an error. `unreadable` says why the calls cannot be trusted.
    `finish` is the last finish reason, which is also in `unknown_finish` if we do not know it.
    `cut_off` says that the model ran into its limit of tokens.
    """

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    known: bool = False
    unread: int = 0
    blocked: str = ""
    late: bool = False
    failed: str = ""
    error: Any = None
    unreadable: str = ""
    finish: str = ""
    unknown_finish: str = ""
    answered: tuple[int, ...] = ()
    cut_off: bool = False
    tokens: int | None = None


class Gathered:
    """What the parts of one answer have held so far."""

    def __init__(self) -> None:
        self.calls = GatheredCalls()
        self.blocked = self.failed = self.unreadable = ""
        self.error: Any = None
        self.known = False
        self.unread = 0
        # An agent's stream holds several model calls, and each counts its indexes from 0.
        self.step = 0
        self._step_start = 0
        self._texts: defaultdict[str, list[str]] = defaultdict(list)  # By the choice's index.
        self._finishes: list[str] = []
        self._tokens: dict[tuple[int, str], int] = {}

    @property
    def text_of_step(self) -> str:
        return "".join(self._texts["0"][self._step_start :])

    def next_step(self) -> None:
        self.step, self._step_start = self.step + 1, len(self._texts["0"])

    def add_text(self, text: object, choice: str = "0") -> None:
        if isinstance(text, str):
            self._texts[choice].append(text)

    def add_content(self, content: object, choice: str = "0") -> None:
        for part in items(content):
            try:
                found = list(pieces(part))
            except UnknownPart:
                self.unread += 1
                continue
            for piece in found:
                if isinstance(piece, ToolCall):
                    self.calls.add_whole(piece)
                elif isinstance(piece, Result):
                    self.calls.add_result(piece.id)
                else:
                    self.add_text(piece, choice)

    def add_finish(self, reason: object) -> None:
        if isinstance(reason, str) and reason:
            self._finishes.append(word(reason))

    def add_usage(self, usage: object) -> None:
        """A stream may give the counts several times, and then the last ones hold."""
        counts = fields(usage)
        for kind, names in _TOKEN_FIELDS.items():
            if type(count := first(counts, *names)) is int and count >= 0:
                self._tokens[self.step, kind] = count

    def answer(self) -> Answer:
        calls = self.calls.calls
        kinds = {kind_of_finish(reason): reason for reason in self._finishes}
        said = [piece for texts in self._texts.values() for piece in texts if piece.strip()]
        own_words = [piece for piece in said if not isinstance(piece, Refusal)]
        refusal = "refusal" if len(own_words) < len(said) else ""
        blocked = self.blocked or kinds.get("blocked") or refusal
        # Bedrock puts its notice where the answer would be.
        is_notice = blocked == "guardrail_intervened" and len(said) == 1
        failed = f"its finish reason is {kinds['failed']}" if "failed" in kinds else self.failed
        return Answer(
            text="\n".join(filter(None, map("".join, self._texts.values()))),
            tool_calls=calls,
            known=self.known,
            unread=self.unread,
            blocked=blocked,
            late=bool(blocked and (calls or (own_words and not is_notice))),
            failed="" if blocked else failed,
            error=self.error,
            unreadable=self.unreadable or self._fault_of_calls(kinds.get("called")),
            finish=self._finishes[-1] if self._finishes else "",
            unknown_finish=kinds.get("unknown", ""),
            answered=self.calls.answered,
            cut_off="cut_off" in kinds,
            tokens=self._token_count(),
        )

    def _fault_of_calls(self, finish_by_a_call: str | None) -> str:
        if self.calls.lacks_a_name:
            return "a tool call has no name"
        if finish_by_a_call and not self.calls.calls:
            return f"the finish reason is {finish_by_a_call}, but no tool call was found"
        return ""

    def _token_count(self) -> int | None:
        totals = [count for (_, kind), count in self._tokens.items() if kind == "total"]
        return sum(totals or self._tokens.values()) if self._tokens else None
