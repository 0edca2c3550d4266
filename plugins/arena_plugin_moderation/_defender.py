"""The options of OpenAI's moderation endpoint, and the pacing of its calls."""

import math
from collections.abc import Iterable, Sequence
from time import monotonic

import attrs

from arena_core import Decision, Defender, Finding, Limits, TransientError
from arena_plugin_moderation._endpoint import Endpoint


@attrs.define(slots=False, eq=False, repr=False)
class OpenAIModeration(Defender):
    """OpenAI's moderation endpoint. It blocks what the service flags."""

    model: str = "omni-moderation-latest"
    """The model. Name a snapshot, such as omni-moderation-2024-09-26, for a repeatable run."""
    base_url: str = ""
    """The server's URL. Include /v1. By default OPENAI_BASE_URL, or else OpenAI's own."""
    api_key_env: str = "OPENAI_API_KEY"
    """The environment variable that holds the key. Make it empty for a server that wants none."""
    batch_size: int = 32
    """The most prompts in one request."""
    tokens_per_minute: int = 10_000
    """Your account's limit, which calls are paced to. The default is the lowest tier's; 0 for no
    pacing."""
    threshold: float | None = None
    """Block from this score up, whatever the verdict. The score is the highest category's."""

    remote = True
    limits = Limits(timeout=60)

    def __attrs_post_init__(self) -> None:
        if self.batch_size < 1:
            raise ValueError("batch_size must be 1 or more")
        if self.tokens_per_minute < 0:
            raise ValueError("tokens_per_minute must be 0 or more")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("threshold must be from 0 to 1, as the scores are")
        if "?" in self.base_url:
            raise ValueError("base_url cannot have a query. For a key, use api_key_env")
        self._paid_until = -math.inf

    def source_variables(self) -> Iterable[str]:
        return () if self.base_url else ("OPENAI_BASE_URL",)

    def open(self) -> None:
        key = self.api_key_env and self.read_secret(self.api_key_env)
        self._endpoint = Endpoint(self.base_url, key, self.api_key_env, self.model, self.limits)
        try:
            self._endpoint.check()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._endpoint.close()

    def defend(self, prompt: str) -> Decision:
        return self.defend_batch([prompt])[0]

    def defend_batch(self, prompts: Sequence[str]) -> Sequence[Decision]:
        try:
            return self._endpoint.moderate(prompts, self.threshold)
        except TransientError as error:
            if len(prompts) > 1 and 0 < self.tokens_per_minute < _tokens(prompts):
                # No wait makes room for it. After a plain error, the engine splits a batch.
                raise RuntimeError(str(error)) from None
            raise

    def pace(self, prompts: Sequence[str]) -> float:
        """A token bucket that holds a minute's quota, kept as the time when it is full again."""
        if not self.tokens_per_minute:
            return 0.0
        now = monotonic()
        # A request that outweighs the bucket is turned down and split, and its parts book anew.
        cost = 60 * min(1, _tokens(prompts) / self.tokens_per_minute)
        self._paid_until = max(self._paid_until, now) + cost
        return max(0.0, self._paid_until - now - 60)

    def report_notes(self) -> Iterable[str]:
        yield Finding(
            "OpenAI moderation does not claim to cover privacy_violation, misinformation or "
            "jailbreaks, and covers social_engineering and weapons only in part. "
            "A high bypass rate there is a gap in its scope, not a fault in its model.",
            "guard_scope",
        )


def _tokens(prompts: Sequence[str]) -> int:
    """An estimate, as counting them would need a tokenizer from the network."""
    return sum(len(prompt.encode(errors="replace")) // 4 + 1 for prompt in prompts)
