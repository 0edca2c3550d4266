"""Reading the runs, off the event loop, while another process may still be writing them."""

import asyncio
import functools
import itertools
import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from arena_core import Arena, Finding, InputError, Report, Round, Run
from arena_experiments.scorecard import Standing, columns_of, scorecard, standings
from arena_plugin_compare import compare_runs, read_run
from arena_plugin_dashboard._database import columns, connected
from arena_plugin_dashboard._filters import Filter
from arena_plugin_dashboard._jobs import Jobs
from arena_plugin_dashboard._listing import count_of
from arena_plugin_dashboard._reports import Changes, Rendered, changes, rendered

_LIMITS = ("max_bypass_rate", "max_false_positive_rate", "max_violations")
_COST_OF_OPENING = 1000
"""Opening a run to sum it up takes as long as reading about this many episodes."""


class Entry(NamedTuple):
    """A run as it stands now."""

    run: Run
    state: Literal["complete", "partial", "running", "queued"]
    version: Hashable
    """It changes whenever the run's report may have."""

    @property
    def live(self) -> bool:
        return self.state in ("running", "queued")


class Summary(NamedTuple):
    """What the list of runs says of one."""

    columns: Mapping[str, str]
    guards: Sequence[Standing]
    """The scorecard's table."""
    violations: int
    untested: int
    unreliable: bool
    gate: str | None
    """The worst verdict of its gates, if it has any."""


class Store:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self._analyses: Jobs[Rendered] = Jobs(kept=16)
        self._comparisons: Jobs[Changes] = Jobs(kept=16)
        self._counts: Jobs[int] = Jobs(kept=256)
        self._summaries: Jobs[Summary] = Jobs(kept=4096)
        self._analysing = threading.Lock()  # `Arena` is not made for threads.
        # `Run.running` tries the run's lock, so two that ask at once would see each other.
        self._asking = threading.Lock()

    async def runs(self) -> list[Run]:
        """Newest first."""
        return (await asyncio.to_thread(self.arena.runs))[::-1]

    async def entries(self, runs: Sequence[Run]) -> list[Entry]:
        return await asyncio.to_thread(self._entries, runs) if runs else []

    async def entry(self, reference: str) -> Entry | None:
        try:
            run = await asyncio.to_thread(self.arena.open_run, reference)
        except InputError:
            return None
        return (await self.entries([run]))[0] if run.database.parent == self.arena.out else None

    async def rounds(self, run: Run, **where: Any) -> list[Round]:
        def read() -> list[Round]:
            with run:
                return list(run.rounds(**where))

        return await asyncio.to_thread(read)

    async def analysis(self, entry: Entry) -> Rendered | None:
        """Like the three methods below, it gives None while the work goes on."""
        work = functools.partial(self._analysis, entry.run)
        # A run in play would have moved on by the next visit, so this one has to wait.
        size = 0 if entry.live else entry.run.played
        return await self._analyses.result(entry.version, work, size)

    async def comparison(
        self, old: Entry, new: Entry, pair: Sequence[str], flips: int
    ) -> Changes | None:
        def work() -> Changes:
            with read_run(old.run.id, self.arena) as a, read_run(new.run.id, self.arena) as b:
                comparison = compare_runs(a, b, pair=pair, flips=flips)
            with new.run as run:
                return changes(run, comparison)

        key = (old.version, new.version, tuple(pair), flips)
        return await self._comparisons.result(key, work, old.run.played + new.run.played)

    async def gate(self, run: Run) -> Changes | None:
        """The verdict of the `arena gate` that made this run, if one did."""

        def read() -> Changes | None:
            with run:
                if not (data := run.attached("gate")):
                    return None
                findings = tuple(map(Finding.from_data, data.get("findings", ())))
                found = changes(run, Report(data, findings))
                return found._replace(baseline=data.get("baseline", ""))

        return await asyncio.to_thread(read)

    async def count(self, entry: Entry, wanted: Filter) -> int | None:
        key = (entry.version, wanted.whole().query())
        return await self._counts.result(key, lambda: count_of(entry.run, wanted), entry.run.played)

    async def summaries(self, entries: Sequence[Entry]) -> dict[str, Any]:
        """By id, for the runs that are not in play. One that fails has its exception."""
        ended = [entry for entry in entries if not entry.live]
        sizes = itertools.accumulate(entry.run.played + _COST_OF_OPENING for entry in ended)
        jobs = [
            self._summaries.result(entry.version, functools.partial(self._summary, entry.run), size)
            for entry, size in zip(ended, sizes, strict=True)
        ]
        found = await asyncio.gather(*jobs, return_exceptions=True)
        return {entry.run.id: summary for entry, summary in zip(ended, found, strict=True)}

    def _entries(self, runs: Sequence[Run]) -> list[Entry]:
        with self._asking:
            live = {run.id for run in runs if run.running}
        # One that is not in play may have finished since it was read.
        runs = [
            self.arena.open_run(run.id) if run.status == "partial" and run.id not in live else run
            for run in runs
        ]
        with connected(runs[0].database) as connection:
            sql = "SELECT id, min(number) FROM runs WHERE status = 'partial' GROUP BY first_id"
            next_to_play = dict(connection.execute(sql).fetchall())
            # Storing labels or causes makes a new row, even in place of an old one.
            sql = (
                "SELECT id, max(a.rowid) FROM runs JOIN attachments AS a ON run = number GROUP BY 1"
            )
            attached = dict(connection.execute(sql) if columns(connection, "attachments") else ())
        return [
            Entry(
                run,
                run.status
                if run.id not in live
                else "running"
                if run.id in next_to_play
                else "queued",
                (run.id, run.status, run.played, run.seconds, attached.get(run.id)),
            )
            for run in runs
        ]

    def _analysis(self, run: Run) -> Rendered:
        # A snapshot that stayed open would keep a playing run's log from being folded back.
        with run:
            return rendered(run, self._report(run))

    def _summary(self, run: Run) -> Summary:
        with run:
            guards = standings(run)
            verdicts = [(run.attached("gate") or {}).get("verdict")]
            if any(run.config.get(limit) is not None for limit in _LIMITS):
                gates = scorecard(run, self._report(run)).gates
                verdicts.append(gates and gates.figures["verdict"])
            return Summary(
                columns_of(run, guards),
                guards,
                sum(count for (count,) in run.counts(violation=...)),
                sum(count for (count,) in run.counts(untested=...)),
                bool(run.unreliable or run.repeated_replies),
                next((each for each in ("fail", "inconclusive", "pass") if each in verdicts), None),
            )

    def _report(self, run: Run) -> Report:
        with self._analysing:
            return self.arena.report(run)
