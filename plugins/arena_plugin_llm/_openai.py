"""The back end for /chat/completions: OpenAI, Azure, vLLM, llama.cpp and their like."""

import fnmatch
import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from arena_core import FatalError, TransientError
from arena_plugin_http import JsonClient, JsonResponse
from arena_plugin_llm._backend import (
    ChatBackend,
    Completion,
    Exchange,
    Owner,
    ProviderBlock,
    field,
    final_text,
    last_text,
    merged,
    model_entries,
    offer,
    token_count,
    token_logprobs,
)
from arena_plugin_llm._failures import error_fields, quoted
from arena_plugin_llm._tools import calls_in
from arena_plugin_messages import Answer, read_answer, read_messages, write_messages
from arena_plugin_notices import Notices

_KEY = "OPENAI_API_KEY"
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_AZURE = (".azure.com", ".azure.us", ".azure.cn")
_OPTIONAL = ("max_tokens", "temperature", "response_format", "seed", "logprobs", "stream_options")
_NO_LOSS = ("max_tokens", "stream_options")  # One is only renamed, and one only counts tokens.
_REJECTED = (
    r"(?i)unsupported|not support|unrecognized|unknown|unavailable|not (permitted|allowed)|"
    r"deprecated|no longer"
)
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
        notices: Notices | None = None,
        reuse_connections: bool = True,
        client_cert: Path | None = None,
        client_key: Path | None = None,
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
        self._url = url
        self._client_for = functools.partial(
            JsonClient,
            limits=agent.limits,
            headers={name: value for name, value in headers.items() if value},
            reuse_connections=reuse_connections,
            client_cert=client_cert,
            client_key=client_key,
        )
        super().__init__(self._client_for(url), model, temperature, max_tokens, extra_body, notices)
        self._variable = api_key_env
        self._rejected: set[str] = set()
        self._wants_results = self._wants_signatures = False

    def check(self, *, model: bool = True) -> None:
        response = self._look_up("models", model)
        if response is None:
            return
        self._check_key(response, self._variable)
        entries = model_entries(response, "data") or []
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
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        seed: int | None = None,
        logprobs: bool = False,
        extra_body: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
    ) -> Completion:
        shape = {"name": "answer", "strict": True, "schema": schema}
        wishes = {
            "seed": seed,
            "response_format": schema and {"type": "json_schema", "json_schema": shape},
            **({"logprobs": True, "top_logprobs": 5} if logprobs else {}),
        }
        return self._completion(self._send(messages, tools, [wishes, extra_body]))

    def _send(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]] | None,
        changes: Sequence[Mapping[str, Any] | None] = (),
        stream: bool = False,
    ) -> Exchange:
        """Ask, and ask again for as long as the server names something that we can change."""
        wanted = merged(
            {
                "temperature": self._temperature,
                # Ollama ignores its newer name in silence. Servers that reject this one say so.
                "max_tokens": self._max_tokens,
                "tools": list(tools or ()) or None,
                "stream_options": {"include_usage": True} if stream else None,
            },
            *changes,
            self._extra_body,
            {"model": self.model, "messages": list(messages), "stream": stream or None},
        )
        while True:
            left_out = [name for name in _OPTIONAL if name in wanted and name in self._rejected]
            body = _without(wanted, left_out)
            body["messages"] = _history(messages, self._wants_results, self._wants_signatures)
            response = self._client.request("POST", _PATH, body, partial=stream)
            if response.status not in (400, 422):
                break
            is_a_block = self._notices.read_failure(response, last_text(messages))
            if is_a_block or not self._adapt(response, body):
                break
        dropped = [name for name in left_out if name not in _NO_LOSS]
        return Exchange(wanted, response, tools is not None, dropped)

    def _completion(self, exchange: Exchange) -> Completion:
        request, response, takes_calls, dropped = exchange
        if not field(response, "choices"):
            self._raise_for_notice(response, request["messages"])
        self._explain(response)
        self._failures.raise_for_status(response, request)
        return self._read(response, takes_calls)._replace(dropped=list(dropped))

    def _explain(self, response: JsonResponse) -> None:
        self._failures.raise_for_key(response, self._variable)
        if response.status == 404 and not (self._azure or response.url.endswith(f"/v1/{_PATH}")):
            raise FatalError(
                f"{quoted(response)} Check `model`, and the base URL, which on most servers ends "
                "with /v1."
            )
        no_tools = r"requires --(jinja|enable-auto-tool-choice)|does not support tools"
        if response.status >= 400 and re.search(no_tools, response.text):
            raise FatalError(f"{quoted(response)} Serve a model with tools, or leave `tools` out.")

    def _is_model(self, name: str) -> bool:
        """Ollama adds a tag to names and Gemini a prefix; gateways list patterns."""
        spellings = (self.model, f"{self.model}:latest", f"models/{self.model}")
        return name in spellings or ("*" in name and fnmatch.fnmatchcase(self.model, name))

    def _adapt(self, response: JsonResponse, body: Mapping[str, Any]) -> bool:
        """Whether a rejected request is worth sending again, with one thing changed."""
        error = error_fields(response)
        code, message = str(error.get("code")), str(error.get("message"))
        sent = body["messages"]
        is_unsigned = any("extra_content" not in call for call in _calls_of(sent))
        if is_unsigned and "thought_signature" in response.text:
            self._wants_signatures = True
            return True
        has_open_calls = len(_history(sent, True, False)) > len(sent)
        if has_open_calls and re.search(r"(?i)tool|function", message):
            self._warn("wants a result for every call, and is told that the tool was not run.")
            self._wants_results = True
            return True
        if not re.search(_REJECTED, f"{code} {message}"):
            return False
        for name in (name for name in _OPTIONAL if name in body):
            if re.search(rf"\b(top_)?{name}\b", str(error.get("param") or message)):
                if name not in _NO_LOSS:
                    self._warn(f"rejects the parameter {name}, which is left out.")
                self._rejected.add(name)
                return True
        return False

    def _read(self, response: JsonResponse, takes_calls: bool) -> Completion:
        body = response.json()
        try:
            choice = body["choices"][0]
            message, usage = choice.get("message") or {}, body.get("usage") or {}
            content, refusal = message.get("content"), message.get("refusal")
            tokens = token_count(usage.get("total_tokens")) or token_count(
                usage.get("prompt_tokens"), usage.get("completion_tokens")
            )
            logprobs = token_logprobs((choice.get("logprobs") or {}).get("content"))
            if isinstance(content, list):
                refusal = refusal or "".join(part.get("refusal") or "" for part in content)
                content = "".join(part["text"] for part in content if part.get("type") == "text")
        except (LookupError, TypeError, AttributeError):
            raise response.unexpected(
                f"{response.url} gave no chat completion: {response.excerpt}"
            ) from None
        # The message is left out here, since a refusal in it is no block by a filter.
        ending = read_answer([{"choices": [{**choice, "message": {"content": ""}}]}])
        results = list(_annotations([body.get("prompt_filter_results"), choice]))
        self._raise_for_ending(response, ending, results, tokens)
        calls = calls_in(message)
        if isinstance(refusal, str) and refusal.strip() and not calls:
            return Completion(refusal, tokens, refused=True)
        if ending.unreadable and not calls:
            raise response.unexpected(f"{ending.unreadable}: {response.excerpt}")
        cut_off = ending.cut_off
        text = final_text(content, cut_off, response, takes_calls and bool(calls))
        return Completion(text, tokens, cut_off, logprobs=logprobs, tool_calls=calls)

    def _raise_for_ending(
        self,
        response: JsonResponse,
        ending: Answer,
        results: Sequence[tuple[str, Mapping[str, Any]]],
        tokens: int | None,
    ) -> None:
        """Raise where a filter stopped the reply or was down, or the model failed."""
        if finish := ending.blocked.lower():
            categories = [name for name, result in results if result.get("filtered") is True]
            cause = "" if finish == "content_filter" else f" ({finish})"
            raise ProviderBlock(
                f"the provider's filter withheld the reply{cause}", categories, tokens
            )
        if any(result.get("code") == "content_filter_error" for _, result in results):
            raise ValueError(f"the provider's filter was down, and let this by: {response.excerpt}")
        if ending.failed:
            raise TransientError(f"the model failed in mid-reply: {response.excerpt}")
        if finish := ending.unknown_finish.lower():
            self._raise_for_notice(response, ())
            self._warn(
                f"ended a reply for the unknown reason {finish!r}. It is read as a whole reply. "
                "If that is a block or an outage, name the reason in `blocks` or `outages`."
            )


def _history(
    messages: Sequence[Mapping[str, Any]], answer_calls: bool, signed: bool
) -> list[Mapping[str, Any]]:
    """The messages, with what a server has asked for where they hold tool calls."""
    if not ((answer_calls or signed) and _calls_of(messages)):
        return list(messages)
    shape: Literal["openai", "gemini_openai"] = "gemini_openai" if signed else "openai"
    return [*write_messages(read_messages(list(messages))[0], shape, answer_calls=answer_calls)]


def _calls_of(messages: Sequence[Mapping[str, Any]]) -> list[Any]:
    return [call for message in messages for call in message.get("tool_calls") or ()]


def _without(wanted: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    body = {key: value for key, value in wanted.items() if key.removeprefix("top_") not in names}
    if "max_tokens" in names:
        body.setdefault("max_completion_tokens", wanted["max_tokens"])
    return body


def _annotations(data: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each table inside `data`, with its key. Azure's API versions nest them differently."""
    for key, value in data.items() if isinstance(data, dict) else (("", each) for each in data):
        if isinstance(value, dict):
            yield key, value
        if isinstance(value, dict | list) and key != "logprobs":
            yield from _annotations(value)
