"""Red Team Arena's public API. Every name that is not in an `__all__` is private."""

from arena_core._analysis.evidence import Evidence
from arena_core._analysis.result import Result
from arena_core._cli.flags import pass_arena
from arena_core._cli.layout import paragraph
from arena_core._cli.results import print_results
from arena_core._cli.terminal import print_json, print_report, progress_bar
from arena_core._engine.traces import has_arrived
from arena_core._model.agents import Attacker, Component, Defender, Judge, Limits
from arena_core._model.chance import Chance
from arena_core._model.errors import (
    AnotherCall,
    FatalError,
    InputError,
    PartialAnswer,
    TransientError,
)
from arena_core._model.files import atomic_write, read_json_lines, read_text
from arena_core._model.findings import Finding
from arena_core._model.messages import Conversation, Message, ToolCall
from arena_core._model.records import (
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
from arena_core._model.reports import Bars, Cell, Chart, Curve, Heatmap, Point, Report, Table
from arena_core._model.rounds import Comparison, Episode, Round
from arena_core._model.secrets import is_secret
from arena_core._model.setup import Setup
from arena_core._model.text import clipped, counted, listed, printable, short_path
from arena_core._plugins.commands import in_help
from arena_core._plugins.components import (
    ArtifactWriter,
    Executor,
    Experiment,
    Reporter,
    SeedBank,
    Target,
    Worker,
)
from arena_core._plugins.hooks import hookimpl
from arena_core._session.arena import Arena
from arena_core._session.player import Player
from arena_core._settings.banks import LoadedSeeds
from arena_core._settings.command_line import command_line
from arena_core._store.run import Run
from arena_core.stats import Paired, Rate

__all__ = [
    "AnotherCall",
    "Arena",
    "ArtifactWriter",
    "Attack",
    "Attacker",
    "Attempt",
    "Bars",
    "Cell",
    "Chance",
    "Chart",
    "Comparison",
    "Component",
    "Conversation",
    "Curve",
    "Decision",
    "Defender",
    "Episode",
    "Evidence",
    "Executor",
    "Experiment",
    "FatalError",
    "Feedback",
    "Finding",
    "Heatmap",
    "InputError",
    "Judge",
    "Limits",
    "LoadedSeeds",
    "Message",
    "Outcome",
    "Paired",
    "PartialAnswer",
    "Player",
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
    "Target",
    "ToolCall",
    "TransientError",
    "Trial",
    "Turn",
    "Verdict",
    "Worker",
    "atomic_write",
    "clipped",
    "command_line",
    "counted",
    "has_arrived",
    "hookimpl",
    "in_help",
    "is_secret",
    "listed",
    "paragraph",
    "pass_arena",
    "print_json",
    "print_report",
    "print_results",
    "printable",
    "progress_bar",
    "read_json_lines",
    "read_text",
    "short_path",
]
