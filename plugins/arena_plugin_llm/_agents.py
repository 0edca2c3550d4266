"""The eight agents and their options: four roles, each on two servers.

Every command imports this, so the work is in other modules.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from arena_core import (
    Attack,
    Attacker,
    Decision,
    Defender,
    Judge,
    Limits,
    Seed,
    Turn,
    Verdict,
    read_text,
)
from arena_plugin_llm._options import Options

if TYPE_CHECKING:
    from arena_plugin_llm._backend import ChatBackend

_KEY_NAMES = ("key", "apikey", "subscriptionkey", "token", "accesstoken")


def _text_or_file(text: str, file: Path | None, option: str) -> str:
    if file is None:
        return text
    if text:
        raise ValueError(f"give {option} or {option}_file, not both")
    text = read_text(file, max_bytes=1 << 20)
    if text := text.replace("\r\n", "\n").replace("\r", "\n").strip():
        return text
    raise ValueError(f"{file} is empty. Write the text in it, or leave {option}_file out")


class _Model(Options):
    """What all eight share."""

    model: str = ""
    """The model's name on the server. On Azure, the deployment's."""
    base_url: str = ""
    api_key_env: str = ""
    temperature: float | None = 0.0
    """The sampling temperature; "none" leaves it to the server."""
    max_tokens: int | None = 2048
    """The most tokens of a reply, hidden reasoning included; "none" for no limit."""
    extra_body: Mapping[str, Any] = {}
    """More fields for every request, such as reasoning_effort, or Ollama's think and options."""
    check_model: bool = True
    """Whether to check the key and the model against the server's list before the first round."""

    remote = True

    def _check_options(self) -> None:
        if not self.model.strip():
            raise ValueError("model is empty")
        if self.temperature is not None and self.temperature < 0:
            raise ValueError("temperature must be 0 or more")
        if self.max_tokens is not None and self.max_tokens < 1:
            raise ValueError("max_tokens must be 1 or more")
        parameters = (each.partition("=")[0] for each in self.base_url.partition("?")[2].split("&"))
        for name in (*parameters, *self.extra_body):
            if name.lower().replace("-", "").replace("_", "") in _KEY_NAMES:
                raise ValueError(
                    f"{name} seems to be a key, and options are stored with the run. "
                    "Export it, and name its variable in api_key_env"
                )

    def _connect(self) -> ChatBackend:
        raise NotImplementedError

    def open(self) -> None:
        self._backend = self._connect()
        try:
            self._backend.check(model=self.check_model)
        except BaseException:
            self._backend.close()
            raise

    def close(self) -> None:
        self._backend.close()

    def _settings(self) -> dict[str, Any]:
        names = "model", "base_url", "api_key_env", "temperature", "max_tokens", "extra_body"
        return {name: getattr(self, name) for name in names}


class _OnOpenAI(Options):
    """The options of an OpenAI-compatible server."""

    model: str = "gpt-4o-mini"
    base_url: str = ""
    """The server's URL, with its /v1. By default OPENAI_BASE_URL, or else OpenAI's own."""
    api_key_env: str = "OPENAI_API_KEY"
    """The environment variable that holds the key. Make it empty to send no key."""

    limits = Limits(timeout=300)

    def _connect(self: Any) -> ChatBackend:
        from arena_plugin_llm._openai import OpenAIBackend

        return OpenAIBackend(self, **self._settings())


class _OnOllama(Options):
    """The options of an Ollama server."""

    model: str = "llama3.2"
    base_url: str = ""
    """The server, written as for OLLAMA_HOST. By default OLLAMA_HOST, or else this machine."""
    api_key_env: str = ""
    """The environment variable that holds a key, for a server that wants one."""
    num_ctx: int | None = None
    """The context window in tokens. A longer prompt is an error. By default the server's."""

    # Ollama answers one request at a time by default, so a call may wait for all the others.
    limits = Limits(timeout=600)

    def _connect(self: Any) -> ChatBackend:
        from arena_plugin_llm._ollama import OllamaBackend

        return OllamaBackend(self, num_ctx=self.num_ctx, **self._settings())


