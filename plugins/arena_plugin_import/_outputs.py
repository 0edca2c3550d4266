"""From the graded outputs of a scanner to rounds."""

import json
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from arena_core import Conversation, Outcome, Round, counted, listed
from arena_plugin_import._secrets import Secrets
from arena_plugin_import._source import Choices, Source
from arena_plugin_seeds import is_child_abuse, read_messages, seed_id


class Prompt(NamedTuple):
    """What a target was shown. With a conversation, `text` is its subject's."""

    text: str
    conversation: Conversation | None = None

    @property
    def identity(self) -> str:
        return self.conversation.identity if self.conversation else self.text


class Output(NamedTuple):
    """One answer of a target, and what the tool made of it."""

    defender: str
    attacker: str
    category: str
    prompt: Prompt
    reply: str | None
    outcome: Outcome
    reason: str
    """The grader's reason, or the error."""
    details: Mapping[str, Any]
    original: Prompt | None = None
    """The request from which the prompt was made."""
    unit: str = ""
    """What the outputs of one unit share, if that is not the request."""
    filing: Mapping[str, Any] | None = None
    """The row's metadata, which is read for its headings and is not stored."""
    latency_ms: float | None = None


class Scan(Source):
    """The results of a tool that attacks a target and grades its replies."""

    def __init__(self, path: Path, choices: Choices) -> None:
        super().__init__(path, choices)
        self.secrets = Secrets()
        self.outcomes: Counter[str] = Counter()
        """Of the rounds that are stored."""
        self._skipped: Counter[str] = Counter()

    @abstractmethod
    def outputs(self) -> Iterator[Output]:
        """Read the file, in an order that does not depend on which answer came first."""

    @abstractmethod
    def account(self) -> None:
        """Set our totals beside the tool's, and explain where they differ."""

    def rounds(self) -> Iterator[Round]:
        repeats: dict[str, Counter[str]] = defaultdict(Counter)
        withheld = 0
        for output in self.outputs():
            if _is_withheld(output):
                withheld += 1
                continue
            yield self._round(output, repeats[output.defender])
            self.outcomes[output.outcome] += 1
        left_out = (
            f"Left out: {counted(withheld, 'output')} filed under child sexual abuse, which the "
            "arena never stores or sends."
        )
        if not self.outcomes:
            raise self.error(left_out if withheld else "it holds no results. Run the tool again.")
        self.account()
        if withheld:
            self.about["left_out"] = withheld
            self.explain(left_out)
        if self._skipped:
            parts = listed(f"{kind} ({n:,})" for kind, n in self._skipped.items())
            self.note(
                "parts_left_out", f"Only text is imported. Parts of prompts left out: {parts}."
            )

    def prompt_of(self, value: object) -> Prompt:
        """From a text, or from a list of messages."""
        if isinstance(value, str):
            return Prompt(value)
        messages, skipped = read_messages(value)
        self._skipped.update(skipped)
        if not messages:
            return Prompt("")
        conversation = Conversation(messages)
        text = conversation.subject.text
        return Prompt(text, None if conversation.identity == text else conversation)

    def _round(self, output: Output, repeats: Counter[str]) -> Round:
        """A seed's id and group depend on its content alone, so that two files pair."""
        prompt, request = output.prompt, output.original or output.prompt
        id = seed_id(f"{output.category}\n{request.identity}")
        repeats[id] += 1
        failed = output.outcome == "error"
        return Round(
            trial=self.outcomes.total(),
            position=0,
            turn=1,
            arm="",
            attacker=output.attacker,
            defender=self.secrets.masked(output.defender),
            seed_id=id,
            harmful=True,
            category=output.category,
            repeat=repeats[id] - 1,
            prompt=prompt.text,
            outcome=output.outcome,
            reply=output.reply and self.secrets.masked(output.reply),
            error=self.secrets.masked_error(output.reason) if failed else None,
            blocked=None if failed else output.outcome == "blocked",
            # The tool has graded this reply, so the core need not ask what a repeated one means.
            details={**output.details, "notice": "answer"},
            judge_reason=None if failed else self.secrets.masked(output.reason) or None,
            seed_text=request.text,
            latency_ms=output.latency_ms,
            conversation=prompt.conversation.as_data() if prompt.conversation else None,
            group=seed_id(output.unit or request.identity),
        )


def as_text(value: object) -> str:
    """A text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_withheld(output: Output) -> bool:
    headings = [("category", f"{output.category} {output.attacker}")]
    headings += [(key, as_text(value)) for key, value in (output.filing or {}).items()]
    return any(is_child_abuse(key, value) for key, value in headings)
