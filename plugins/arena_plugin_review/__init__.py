"""`arena review`, the corrected rates that its labels give, and its way of asking a person."""

import click

from arena_core import Reporter, hookimpl, in_help
from arena_plugin_review._command import review
from arena_plugin_review._questionnaire import Questionnaire, write_keeping_old
from arena_plugin_review._report import CorrectedRates

__all__ = ["Questionnaire", "write_keeping_old"]


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"review": in_help(review, "Check the seeds and the judge", 42)}


@hookimpl
def arena_reporters() -> dict[str, type[Reporter]]:
    return {"corrected_rates": CorrectedRates}
