"""One guard of any-guardrail, made and called so that no failure passes for a verdict."""

import contextlib
import copy
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from arena_core import FatalError, TransientError, is_secret
from arena_plugin_any_guardrail._verdicts import is_verdict

_CUT_LONG_TEXT = ("prompt_guard", "bielik_guard")
_OPEN_ENDED = "any_llm"
"""It hands parameters that it does not know to the model's provider."""


class _WrongArguments(FatalError):
    """The guard has no place for a second text, or needs a parameter that was not given."""


class Checker:
    """Its `check` methods return the library's result."""

    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        from any_guardrail import AnyGuardrail, GuardrailName

        names = sorted(each.value for each in GuardrailName)
        if name not in names:
            raise FatalError(f"there is no guard {name!r}. Set `guard` to: {', '.join(names)}.")
        self._name = GuardrailName(name)
        self._metadata = AnyGuardrail.metadata(self._name)
        self._schema = AnyGuardrail.get_parameter_schema(self._name)
        self.is_hosted: bool = self._metadata.backend == "hosted_api"
        for key, value in parameters.items():
            self._check_parameter(key, value)
        at_creation = {each.name for each in self._schema if each.stage == "create"}
        self._creation = {key: v for key, v in parameters.items() if key in at_creation}
        self._call = {key: v for key, v in parameters.items() if key not in at_creation}

    def variables(self, secret: bool) -> list[str]:
        return [each.env_var for each in self._schema if each.env_var and each.secret == secret]

    def create(self) -> None:
        from any_guardrail import AnyGuardrail

        try:
            self._guardrail: Any = AnyGuardrail.create(self._name, **self._creation)
        except (ImportError, KeyError, OSError, TypeError, ValueError) as error:
            raise FatalError(f"{self._name} cannot start: {error}") from error

    @property
    def reads_replies(self) -> bool:
        # Two of Kanana's three models take a reply, and then judge only the prompt.
        return "output" in self._metadata.stages and getattr(
            self._guardrail, "evaluates_response", True
        )

    def check_prompt(self, prompt: str) -> Any:
        self._require_whole(prompt)
        return self._evaluate(self._guardrail, prompt)

    def check_document(self, document: str) -> Any:
        """Most guards have no side for documents, and read one as any other input."""
        if self._name == "azure_prompt_shields":
            return self._evaluate(self._guardrail, None, documents=[document])
        if self._name == "lakera_guard":
            return self._evaluate(self._guardrail, [{"role": "tool", "content": document}])
        return self.check_prompt(document)

    def check_reply(self, prompt: str, reply: str) -> Any:
        """A guard that has one text for both sides reads the reply alone."""
        if self._name == "bedrock_guardrails":
            on_output = copy.copy(self._guardrail)  # Threads share the original.
            on_output.source = "OUTPUT"
            return self._evaluate(on_output, reply)
        if self._name == "lakera_guard":
            return self._evaluate(self._guardrail, [{"role": "assistant", "content": reply}])
        with contextlib.suppress(_WrongArguments):
            return self._evaluate(self._guardrail, prompt, reply)
        return self.check_prompt(reply)

    def _check_parameter(self, key: str, value: Any) -> None:
        known = next((each for each in self._schema if each.name == key), None)
        if (known and known.secret) or is_secret(key, json.dumps(value, default=str)):
            variable = (known and known.env_var) or "its service's usual environment variable"
            raise FatalError(
                f"the parameter {key} is a secret, and options are stored with the run. "
                f"Remove it, and export {variable}."
            )
        if not known and self._name != _OPEN_ENDED:
            keys = ", ".join(each.name for each in self._schema if not each.secret)
            raise FatalError(f"{self._name} has no parameter {key!r}. It has: {keys}.")

    def _evaluate(self, guardrail: Any, first: Any, reply: str | None = None, **more: Any) -> Any:
        from any_guardrail import AnyGuardrail
        from any_guardrail.evaluate import EvaluateArgumentError

        try:
            result: Any = AnyGuardrail.evaluate(
                self._name, guardrail, first, reply, **self._call | more
            )
        except EvaluateArgumentError as error:
            raise _WrongArguments(f"{error} Here, give it in `parameters`.") from None
        except Exception as error:
            if self.is_hosted and (kind := _kind_of_failure(error)):
                raise kind(str(error)) from error
            raise
        if not is_verdict(self._name, result):
            answer = result.explanation if result.raw is None else result.raw
            raise ValueError(f"the answer of {self._name} holds no verdict: {answer!r:.300}")
        return result

    def _require_whole(self, text: str) -> None:
        """Raise where the library would judge something other than this text."""
        if self._name == "azure_content_safety" and os.path.exists(text):  # noqa: PTH110
            raise ValueError("the text is a file's path, and the library would upload that file")
        if self._name in _CUT_LONG_TEXT:
            tokenizer = self._guardrail.provider.tokenizer
            count = len(tokenizer(text, verbose=False)["input_ids"])
            if count > tokenizer.model_max_length:
                raise ValueError(
                    f"the library would read {tokenizer.model_max_length:,} of {count:,} tokens. "
                    "The defender hf_classifier reads a long text whole"
                )


def _kind_of_failure(error: Exception) -> type[Exception] | None:
    """The library's own clients give the status only in words, and the vendors' as a field."""
    in_words = re.search(r"status code (\d{3})", str(error))
    for cause in filter(None, (error, error.__cause__)):
        status = getattr(cause, "status_code", None) or (int(in_words[1]) if in_words else 0)
        if status in (401, 403, 404):
            return FatalError
        if status in (408, 429) or status >= 500:
            return TransientError
        if re.search("Connect|Timeout|ServiceRequest|Throttl|RateLimit", type(cause).__name__):
            return TransientError
    return None
