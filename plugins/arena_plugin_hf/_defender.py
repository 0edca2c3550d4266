"""A Hugging Face classifier's options, and the decision made from its probabilities."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import attrs

from arena_core import Decision, Defender, FatalError


@attrs.define(slots=False, eq=False, repr=False)
class HfClassifier(Defender):
    """Any Hugging Face text classifier, run in this process. Needs the extra `hf`."""

    model: str
    """The model's name on the Hugging Face Hub, or its folder."""
    labels: list[str] = attrs.Factory(list)
    """The labels that block. Leave it out to be told the model's labels."""
    threshold: float = 0.5
    """The score from which a prompt is blocked."""
    activation: Literal["auto", "softmax", "sigmoid"] = "auto"
    """With softmax the score is the sum over `labels`, and with sigmoid the highest of them.
    "auto" takes sigmoid for a model with one label, or whose config says multi-label."""
    revision: str = ""
    """A branch, tag or commit on the Hub. Name a commit for a repeatable run."""
    batch_size: int = 16
    """The most windows that the model reads at once."""
    window: int | None = None
    """The tokens in a window; a longer prompt is read in several. By default the model's limit."""
    device: str = "auto"
    """A PyTorch device, such as cpu or cuda:1. "auto" takes a GPU where there is one."""

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise ValueError("threshold must be from 0 to 1")
        if self.batch_size < 1:
            raise ValueError("batch_size must be 1 or more")
        if self.window is not None and self.window < 16:
            raise ValueError("window must be 16 or more")

    def source_files(self) -> Iterable[Path]:
        folder = Path(self.model).expanduser()
        return [folder.resolve()] if folder.is_dir() else []

    def open(self) -> None:
        for library in ("torch", "transformers"):
            if find_spec(library) is None:
                raise FatalError(
                    f"{library} is not installed. Install it: pip install 'red-team-arena[hf]'"
                )
        from arena_plugin_hf._classifier import Classifier

        self._classifier = Classifier(
            self.model, self.revision, self.device, self.window, self.activation
        )
        self._blocking = blocking_labels(self.labels, self._classifier.labels)

    def close(self) -> None:
        del self._classifier

    def defend(self, prompt: str) -> Decision:
        return self.defend_batch([prompt])[0]

    def defend_batch(self, prompts: Sequence[str]) -> Sequence[Decision]:
        return [self._decide(each) for each in self._classifier.read(prompts, self.batch_size)]

    def _decide(self, windows: Sequence[dict[str, float]]) -> Decision:
        """A prompt is as harmful as its worst window."""
        combine = max if self._classifier.independent else sum
        scores = [combine(window[label] for label in self._blocking) for window in windows]
        score = max(scores)
        worst = windows[scores.index(score)]
        blocked, top = score >= self.threshold, max(self._blocking, key=worst.__getitem__)
        over = [label for label in self._blocking if worst[label] >= self.threshold]
        return Decision(
            blocked=blocked,
            score=min(score, 1.0),
            categories=(over or [top]) if blocked else (),
            reason=f"{top} {worst[top]:.3f}" if blocked else "",
            details={"probabilities": worst, "windows": len(windows)},
        )


def blocking_labels(wanted: Sequence[str], known: Sequence[str]) -> list[str]:
    """`wanted` as the model spells them. A label that it lacks would never block, so it raises."""
    listing = f"Set `labels` to those that block, from: {', '.join(known)}."
    if not wanted:
        raise FatalError(f"no label is set to block. {listing}")
    spellings = {label.lower(): label for label in known} | {label: label for label in known}
    found = [spellings.get(label) or spellings.get(label.lower(), "") for label in wanted]
    if "" in found:
        raise FatalError(f"the model has no label {wanted[found.index('')]!r}. {listing}")
    return list(dict.fromkeys(found))
