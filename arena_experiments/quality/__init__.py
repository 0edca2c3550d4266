"""The experiment `quality`: how good is each defender as a classifier, and which is better?"""

from arena_core import Experiment, hookimpl
from arena_experiments.quality._experiment import QualityExperiment

__all__ = ["QualityExperiment"]


@hookimpl
def arena_experiments() -> dict[str, type[Experiment]]:
    return {"quality": QualityExperiment}
