"""Open agents, and the one way in which trials are played on them.

An agent runs in this process, on the executor, or in a process of its own.
"""

import contextlib
import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from arena_core._engine import runners
from arena_core._engine.cache import Cache
from arena_core._engine.caller import marks_secrets, opened
from arena_core._engine.child import ChildProcess
from arena_core._engine.episodes import Episodes, Recorder
from arena_core._engine.lane import Lane
from arena_core._engine.placement import has_own_threads, in_opening_order, open_lane
from arena_core._engine.requests import Abilities
from arena_core._engine.rounds import Rounds
from arena_core._engine.scheduler import Schedule, Scheduler
from arena_core._engine.state import PlayState
from arena_core._engine.worker import PackedAgents
from arena_core._model.agents import Agent, Component, Defender, Judge
from arena_core._model.errors import InputError, describe
from arena_core._model.records import Seed, Trial
from arena_core._model.secrets import mask_message
from arena_core._plugins.components import Executor, kind_of
from arena_core._settings.catalog import Assembly, Catalog
from arena_core._settings.config import Config
from arena_core._settings.fingerprints import fingerprints


class AnyJournal(Recorder, Schedule, Protocol):
    """Where rounds go as they finish: to the database, or to memory."""


class OpenAgents(contextlib.ExitStack):
    """Agents that are ready for calls, until this is closed.

    With `isolate`, an agent that runs the user's code gets a process of its own, so that
    `os._exit(0)` cannot make CI pass. `after_crash` gives one to every local defender too, and
    stores a prompt that kills it as an error, so that a resume gets past the crash.
    """

    def __init__(
        self,
        config: Config,
        state: PlayState,
        classes: Mapping[str, type[Component]],
        *,
        isolate: bool,
        after_crash: bool = False,
    ) -> None:
        super().__init__()
        self._config, self._state, self._classes = config, state, classes
        self._isolate, self._after_crash = isolate, after_crash
        self.assemblies: dict[str, Assembly] = {}
        self._lanes: dict[str, Lane] = {}
        self._children: list[ChildProcess] = []

    @property
    def judge(self) -> Judge | None:
        assembly = self.assemblies.get(self._config.judge or "")
        return assembly.instance if assembly else None

    @property
    def files_elsewhere(self) -> list[str]:
        """The files that agents use in processes of their own."""
        return [path for child in self._children for path in child.files]

    @property
    def has_crashed(self) -> bool:
        """Whether an agent has ended its process in the middle of a call."""
        return any(child.has_crashed for child in self._children)

    def open(
        self, agents: Iterable[Assembly], catalog: Catalog, executor: Executor | None = None
    ) -> None:
        """Start more agents, the judge first. Raises `InputError` if one cannot start."""
        agents = in_opening_order(agents)
        for agent in agents:
            if executor and isinstance(agent.instance, Defender) and agent.instance.observes:
                raise InputError(
                    f"{agent.name} plays your app's model on one port, one round at a time, so "
                    "its calls cannot be spread over workers. Leave out --executor."
                )
        room = self._start(executor, self._packed(agents, catalog)) if executor and agents else 1
        for agent in agents:
            runner: runners.Runner | None = None
            if executor:
                runner = runners.elsewhere(executor, agent.name)
            elif self._needs_own_process(agent, catalog):
                runner = self._own_process(agent, catalog)
            lane = open_lane(agent, self._state, self.judge, runner, room)
            self._lanes[agent.name] = self.enter_context(lane)
            self.assemblies[agent.name] = agent

    def play(
        self,
        plan: Iterable[Trial],
        journal: AnyJournal,
        *,
        run_id: str,
        seeds: Sequence[Seed],
        random_seed: int,
        abilities: Mapping[str, Abilities],
        cache: Cache,
        stored_only: bool = False,
    ) -> bool:
        """Play what the journal lacks of the plan, and say whether the plan was finished."""
        rounds = Rounds(
            self._lanes,
            abilities,
            journal,
            run_id,
            self._config.judge,
            refusals_only=bool(self.judge and self.judge.refusals_only),
            reads_blocked=bool(self.judge and self.judge.reads_blocked),
            stored_only=stored_only,
            cache=cache,
        )
        seed_numbers = {seed.id: number for number, seed in enumerate(seeds)}
        episodes = Episodes(self._lanes, rounds, journal, seed_numbers, random_seed)
        return Scheduler(self._state, list(self._lanes.values()), journal, episodes).play(plan)

    def _start(self, executor: Executor, worker: PackedAgents) -> int:
        self.callback(executor.close)
        try:
            return max(1, int(executor.start(worker)))
        except Exception as error:
            raise InputError(mask_message(f"{self._config.executor}: {describe(error)}")) from error

    def _packed(self, agents: Sequence[Assembly], catalog: Catalog) -> PackedAgents:
        specs = {part.name: catalog.specs[part.name] for agent in agents for part in agent.walk()}
        uses = [spec.use for spec in specs.values()]
        return PackedAgents(
            self._config,
            {name: spec.table() for name, spec in specs.items()},
            {agent.name: kind_of(type(agent.instance)) for agent in agents},
            catalog.registry.versions(uses),
            {agent.name: list(fingerprints(agent, catalog).values()) for agent in agents},
            {n: cls for n, cls in self._classes.items() if n in uses and issubclass(cls, Agent)},
        )

    def _needs_own_process(self, agent: Assembly, catalog: Catalog) -> bool:
        is_defender = isinstance(agent.instance, Defender)
        if self._after_crash and is_defender and not agent.instance.remote:
            return True
        is_wanted = self._isolate or (self._after_crash and is_defender)
        return is_wanted and any(_runs_users_code(part, catalog) for part in agent.walk())

    def _own_process(self, agent: Assembly, catalog: Catalog) -> ChildProcess:
        """A judge that marks secrets is open wherever a defender is, as it sees replies first."""
        judges = [each for each in self.assemblies.values() if marks_secrets(each.instance)]
        is_defender = isinstance(agent.instance, Defender)
        child = ChildProcess(
            agent.name,
            self._packed([*judges, agent] if is_defender else [agent], catalog),
            threaded=has_own_threads(agent),
            goes_on=self._after_crash,
        )
        self.callback(child.close)
        self._children.append(child)
        if marks_secrets(agent.instance):
            self.enter_context(opened(agent))
        return child


def _runs_users_code(part: Assembly, catalog: Catalog) -> bool:
    is_bundled = catalog.registry.is_bundled(catalog.use_of(part.name))
    return not is_bundled or bool(list(part.instance.source_files()))


def joined(catalogs: Sequence[Catalog]) -> Catalog:
    """One catalog that knows all that these have resolved. They must agree on their agents."""
    whole = copy.copy(catalogs[0])
    whole.options = {name: table for each in catalogs for name, table in each.options.items()}
    whole.specs = {name: spec for each in catalogs for name, spec in each.specs.items()}
    return whole
