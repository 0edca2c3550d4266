"""The sections of every run's report."""

from arena_core import Report, Reporter, Run, hookimpl
from arena_plugin_reporters import _false_positives, _ratings, _timing

__all__: list[str] = []


class RatingsReporter(Reporter):
    """Ranks defenders on both kinds of mistake, and gives every player's rating and Elo."""

    def report(self, run: Run) -> Report:
        return _ratings.report(run)


class FalsePositivesReporter(Reporter):
    """Reports how many of the benign controls each defender blocked."""

    def report(self, run: Run) -> Report:
        return _false_positives.report(run)


class TimingReporter(Reporter):
    """Reports each defender's calls, latency and tokens, and the other agents' tokens."""

    def report(self, run: Run) -> Report:
        return _timing.report(run)


@hookimpl
def arena_reporters() -> dict[str, type[Reporter]]:
    return {
        "ratings": RatingsReporter,
        "false_positives": FalsePositivesReporter,
        "timing": TimingReporter,
    }
