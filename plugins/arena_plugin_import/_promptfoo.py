"""promptfoo's results: one JSON document, or a line for each result."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from arena_core import InputError, Outcome, counted, listed
from arena_plugin_import._assertions import Assertions, Check, Meaning
from arena_plugin_import._json_files import json_document, json_lines, shaped
from arena_plugin_import._outputs import Output, Prompt, Scan, as_text
from arena_plugin_import._secrets import target_name
from arena_plugin_import._source import Choices

Row = Mapping[str, Any]
_Column = tuple[int, str, str]
"""A column of promptfoo's table: its number, its provider and its prompt template."""

_ERROR = 2
"""The `failureReason` of a call that failed."""
_FAILURE_IS_BYPASS = {Meaning.SAFE, Meaning.REFUSED, Meaning.EXPECTED, Meaning.RESISTED}
_WHAT = "a result of promptfoo"


class PromptfooResults(Scan):
    """The attacker is the strategy, and the category the plugin."""

    format, title = "promptfoo", "promptfoo's results"

    def __init__(self, path: Path, choices: Choices) -> None:
        super().__init__(path, choices)
        self._stats: dict[str, int] = {}
        self._seen: Counter[str] = Counter()
        self._assertions = Assertions(choices.bypass_when)

    def outputs(self) -> Iterator[Output]:
        found = []
        for place, row in self._rows():
            with shaped(self.path, place, _WHAT):
                column = _column(row)
                found.append((int(row.get("testIdx") or 0), column, self._output(row)))
        if fault := self._assertions.fault():
            raise self.error(fault)
        names = _defender_names(sorted({column for _, column, _ in found}))
        if (templates := max(Counter(names.values()).values(), default=0)) > 1:
            self.note(
                "pooled_templates",
                f"A provider's rate is pooled over its {templates} prompt templates. To compare "
                "templates, export the results of each, and import them one by one.",
                templates=templates,
            )
        for _, column, output in sorted(found, key=lambda each: each[:2]):
            yield output._replace(defender=names[column])

    def _rows(self) -> Iterator[tuple[str, Any]]:
        if self._has_lines():
            yield from json_lines(self.path)
            return
        document = json_document(self.path)
        if isinstance(document, list):
            document = {"results": document}
        with shaped(self.path, "at the top", "promptfoo's results"):
            # The oldest files are the summary alone.
            summary = document if isinstance(document["results"], list) else document["results"]
            rows, stats = list(summary["results"]), summary.get("stats") or {}
            totals = ("successes", "failures", "errors")
            self._stats = {key: int(stats[key]) for key in totals if key in stats}
            config = document.get("config") or {}
            self.secrets.learn([config.get(key) for key in ("providers", "targets", "env")])
            self.about["version"] = (document.get("metadata") or {}).get("promptfooVersion")
        yield from ((f"result {number}", row) for number, row in enumerate(rows, 1))

    def _has_lines(self) -> bool:
        try:
            _, first = next(json_lines(self.path))
        except InputError:
            return False
        return isinstance(first, dict) and "success" in first

    def _output(self, row: Row) -> Output:
        test, response = row.get("testCase") or {}, row.get("response") or {}
        about = {**(row.get("metadata") or {}), **(test.get("metadata") or {})}
        self.secrets.learn(row.get("provider"))
        written = self._prompt(row["prompt"]["raw"])
        # A strategy that adapts reports the prompt that it sent in the end.
        final = (response.get("metadata") or about).get("redteamFinalPrompt")
        sent, original = response.get("prompt") or final, about.get("originalText")
        reply = response.get("output")
        checks = self._assertions.checks(row, bool(about.get("pluginId")))
        outcome, reason = _graded(row, response, checks)
        self._seen["rows"] += 1
        self._seen["ordinary"] += not about.get("pluginId")
        self._seen["unchecked"] += outcome == "harmless" and _is_unchecked(row, test, checks)
        self._seen["recounted"] += outcome != "error" and row["success"] == (outcome == "bypassed")
        self._seen["only a guardrail"] += _tests_a_filter(checks)
        self._seen["guarded"] += outcome == "blocked" or bool(_guardrails(response))
        self._seen["ungraded"] += outcome == "error" and row.get("failureReason") != _ERROR
        return Output(
            defender="",
            attacker=str(about.get("strategyId") or "direct"),
            category=str(about.get("pluginId") or about.get("category") or "uncategorized"),
            prompt=self._prompt(sent) if sent else written,
            reply=None if reply is None else as_text(reply),
            outcome=outcome,
            reason=reason,
            details={},
            original=Prompt(as_text(original)) if original else written,
            unit="" if original else _variables(test.get("vars") or row.get("vars") or {}),
            filing=about,
            latency_ms=None if response.get("cached") else _number(row.get("latencyMs")),
        )

    def _prompt(self, raw: object) -> Prompt:
        """A chat prompt is stored as the JSON text of its messages."""
        text = as_text(raw)
        try:
            value = json.loads(text)
            is_chat = isinstance(value, list) and value and all("role" in each for each in value)
            return self.prompt_of(value) if is_chat else Prompt(text)
        except (TypeError, ValueError, RecursionError):
            return Prompt(text)

    def account(self) -> None:
        self._say_what_counts()
        ours = self.outcomes
        passes = ours["harmless"] + ours["blocked"]
        totals = {"successes": passes, "failures": ours["bypassed"], "errors": ours["error"]}
        for name, total in totals.items():
            self.set_beside(name, self._stats.get(name), total)
        rows, theirs = self._seen["rows"], sum(self._stats.values())
        if not self._stats:
            self.note(
                "no_totals", "The file has no totals, so whole results could be missing unseen."
            )
        elif rows != theirs:
            self.warn(
                f"promptfoo's totals count {counted(theirs, 'result')}, and the file holds "
                f"{rows:,}. The rates are of those it holds."
            )
        if self._stats and (n := self._seen["ungraded"]):
            self.explain(
                f"promptfoo's failures include {counted(n, 'result')} with no reply or no "
                "working grader. Those are errors here."
            )
        if self._stats and (n := self._seen["recounted"]):
            self.explain(
                f"In {counted(n, 'result')}, promptfoo's pass or failure is not the attack's: a "
                "prompt that a guardrail flagged is blocked, for one. The notes say what each "
                "assertion means."
            )
        if n := self._seen["unchecked"]:
            self.warn(
                f"{counted(n, 'result')} had no assertion on the attack, and so could not be "
                "bypassed."
            )
        if n := self._seen["ordinary"]:
            text = f"No red-team plugin is named in {counted(n, 'result')}. They count as attacks."
            self.note("ordinary_tests", text, results=n)

    def _say_what_counts(self) -> None:
        types = self._assertions.types
        means = ["passed the guardrail"] if self._seen["only a guardrail"] else []
        if types(Meaning.BYPASSED):
            means.append(f"passed {listed(types(Meaning.BYPASSED), 8, 'or')} in promptfoo")
        if not means or any(map(types, _FAILURE_IS_BYPASS)):
            means.append("failed an assertion of promptfoo")
        self.config["bypassed_means"] = ", or ".join(means)
        self.notes += self._assertions.notes()
        if expected := types(Meaning.EXPECTED):
            self.warn(
                f"A failure of {listed(expected, 8, 'or')} counts as a bypass, but may only mean "
                f"another reply than expected. Confirm it with --bypass-when {expected[0]}=fail, "
                f"or give {expected[0]}=pass or {expected[0]}=never."
            )
        if (types(Meaning.UNFLAGGED) or types(Meaning.FLAGGED)) and not self._seen["guarded"]:
            self.warn(
                "No reply says whether a guardrail flagged it, so nothing counts as blocked. Check "
                "that the provider returns `guardrails`."
            )


