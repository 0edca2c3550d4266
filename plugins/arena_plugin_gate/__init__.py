"""`arena gate`: a guard against a committed baseline."""

import click

from arena_core import Reporter, hookimpl, in_help
from arena_plugin_gate._command import gate
from arena_plugin_gate._result import GateVerdict

__all__: list[str] = []

PART_OF = "compare"


@hookimpl
def arena_commands() -> dict[str, click.Command]:
    return {"gate": in_help(gate, "Catch regressions", 30)}


@hookimpl
def arena_reporters() -> dict[str, type[Reporter]]:
    return {"gate_verdict": GateVerdict}
