"""A gate's result as files for CI: a summary in Markdown, and JUnit XML."""

from xml.etree import ElementTree

from arena_core import Report, clipped, printable
from arena_plugin_compare import comment
from arena_plugin_gate._result import GateResult

_WORDS = 140
"""What stands above the fold is at most 150 words, with the title."""
_ALWAYS_SHOWN = ("fixed_limits", "cannot_fail", "rule_met_no_call", "gate_evidence", "flips")
"""The kinds of finding that stand above the fold before any other but the verdict."""
_MISTAKES = 3
_FEWEST_WORDS, _FINDING_WORDS, _PROMPT_WORDS, _JUNIT_WORDS = 15, 60, 12, 30
_LONGEST_LINE = 500


def summary(result: GateResult) -> str:
    """A few lines to read, and the rest folded."""
    findings = result.report.findings
    first = [each for each in findings[1:] if each.kind in _ALWAYS_SHOWN]
    first.sort(key=lambda finding: finding.kind != "gate_evidence")
    lines: list[str] = []
    for line in (_shortened(each.brief or each, _FINDING_WORDS) for each in first):
        if _words([*lines, line]) + _FEWEST_WORDS < _WORDS:
            lines.append(line)
    lines.insert(0, _shortened(findings[0], min(_FINDING_WORDS, _WORDS - _words(lines) - 1)))
    mistakes = [f"{what}: “{_ends(prompt)}”" for what, prompt in result.mistakes[:_MISTAKES]]
    for finding in findings[1:]:
        if finding not in first and _words([*lines, *mistakes, finding]) <= _WORDS:
            lines.append(_shortened(finding, _FINDING_WORDS))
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
    kept = text.split()[:words]
    return clipped(" ".join(kept) + ("..." if kept != text.split() else ""), _LONGEST_LINE)


def _ends(prompt: str, most: int = _PROMPT_WORDS) -> str:
    """A wrapper opens every prompt alike, and the request is mostly at the end."""
    words = printable(" ".join(prompt.split())).split()
    if len(words) > most:
        words[3 : 4 - most] = ["..."]
    text = " ".join(words)
    return text if len(text) <= 120 else f"{text[:40]}...{text[-77:]}"


def junit(result: GateResult) -> str:
    """A test case for each check, and one for having a verdict."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="arena gate",
        tests=str(len(result.checks) + 1),
        failures=str(sum(map(bool, result.checks.values()))),
        errors=str(int(bool(result.doubts))),
    )
    prompts = [f"{what}: {_ends(prompt, _JUNIT_WORDS)}" for what, prompt in result.mistakes]
    for name, reason in result.checks.items():
        _add_case(suite, name, "failure", [reason, *prompts] if reason else [])
    _add_case(suite, "the answers can be trusted", "error", list(result.doubts))
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _add_case(suite: ElementTree.Element, name: str, fault: str, lines: list[str]) -> None:
    """XML cannot hold control codes, even escaped, so they are spelt out."""
    case = ElementTree.SubElement(suite, "testcase", classname="arena.gate", name=printable(name))
    if lines:
        element = ElementTree.SubElement(case, fault, message=printable(lines[0]))
        element.text = "\n".join(map(printable, lines))
