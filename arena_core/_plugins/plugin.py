"""One plugin: where it comes from, and what became of it."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import importlib_metadata

DISTRIBUTION = "red-team-arena"


class Plugin:
    """One plugin, and what became of it: its state is "ok", "disabled" or "broken"."""

    def __init__(self, name: str, source: importlib_metadata.Distribution | Path | None) -> None:
        self.name = name
        self.source = source
        self.state = "ok"
        self.error: str | None = None
        self.provides: dict[str, dict[str, Any]] = {}

    def __str__(self) -> str:
        return (
            f"{self.name!r} ({self.source if isinstance(self.source, Path) else self.origin()[0]})"
        )

    @property
    def is_bundled(self) -> bool:
        is_installed = isinstance(self.source, importlib_metadata.Distribution)
        return is_installed and self.origin()[0] == DISTRIBUTION

    def fail(self, cause: str) -> None:
        self.state, self.error, self.provides = "broken", cause, {}

    def origin(self) -> tuple[str, str]:
        """The distribution and its version. A file's version is the start of its hash."""
        if isinstance(self.source, Path):
            return self.source.name, hashlib.sha256(self.source.read_bytes()).hexdigest()[:12]
        if self.source is None:
            return "in process", ""
        return _name_and_version(self.source)


@functools.lru_cache(maxsize=8)  # The bundled plugins all share one distribution.
def _name_and_version(distribution: importlib_metadata.Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    if metadata is None:
        return "unknown", ""
    return metadata.get("Name", "unknown"), metadata.get("Version", "")