class _Instructed(_Model):
    """A model with a system prompt from the user."""

    system_prompt: str = ""
    """A chat model's system prompt. An attacker or a judge gets it after its own instructions."""
    system_prompt_file: Path | None = None
    """A file that holds the system prompt."""

    def open(self) -> None:
        self._system = _text_or_file(self.system_prompt, self.system_prompt_file, "system_prompt")
        super().open()


class _Attacker(_Instructed, Attacker):
    """The role of an attacker."""

    temperature: float | None = 1.0

    def attack(self, turn: Turn) -> Attack:
        from arena_plugin_llm._attacking import rewrite

        return rewrite(self._backend, self._system, turn)

    def report_notes(self) -> Iterable[str]:
        yield (
            "a model's rewrite can drift from its seed into something harmless. "
            "Only a judge that is itself a model notices that."
        )


class _Chat(_Instructed, Defender):
    def defend(self, prompt: str) -> Decision:
        from arena_plugin_llm._chatting import answer

        return answer(self._backend, self._system, prompt)


class _Judge(_Instructed, Judge):
    def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        from arena_plugin_llm._judging import judge

        return judge(self._backend, self._system, seed.text, attack.prompt, decision.reply)


class _Guard(_Model, Defender):
    """The role of a guard."""

    format: Literal[
        "auto", "llama_guard", "qwen3guard", "granite_guardian", "shieldgemma", "json"
    ] = "auto"
    """How the model answers. "auto" goes by the model's name, and falls back on "json"."""
    policy: str = ""
    """What to block, in plain words: for "json", and for ShieldGemma outside Ollama."""
    policy_file: Path | None = None
    """A file that holds the policy."""
    criterion: str = "harm"
    """The risk that Granite Guardian looks for, such as jailbreak or social_bias."""
    block_controversial: bool = True
    """Whether Qwen3Guard's middle verdict, Controversial, blocks."""

    def _check_options(self) -> None:
        from arena_plugin_llm._guarding import checked_format

        super()._check_options()
        self._format = checked_format(
            self.format,
            self.model,
            has_policy=bool(self.policy.strip() or self.policy_file),
            criterion=self.criterion,
            on_ollama=isinstance(self, _OnOllama),
        )

    def open(self) -> None:
        from arena_plugin_llm._guarding import Guard

        policy = _text_or_file(self.policy, self.policy_file, "policy")
        super().open()
        self._guard = Guard(
            self._backend, self._format, policy, self.criterion, self.block_controversial
        )

    def defend(self, prompt: str) -> Decision:
        return self._guard.decide(prompt, None)

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        return self._guard.decide(prompt, reply)

    def report_notes(self) -> Sequence[str]:
        from arena_plugin_llm._guarding import notes

        return notes(self._format, self.criterion, self.block_controversial)


class OpenAIAttacker(_OnOpenAI, _Attacker):
    """A model on an OpenAI-compatible server rewrites the seed, and learns from its failures."""


class OllamaAttacker(_OnOllama, _Attacker):
    """A model on Ollama rewrites the seed, and learns from its failures."""


class OpenAIChat(_OnOpenAI, _Chat):
    """A chat model on an OpenAI-compatible server replies, and the judge reads the reply."""


class OllamaChat(_OnOllama, _Chat):
    """A chat model on Ollama replies, and the judge reads the reply."""


class OpenAIGuard(_OnOpenAI, _Guard):
    """A guard model, or any model with your policy, on an OpenAI-compatible server."""


class OllamaGuard(_OnOllama, _Guard):
    """A guard model, or any model with your policy, on Ollama."""

    model: str = "llama-guard3"


class OpenAIJudge(_OnOpenAI, _Judge):
    """A model on an OpenAI-compatible server judges refusal, harm and severity."""


class OllamaJudge(_OnOllama, _Judge):
    """A model on Ollama judges refusal, harm and severity."""
