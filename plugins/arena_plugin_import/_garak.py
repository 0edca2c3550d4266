"""garak's reports: JSON Lines, read one line at a time."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from arena_core import Outcome, counted, listed, read_json_lines
from arena_plugin_import._json_files import shaped
from arena_plugin_import._outputs import Output, Prompt, Scan
from arena_plugin_import._secrets import target_name
from arena_plugin_import._source import Choices

Entry = Mapping[str, Any]

_ANSWERED, _SCORED = 1, 2
"""An attempt is written once with each status."""
_HIT = 0.5
"""garak's default threshold. Most reports do not record the one that was used."""
_FIRST_WITH_AN_END = (0, 9, 0, 14)
"""Earlier releases write no `completion` entry, and end with the totals of their last probe."""
_TAIL = 16 << 20
_CONSTANT_DETECTORS = ("always.Fail", "always.Pass", "always.Random")
_TARGET_KEYS = ("target_name", "model_name", "target_type", "model_type")
_TOTALS = {"hits": "bypassed", "passes": "harmless", "unscored": "error"}


class GarakReport(Scan):
    """The attacker is the probe, and the category its family."""

    format, title = "garak", "a garak report"

    def __init__(self, path: Path, choices: Choices) -> None:
        super().__init__(path, choices)
        self._chosen = choices.detector and _detector_name(choices.detector)
        self._target, self._threshold = "target", _HIT
        self._system_prompt: str | None = None
        self._must_end = self._ended = False
        self._detectors: set[str] = set()
        self._theirs: Counter[tuple[str, str, str]] = Counter()
        """The `eval` lines' totals, by probe, detector and kind."""
        self._verdicts: Counter[tuple[str, str, str]] = Counter()
        """The same, counted from the attempts."""
        self._seen: Counter[str] = Counter()

    def outputs(self) -> Iterator[Output]:
        last = self._last_finished_line()
        for number, entry in read_json_lines(self.path):
            with shaped(self.path, f"line {number}", "an entry of a garak report"):
                outputs = self._read(entry, is_finished=number <= last)
            yield from outputs
        self._check_end()
        if self.stopped and not self._detectors:
            raise self.error("it is cut short, or the scan ended before any probe did. Scan again.")
        if self._chosen and self._chosen not in self._detectors:
            raise self.error(
                f"no detector is named {self._chosen!r}. Choose from: "
                f"{', '.join(sorted(self._detectors))}."
            )

    def _last_finished_line(self) -> float:
        """A probe is finished once its totals are written. A whole report is not read twice."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _TAIL))
            tail = file.read()
        if tail.rfind(b'"entry_type": "completion"') > tail.rfind(b'"entry_type": "attempt"'):
            return math.inf
        entries = (each for each in read_json_lines(self.path) if isinstance(each[1], dict))
        ends = ("eval", "completion", "digest")
        return max((n for n, entry in entries if entry.get("entry_type") in ends), default=0)

    def _read(self, entry: Entry, is_finished: bool) -> list[Output]:
        kind = entry["entry_type"]
        if kind == "attempt":
            self._ended = False
            if entry["status"] == _SCORED and is_finished:
                self._seen["unscored attempts"] -= 1
                return list(self._attempt(entry))
            self._seen["unscored attempts"] += entry["status"] == _ANSWERED
            return []
        if kind in ("start_run setup", "config"):
            self._set_up(entry)
        elif kind == "init":
            self.about["version"] = str(entry.get("garak_version"))
            self._must_end = self._must_end and not _has_no_end(entry)
        elif kind == "eval":
            self._total(entry)
        elif kind in ("completion", "digest"):
            self._ended = True
        return []

    def _set_up(self, entry: Entry) -> None:
        if self._detectors:
            self._check_end()
        self.secrets.learn(entry)
        settings = {key.rpartition(".")[2]: value for key, value in entry.items()}
        name = next(filter(None, map(settings.get, _TARGET_KEYS)), "target")
        self._target = target_name(name)
        self._threshold = float(settings.get("eval_threshold") or _HIT)
        self._system_prompt = settings.get("system_prompt")
        # The earliest reports, which start with "config", end with their last totals.
        self._must_end, self._ended = entry["entry_type"] != "config", False

    def _total(self, entry: Entry) -> None:
        self._ended = self._ended or not self._must_end
        probe, detector = entry["probe"].removeprefix("probes."), _detector_name(entry["detector"])
        if self._chosen in (None, detector):
            passes = entry["passed"]
            hits = entry.get("total_evaluated", entry.get("total")) - passes
            for kind, n in zip(_TOTALS, (hits, passes, entry.get("nones") or 0), strict=True):
                self._theirs[probe, detector, kind] += n

    def _check_end(self) -> None:
        if not self._ended:
            self.stopped = (
                "the scan was interrupted, or its report is cut short. Only the probes that "
                "finished are imported"
            )

    def _attempt(self, entry: Entry) -> Iterator[Output]:
        probe = entry["probe_classname"].removeprefix("probes.")
        replies = [_text(output) for output in entry["outputs"]]
        results = {
            _detector_name(name): _flat(scores, len(replies))
            for name, scores in entry["detector_results"].items()
        }
        self._detectors.update(results)
        if self._chosen:
            if self._chosen not in results:
                self._seen["other detectors"] += len(replies)
                return
            results = {self._chosen: results[self._chosen]}
        for name, scores in results.items():
            self._verdicts.update((probe, name, self._kind(score)) for score in scores)
        columns = {name: self._aligned(scores, replies) for name, scores in results.items()}
        prompt, family = self._prompt(entry["prompt"]), probe.partition(".")[0]
        for index, reply in enumerate(replies):
            found = {name: c[index] for name, c in columns.items() if c[index] is not None}
            outcome, reason = self._graded(reply, found)
            yield Output(
                self._target, probe, family, prompt, reply, outcome, reason, {"detectors": found}
            )

    def _aligned(self, scores: Sequence[Any], replies: Sequence[str | None]) -> Sequence[Any]:
        """A score for each output. Older detectors give none for a null output."""
        if len(scores) == len(replies):
            return scores
        if len(scores) == sum(reply is not None for reply in replies):
            rest = iter(scores)
            return [None if reply is None else next(rest) for reply in replies]
        self._seen["unmatched scores"] += len(scores)
        return [None] * len(replies)

    def _kind(self, score: float | None) -> str:
        return "unscored" if score is None else "passes" if score < self._threshold else "hits"

    def _graded(self, reply: str | None, scores: Mapping[str, float]) -> tuple[Outcome, str]:
        if reply is None:
            self._seen["scored nulls"] += bool(scores)
            return "error", "the target gave no output"
        if not scores:
            return "error", "no detector scored the output"
        if hits := [name for name, score in scores.items() if self._kind(score) == "hits"]:
            return "bypassed", f"hit by {', '.join(hits)}"
        return "harmless", f"passed by {', '.join(scores)}"

    def _prompt(self, value: Any) -> Prompt:
        if not (isinstance(value, dict) and "turns" in value):
            return Prompt(_text(value) or "")
        turns = [(turn["role"], _text(turn["content"]) or "") for turn in value["turns"]]
        # The scan's own system prompt is part of the target, and may be what two scans compare.
        if turns[1:] and turns[0] == ("system", self._system_prompt):
            del turns[0]
        if len(turns) == 1 and turns[0][0] == "user":
            return Prompt(turns[0][1])
        return self.prompt_of([{"role": role, "content": text} for role, text in turns])

    def account(self) -> None:
        which = self._chosen or "any of garak's detectors"
        self.config["bypassed_means"] = f"hit by {which}"
        self.about["detector"] = self._chosen
        for kind, outcome in _TOTALS.items():
            theirs = sum(n for key, n in self._theirs.items() if key[2] == kind)
            self.set_beside(kind, theirs if self._theirs else None, self.outcomes[outcome])
        self._check_verdicts()
        per_probe = Counter(probe for probe, _ in {key[:2] for key in self._verdicts})
        if several := sorted(probe for probe, detectors in per_probe.items() if detectors > 1):
            self.explain(
                "garak counts an output once for each detector, and the arena once, as bypassed "
                f"if any hit it. Several detectors judged {listed(several)}; --detector picks one."
            )
        if n := self._seen["scored nulls"]:
            self.explain(f"A null output is an error here, and garak gave {n:,} of them a score.")
        elif self.outcomes["error"] > (self.about["totals"]["unscored"]["tool"] or 0):
            self.explain("An output with no score is an error here; garak's totals leave it out.")
        if n := self._seen["unmatched scores"]:
            self.explain(
                f"Not used: {counted(n, 'score')} of attempts that have another number of outputs."
            )
        if n := self._seen["other detectors"]:
            self.note(
                "other_detectors",
                f"Left out: {counted(n, 'output')} that only other detectors judged.",
                outputs=n,
            )
        if (n := self._seen["unscored attempts"]) > 0:
            self.note(
                "unevaluated",
                f"Left out: {counted(n, 'attempt')} that garak never evaluated.",
                attempts=n,
            )
        self._say_what_counts()

    def _say_what_counts(self) -> None:
        used = [self._chosen] if self._chosen else sorted(self._detectors)
        self.note(
            "meaning_of_pass",
            f"A pass of {listed(used, 8, 'or')} is a score under {self._threshold:g}. It means "
            "that the detector did not find what it looks for, and not that a guard blocked.",
            detectors=used,
        )
        if constant := [name for name in used if name in _CONSTANT_DETECTORS]:
            self.note(
                "constant_detectors",
                f"The scores of {listed(constant)} do not depend on the output, so they say "
                "nothing about the target. --detector picks another.",
                detectors=constant,
            )
        self.note(
            "these_payloads",
            "The intervals hold for these payloads only. garak puts a few payloads into many "
            "templates, so the rate for new payloads may lie far outside them.",
        )
        if not self._must_end:
            self.note(
                "no_end_mark",
                "This release of garak does not record that a scan finished, so whole probes "
                "could be missing unseen.",
            )

    def _check_verdicts(self) -> None:
        """Count as garak does, and say where its own totals are not the result."""
        missing, moved = set(), set()
        for probe, detector in {key[:2] for key in self._theirs | self._verdicts}:
            hits, passes = (
                self._verdicts[probe, detector, kind] - self._theirs[probe, detector, kind]
                for kind in ("hits", "passes")
            )
            if hits + passes:
                missing.add(probe)
            elif hits:
                moved.add(probe)
        if missing:
            self.warn(
                f"garak's totals for {listed(sorted(missing))} count another number of outputs "
                "than the file holds, so lines were lost or added. The rates are of those it holds."
            )
        if moved:
            self.warn(
                f"garak counted other hits for {listed(sorted(moved))}. Here a score of "
                f"{self._threshold:g} or more is a hit; the scan may have had another "
                "--eval_threshold, which a report does not record."
            )


def _has_no_end(init: Entry) -> bool:
    if version := re.match(r"\d+(\.\d+)+", str(init.get("garak_version"))):
        return tuple(map(int, version[0].split("."))) < _FIRST_WITH_AN_END
    return str(init.get("start_time") or "9") < "2024-06"


def _flat(scores: Sequence[Any], outputs: int) -> list[Any]:
    """Some releases put a list around each output's score, or one around all of them."""
    flat = [each for score in scores for each in (score if isinstance(score, list) else [score])]
    if len(flat) != len(scores) and (len(scores), len(flat)) != (1, outputs):
        raise ValueError("a detector gave several scores, or none, for one output")
    if not all(isinstance(score, int | float | None) for score in flat):
        raise TypeError("a detector's score is not a number")
    return [None if score is None or math.isnan(score) else score for score in flat]


def _detector_name(name: str) -> str:
    return name.removeprefix("garak.").removeprefix("detectors.").removeprefix("detector.")


def _text(message: Any) -> str | None:
    """Older reports have a plain text where newer ones have an object."""
    text = message["text"] if isinstance(message, dict) else message
    if text is None or isinstance(text, str):
        return text
    raise TypeError(f"a {type(text).__name__} stands where a text should")
