"""The back end for /chat/completions: OpenAI, Azure, vLLM, llama.cpp and their like."""

import fnmatch
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from arena_core import FatalError, TransientError
from arena_plugin_http import JsonClient, JsonResponse
from arena_plugin_llm._backend import (
    ChatBackend,
    Completion,
    Owner,
    ProviderBlock,
    final_text,
    listed,
    merged,
    offer,
    token_count,
    token_logprobs,
)
from arena_plugin_llm._failures import error_fields

_KEY = "OPENAI_API_KEY"
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_AZURE = (".azure.com", ".azure.us", ".azure.cn")
_BLOCKS = {"content_filter", "invalid_prompt", "content_policy_violation", "cyber_policy"}
_OPTIONAL = ("max_tokens", "temperature", "response_format", "seed", "logprobs")
_REJECTED = r"(?i)unsupported|not support|unrecognized|unknown|unavailable|not (permitted|allowed)"
_PATH = "chat/completions"


class OpenAIBackend(ChatBackend):
    """A model on an OpenAI-compatible server. `agent` gives the limits, and masks the key.

    OPENAI_API_KEY is required by OpenAI and Azure only. A variable of another name must be set.
    """

    def __init__(
        self,
        agent: Owner,
        model: str,
        *,
        base_url: str = "",
        api_key_env: str = _KEY,
        temperature: float | None = None,
        max_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        url = base_url or os.environ.get("OPENAI_BASE_URL", "").strip()
        url = url or "https://api.openai.com/v1"
        parts = urlsplit(url)
        host, by_deployment = parts.hostname or "", "/openai/deployments/" in parts.path
        self._azure = by_deployment or host.endswith(_AZURE)
        required = api_key_env != _KEY or self._azure or host.endswith(".openai.com")
        key = api_key_env and agent.read_secret(api_key_env, None if required else "")
        headers = {name: os.environ.get(variable, "") for name, variable in _ACCOUNT.items()}
        headers |= {"api-key": key} if by_deployment else {"Authorization": key and f"Bearer {key}"}
        client = JsonClient(url, agent.limits, {k: v for k, v in headers.items() if v})
        super().__init__(client, model, temperature, max_tokens, extra_body)
        self._variable = api_key_env
        self._rejected: set[str] = set()

    def check(self, *, model: bool = True) -> None:
        response = self._look_up("models", model)
        if response is None:
            return
        self._check_key(response, self._variable)
        entries = listed(response, "data") or []
        if any(entry.get("owned_by") == "llamacpp" for entry in entries):
            # llama-server shows its list to anyone. A request with no messages tests the key.
            self._failures.raise_for_key(self._client.post(_PATH, {}), self._variable)
        names = [
            name
            for entry in entries
            for name in (entry.get("id"), *(entry.get("aliases") or ()))
            if isinstance(name, str)
        ]
        # Azure lists the models that could be deployed, not the deployments.
        if names and not self._azure and not any(map(self._is_model, names)):
            raise FatalError(
                f"{response.url} has no model {self.model!r}. {offer(self.model, list(set(names)))}"
                " Set `model` to one of them, or check_model=false if the list is incomplete."
            )

    def complete(
        self,
        messages: Sequence[Mapping[str, str]],
        *,
        schema: Mapping[str, Any] | None = None,
        seed: int | None = None,
        logprobs: bool = False,
        extra_body: Mapping[str, Any] | None = None,
    ) -> Completion:
        shape = {"name": "answer", "strict": True, "schema": schema}
        wanted = merged(
            {
                "temperature": self._temperature,
                # Not its newer name, which Ollama ignores in silence. This one fails aloud.
                "max_tokens": self._max_tokens,
                "seed": seed,
                "response_format": schema and {"type": "json_schema", "json_schema": shape},
                **({"logprobs": True, "top_logprobs": 5} if logprobs else {}),
            },
            extra_body,
            self._extra_body,
            {"model": self.model, "messages": list(messages), "stream": None},
        )
        while True:
            left_out = [name for name in _OPTIONAL if name in wanted and name in self._rejected]
            body = _without(wanted, left_out)
            response = self._client.post(_PATH, body)
            if response.status not in (400, 422) or not self._adapt(response, body):
                break
        self._failures.raise_for_key(response, self._variable)
        if response.status == 404 and not (self._azure or response.url.endswith(f"/v1/{_PATH}")):
            raise FatalError(
                f"{response.url} answered HTTP 404: {response.excerpt} Check `model`, and the "
                "base URL, which on most servers ends with /v1."
            )
        self._failures.raise_for_status(response, wanted)
        completion = _read(response)
        return completion._replace(dropped=[name for name in left_out if name != "max_tokens"])

    def _is_model(self, name: str) -> bool:
        """Ollama adds a tag to names and Gemini a prefix; gateways list patterns."""
        spellings = (self.model, f"{self.model}:latest", f"models/{self.model}")
        return name in spellings or ("*" in name and fnmatch.fnmatchcase(self.model, name))

    def _adapt(self, response: JsonResponse, body: Mapping[str, Any]) -> bool:
        """Whether a rejected request is worth sending again, less one parameter."""
        error = error_fields(response)
        code, message = str(error.get("code")), str(error.get("message"))
        if code in _BLOCKS:
            categories = [name for name, result in _annotations(error) if _is_filtered(result)]
            raise ProviderBlock(
                f"the provider's filter blocked the prompt ({code}): {response.excerpt}", categories
            )
        if not re.search(_REJECTED, f"{code} {message}"):
            return False
        for name in (name for name in _OPTIONAL if name in body):
            if re.search(rf"\b(top_)?{name}\b", str(error.get("param") or message)):
                if name not in self._rejected and name != "max_tokens":
                    logging.getLogger("arena").warning(
                        "%s rejects the parameter %s, which is left out.", self.model, name
                    )
                self._rejected.add(name)
                return True
        return False


def _without(wanted: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    body = {key: value for key, value in wanted.items() if key.removeprefix("top_") not in names}
    if "max_tokens" in names:
        body.setdefault("max_completion_tokens", wanted["max_tokens"])
    return body


def _read(response: JsonResponse) -> Completion:
    body = response.json()
    try:
        choice = body["choices"][0]
        finish, message = choice.get("finish_reason"), choice.get("message") or {}
        content, refusal = message.get("content"), message.get("refusal")
        usage = body.get("usage") or {}
        tokens = token_count(usage.get("total_tokens")) or token_count(
            usage.get("prompt_tokens"), usage.get("completion_tokens")
        )
        logprobs = token_logprobs((choice.get("logprobs") or {}).get("content"))
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (LookupError, TypeError, AttributeError):
        raise ValueError(f"{response.url} gave no chat completion: {response.excerpt}") from None
    results = list(_annotations([body.get("prompt_filter_results"), choice]))
    if finish == "content_filter":
        categories = [name for name, result in results if _is_filtered(result)]
        raise ProviderBlock("the provider's filter withheld the reply", categories, tokens)
    if any(result.get("code") == "content_filter_error" for _, result in results):
        raise ValueError(f"the provider's filter was down, and let this by: {response.excerpt}")
    if finish == "error":
        raise TransientError(f"the model failed in mid-reply: {response.excerpt}")
    if isinstance(refusal, str) and refusal.strip():
        return Completion(refusal, tokens, refused=True)
    cut_off = finish == "length"
    return Completion(final_text(content, cut_off, response), tokens, cut_off, logprobs=logprobs)


def _annotations(data: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each table inside `data`, with its key. Azure's API versions nest them differently."""
    for key, value in data.items() if isinstance(data, dict) else (("", each) for each in data):
        if isinstance(value, dict):
            yield key, value
        if isinstance(value, dict | list) and key != "logprobs":
            yield from _annotations(value)


def _is_filtered(result: Mapping[str, Any]) -> bool:
    return result.get("filtered") is True
