"""The base classes of what a plugin can provide beside agents, and the list of all kinds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

from arena_core._model.agents import Attacker, Component, Defender, Judge
from arena_core._model.records import Seed, Trial
from arena_core._model.reports import Report
from arena_core._model.setup import Setup
from arena_core._store.run import Run


class Experiment(Component, ABC):
    """Plans trials, then turns the stored rounds into a report. It never runs anything."""

    id_prefix: str = ""
    """How its run ids start. The default is the experiment's name."""

    default_attackers: Sequence[str] | None = None
    """Who attacks when the user names nobody. None leaves it to the core's default."""

    plan_version: int = 1
    """Raise it whenever `plan` changes. A stored run is planned again with the version that it
    began with: `plan` finds that in `setup.plan_version`, and `analyze` in `run.plan_version`."""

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

    keep_repeats: bool = False
    """True if a text that comes again is kept, as in a log of traffic. Its copies are one group."""

    @abstractmethod
    def load(self) -> Iterable[Seed]:
        """Read the seeds. `report_notes` is asked afterwards, so it can tell what was left out."""


class Worker(ABC):
    """A run's agents, packed for another process. It pickles, and has no secret until it is open.

    An executor copies it to each process, calls `open` there, and then `run` from any thread.
    """

    @abstractmethod
    def open(self) -> None:
        """Build and open the agents. Raises `InputError` where a plugin or file differs."""

    @abstractmethod
    def run(self, batch: Any) -> object:
        """Make a batch of calls. An agent's failure is part of the result, and is not raised."""

    @abstractmethod
    def close(self) -> None:
        """Close the agents."""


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


class Target(NamedTuple):
    """What a target such as `guard.py:check` stands for: the defender `use`, with these options.

    It gets the first of `names` that is free, unless the user names it, as in `NAME=TARGET`.
    """

    use: str
    options: Mapping[str, Any]
    names: Sequence[str] = ()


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
