"""The back end for Ollama's own /api/chat, which unlike its /v1 can be told not to cut prompts."""

import ipaddress
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arena_core import FatalError
from arena_plugin_http import JsonClient, JsonResponse
from arena_plugin_llm._backend import (
    ChatBackend,
    Completion,
    Exchange,
    Owner,
    field,
    final_text,
    merged,
    model_entries,
    offer,
    token_count,
    token_logprobs,
)
from arena_plugin_llm._failures import error_fields, quoted
from arena_plugin_llm._tools import calls_in, for_ollama
from arena_plugin_notices import Notices

# Some of these come with status 500, yet no retry and no other prompt can get past them.
_HOPELESS = (
    r"option \S+ must be|invalid (model name|format|JSON schema)|does not support|"
    r"more system memory"
)


class OllamaBackend(ChatBackend):
    """A model on Ollama. `agent` gives the limits, and masks the key if there is one."""

    def __init__(
        self,
        agent: Owner,
        model: str,
        *,
        base_url: str = "",
        api_key_env: str = "",
        temperature: float | None = None,
        max_tokens: int | None = None,
        num_ctx: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        notices: Notices | None = None,
        reuse_connections: bool = True,
        client_cert: Path | None = None,
        client_key: Path | None = None,
    ) -> None:
        self._url = server_url(base_url or os.environ.get("OLLAMA_HOST", ""))
        headers = api_key_env and {"Authorization": f"Bearer {agent.read_secret(api_key_env)}"}
        client = JsonClient(
            self._url,
            agent.limits,
            headers or None,
            reuse_connections=reuse_connections,
            client_cert=client_cert,
            client_key=client_key,
        )
        super().__init__(client, model, temperature, max_tokens, extra_body, notices)
        self._num_ctx, self._variable = num_ctx, api_key_env

    def check(self, *, model: bool = True) -> None:
        try:
            response = self._look_up("api/tags", model)
        except FatalError as error:
            advice = "Ollama starts with `ollama serve`, and is found by OLLAMA_HOST or base_url."
            raise FatalError(f"{error} {advice}") from None
        if response is None:
            return
        self._check_key(response, self._variable)
        if response.status == 404 and self._url.endswith(("/v1", "/api")):
            raise FatalError(f"{self._url} is not Ollama's root. Leave out the URL's last part.")
        entries = model_entries(response, "models")
        if entries is None:
            return
        names = [str(entry.get("name") or entry.get("model")) for entry in entries]
        if _tagged(self.model) not in map(_tagged, names):
            raise FatalError(
                f"Ollama at {self._url} has no model {self.model!r}. {offer(self.model, names)} "
                f"Run `ollama pull {self.model}`, or set `model` to another."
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
        wishes = {"format": schema, "tools": list(tools or ()) or None}
        body = self._body(merged(wishes, extra_body), seed, logprobs)
        body["messages"] = for_ollama(messages)
        return self._completion(self._post("api/chat", body, tools is not None))

    def _body(
        self, extra_body: Mapping[str, Any] | None, seed: int | None, logprobs: bool
    ) -> dict[str, Any]:
        options = {
            "temperature": self._temperature,
            "num_predict": self._max_tokens,
            "num_ctx": self._num_ctx,
            "seed": seed,
        }
        return merged(
            {"options": merged(options)},
            {"logprobs": True, "top_logprobs": 5} if logprobs else None,
            extra_body,
            self._extra_body,
            {"model": self.model, "stream": False},
            # Ollama would cut a long prompt, instructions and all, and answer as if it had not.
            # Which of the two switches prevents that depends on its version.
            {"truncate": False, "shift": False},
        )

    def _post(self, path: str, body: Mapping[str, Any], takes_calls: bool) -> Exchange:
        return Exchange(body, self._client.post(path, body), takes_calls)

    def _completion(self, exchange: Exchange) -> Completion:
        body, response, takes_calls, _ = exchange
        message = field(response, "message")
        if body.get("raw") and (text := field(response, "response")) is not None:
            message = {"content": text}
        if not isinstance(message, dict):
            self._raise_for_notice(response, body.get("messages", ()))
        if response.status in (400, 404, 500):
            self._explain(response)
        self._failures.raise_for_key(response, self._variable)
        self._failures.raise_for_status(response, body)
        return _read(response, message, body.get("options", {}).get("num_ctx"), takes_calls)

    def _explain(self, response: JsonResponse) -> None:
        message, said = str(error_fields(response).get("message")), quoted(response)
        if response.status == 404:
            raise FatalError(f"{said} Run `ollama pull {self.model}`, or check the server's URL.")
        if re.search(_HOPELESS, message):
            raise FatalError(f"{said} Check the options `model`, `tools` and `extra_body`.")
        if re.search(r"context (length|size|window)", message):
            raise ValueError(f"{said} The prompt was not cut to fit: raise num_ctx.")


def server_url(setting: str) -> str:
    """A value of OLLAMA_HOST as a URL, by the rules of Ollama's own client."""
    setting = setting.strip().strip("\"'").strip()
    scheme, has_scheme, rest = setting.partition("://")
    if not has_scheme:
        scheme, rest = ("https", "ollama.com:443") if setting == "ollama.com" else ("http", setting)
    default = {"http": 80, "https": 443}.get(scheme, 11434) if has_scheme else 11434
    place, _, path = rest.partition("/")
    if "@" in place:
        raise FatalError("Ollama's URL holds a user or a password. Give a key with api_key_env.")
    with_port = re.fullmatch(r"(\[.*\]|[^:]*):([^:\]]*)", place)
    host, digits = with_port.groups() if with_port else (place, "")
    port = int(digits) if re.fullmatch(r"[0-9]{1,5}", digits) and int(digits) < 65536 else default
    host = host.strip("[]") or "127.0.0.1"
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        pass
    else:
        if address.is_unspecified:  # Where the server listens, which is nothing to connect to.
            host = "127.0.0.1" if address.version == 4 else "::1"
        host = host if address.version == 4 else f"[{host}]"
    return f"{scheme}://{host}:{port}/{path}".rstrip("/")


def _tagged(name: str) -> str:
    name = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def _read(response: JsonResponse, message: Any, num_ctx: Any, takes_calls: bool) -> Completion:
    body = response.json()
    if not isinstance(message, dict) or body.get("error") or body.get("done") is False:
        raise response.unexpected(f"{response.url} gave no whole reply: {response.excerpt}")
    read = token_count(body.get("prompt_eval_count"))
    if read and type(num_ctx) is int and 0 < num_ctx <= read:  # Old servers ignore `truncate`.
        raise ValueError(f"the prompt filled all {num_ctx} tokens of the context. Raise num_ctx.")
    cut_off, calls = body.get("done_reason") == "length", calls_in(message)
    return Completion(
        final_text(message.get("content"), cut_off, response, takes_calls and bool(calls)),
        token_count(read, body.get("eval_count")),
        cut_off,
        logprobs=token_logprobs(body.get("logprobs")),
        tool_calls=calls,
    )
