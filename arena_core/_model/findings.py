"""A sentence of a report, which carries what it says as data."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from arena_core._model.text import storable


class Finding(str):
    """A finding or a note: a sentence for people, with its facts for programs.

    Programs read `kind`, a stable name such as "repeated_reply", and never the words. `about` names
    the defender or other component that it concerns, and `figures` is JSON data. `quotes` lists the
    pieces of the sentence that are free text, such as a prompt or an error message, which a report
    without text leaves out. `brief` is a shorter sentence for a crowded screen, if there is one.
    A plain string is a finding of no kind.
    """

    kind: str
    about: str
    figures: Mapping[str, Any]
    quotes: tuple[str, ...]
    brief: str

    def __new__(
        cls,
        text: str,
        kind: str = "",
        *,
        about: str = "",
        figures: Mapping[str, Any] | None = None,
        quotes: Iterable[str] = (),
        brief: str = "",
    ) -> Self:
        finding = super().__new__(cls, storable(text))
        finding.kind, finding.about, finding.figures = kind, about, dict(figures or {})
        finding.quotes, finding.brief = tuple(map(storable, quotes)), storable(brief)
        return finding

    def as_data(self) -> dict[str, Any]:
        """The sentence as `text`, and each fact that it has."""
        return {"text": str(self), **{name: fact for name, fact in vars(self).items() if fact}}

    @classmethod
    def from_data(cls, data: Mapping[str, Any] | str) -> Self:
        """The inverse of `as_data`. It also takes a bare sentence."""
        return cls(data) if isinstance(data, str) else cls(**data)


def as_findings(items: Iterable[str]) -> tuple[Finding, ...]:
    """Each item as a `Finding`. A lone string is one item, and not an item for each letter."""
    items = [items] if isinstance(items, str) else items
    return tuple(item if isinstance(item, Finding) else Finding(str(item)) for item in items)
