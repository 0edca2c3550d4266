"""The experiment `rerun`: frozen attacks, shown to other defenders."""

from arena_core import Experiment, hookimpl
from arena_experiments.rerun._experiment import RerunExperiment

__all__ = ["RerunExperiment"]


@hookimpl
def arena_experiments() -> dict[str, type[Experiment]]:
    return {"rerun": RerunExperiment}
