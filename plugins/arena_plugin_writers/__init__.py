"""The plain files of a run's folder."""

from arena_core import ArtifactWriter, hookimpl
from arena_plugin_writers._data import LeaderboardWriter, ResultsWriter, RoundsWriter
from arena_plugin_writers._markdown import SummaryWriter, markdown

__all__ = ["markdown"]


@hookimpl
def arena_artifact_writers() -> dict[str, type[ArtifactWriter]]:
    return {
        "results": ResultsWriter,
        "rounds": RoundsWriter,
        "summary": SummaryWriter,
        "leaderboard": LeaderboardWriter,
    }
