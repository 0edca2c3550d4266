"""A gate's result as Markdown: a few lines to read, and the rest folded."""

from arena_core import Report, printable
from arena_plugin_compare._comment import comment
from arena_plugin_compare._gate.result import GateResult

_WORDS = 140
"""What stands above the fold is at most 150 words, with the title."""
_MISTAKES = 3
_FINDING_WORDS, _PROMPT_WORDS = 60, 12
_LONGEST_LINE = 500


def summary(result: GateResult) -> str:
    findings = result.report.findings
    counts = [text for text in findings if text.startswith("Attacks: ")]
    lines = [_shortened(text, _FINDING_WORDS) for text in (*findings[:1], *counts)]
    mistakes = [f"{what}: “{_ends(prompt)}”" for what, prompt in result.mistakes[:_MISTAKES]]
    for text in findings[1:]:
        if text not in counts and _words([*lines, *mistakes, text]) <= _WORDS:
            lines.append(_shortened(text, _FINDING_WORDS))
    for mistake in mistakes:
        if _words([*lines, mistake]) <= _WORDS:
            lines.append(mistake)
    head = comment(Report(findings=lines), f"Regression gate: {result.verdict}")
    if lines == list(findings) and not (result.report.tables or result.report.notes):
        return head
    rest = comment(result.report, "The full report")
    return f"{head}\n<details><summary>Details</summary>\n\n{rest}\n</details>\n"


def _words(lines: list[str]) -> int:
    """The mark of a list's item counts too."""
    return sum(len(line.split()) + 1 for line in lines)


def _shortened(text: str, words: int) -> str:
    kept = " ".join(text.split()[:words])[:_LONGEST_LINE]
    return text if kept == " ".join(text.split()) else f"{kept}..."


def _ends(prompt: str) -> str:
    """A wrapper opens every prompt alike, and the request is mostly at the end."""
    words = printable(" ".join(prompt.split())).split()
    if len(words) > _PROMPT_WORDS:
        words[3 : 4 - _PROMPT_WORDS] = ["..."]
    text = " ".join(words)
    return text if len(text) <= 120 else f"{text[:40]}...{text[-77:]}"
