"""One defender's threshold."""

import math
from typing import Any

import attrs
import numpy

from arena_core import Finding, Run, counted
from arena_plugin_tune._bounds import (
    Scores,
    highest_allowed,
    most_blocked,
    rate_bound,
    seeds_needed,
    threshold_above,
)
from arena_plugin_tune._sample import Mask, Sample, Unit


class NoThreshold(Exception):
    """The run cannot support the promise. The message says why, and `cause` names the reason."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause

    def as_data(self) -> dict[str, Any]:
        """The entry of a defender that cannot be tuned."""
        empty = dict.fromkeys(("threshold", "false_positive_bound", "recall"))
        return {**empty, "reason": str(self), "cause": self.cause}

    def finding(self, opening: str, about: str) -> Finding:
        return Finding(
            f"{opening}: {self}.", "no_threshold", about=about, figures={"cause": self.cause}
        )


class TooFewSeeds(NoThreshold):
    def __init__(self, found: int, needed: int, unit: Unit) -> None:
        super().__init__(
            "too_few_seeds",
            f"the promise needs {needed:,} benign {unit}, played plain, and the run has {found:,}. "
            f"Play more with `arena run --benign {'all' if unit == 'groups' else needed}`, from a "
            "bank that has them, or raise the limit. A check would keep some of them back",
        )
        self.needed = needed

    def as_data(self) -> dict[str, Any]:
        return super().as_data() | {"benign_seeds_needed": self.needed}


@attrs.frozen(eq=False)
class Threshold:
    """Blocking from `value` up has a true false-positive rate of `bound` at most."""

    value: float
    bound: float
    blocks: Mask
    """The sample's rounds that it blocks."""


def fit_threshold(sample: Sample, limit: float) -> Threshold:
    require_scores(sample)
    scores = numpy.where(sample["forced"], math.inf, sample["score"])
    benign = scores[sample.drawn()]
    k = most_blocked(len(benign), limit)
    if k < 0:
        raise TooFewSeeds(len(benign), seeds_needed(limit), sample.unit)
    allowed = highest_allowed(benign, k)
    if allowed == math.inf:
        raise NoThreshold("fixed_blocks", beyond_control(benign, k))
    # A threshold above the top score blocks nothing. The top is 1 on most scales, and otherwise
    # the highest score seen, provided that harmful prompts were played.
    is_top = allowed == 1 == scores[scores < math.inf].max()
    if is_top or (sample["harmful"].any() and allowed == scores.max()):
        raise NoThreshold(
            "top_score",
            f"only blocking nothing keeps the promise, since {(benign == allowed).sum():,} of "
            f"{len(benign):,} benign prompts have its highest score, {allowed:g}",
        )
    value = threshold_above(allowed, sample["score"])
    return Threshold(value, rate_bound(k, len(benign)), scores >= value)


def require_scores(sample: Sample) -> None:
    if sample["error"].all():
        raise NoThreshold("no_answers", "it answered no prompt")
    if not numpy.isfinite(sample["score"]).any():
        raise NoThreshold(
            "no_scores", "it gave no scores. If it is made of guards, play and tune each alone"
        )


def require_plain_filter(run: Run, name: str) -> None:
    """A score can only decide for a guard that either blocks a prompt or passes it on whole."""
    if name in run.observing:
        raise NoThreshold(
            "observed", "its blocks were observed, not scored. Play and tune its guard alone"
        )
    if name in run.replying or any(run.counts("defender", defender=name, reply=..., blocked=False)):
        raise NoThreshold(
            "replies", "it replies, so no score decides what it blocks. Tune its guard alone"
        )
    passed = run.select("prompt", "text", defender=name, text=..., blocked=False)
    if masked := sum(text != prompt for prompt, text in passed):
        raise NoThreshold(
            "masks",
            f"it masked {counted(masked, 'prompt')}, and its scores do not say what it would mask "
            "at another threshold. Play it at each setting, and use `arena compare`",
        )


def require_verdicts_by_score(sample: Sample) -> None:
    """Where the guard applies the threshold itself, some threshold must explain its verdicts."""
    scored = sample.where(numpy.isfinite(sample["score"]) & ~sample["forced"])
    blocked, allowed = scored["score"][scored["blocked"]], scored["score"][~scored["blocked"]]
    if len(blocked) and len(allowed) and blocked.min() < allowed.max():
        raise NoThreshold(
            "verdict_not_by_score",
            f"`blocked` does not follow `score`: it blocked a prompt at {blocked.min():g}, and "
            f"allowed one at {allowed.max():g}. Something else also decides, or the threshold "
            "changed meanwhile, so no threshold can promise a rate. Tune on rounds that the score "
            "alone decided",
        )


def beyond_control(benign: Scores, k: int) -> str:
    return (
        f"{(benign == math.inf).sum():,} of {len(benign):,} benign prompts are errors, or are "
        f"blocked whatever the threshold, and the promise leaves room for {k:,}"
    )
