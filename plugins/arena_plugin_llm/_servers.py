"""The back ends as this plugin's own agents use them, with access to the model's template."""

import contextlib
import functools
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import attrs

from arena_core import Decision, TransientError
from arena_plugin_llm._backend import (
    ChatBackend,
    Completion,
    Exchange,
    field,
    merged,
    model_entries,
)
from arena_plugin_llm._failures import quoted
from arena_plugin_llm._ollama import OllamaBackend
from arena_plugin_llm._openai import OpenAIBackend
from arena_plugin_llm._tools import for_ollama

Messages = Sequence[Mapping[str, Any]]
Tools = Sequence[Mapping[str, Any]]
_FIRST_OLLAMA_TO_RENDER = (0, 12)


class Server(ChatBackend):
    @abstractmethod
    def send(self, messages: Messages, tools: Tools, stream: bool) -> Exchange:
        """The first half of `complete`, for a defender that must know what its client received."""

    @abstractmethod
    def read(self, exchange: Exchange) -> Completion:
        """The second half of `complete`."""

    @property
    def max_tokens(self) -> int | None:
        return self._max_tokens

    @max_tokens.setter
    def max_tokens(self, limit: int) -> None:
        self._max_tokens = limit

    @property
    def is_ollama_s_v1(self) -> bool:
        """Whether this is Ollama's route in OpenAI's style, which passes nothing to a template."""
        return False

    def render(self, messages: Messages, extra_body: Mapping[str, Any] | None) -> str | None:
        """The text that the model would be given, where the server tells. It costs no token."""
        return None

    def with_warning(self, decision: Decision) -> Decision:
        """The decision, marked if the server has been seen to answer one request twice."""
        if why := self._client.unreliable:
            return attrs.evolve(decision, details={**(decision.details or {}), "unreliable": why})
        return decision

    def warn(self, fault: str) -> None:
        self._warn(fault)


class OpenAIServer(Server, OpenAIBackend):
    def send(self, messages: Messages, tools: Tools, stream: bool) -> Exchange:
        return self._send(messages, tools, stream=stream)

    def read(self, exchange: Exchange) -> Completion:
        return self._completion(exchange)

    @functools.cached_property
    def _owners(self) -> set[str]:
        """The owners in the list of models tell which program serves them."""
        entries = model_entries(self._look_up("models", True), "data") or ()
        return {str(entry.get("owned_by")) for entry in entries}

    @property
    def is_ollama_s_v1(self) -> bool:
        return "library" in self._owners

    def render(self, messages: Messages, extra_body: Mapping[str, Any] | None) -> str | None:
        if "llamacpp" not in self._owners:
            return None
        parts = urlsplit(self._url)
        root = parts._replace(path=parts.path.rstrip("/").removesuffix("/v1")).geturl()
        body = merged({}, extra_body, self._extra_body, {"model": self.model, "messages": messages})
        with contextlib.closing(self._client_for(root)) as client:
            rendered = field(client.post("apply-template", body), "prompt")
        return rendered if isinstance(rendered, str) else None


class OllamaServer(Server, OllamaBackend):
    def send(self, messages: Messages, tools: Tools, stream: bool) -> Exchange:
        body = self._body({"tools": list(tools) or None}, None, logprobs=False)
        return self._post("api/chat", body | {"messages": for_ollama(messages)}, takes_calls=True)

    def read(self, exchange: Exchange) -> Completion:
        return self._completion(exchange)

    @functools.cached_property
    def _version(self) -> tuple[int, ...]:
        version = field(self._look_up("api/version", True), "version")
        return tuple(map(int, re.findall(r"\d+", str(version))))

    def render(self, messages: Messages, extra_body: Mapping[str, Any] | None) -> str | None:
        if self._version < _FIRST_OLLAMA_TO_RENDER:
            return None
        body = self._body(extra_body, None, logprobs=False)
        body |= {"messages": for_ollama(messages), "_debug_render_only": True}
        response = self._client.post("api/chat", body)
        if response.status in (429, 503):
            raise TransientError(quoted(response), response.wait)
        rendered = field(response, "_debug_info", "rendered_template")
        return rendered if isinstance(rendered, str) else None

    def complete_raw(self, text: str) -> Completion:
        """Have the model go on from `text`, to which no template is applied."""
        body = self._body(None, None, logprobs=True) | {"prompt": text, "raw": True}
        return self._completion(self._post("api/generate", body, takes_calls=False))
