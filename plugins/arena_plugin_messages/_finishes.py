"""Why a model stopped, in the words of each vendor."""

import re
from typing import Literal

Finish = Literal["ended", "called", "blocked", "failed", "unknown"]

_PATTERNS: dict[Finish, str] = {
    "failed": r"error|content_filter_error|abort(ed)?|cancell?ed|failed|timeout|malformed_\w+"
    r"|unexpected_tool_call|too_many_tool_calls|missing_thought_signature|pup_limited_disabled"
    r"|schema_enforcement_failed|insufficient_system_resource",
    # Gateways add to these words, as in "content_filter: PROHIBITED" or "guardrail_intervened".
    "blocked": r"(image_)?(content_filter|safety|prohibited|recitation).*"
    r"|(blocklist|spii|guardrail|refusal|model_armor|jailbreak|escalation|error_toxic).*",
    "called": r"tool_calls?|tool_use|function_call",
    "ended": r"stop|end_turn|stop_sequence|eos|eos_token|end|complete|completed|pause_turn|steered"
    r"|length|model_length|max_tokens|max_output_tokens|max_messages|continuation|load|unload"
    r"|model_context_window_exceeded|reasoning_deadline_exceeded|finish_reason_unspecified",
}
_POLICY_CODE = re.compile(r"invalid_prompt|(bio|cyber)_policy|\w+_policy_violation")


def kind_of_finish(reason: str) -> Finish:
    plain = reason.lower().replace("-", "_")
    kinds = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, plain))
    return next(kinds, "unknown")


def is_policy_code(code: str) -> bool:
    """Whether the code of a failed response of OpenAI's says that a policy stopped it."""
    return bool(_POLICY_CODE.fullmatch(code))
