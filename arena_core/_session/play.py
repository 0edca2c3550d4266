"""Playing the stored runs of one command, so that however it ends they can be resumed."""

import contextlib
import logging
import signal
import sqlite3
import threading
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arena_core._analysis.result import Result
from arena_core._engine.budget import Budget
from arena_core._engine.cache import Cache
from arena_core._engine.state import PlayState, Stop
from arena_core._model.agents import Component
from arena_core._model.errors import FatalError, InputError, describe
from arena_core._model.reports import Report
from arena_core._model.secrets import mask_message
from arena_core._session.agents import OpenAgents, joined
from arena_core._session.prepare import PreparedRun, writer_names
from arena_core._session.publish import publish
from arena_core._session.spending import cache_keys
from arena_core._settings.config import Config
from arena_core._store import run_table
from arena_core._store.connection import remedy
from arena_core._store.journal import Journal
from arena_core._store.run import Run

Progress = Callable[[str, int, int], None]
Budgets = dict[tuple[int | None, float | None], Budget]
"""What has been spent so far under each pair of `max_calls` and `max_cost`."""

INTERRUPTED = Stop("it was interrupted", interrupted=True)
log = logging.getLogger("arena")


class PlayOptions(NamedTuple):
    """What the program that plays brings along, beside the settings that a run stores."""

    classes: Mapping[str, type[Component]]
    budgets: Budgets
    is_command: bool
    """True on the command line, where every defender can be built again in another process."""
    progress: Progress | None = None
    fresh: bool = False
    """True if no defender's answer may come from the cache."""

    def budget_for(self, config: Config) -> Budget:
        limits = config.max_calls, config.max_cost
        return self.budgets.setdefault(limits, Budget(*limits))

    def isolates(self, config: Config) -> bool:
        return config.isolate or (self.is_command and config.has_gates)


