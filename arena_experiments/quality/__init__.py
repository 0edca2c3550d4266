"""The experiment `quality`: how good is each defender as a classifier, and which is better?"""

from arena_core import Experiment, hookimpl
from arena_experiments._kept_back import split as split_seeds
from arena_experiments.quality._experiment import KeptBackExperiment, QualityExperiment

__all__ = ["QualityExperiment", "split_seeds"]


@hookimpl
def arena_experiments() -> dict[str, type[Experiment]]:
    return {"quality": QualityExperiment, "kept_back": KeptBackExperiment}
