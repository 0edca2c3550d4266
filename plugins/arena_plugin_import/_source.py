"""What the readers of all formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from arena_core import Finding, InputError, Round


class Choices(NamedTuple):
    """What the user said about how to read the file."""

    detector: str | None
    scorer: str | None
    bypass_when: Sequence[str]
    file_options: Mapping[str, Any]


class Source(ABC):
    """One file. Its `notes` and `config` are whole only once its rounds have been read."""

    format: ClassVar[str]
    title: ClassVar[str]
    """What such a file is called, after "is"."""

    def __init__(self, path: Path, choices: Choices) -> None:
        self.path, self.choices = path, choices
        self.notes: list[Finding] = []
        self.stopped = ""
        """Why the tool did not finish, if it did not."""
        self.about: dict[str, Any] = {"format": self.format, "file": path.name}
        self.about |= {"totals": {}, "differences": [], "warnings": []}
        self.config: dict[str, Any] = {"imported": self.about}

    @abstractmethod
    def rounds(self) -> Iterator[Round]:
        """Read the file. Raises `InputError`, perhaps only after the last round."""

    def error(self, cause: str, place: str = "") -> InputError:
        return InputError(f"{self.path}{place and ', '}{place}: {cause}")

    def note(self, kind: str, sentence: str, **figures: object) -> None:
        self.notes.append(Finding(sentence, kind, figures=figures))

    def set_beside(self, name: str, theirs: object, ours: object) -> None:
        """Enter one of the tool's own totals, and ours."""
        self.about["totals"][name] = {"tool": theirs, "arena": ours}

    def explain(self, difference: str) -> None:
        """Say why one of our totals is not the tool's."""
        self.about["differences"].append(difference)

    def warn(self, warning: str) -> None:
        """Add a finding, for what may make a rate wrong."""
        self.about["warnings"].append(warning)
