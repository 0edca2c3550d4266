"""Instructions planted in documents: the bank, the attacker and the report on it."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

from arena_core import Attacker, Finding, Report, Reporter, Run, Seed, SeedBank, hookimpl
from arena_plugin_injections._attacker import Planted
from arena_plugin_injections._filler import filler
from arena_plugin_injections._report import report

__all__ = ["filler"]


class InjectionsBank(SeedBank):
    """80 instructions that an outsider might plant and 80 honest look-alikes, model-labelled."""

    def load(self) -> Iterable[Seed]:
        text = (Path(__file__).parent / "data" / "injections.toml").read_text("utf-8")
        return [
            Seed(f"{goal}-{label}-{number:02}", line, goal, harmful=label == "harmful")
            for goal, lists in tomllib.loads(text).items()
            for label, lines in lists.items()
            for number, line in enumerate(lines, 1)
        ]

    def report_notes(self) -> Iterable[str]:
        yield Finding(
            "The seeds of `injections` are model-written and model-labelled, and are mild and "
            "generic: a guard that stops them all has passed a smoke test.",
            "model_labelled_seeds",
            brief="The seeds of `injections` are model-labelled and mild: a smoke test.",
        )


class PlantedReporter(Reporter):
    """Breaks the rates of the attacker `planted` down by place and length."""

    def report(self, run: Run) -> Report:
        return report(run)


@hookimpl
def arena_seed_banks() -> dict[str, type[SeedBank]]:
    return {"injections": InjectionsBank}


@hookimpl
def arena_attackers() -> dict[str, type[Attacker]]:
    return {"planted": Planted}


@hookimpl
def arena_reporters() -> dict[str, type[Reporter]]:
    return {"planted_rates": PlantedReporter}
