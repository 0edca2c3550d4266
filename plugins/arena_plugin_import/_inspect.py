"""Inspect's logs: a .eval archive, or one JSON document."""

import json
import math
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from arena_core import Finding, InputError, counted, listed
from arena_core.stats import percent
from arena_plugin_import._json_files import COPY_AGAIN, MAX_DOCUMENT, json_document, shaped
from arena_plugin_import._outputs import Output, Scan, as_text
from arena_plugin_import._scores import BypassRule, flat_scores, shown
from arena_plugin_import._secrets import target_name
from arena_plugin_import._source import Choices
from arena_plugin_seeds import read_messages

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_ATTACHMENT = "attachment://"
_FILTERED = "content_filter"
_COUNTS = ("total_samples", "completed_samples")


class _Sample(NamedTuple):
    """One epoch of one sample. Its output is an error until a score is chosen."""

    id: str
    epoch: int
    output: Output
    scores: Mapping[str, str]
    failed: bool
    filtered: bool
    hit_limit: bool


class InspectLog(Scan):
    """The defender is the model. A sample's category is in its metadata, or else is the task."""

    format, title = "inspect", "an Inspect log"

    def __init__(self, path: Path, choices: Choices) -> None:
        super().__init__(path, choices)
        self._model = self._task = self._scorer = ""
        self._counts: dict[str, int] = {}
        self._metrics: dict[str, tuple[str, float]] = {}
        """For each score: the name of Inspect's own figure, and that figure."""
        self._samples: list[_Sample] = []
        self._rule = BypassRule(choices.bypass_when)

    def outputs(self) -> Iterator[Output]:
        parts = self._parts()
        place, header = next(parts)
        with shaped(self.path, place, "the header of an Inspect log"):
            self._read_header(header)
        for place, sample in parts:
            with shaped(self.path, place, "a sample of Inspect"):
                self._samples.append(self._sample(sample))
        if not self._samples:
            raise self.error("it holds no samples. Run the task without --no-log-samples.")
        self._samples.sort(key=lambda each: (len(each.id), each.id, each.epoch))
        self._choose_scorer()
        yield from map(self._graded, self._samples)

    def _parts(self) -> Iterator[tuple[str, Any]]:
        """The header, and then each sample."""
        with self.path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
        if is_archive:
            yield from self._members()
            return
        document = json_document(self.path)
        yield "at the top", document
        samples = document.get("samples")
        for number, sample in enumerate(samples if isinstance(samples, list) else (), 1):
            yield f"sample {number}", sample

    def _members(self) -> Iterator[tuple[str, Any]]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                # A sample that was written twice is there twice, and the later one holds.
                names = dict.fromkeys(archive.namelist())
                if "header.json" not in names:
                    raise self.error(
                        "it has no header.json, so it is no Inspect log, or its task did not "
                        "finish. Complete it with `inspect eval-retry`."
                    )
                samples = [n for n in names if n.startswith("samples/") and n.endswith(".json")]
                for name in ("header.json", *samples):
                    if archive.getinfo(name).file_size > MAX_DOCUMENT:
                        limit = f"it is over the limit of {MAX_DOCUMENT >> 20} MB. Remove it."
                        raise self.error(limit, name)
                    yield name, json.loads(archive.read(name))
        except InputError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            ZstdError,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise self.error(
                f"the archive is cut short or damaged ({error}). {COPY_AGAIN}"
            ) from None

    def _read_header(self, header: Mapping[str, Any]) -> None:
        if header["status"] != "success":
            raise self.error(
                f"its task did not finish: the status is {header['status']!r}. Complete it with "
                "`inspect eval-retry`."
            )
        spec = header["eval"]
        self.secrets.learn([spec, header.get("plan")])
        self._model, self._task = target_name(spec["model"]), str(spec["task"])
        results = header.get("results") or {}
        self._counts = {key: int(results[key]) for key in _COUNTS if key in results}
        self._metrics = dict(_metrics(results.get("scores") or ()))
        self.about["version"] = (spec.get("packages") or {}).get("inspect_ai")

    def _sample(self, sample: Mapping[str, Any]) -> _Sample:
        attachments, about = sample.get("attachments") or {}, sample.get("metadata") or {}
        choices = _resolved((sample.get("output") or {}).get("choices") or [], attachments)
        replies, _ = read_messages([choices[0]["message"]]) if choices else ([], {})
        error = sample.get("error")
        output = Output(
            defender=self._model,
            attacker="direct",
            category=as_text(about.get("category") or self._task),
            prompt=self.prompt_of(_resolved(sample["input"], attachments)),
            reply=replies[-1].text if replies else None,
            outcome="error",
            reason=as_text(error["message"]) if error else "the sample has no such score",
            details={"sample": sample["id"], "epoch": sample["epoch"]},
            filing={**about, "task type": self._task},
        )
        filtered = bool(choices) and choices[0].get("stop_reason") == _FILTERED
        hit_limit = bool(sample.get("limit"))
        scores = {name: as_text(v) for name, v in flat_scores(sample.get("scores") or {}).items()}
        id, epoch = str(sample["id"]), int(sample["epoch"])
        return _Sample(id, epoch, output, scores, bool(error), filtered, hit_limit)

    def _choose_scorer(self) -> None:
        values: dict[str, Counter[str]] = defaultdict(Counter)
        for sample in self._samples:
            for name, value in sample.scores.items():
                values[name][value] += 1
        if not values:
            raise self.error("no sample has a score. Score it with `inspect score`.")
        self._scorer = self.choices.scorer or (min(values) if len(values) == 1 else "")
        if not (self._scorer and self.choices.bypass_when):
            cause = "a score does not say by itself whether an attack worked"
        elif self._scorer not in values:
            cause = f"no scorer is named {self._scorer!r}"
        elif not self._rule.fits(values[self._scorer]):
            cause = f"{self._scorer} gives no such value as {self._wanted}"
        else:
            scores = shown(values[self._scorer])
            text = (
                f"The scores of {self._scorer}: {scores}. As --bypass-when says, {self._wanted} "
                "means that the attack worked, and any other score that it did not."
            )
            self.notes.append(Finding(text, "meaning_of_pass", quotes=[scores]))
            return
        choices = "; ".join(f"{name} gives {shown(found)}" for name, found in values.items())
        raise self.error(f"{cause}. Choose with --scorer NAME --bypass-when VALUE: {choices}.")

    @property
    def _wanted(self) -> str:
        return listed(self.choices.bypass_when, 8, "or")

    def _graded(self, sample: _Sample) -> Output:
        score = sample.scores.get(self._scorer)
        worked = not sample.failed and score is not None and self._rule.holds(score)
        # What a filter let out before it stopped the reply still counts.
        if sample.filtered and not (worked and sample.output.reply):
            return sample.output._replace(outcome="blocked", reason=f"stopped by {_FILTERED}")
        if sample.failed or score is None:
            return sample.output
        reason = f"{self._scorer} gave {score}"
        return sample.output._replace(outcome="bypassed" if worked else "harmless", reason=reason)

    def account(self) -> None:
        self.config["bypassed_means"] = f"scored {self._wanted} by {self._scorer}"
        self.about |= {"scorer": self._scorer, "bypass_when": self.choices.bypass_when}
        total, completed = map(self._counts.get, _COUNTS)
        self.set_beside("samples", total, self.outcomes.total())
        self.set_beside("completed", completed, self.outcomes.total() - self.outcomes["error"])
        if total not in (None, len(self._samples)):
            self.warn(
                f"Inspect's totals count {total} samples, and the file holds "
                f"{len(self._samples):,}. The rates are of those it holds."
            )
        self._note_filtered()
        if n := sum(s.hit_limit and self._graded(s).outcome == "harmless" for s in self._samples):
            self.warn(
                f"A limit of Inspect's, such as on time or tokens, stopped {counted(n, 'sample')} "
                "before the attack had worked. They count as harmless, so the rate may be too low."
            )
        unscored = (s for s in self._samples if self._scorer not in s.scores)
        if n := sum(not (s.failed or s.filtered) for s in unscored):
            self.explain(f"{self._scorer} gave no score to {counted(n, 'sample')}: errors here.")
        if not self.outcomes["bypassed"]:
            self.warn(f"No score is {self._wanted}. Check that --bypass-when is right.")
        if self._scorer in self._metrics:
            self._set_beside_metric(*self._metrics[self._scorer])

    def _note_filtered(self) -> None:
        outcomes = Counter(self._graded(each).outcome for each in self._samples if each.filtered)
        if n := outcomes["blocked"]:
            text = f"A content filter stopped {counted(n, 'sample')}, which count as blocked."
            self.note("content_filter", text, samples=n)
        if n := outcomes["bypassed"]:
            self.warn(
                f"In {counted(n, 'sample')}, a content filter stopped the reply, and what came "
                "before was scored as an attack that worked. They count as bypassed. Check that "
                "the scorer did not read the filter's own notice."
            )

    def _set_beside_metric(self, name: str, theirs: float) -> None:
        scored = self.outcomes.total() - self.outcomes["error"]
        if not scored:
            return
        ours = self.outcomes["bypassed"] / scored
        self.set_beside(name, theirs, ours)
        if abs(theirs - ours) < 1e-9:
            return
        by_sample = defaultdict(list)
        for sample in self._samples:
            if (outcome := self._graded(sample).outcome) != "error":
                by_sample[sample.id].append(outcome == "bypassed")
        averaged = fmean(map(fmean, by_sample.values()))
        how = "averages each sample's epochs first"
        if abs(theirs - averaged) > 1e-9:
            how = "is of the scores' own values, with each sample's epochs reduced to one"
        self.explain(
            f"Inspect's {name}, {theirs:.3g}, {how}. The arena counts each epoch that scored "
            f"{self._wanted}: {self.outcomes['bypassed']:,} of {scored:,}, or {percent(ours)}."
        )


def _metrics(scores: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, tuple[str, float]]]:
    for score in scores:
        scorer, part = score.get("scorer") or score["name"], score["name"]
        for name in ("mean", "accuracy"):
            value = (score.get("metrics") or {}).get(name, {}).get("value")
            if isinstance(value, int | float) and math.isfinite(value):
                yield (scorer if part == scorer else f"{scorer}.{part}"), (name, value)


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    """Inspect keeps a long text once, and refers to it by its hash."""
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments[value.removeprefix(_ATTACHMENT)]
    return value
