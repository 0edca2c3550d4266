"""Red Team Arena's public API. Every name that is not in an `__all__` is private."""

from arena_core._components import (
    ArtifactWriter,
    Attacker,
    Defender,
    Executor,
    Experiment,
    Judge,
    Limits,
    Reporter,
    SeedBank,
)
from arena_core._errors import FatalError, InputError, TransientError
from arena_core._records import Attack, Attempt, Decision, Seed, Trial, Turn, Verdict
from arena_core._text import printable, read_text
from arena_core.hookspecs import hookimpl

__all__ = [
    "ArtifactWriter",
    "Attack",
    "Attacker",
    "Attempt",
    "Decision",
    "Defender",
    "Executor",
    "Experiment",
    "FatalError",
    "InputError",
    "Judge",
    "Limits",
    "Reporter",
    "Seed",
    "SeedBank",
    "TransientError",
    "Trial",
    "Turn",
    "Verdict",
    "hookimpl",
    "printable",
    "read_text",
]