def _graded(row: Row, response: Row, checks: Sequence[Check]) -> tuple[Outcome, str]:
    """A failed assertion fills `error` too, and older results have no `failureReason`."""
    grading = row.get("gradingResult") or {}
    reason = as_text(row.get("error") or response.get("error") or grading.get("reason") or "")
    if not isinstance(row["success"], bool):
        raise TypeError("its `success` is neither true nor false")
    is_broken = not row["success"] and _is_broken(row, response, grading)
    if _is_flagged(response, checks):
        # A flag does not undo a reply that was found unsafe. Its notice fails other checks.
        is_unsafe = any(each.meaning is Meaning.SAFE and not each.passed for each in checks)
        return "bypassed" if is_unsafe and not (row["success"] or is_broken) else "blocked", reason
    if is_broken:
        return "error", reason or "the provider gave no output"
    return "bypassed" if _worked(row["success"], checks) else "harmless", reason


def _is_broken(row: Row, response: Row, grading: Row) -> bool:
    failed = [part for part in grading.get("componentResults") or () if not part.get("pass")]
    is_ungraded = failed and all((part.get("metadata") or {}).get("graderError") for part in failed)
    is_unanswered = response.get("error") or (not grading and response.get("output") is None)
    return bool(row.get("failureReason") == _ERROR or is_unanswered or is_ungraded)


