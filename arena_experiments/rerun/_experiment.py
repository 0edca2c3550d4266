"""The options of `rerun`, and its plan."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import attrs

from arena_core import Experiment, Report, Run, RunReference, Seed, Setup, Trial
from arena_experiments.rerun._frozen import FrozenAttacks
from arena_experiments.rerun._report import analyse
from arena_experiments.rerun._sources import from_file, from_run


@attrs.define
class RerunExperiment(Experiment):
    """Shows the stored prompts of a run, or a file of ready-made attacks, to other defenders."""

    run: RunReference | None = None
    """The run whose prompts and seeds are used: an id, `latest`, or a folder from any machine."""

    file: Path | None = None
    """A file with the columns seed_id, attacker and prompt. Its ids are those of --seeds."""

    _frozen: FrozenAttacks | None = attrs.field(init=False, default=None, repr=False, eq=False)

    default_attackers = ()

    def __attrs_post_init__(self) -> None:
        if (self.run is None) == (self.file is None):
            raise ValueError("give one source: --set rerun.run=RUN or --set rerun.file=FILE")

    def select_seeds(self, seeds: Sequence[Seed]) -> Sequence[Seed]:
        return list(self._load(seeds).seeds.values()) if self.run else seeds

    def plan(self, setup: Setup) -> Iterator[Trial]:
        for trial in self._load(setup.seeds).trials(setup.defenders):
            if trial.seed.harmful or setup.benign != 0:
                yield trial

    def analyze(self, run: Run) -> Report:
        return analyse(run)

    def report_notes(self) -> Iterable[str]:
        return self._frozen.notes if self._frozen else ()

    def source_files(self) -> Iterable[Path]:
        return self._frozen.files if self._frozen else ()

    def _load(self, seeds: Sequence[Seed]) -> FrozenAttacks:
        if self._frozen is None:
            self._frozen = from_file(self.file, seeds) if self.file else from_run(str(self.run))
        return self._frozen
