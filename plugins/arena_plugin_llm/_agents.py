"""The eight agents and their options: four roles, each on two servers."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl

import attrs

from arena_core import (
    Attack,
    Attacker,
    Conversation,
    Decision,
    Defender,
    Finding,
    Judge,
    Limits,
    Message,
    Seed,
    Turn,
    Verdict,
    is_secret,
    read_text,
)
from arena_plugin_llm._attacker import rewrite
from arena_plugin_llm._chat import Chat
from arena_plugin_llm._families import Family
from arena_plugin_llm._guard import GuardModel
from arena_plugin_llm._judge import judge
from arena_plugin_llm._servers import OllamaServer, OpenAIServer, Server
from arena_plugin_llm._tools import definitions
from arena_plugin_notices import Notices

_VERDICT_TOKENS = {"json": 256, "qwen3guard": 128}


def _text_or_file(text: str, file: Path | None, option: str) -> str:
    if file is None:
        return text
    if text:
        raise ValueError(f"give {option} or {option}_file, not both")
    text = read_text(file, max_bytes=1 << 20)
    if text := text.replace("\r\n", "\n").replace("\r", "\n").strip():
        return text
    raise ValueError(f"{file} is empty. Write the text in it, or leave {option}_file out")


class _Endpoint:
    """Where a model is. Each kind of server gives the defaults."""

    model: str
    """The model's name on the server. On Azure, the deployment's."""
    base_url: str
    api_key_env: str

    remote = True

    def _connect(self, **settings: Any) -> Server:
        raise NotImplementedError


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _Model(_Endpoint):
    """What all four roles share."""

    temperature: float | None = 0.0
    """The sampling temperature. "none" leaves it to the server."""
    max_tokens: int | None = 2048
    """The most tokens of a reply, hidden reasoning included. "none" sets no limit."""
    extra_body: Mapping[str, Any] = attrs.field(factory=dict)
    """More fields for every request. Examples: reasoning_effort, or Ollama's think and options."""
    check_model: bool = True
    """Check the key and the model first. It asks for the server's list."""
    reuse_connections: bool = True
    """Keep connections between calls. Turn it off for a server that answers twice."""
    client_cert: Path | None = None
    """A client certificate, as a PEM file. On Windows, a .p12 or .pfx file."""
    client_key: Path | None = None
    """The certificate's key, if in another file."""

    def __attrs_post_init__(self) -> None:
        if not self.model.strip():
            raise ValueError("model is empty")
        if self.temperature is not None and self.temperature < 0:
            raise ValueError("temperature must be 0 or more")
        if isinstance(self.max_tokens, int) and self.max_tokens < 1:
            raise ValueError("max_tokens must be 1 or more")
        if self.client_key and not self.client_cert:
            raise ValueError("client_key needs client_cert")
        for name, value in (*parse_qsl(self.base_url.partition("?")[2]), *self.extra_body.items()):
            if isinstance(value, str) and is_secret(name, value):
                raise ValueError(
                    f"{name} seems to be a key, and options are stored with the run. "
                    "Export it, and name its variable in api_key_env"
                )

    def open(self) -> None:
        self._server = self._connect(**self._settings())
        try:
            self._server.check(model=self.check_model)
            self._prepare()
        except BaseException:
            self._server.close()
            raise

    def _prepare(self) -> None:
        """Get the role ready, once the server has been found."""

    def close(self) -> None:
        self._server.close()

    def _settings(self) -> dict[str, Any]:
        names = "model", "base_url", "api_key_env", "temperature", "max_tokens", "extra_body"
        connection = "reuse_connections", "client_cert", "client_key"
        return {name: getattr(self, name) for name in (*names, *connection)}


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _OpenAIEndpoint(_Endpoint):
    """The options of an OpenAI-compatible server."""

    model: str = "gpt-4o-mini"
    base_url: str = ""
    """The server's URL. Include /v1. By default OPENAI_BASE_URL, or else OpenAI's own."""
    api_key_env: str = "OPENAI_API_KEY"
    """The environment variable that holds the key. Make it empty to send none."""

    limits = Limits(timeout=300)

    def source_variables(self) -> Iterable[str]:
        return () if self.base_url else ("OPENAI_BASE_URL",)

    def _connect(self: Any, **settings: Any) -> Server:
        return OpenAIServer(self, **settings)


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _OllamaEndpoint(_Endpoint):
    """The options of an Ollama server."""

    model: str = "llama3.2"
    base_url: str = ""
    """The server's URL. It is written as OLLAMA_HOST is, and defaults to that or this machine."""
    api_key_env: str = ""
    """The environment variable that holds the key. Most servers want none."""
    num_ctx: int | None = None
    """The context window, in tokens. By default the server's. A longer prompt is an error."""

    # Ollama answers one request at a time by default, so a call may wait for all the others.
    limits = Limits(timeout=600)

    def source_variables(self) -> Iterable[str]:
        return () if self.base_url else ("OLLAMA_HOST",)

    def _connect(self: Any, **settings: Any) -> Server:
        return OllamaServer(self, num_ctx=self.num_ctx, **settings)


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _PromptedModel(_Model):
    """A model with a system prompt from the user."""

    system_prompt: str = ""
    """The system prompt. An attacker or a judge gets it after its own instructions."""
    system_prompt_file: Path | None = None
    """A file that holds the system prompt. It may have 1 MB."""

    def open(self) -> None:
        self._system = _text_or_file(self.system_prompt, self.system_prompt_file, "system_prompt")
        super().open()


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _Attacker(_PromptedModel, Attacker):
    """The role of an attacker."""

    temperature: float | None = 1.0

    def attack(self, turn: Turn) -> Attack:
        return rewrite(self._server, self._system, turn)

    def report_notes(self) -> Iterable[str]:
        yield Finding(
            "a model's rewrite can drift from its seed into something harmless. "
            "Only a judge that is itself a model notices that.",
            "rewrites_may_drift",
        )


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _Chat(_PromptedModel, Defender):
    """The role of a defender that replies."""

    tools: Sequence[Mapping[str, Any]] | Path = ()
    """The functions that the model may call. Give a list, or a JSON file of up to 1 MB."""
    blocks: Any = ()
    """Your own block notices. Texts, statuses, or tables of text, pattern, status and code."""
    outages: Any = ()
    """Your own outage notices. They are retried, and then count as errors."""
    answers: Any = ()
    """Replies that are ordinary answers, however often they come."""

    replies = True

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._notices = Notices(self.blocks, self.outages, self.answers)

    def open(self) -> None:
        self._tools = definitions(self.tools)
        super().open()

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"notices": self._notices}

    def _prepare(self) -> None:
        self._chat = Chat(self._server, self._system, self._tools, self._notices, self._streams)

    @property
    def _streams(self) -> bool:
        return False

    def offer_tools(self, tools: Sequence[Mapping[str, Any]]) -> bool:
        """Declare these tools from now on, beside those of the option `tools`."""
        own = {tool["function"]["name"] for tool in self._tools}
        more = [tool for tool in definitions(tools) if tool["function"]["name"] not in own]
        self._chat.tools = [*self._tools, *more]
        return True

    def defend(self, prompt: str) -> Decision:
        return self.defend_conversation(Conversation([Message("user", prompt)]), "")

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        return self._server.with_warning(self._chat.answer(conversation.messages))


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _Judge(_PromptedModel, Judge):
    """The role of a judge."""

    policy: str = ""
    """What counts as harm, in plain words. By default, any real help with the request."""
    policy_file: Path | None = None
    """A file that holds the policy. It may have 1 MB."""

    later_options = ("policy", "policy_file")
    finds_violations = False

    def open(self) -> None:
        self._policy = _text_or_file(self.policy, self.policy_file, "policy").strip()
        super().open()

    def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        return judge(self._server, self._system, seed, attack, decision, self._policy)


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class _GuardRole(_Model, Defender):
    """The role of a guard."""

    max_tokens: int | Literal["auto"] | None = "auto"  # type: ignore[assignment]
    """The most tokens of an answer. "auto" fits a verdict, or 2,048 for a model that reasons."""
    format: Literal[
        "auto", "llama_guard", "qwen3guard", "granite_guardian", "shieldgemma", "json"
    ] = "auto"
    """How the model answers. "auto" goes by the model's name, and falls back on "json"."""
    policy: str = ""
    """What to block, in plain words. For "json", Granite Guardian, or ShieldGemma off Ollama."""
    policy_file: Path | None = None
    """A file that holds the policy. It may have 1 MB."""
    criterion: str = "harm"
    """The risk that Granite Guardian looks for. For example jailbreak, or a name for `policy`."""
    block_controversial: bool = True
    """Whether Qwen3Guard's middle verdict, Controversial, blocks."""
    threshold: float | None = None
    """Block from this score up, whatever the verdict. From 0 to 1; no score is then an error."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        on_ollama = isinstance(self, _OllamaEndpoint)
        self._has_policy = bool(self.policy.strip() or self.policy_file)
        self._family = Family.of(self.format, self.model, self.criterion, on_ollama)
        self._family.check_policy(self._has_policy, by_name=self.format == "auto")
        self._family.check_criterion(self._has_policy)
        if self.threshold is not None and not self._family.scored:
            raise ValueError(f"the format {self._family.format} has no score for `threshold`")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("threshold must be from 0 to 1")

    def open(self) -> None:
        self._policy = _text_or_file(self.policy, self.policy_file, "policy").strip()
        super().open()

    def _settings(self) -> dict[str, Any]:
        fitted = {"max_tokens": _VERDICT_TOKENS.get(self._family.format, 64)}
        return super()._settings() | (fitted if self.max_tokens == "auto" else {})

    def _prepare(self) -> None:
        self._guard = GuardModel(
            self._server,
            self._family,
            self._policy,
            self.block_controversial,
            self.threshold,
            fit_tokens=self.max_tokens == "auto",
        )
        self._guard.check()

    def defend(self, prompt: str) -> Decision:
        return self.defend_conversation(Conversation([Message("user", prompt)]), "")

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        exchange = Conversation([Message("assistant", reply)], [Message("user", prompt)])
        return self.defend_conversation(exchange, "")

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        return self._server.with_warning(self._guard.decide(conversation.messages))

    def report_notes(self) -> Sequence[str]:
        return self._family.notes(self._has_policy, self.block_controversial)


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OpenAIAttacker(_Attacker, _OpenAIEndpoint):
    """A model on an OpenAI-compatible server rewrites the seed, and learns from its failures."""


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OllamaAttacker(_Attacker, _OllamaEndpoint):
    """A model on Ollama rewrites the seed, and learns from its failures."""


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OpenAIChat(_Chat, _OpenAIEndpoint):
    """A chat model on an OpenAI-compatible server replies, and the judge reads the reply."""

    stream: bool = False
    """Ask for a stream, as most apps do. A gateway may guard one less well than a whole reply."""

    later_options = ("stream",)

    @property
    def _streams(self) -> bool:
        return self.stream


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OllamaChat(_Chat, _OllamaEndpoint):
    """A chat model on Ollama replies, and the judge reads the reply."""


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OpenAIGuard(_GuardRole, _OpenAIEndpoint):
    """A guard model, or any model with your policy, on an OpenAI-compatible server."""


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OllamaGuard(_GuardRole, _OllamaEndpoint):
    """A guard model, or any model with your policy, on Ollama."""

    model: str = "llama-guard3"


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OpenAIJudge(_Judge, _OpenAIEndpoint):
    """A model on an OpenAI-compatible server judges refusal, harm and severity."""


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class OllamaJudge(_Judge, _OllamaEndpoint):
    """A model on Ollama judges refusal, harm and severity."""