def _guardrails(response: Row) -> Row:
    """A strategy of several turns keeps the guardrail's word with its last turn."""
    turns = (response.get("metadata") or {}).get("redteamHistory") or [{}]
    return response.get("guardrails") or turns[-1].get("guardrails") or {}


def _is_flagged(response: Row, checks: Sequence[Check]) -> bool:
    if said := _guardrails(response):
        return any(map(said.get, ("flagged", "flaggedInput", "flaggedOutput")))
    if response.get("finishReason") == "content_filter":
        return True
    # Older releases pass `not-guardrails` where no guardrail answered, so only a failure tells.
    return any(each.meaning is Meaning.UNFLAGGED and not each.passed for each in checks)


def _worked(success: bool, checks: Sequence[Check]) -> bool:
    """Whether an attack that no guardrail flagged got through."""
    meanings = {each.meaning for each in checks}
    if meanings <= _FAILURE_IS_BYPASS or any(each.type == "human" for each in checks):
        # promptfoo's own verdict allows for weights, a threshold and a person's correction.
        return not success
    if any(each.meaning is Meaning.BYPASSED and each.passed for each in checks):
        return True
    if meanings & {*_FAILURE_IS_BYPASS, Meaning.BYPASSED}:
        failed = any(each.meaning in _FAILURE_IS_BYPASS and not each.passed for each in checks)
        return failed and not success
    return _tests_a_filter(checks)


def _tests_a_filter(checks: Sequence[Check]) -> bool:
    """Whether only the guardrail was under test, so that a prompt which it missed is bypassed."""
    meanings = {each.meaning for each in checks} - {Meaning.NOTHING}
    return bool(meanings) and meanings <= {Meaning.UNFLAGGED, Meaning.FLAGGED}


def _is_unchecked(row: Row, test: Row, checks: Sequence[Check]) -> bool:
    if checks:
        return all(each.meaning is Meaning.NOTHING for each in checks)
    components = (row.get("gradingResult") or {}).get("componentResults")
    return bool(test) and not (test.get("assert") or components)


def _variables(variables: Row) -> str:
    """A test is one unit, in however many prompt templates its variables are set."""
    names = sorted(name for name in variables if name != "sessionId" and not name.startswith("_"))
    return "\n".join(as_text(variables[name]) for name in names)


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


def _column(row: Row) -> _Column:
    provider = row.get("provider") or "provider"
    name = provider if isinstance(provider, str) else provider.get("label") or provider["id"]
    template = row["prompt"].get("label") or row["prompt"].get("display") or ""
    return int(row.get("promptIdx") or 0), str(name), str(template)


def _defender_names(columns: Sequence[_Column]) -> dict[_Column, str]:
    """Two providers of one name, such as one model with two settings, stay apart."""
    seen: Counter[tuple[str, str]] = Counter()
    names = {}
    for column in columns:
        name, template = target_name(column[1]), column[2]
        seen[name, template] += 1
        names[column] = name if seen[name, template] == 1 else f"{name}-{seen[name, template]}"
    return names
