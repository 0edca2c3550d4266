"""The writer `tables`."""

from pathlib import Path
from typing import Literal

import attrs

from arena_core import ArtifactWriter, Report, Run


@attrs.define(eq=False, repr=False, slots=False)
class TablesWriter(ArtifactWriter):
    """Writes the report's tables into tables/, as CSV or LaTeX, when `formats` asks for them."""

    formats: tuple[Literal["csv", "latex"], ...] = ()
    """Which files to write for each table. With none, nothing is written."""

    def write(self, run: Run, report: Report, folder: Path) -> None:
        folder = folder / "tables"
        # Tables that an earlier, partial report left would pass for this report's.
        endings = {{"csv": ".csv", "latex": ".tex"}[name] for name in self.formats}
        endings |= {
            ending
            for ending in (".csv", ".tex")
            if any((folder / (table.name + ending)).exists() for table in report.tables)
        }
        if endings:
            from arena_plugin_export._tables import write_tables

            write_tables(report.tables, endings, folder, partial=run.status == "partial")
