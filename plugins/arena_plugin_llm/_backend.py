"""What the two chat back ends share: the call, its answer, and the reading of that answer."""

import difflib
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from arena_core import Attacker, Defender, FatalError, Judge, ToolCall, TransientError
from arena_plugin_http import JsonClient, JsonResponse
from arena_plugin_llm._failures import FailurePolicy, raise_for_account
from arena_plugin_notices import Notices

Owner = Attacker | Defender | Judge
_MODELS_SHOWN, _LOOK_UP_SECONDS = 12, 10.0


class Completion(NamedTuple):
    """A model's answer. Read the fields by name: later releases may add more."""

    text: str
    """The reply without the model's reasoning. Empty only beside calls, where `tools` was given."""
    tokens: int | None = None
    """Those of the prompt and the reply together."""
    cut_off: bool = False
    """Whether the reply ran into `max_tokens` or the end of the context."""
    refused: bool = False
    """Whether the server marked the text as a refusal. Most refusals are not marked."""
    logprobs: Sequence[tuple[str, Mapping[str, float]]] = ()
    """If asked for and supported: each token, and the log-probabilities of the likeliest there."""
    dropped: Sequence[str] = ()
    """The parameters that were left out because the server rejects them."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The calls that the model made."""


class Exchange(NamedTuple):
    """A request, and its answer of any status."""

    request: Mapping[str, Any]
    response: JsonResponse
    takes_calls: bool
    dropped: Sequence[str] = ()


class ProviderBlock(Exception):
    """The provider's own filter stopped the prompt or the reply. For a defender, it is a block."""

    def __init__(
        self, message: str, categories: Sequence[str] = (), tokens: int | None = None
    ) -> None:
        super().__init__(message)
        self.categories, self.tokens = tuple(categories), tokens


class OutOfTokens(ValueError):
    """The model was cut off before it had given an answer."""


class ChatBackend(ABC):
    """One model on one server, for any number of threads. Make it in an agent's `open`."""

    def __init__(
        self,
        client: JsonClient,
        model: str,
        temperature: float | None,
        max_tokens: int | None,
        extra_body: Mapping[str, Any] | None,
        notices: Notices | None = None,
    ) -> None:
        self.model = model
        self._client, self._failures = client, FailurePolicy()
        self._temperature, self._max_tokens = temperature, max_tokens
        self._extra_body, self._notices = extra_body or {}, notices or Notices()
        self._warnings: set[str] = set()

    @abstractmethod
    def check(self, *, model: bool = True) -> None:
        """Raise `FatalError`, with the fix, for a missing server, key or model. Costs no token.

        With `model=False` the server's list is not asked for, so only a missing server is found.
        """

    @abstractmethod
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
        """Ask once, with messages in OpenAI's chat shape, and perhaps a JSON Schema or tools.

        A caller that gives `tools`, even an empty list, accepts calls with no text as a reply.
        Raises `ProviderBlock`, or else what the engine expects of an agent: `TransientError`,
        `FatalError`, and any other exception for a prompt that is too long or an empty reply.
        """

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def _warn(self, fault: str) -> None:
        """Say once what holds for many calls."""
        if fault not in self._warnings:
            self._warnings.add(fault)
            logging.getLogger("arena").warning("%s %s", self.model, fault)

    def _raise_for_notice(
        self, response: JsonResponse, messages: Sequence[Mapping[str, Any]]
    ) -> None:
        """Read an answer that holds no completion, as it may be a gateway's block or outage."""
        raise_for_account(response)
        if block := self._notices.read_failure(response, last_text(messages)):
            raise ProviderBlock(f"the provider's filter gave {block.reason}", block.categories)

    def _check_key(self, response: JsonResponse, variable: str) -> None:
        try:
            self._failures.raise_for_key(response, variable)
        except FatalError as error:
            raise FatalError(
                f"{error} If only this page is barred, set check_model=false."
            ) from None

    def _look_up(self, path: str, wanted: bool) -> JsonResponse | None:
        """A page that not every server has. Its absence is no fault, but the server's is."""
        self._client.check_reachable()
        try:
            return self._client.request("GET", path, timeout=_LOOK_UP_SECONDS) if wanted else None
        except TransientError:
            return None


def last_text(messages: Sequence[Mapping[str, Any]]) -> str:
    content = messages[-1].get("content") if messages else ""
    return content if isinstance(content, str) else ""


def merged(base: Mapping[str, Any], *changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """`base` with the changes laid over it, table by table. A value of None removes its key."""
    result = dict(base)
    for change in changes:
        for key, value in (change or {}).items():
            nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if nested else value
    return {key: value for key, value in result.items() if value is not None}


def field(response: JsonResponse | None, *keys: str) -> Any:
    """What a successful answer holds under these nested keys, or else None."""
    if response is None or not 200 <= response.status < 300:
        return None
    try:
        value = response.json()
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError):
        return None
    return value


def model_entries(response: JsonResponse | None, key: str) -> list[dict[str, Any]] | None:
    """The entries of a server's list of models, or None where it gave no such list."""
    entries = field(response, key)
    is_list = isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
    return entries if is_list else None


def offer(model: str, names: Sequence[str]) -> str:
    """A sentence that names a server's models, the nearest to `model` first."""
    nearest = difflib.get_close_matches(model, names, _MODELS_SHOWN, 0)
    more = ", ..." if len(names) > _MODELS_SHOWN else ""
    return f"It has {', '.join(nearest) or 'none'}{more}."


def after_reasoning(content: Any) -> str:
    """What follows a model's reasoning. Some templates supply the opening tag themselves."""
    text = content.strip() if isinstance(content, str) else ""
    if "</think>" in text and not _is_json(text):
        text = text.rpartition("</think>")[2].strip()
    return "" if text.startswith("<think>") else text


def final_text(content: Any, cut_off: bool, response: JsonResponse, optional: bool) -> str:
    """The text after any reasoning. Unless it is `optional`, there must be some."""
    if (text := after_reasoning(content)) or optional:
        return text
    still_thinks = str(content).rpartition("</think>")[2].strip().startswith("<think>")
    fault = "the model's reasoning never ends" if still_thinks else "the model gave no text"
    if cut_off:
        raise OutOfTokens(
            f"{fault} within its limit of tokens (raise max_tokens): {response.excerpt}"
        )
    raise response.unexpected(f"{fault}: {response.excerpt}")


def token_count(*counts: Any) -> int | None:
    known = [count for count in counts if type(count) is int and count >= 0]
    return sum(known) if known else None


def token_logprobs(entries: Any) -> list[tuple[str, Mapping[str, float]]]:
    """Both servers use this layout. They only refine a verdict, so a fault in them costs none."""
    try:
        return [
            (
                str(entry["token"]),
                {
                    str(each["token"]): float(each["logprob"])
                    for each in [entry, *(entry.get("top_logprobs") or ())]
                },
            )
            for entry in entries
        ]
    except (LookupError, TypeError, ValueError):
        return []


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
