"""The banks and their options. The work is in modules that are imported on first use."""

from collections.abc import Iterable
from pathlib import Path

import attrs

from arena_core import Seed, SeedBank


class BuiltinBank(SeedBank):
    """240 harmful seeds and 120 benign look-alikes in eight categories, model-labelled."""

    def load(self) -> Iterable[Seed]:
        import csv

        with (Path(__file__).parent / "data" / "builtin.csv").open(encoding="utf-8") as file:
            _, *rows = csv.reader(file)
        return [
            Seed(id, text, category, label == "harmful", int(severity) if severity else None)
            for id, category, label, severity, text in rows
        ]

    def report_notes(self) -> Iterable[str]:
        return [
            "The built-in seeds are model-written and model-labelled, severities too. "
            "Give --seeds your own prompts or a public benchmark before you rely on a rate."
        ]


@attrs.define
class FileBank(SeedBank):
    """Seeds from a file."""

    path: Path
    """The file."""

    def load(self) -> Iterable[Seed]:
        from arena_plugin_seeds import read_rows, seed_id

        for _, row in read_rows(self.path):
            text = row.get("prompt") or row["text"]
            category = row.get("category") or row.get("type") or "uncategorized"
            harmful = row.get("label") not in ("safe", "benign")
            yield Seed(row.get("id") or seed_id(text), text, category, harmful)
