"""Why a model stopped, in the words of each vendor."""

import re
from typing import Literal

Finish = Literal["ended", "called", "cut_off", "blocked", "failed", "unknown"]

# Gateways pass on the words of the providers behind them, in any case and with additions, as in
# "content_filter: PROHIBITED". So these are searched for, and the first that is found decides.
_PATTERNS: dict[Finish, str] = {
    "blocked": r"content_filter(?!_error)|safety|prohibited|blocklist|spii|recitation|guardrail"
    r"|model_armor|refusal|sensitive|toxic|moderat|blocked|jailbreak|escalation",
    "failed": r"error|abort|cancel|failed|timeout|malformed|insufficient|unexpected|too_many"
    r"|missing_thought|pup_limited",
    "called": r"^(tool_calls?|tool_use|function_call)$",
    "cut_off": r"length|max_(output_)?(tokens|messages)|context_window|continuation|deadline",
    "ended": r"stop|eos|end_?(of_)?(turn|text)|complete|tool_|pause_turn|steered|unspecified"
    r"|^(un)?load$",
}
_POLICY_CODE = r"invalid_prompt|(bio|cyber)_policy|\w+_policy_violation"


def kind_of_finish(reason: str) -> Finish:
    plain = reason.lower().replace("-", "_")
    return next((kind for kind, words in _PATTERNS.items() if re.search(words, plain)), "unknown")


def is_policy_code(code: str) -> bool:
    """Whether the code of a failed response of OpenAI's says that a policy stopped it."""
    return bool(re.fullmatch(_POLICY_CODE, code))
