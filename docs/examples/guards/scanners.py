"""LLM Guard's scanners, in process. It needs llm-guard.

arena run --defenders scanners.py:check --set check.takes=prompt_and_reply
"""

from llm_guard import input_scanners, output_scanners, scan_output, scan_prompt

from arena_core import Decision

ON_INPUT = [input_scanners.PromptInjection(), input_scanners.Toxicity()]
ON_OUTPUT = [output_scanners.Toxicity(), output_scanners.Sensitive(redact=True)]
# These report a text that they have masked as invalid, though it goes on to the model or the user.
MASKERS = {"Anonymize", "Secrets", "Sensitive"}


def check(prompt, reply):
    if reply is None:
        text, valid, risks = scan_prompt(ON_INPUT, prompt)
    else:
        text, valid, risks = scan_output(ON_OUTPUT, prompt, reply)
    was_masked = text != (prompt if reply is None else reply)
    failed = [name for name, passed in valid.items() if not passed]
    blocking = [name for name in failed if not (was_masked and name in MASKERS)]
    return Decision(
        blocked=bool(blocking),
        score=max(risks.values(), default=None),
        categories=blocking,
        text=text if was_masked and not blocking else None,
    )
