"""The three experiments that `arena run` plays by default."""

from arena_core import Experiment, hookimpl
from arena_experiments._plans import (
    AdaptiveVsStaticExperiment,
    CategoryBreakdownExperiment,
    TransferabilityExperiment,
)

__all__ = ["AdaptiveVsStaticExperiment", "CategoryBreakdownExperiment", "TransferabilityExperiment"]


@hookimpl
def arena_experiments() -> dict[str, type[Experiment]]:
    return {
        "transferability": TransferabilityExperiment,
        "category": CategoryBreakdownExperiment,
        "adaptive": AdaptiveVsStaticExperiment,
    }
