"""A report's charts as image files."""

from pathlib import Path
from typing import Literal

import attrs

from arena_core import ArtifactWriter, Report, Run, hookimpl
from arena_plugin_charts._layout import Layout

__all__ = ["ChartsWriter", "Layout"]


@attrs.define
class ChartsWriter(ArtifactWriter):
    """Writes charts/NAME.png for each chart of the report."""

    formats: tuple[Literal["png", "svg", "pdf"], ...] = ("png",)
    """The kinds of file to write for each chart."""

    def __attrs_post_init__(self) -> None:
        if not self.formats:
            raise ValueError("formats is empty. Name png, svg or pdf")

    def write(self, run: Run, report: Report, folder: Path) -> None:
        if report.charts:
            # It imports matplotlib, which is too slow to load for every command.
            from arena_plugin_charts._files import write_charts

            write_charts(report, folder / "charts", self.formats)


@hookimpl
def arena_artifact_writers() -> dict[str, type[ArtifactWriter]]:
    return {"charts": ChartsWriter}
