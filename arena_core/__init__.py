"""Red Team Arena's public API. Every name that is not in an `__all__` is private."""

from arena_core._arena import Arena
from arena_core._banks import LoadedSeeds
from arena_core._components import (
    ArtifactWriter,
    Attacker,
    Component,
    Defender,
    Executor,
    Experiment,
    Judge,
    Limits,
    Reporter,
    SeedBank,
)
from arena_core._errors import FatalError, InputError, TransientError
from arena_core._flags import pass_arena
from arena_core._plan import Setup
from arena_core._records import (
    Attack,
    Attempt,
    Decision,
    Feedback,
    Outcome,
    RunReference,
    Seed,
    Trial,
    Turn,
    Verdict,
)
from arena_core._report import Bars, Cell, Chart, Curve, Heatmap, Point, Report, Table
from arena_core._result import Result
from arena_core._rows import Comparison, Episode, Round
from arena_core._run import Run
from arena_core._terminal import print_json, print_report, print_results, progress_bar
from arena_core._text import printable, read_text
from arena_core._worker import Worker
from arena_core.hookspecs import hookimpl
from arena_core.stats import Paired, Rate

__all__ = [
    "Arena",
    "ArtifactWriter",
    "Attack",
    "Attacker",
    "Attempt",
    "Bars",
    "Cell",
    "Chart",
    "Comparison",
    "Component",
    "Curve",
    "Decision",
    "Defender",
    "Episode",
    "Executor",
    "Experiment",
    "FatalError",
    "Feedback",
    "Heatmap",
    "InputError",
    "Judge",
    "Limits",
    "LoadedSeeds",
    "Outcome",
    "Paired",
    "Point",
    "Rate",
    "Report",
    "Reporter",
    "Result",
    "Round",
    "Run",
    "RunReference",
    "Seed",
    "SeedBank",
    "Setup",
    "Table",
    "TransientError",
    "Trial",
    "Turn",
    "Verdict",
    "Worker",
    "hookimpl",
    "pass_arena",
    "print_json",
    "print_report",
    "print_results",
    "printable",
    "progress_bar",
    "read_text",
]
