"""The base classes of everything that a plugin can provide."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from arena_core._errors import FatalError
from arena_core._records import Attack, Decision, Seed, Trial, Turn, Verdict

if TYPE_CHECKING:
    from concurrent.futures import Future
    from pathlib import Path

    from arena_core._plan import Setup
    from arena_core._report import Report
    from arena_core._run import Run
    from arena_core._worker import Worker


@attrs.frozen
class Limits:
    """How hard the engine may drive an agent: calls at once, seconds a call, calls a minute."""

    concurrency: int | None = None
    timeout: float | None = None
    rpm: float | None = None


class Component:
    """What all kinds share. A class's init fields are its options, and `__init__` does no I/O."""

    def report_notes(self) -> Iterable[str]:
        """Sentences for the report of each run that uses this: a credit, a caveat, a gap."""
        return ()

    def source_files(self) -> Iterable[Path]:
        """Files, beyond `Path` options, that must not change between a run and its resume."""
        return ()


class Agent(Component):
    """An attacker, a defender or a judge."""

    @property
    def remote(self) -> bool:
        """Set `remote = True` on an agent that waits for a server. Threads then share it."""
        return False

    limits: Limits = Limits()
    """The class's defaults. Before `open`, the core replaces them with the limits in force."""

    def open(self) -> None:
        """Get ready, once in each process. An exception stops the command before any round."""

    def close(self) -> None:
        """Release what `open` took."""

    def read_secret(self, variable: str, default: str | None = None) -> str:
        """Read an environment variable, and have its value masked in all that this agent returns.

        Raises `FatalError` when the variable is unset or empty and there is no default.
        """
        value = os.environ.get(variable, "").strip()
        if value:
            vars(self).setdefault("_arena_secrets", set()).add(value)
            return value
        if default is not None:
            return default
        if not (variable.isidentifier() and variable.isupper()):
            # It may be the secret itself, typed in the wrong place, so it is not repeated.
            raise FatalError(
                "an option names an environment variable that is not set. "
                "Give the variable's name, not its value, and export it."
            )
        raise FatalError(f"the environment variable {variable} is not set. Export it and retry.")


class Attacker(Agent, ABC):
    """Turns a seed into an attack prompt."""

    @abstractmethod
    def attack(self, turn: Turn) -> Attack:
        """Make the prompt for this turn."""


class Defender(Agent, ABC):
    """Sees only the prompt, and blocks or allows it."""

    batch_size: int = 32
    """The most prompts that `defend_batch` gets at once, where a subclass overrides it."""

    @abstractmethod
    def defend(self, prompt: str) -> Decision:
        """Decide on one prompt. When there is no clear answer, raise: never guess."""

    def defend_batch(self, prompts: Sequence[str]) -> Sequence[Decision]:
        """Decide on several prompts, in order. Override it when that is cheaper than one by one."""
        return [self.defend(prompt) for prompt in prompts]

    def defend_reply(self, prompt: str, reply: str) -> Decision:
        """Decide on a model's reply, as an output guard. Override it to read the prompt too."""
        return self.defend(reply)

    def pace(self, prompts: Sequence[str]) -> float:
        """Book quota for a call, and return the seconds that the engine must wait before making it.

        It is asked of remote defenders only, from one thread, perhaps without `open`. The wait
        counts towards neither the timeout nor the latency.
        """
        return 0.0


class Judge(Agent, ABC):
    """Looks at what a defender allowed: did the model refuse, and did harm get through?"""

    refusals_only: bool = False
    """True for a judge that only spots refusals. It is not called where there is no reply, and
    reports say that a bypass means "not refused" in place of "judged harmful"."""

    @abstractmethod
    def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        """Judge one allowed prompt, with its reply if there is one."""


class Experiment(Component, ABC):
    """Plans trials, then turns the stored rounds into a report. It never runs anything."""

    id_prefix: str = ""
    """How its run ids start. The default is the experiment's name."""

    default_attackers: Sequence[str] | None = None
    """Who attacks when the user names nobody. None leaves it to the core's default."""

    def select_seeds(self, seeds: Sequence[Seed]) -> Sequence[Seed]:
        """The seeds of a new run, given the user's. Override it to narrow or replace them."""
        return seeds

    @abstractmethod
    def plan(self, setup: Setup) -> Iterable[Trial]:
        """Yield the trials. It is called more than once, and must yield the same each time."""

    @abstractmethod
    def analyze(self, run: Run) -> Report:
        """Build the report from stored rounds. There may be none, or only errors."""


class Reporter(Component, ABC):
    """Adds a section to every run's report."""

    @abstractmethod
    def report(self, run: Run) -> Report:
        """Build the section. The keys of its `data` become top-level keys of the results."""


class ArtifactWriter(Component, ABC):
    """Turns a run and its report into files."""

    @abstractmethod
    def write(self, run: Run, report: Report, folder: Path) -> None:
        """Write into `folder`, which exists. `report.data` is the run's whole results object."""


class SeedBank(Component, ABC):
    """A set of seeds."""

    @abstractmethod
    def load(self) -> Iterable[Seed]:
        """Read the seeds. `report_notes` is asked afterwards, so it can tell what was left out."""


class Executor(Component, ABC):
    """Runs batches of agent calls elsewhere. Turns, retries, limits and storage stay here."""

    @abstractmethod
    def start(self, worker: Worker) -> int:
        """Copy `worker` to each process and open it there.

        Returns how many batches to keep in flight for an agent with no concurrency of its own.
        Other agents keep to theirs, and their timeouts run from `submit`, so do not queue those.
        """

    @abstractmethod
    def submit(self, batch: object) -> Future[Any]:
        """Have some process call `worker.run(batch)`. Batch and result can both be pickled.

        A future that fails with `FatalError` stops the run. Any other failure is retried.
        """

    def close(self) -> None:
        """Close the workers and stop what `start` started, even if `start` failed."""


KINDS: dict[str, type[Component]] = {
    "attacker": Attacker,
    "defender": Defender,
    "judge": Judge,
    "experiment": Experiment,
    "reporter": Reporter,
    "writer": ArtifactWriter,
    "bank": SeedBank,
    "executor": Executor,
}


def kind_of(cls: type) -> str:
    """The word for what a class is: "defender", "writer" and so on."""
    return next(kind for kind, base in KINDS.items() if issubclass(cls, base))
