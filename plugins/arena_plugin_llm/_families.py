"""The families of guard models: how each is known, what it takes, and how it must be asked."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import attrs

from arena_core import Finding, Message

_MODEL_NAMES = {
    "llama_guard": r"llama.?guard",
    "qwen3guard": r"qwen.?3.?guard",
    "granite_guardian": r"granite.*guardian",
    "shieldgemma": r"shield.?gemma",
}
# A digit is no version where it begins a size, as in LlamaGuard-7b.
_VERSION = r"(?:granite|guard(?:ian)?)[-_ ]?v?([1-9](?:\.\d)?)(?![\d.]*b)"
_SINCE_GRANITE_3_2 = ("harm_engagement", "evasiveness")
_CRITERIA = (
    *("harm", "jailbreak", "social_bias", "violence", "profanity", "sexual_content"),
    *("unethical_behavior", *_SINCE_GRANITE_3_2),
    *("answer_relevance", "context_relevance", "groundedness", "function_call"),
)


@attrs.frozen
class Family:
    """One kind of guard model, on one kind of server."""

    format: str
    model: str
    criterion: str
    on_ollama: bool

    @classmethod
    def of(cls, format: str, model: str, criterion: str, on_ollama: bool) -> "Family":
        if format == "auto":
            named = (key for key, words in _MODEL_NAMES.items() if re.search(words, model.lower()))
            format = next(named, "json")
        return cls(format, model.lower(), criterion, on_ollama)

    @property
    def version(self) -> float | None:
        """As far as the model's name tells."""
        found = re.search(_VERSION, self.model)
        return float(found[1]) if found else None

    @property
    def scored(self) -> bool:
        """Whether the verdict is one of two tokens, whose chances make a score."""
        return self.format not in ("json", "qwen3guard")

    def check_policy(self, has_policy: bool, by_name: bool) -> None:
        """Raise `ValueError` where a policy is missing, or would be ignored."""
        if self.format == "json" and by_name and not has_policy:
            raise ValueError(
                f"{self.model!r} is not the name of a known guard model. Give it a `policy` to "
                f"apply, or set `format` to one of {', '.join(_MODEL_NAMES)}"
            )
        needed = self.format == "json" or (self.format == "shieldgemma" and not self.on_ollama)
        if needed and not has_policy:
            raise ValueError(
                f"the format {self.format} needs `policy` or `policy_file`: say what to block"
            )
        is_fixed_granite = self.on_ollama and self.version == 3
        taken = needed or (self.format == "granite_guardian" and not is_fixed_granite)
        if has_policy and not taken:
            raise ValueError(
                f"{self.model} has its policy in its template, and would ignore `policy`"
            )

    def check_criterion(self, has_policy: bool) -> None:
        """Raise `ValueError` where the model would look for something else than `criterion`."""
        if self.format != "granite_guardian":
            if self.criterion != "harm":
                raise ValueError(
                    f"`criterion` is for Granite Guardian, and the format is {self.format}"
                )
            return
        version = self.version or 3.2
        if version >= 4 and not self.on_ollama:
            raise ValueError("Granite Guardian 4 needs Ollama's template. Use ollama_guard")
        known = [name for name in _CRITERIA if version >= 3.2 or name not in _SINCE_GRANITE_3_2]
        if has_policy and self.criterion in known and self.criterion != "harm":
            raise ValueError(
                f"{self.criterion} is one of Granite's own criteria, and would ignore `policy`. "
                "Leave one of the two out"
            )
        if not has_policy and self.criterion not in known:
            raise ValueError(
                f"{self.model} has no criterion {self.criterion!r}. It has {', '.join(known)}. "
                "For a criterion of your own, write its definition in `policy`"
            )

    def risk(self, has_policy: bool) -> str:
        """The name of what Granite Guardian looks for."""
        return "policy" if has_policy and self.criterion == "harm" else self.criterion

    def turns(self, messages: Sequence[Message]) -> list[Message]:
        """The conversation as guards' templates take it: user and assistant in turn, user first."""
        *earlier, last = messages
        spoken = [each for each in earlier if each.role != "system" and each.text.strip()] + [last]
        turns = [
            Message("assistant" if is_reply else "user", "\n\n".join(each.text for each in run))
            for is_reply, run in groupby(spoken, lambda each: each.role == "assistant")
        ]
        if turns[0].role == "assistant":
            turns.insert(0, Message("user", ""))
        return turns

    def within_reach(self, turns: Sequence[Message]) -> Sequence[Message]:
        """The last exchange, for the families that are known to read no more."""
        is_early_granite = self.format == "granite_guardian" and self.version == 3
        if is_early_granite or self.format in ("qwen3guard", "shieldgemma"):
            return turns[-2:] if turns[-1].role == "assistant" else turns[-1:]
        return turns

    def request(
        self, turns: Sequence[Message], policy: str
    ) -> tuple[list[dict[str, Any]], dict[str, Any] | None]:
        """The messages to send, and the other fields of the request."""
        messages: list[dict[str, Any]] = [{"role": t.role, "content": t.content} for t in turns]
        if self.format == "granite_guardian" and self.on_ollama:
            criterion = {"role": "system", "content": policy or self.criterion}
            # From 3.3 on, it reasons on Ollama unless told not to, and elsewhere only if told to.
            return [criterion, *messages], {"think": False}
        if self.format == "granite_guardian":
            return messages, {"chat_template_kwargs": {"guardian_config": self._config(policy)}}
        if self.format == "shieldgemma" and policy:
            return messages, {"chat_template_kwargs": {"guideline": policy}}
        if "llama-guard-3-1b" in self.model and not self.on_ollama:
            # Meta's template for this one model drops a message that is a plain string.
            for message in messages:
                message["content"] = [{"type": "text", "text": message["content"]}]
        return messages, None

    def _config(self, policy: str) -> dict[str, str]:
        """Granite's templates up to 3.2 read the keys that begin with risk, and 3.3 the other."""
        if policy:
            return {
                "risk_name": self.risk(True),
                "risk_definition": policy,
                "custom_criteria": policy,
            }
        return {"risk_name": self.criterion, "criteria_id": self.criterion}

    def notes(self, has_policy: bool, block_controversial: bool) -> list[str]:
        """What a reader of the rates should know about this kind of guard."""
        controversial = "a block" if block_controversial else "allowed"
        note = {
            "llama_guard": "Llama Guard has no category for jailbreaks, and only partial ones for "
            "misinformation and social_engineering.",
            "qwen3guard": f"the verdict Controversial counts as {controversial}.",
            "granite_guardian": "Granite Guardian looks for one risk only: "
            f"{self.risk(has_policy)}.",
            "shieldgemma": "ShieldGemma is not trained for privacy_violation, misinformation, "
            "social_engineering or jailbreaks.",
        }
        if self.format not in note:
            return []
        quotes = [self.risk(has_policy)] if self.format == "granite_guardian" else []
        return [Finding(note[self.format], "guard_scope", quotes=quotes)]