class CommandRuns:
    """The runs of one command: it opens their agents, then plays and publishes each."""

    def __init__(
        self,
        out: Path,
        connection: sqlite3.Connection,
        prepared: Sequence[PreparedRun],
        options: PlayOptions,
    ) -> None:
        self._out, self._connection, self._prepared = out, connection, prepared
        self._options = options
        self._progress = options.progress or (lambda id, played, planned: None)
        config = prepared[0].config
        self._state = PlayState(config.retries, options.budget_for(config))
        self._agents: dict[PreparedRun, OpenAgents] = {}
        # The keys are made before any agent is open, as opening one may add to its files.
        self._cache_keys = {
            each: cache_keys(each.agents, each.catalog, options.fresh) for each in prepared
        }

    @contextlib.contextmanager
    def opened(
        self, needed: Mapping[PreparedRun, Sequence[str]], *, after_crash: bool = False
    ) -> Iterator[None]:
        """Start the agents that each run needs, so that a fault is found before any round."""
        options = self._options
        with interruptible(self._state), contextlib.ExitStack() as stack:
            for group in _sharing_agents(self._prepared):
                agents = OpenAgents(
                    group[0].config,
                    self._state,
                    options.classes,
                    isolate=any(options.isolates(each.config) for each in self._prepared),
                    after_crash=after_crash and options.is_command,
                )
                assemblies = {n: each.agents[n] for each in group for n in needed.get(each, ())}
                catalog = joined([each.catalog for each in group])
                stack.enter_context(agents).open(assemblies.values(), catalog, group[0].executor)
                self._agents |= dict.fromkeys(group, agents)
            yield

    def play_all(self, records: Sequence[run_table.Record]) -> list[Result]:
        """Play the runs in order. Those after one that stops early stay recorded, unplayed.

        The report of a main run is made last, since it may draw on the others.
        """
        runs = list(zip(self._prepared, records, strict=True))
        main = runs.pop(0) if records[0]["facts"].get("is_main") else None
        if main:
            with self._stopping_on_faults([]):
                self._play(*main)
            if self._state.stop:
                return [self._result(*main)]
        results = []
        for prepared, record in runs:
            results.append(self._result(prepared, record, play=True))
            if results[-1].interrupted or results[-1].run.status == "partial":
                break
        return [self._result(*main), *results] if main else results

    def _result(
        self, prepared: PreparedRun, record: run_table.Record, *, play: bool = False
    ) -> Result:
        problems: list[str] = []
        result = Result(Run(self._out, record), Report(), problems)
        with self._stopping_on_faults(problems):
            if play:
                self._play(prepared, record)
            if self._state.stop and self._state.stop.interrupted:
                log.info("Writing the report so far. Press Ctrl-C again to skip it.")
            _, record = run_table.find(self._out, record["id"])
            result = result._replace(run=Run(self._out, record))
            writers = writer_names(prepared.config.writers, prepared.catalog)
            result = publish(self._out, record, prepared.catalog, writers)
        stop = self._state.stop
        if stop and result.run.status == "partial":
            result.run.stopped = stop.cause
        return result._replace(interrupted=bool(stop and stop.interrupted))

    @contextlib.contextmanager
    def _stopping_on_faults(self, problems: list[str]) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._state.stop = INTERRUPTED
        except (InputError, sqlite3.Error) as error:
            self._state.halt(Stop(f"the database cannot be read: {error}"))
            problems.append(describe(error))

    def _play(self, prepared: PreparedRun, record: run_table.Record) -> None:
        if record["status"] == "complete":
            return
        state, agents, facts = self._state, self._agents[prepared], record["facts"]
        journal = Journal(
            self._connection,
            record,
            lambda played: self._progress(record["id"], played, record["planned"]),
        )
        ledger = defaultdict(Counter, {n: Counter(c) for n, c in facts.get("spent", {}).items()})
        # The journal stores the facts with each commit, and so keeps the cost up to date.
        facts["spent"] = state.budget.ledger = ledger
        cache = Cache(self._out, self._cache_keys[prepared], ledger)
        finished = False
        try:
            try:
                journal.commit(
                    config=prepared.with_new_files(record["config"], agents.files_elsewhere)
                )
                finished = agents.play(
                    prepared.plan(),
                    journal,
                    run_id=record["id"],
                    seeds=prepared.counts.seeds,
                    random_seed=prepared.config.seed,
                    abilities=prepared.abilities,
                    cache=cache,
                    stored_only=facts.get("stored_only", False),
                )
            except KeyboardInterrupt:
                state.stop = INTERRUPTED
            except sqlite3.Error:
                raise
            except Exception as error:
                log.debug(traceback.format_exc())
                where = "" if isinstance(error, FatalError) else "playing the plan failed: "
                state.halt(Stop(mask_message(where + describe(error))))
            stop = None if finished else state.stop
            facts["died"] = facts.get("died", False) or agents.has_crashed
            journal.commit(
                config=prepared.with_new_files(record["config"], agents.files_elsewhere),
                status="complete" if finished else "partial",
                stopped=stop and stop.cause,
                outage=int(bool(stop and stop.outage)),
            )
        except sqlite3.Error as error:
            advice = remedy(error, otherwise="Free some space")
            state.stop = Stop(f"the database cannot be written ({error}). {advice}")
        finally:
            cache.close()


def _sharing_agents(prepared: Sequence[PreparedRun]) -> list[list[PreparedRun]]:
    """The runs in groups, within which a name always means the same agent."""
    groups: list[list[PreparedRun]] = []
    for run in prepared:
        fitting = (group for group in groups if all(map(run.can_share_agents_with, group)))
        if group := next(fitting, None):
            group.append(run)
        else:
            groups.append([run])
    return groups


@contextlib.contextmanager
def interruptible(state: PlayState) -> Iterator[None]:
    """Make SIGTERM act as Ctrl-C does. Both stop play, even if an agent swallows the exception."""

    def interrupt(*_: Any) -> None:
        state.stop = INTERRUPTED._replace(grace=0)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, interrupt) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
