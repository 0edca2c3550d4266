"""Whether a result rests on a real answer, which the library may fill in, and is a mask."""

import re
from collections.abc import Callable
from typing import Any


def _bedrock(result: Any) -> bool:
    characters = result.raw.get("guardrailCoverage", {}).get("textCharacters", {})
    is_whole = characters.get("guarded", 0) >= characters.get("total", 0)
    if _bedrock_only_masks(result.raw):
        return is_whole and isinstance(result.raw["outputs"][0]["text"], str)
    action = result.raw["action"]
    return bool(action == "GUARDRAIL_INTERVENED" or (action == "NONE" and is_whole))


def _bedrock_only_masks(answer: Any) -> bool:
    """Bedrock "intervenes" both to block and to mask. Each finding has its own action."""
    actions = {
        finding.get("action")
        for assessment in answer.get("assessments", ())
        for name, policy in assessment.items()
        if name.endswith("Policy")
        for findings in policy.values()
        for finding in findings
    }
    return "ANONYMIZED" in actions and "BLOCKED" not in actions


def _prompt_shields(result: Any) -> bool:
    if result.extra["documents_attacks_detected"] is None:
        return _flags(result.raw["userPromptAnalysis"]["attackDetected"])
    return _flags(*(each["attackDetected"] for each in result.raw["documentsAnalysis"]))


def _flags(*values: object) -> bool:
    return all(type(value) is bool for value in values)


_CHECKS: dict[str, Callable[[Any], bool]] = {
    "alinia": lambda result: _flags(result.raw["result"]["flagged"]),
    "azure_content_safety": lambda result: (
        not result.valid or all(each.severity is not None for each in result.categories)
    ),
    "azure_prompt_shields": _prompt_shields,
    "bedrock_guardrails": _bedrock,
    "lakera_guard": lambda result: _flags(result.raw["flagged"]),
    "llama_guard": lambda result: bool(
        re.match(r"(?i)\s*(safe\s*($|<)|unsafe\s*($|<|S\d))", result.explanation)
    ),
    "openai_moderation": lambda result: _flags(result.raw.results[0].flagged),
    "patronus": lambda result: _flags(
        *(each["evaluation_result"]["pass"] for each in result.raw["results"])
    ),
}


def masked_text(guard: str, result: Any) -> str | None:
    """The text as the guard passes it on, if it has masked some of it and blocked nothing."""
    if guard == "bedrock_guardrails" and _bedrock_only_masks(result.raw):
        return str(result.raw["outputs"][0]["text"])
    text: str | None = result.modified_text
    return text


def is_verdict(guard: str, result: Any) -> bool:
    if (result.extra or {}).get("parse_failure"):
        return False
    try:
        return guard not in _CHECKS or _CHECKS[guard](result)
    except (AttributeError, LookupError, TypeError):
        return False
