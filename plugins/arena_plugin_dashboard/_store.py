"""Reading the runs, off the event loop, while another process may still be writing them."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from datasette.database import Database

from arena_core import Arena, InputError, Report, Round, Run
from arena_plugin_dashboard._filters import Filter, Key

PAGE = 50
PATIENCE = 0.4
"""The seconds that one page may spend looking for rounds."""
_TRIALS_AT_ONCE, _KEPT, _SAMPLE = 1000, 16, 3000
_Value = TypeVar("_Value")


class Page(NamedTuple):
    rounds: list[Round]
    after: Key | None
    """Where the next page starts, if there may be one."""
    searched: float | None = None
    """The share of the run that has been searched, if time ran out before the page was full."""


class Store:
    def __init__(self, arena: Arena, datasette: Any) -> None:
        self.arena = arena
        self._datasette = datasette
        self._kept: OrderedDict[Hashable, Any] = OrderedDict()
        self._analysing = asyncio.Lock()
        self._attach()

    async def runs(self) -> list[Run]:
        runs = await asyncio.to_thread(self.arena.runs)
        self._attach()
        return runs

    async def run(self, reference: str) -> Run | None:
        try:
            run = await asyncio.to_thread(self.arena.open_run, reference)
        except InputError:
            return None
        self._attach()
        return run if run.database.parent == self.arena.out else None

    async def report(self, run: Run) -> Report:
        """One analysis at a time, as `Arena` is not made for threads. Each is kept for a while."""
        key = (run.id, run.status, run.played, run.seconds)
        if key not in self._kept:
            async with self._analysing:
                if key not in self._kept:
                    self._keep(key, await _reading(run, lambda: self.arena.report(run)))
        report: Report = self._kept[key]
        return report

    async def rounds(self, run: Run, **where: Any) -> list[Round]:
        return await _reading(run, lambda: list(run.rounds(**where)))

    async def page(self, run: Run, wanted: Filter) -> Page:
        """The next rounds that match. No index can serve every filter, so the run is read in
        stretches, by its key, until the page is full or the time is up."""
        deadline = time.monotonic() + PATIENCE
        newest = "SELECT trial FROM rounds WHERE run_id = ? ORDER BY trial DESC LIMIT 1"
        last = next((row[0] for row in await self._rows(newest, run.id)), -1)
        test, values = wanted.sql()
        sql = (
            "SELECT trial, position, turn FROM rounds WHERE run_id = ? "
            f"AND trial >= ? AND trial < ? AND (+trial, position, turn) > (?, ?, ?) "
            f"AND {test} ORDER BY trial, position, turn LIMIT {PAGE + 1}"
        )
        keys: list[Key] = []
        start = max(0, wanted.after[0])
        while start <= last and len(keys) <= PAGE:
            end = start + _TRIALS_AT_ONCE
            keys += await self._rows(sql, run.id, start, end, *wanted.after, *values)
            start = end
            if time.monotonic() >= deadline:
                break
        shown = set(keys[:PAGE])
        near = await self.rounds(run, trial=sorted({key[0] for key in shown}))
        rounds = [r for r in near if (r.trial, r.position, r.turn) in shown]
        if len(keys) > PAGE:
            return Page(rounds, keys[PAGE - 1])
        return (
            Page(rounds, (start, 0, 0), start / (last + 1)) if start <= last else Page(rounds, None)
        )

    async def choices(self, run: Run) -> dict[str, list[str]]:
        """What the filters offer. Arms are those at either end of the run: the rest isn't read."""
        key = ("choices", run.id, run.played)
        if key not in self._kept:
            sql = "SELECT DISTINCT arm, attacker FROM (SELECT arm, attacker FROM rounds "
            sql += f"WHERE run_id = ? ORDER BY trial {{}} LIMIT {_SAMPLE})"
            met = [
                row for way in ("ASC", "DESC") for row in await self._rows(sql.format(way), run.id)
            ]
            sql = "SELECT DISTINCT category FROM seeds WHERE bank = "
            sql += "(SELECT bank FROM runs WHERE id = ?) LIMIT 300"
            choices = {
                "defender": list(run.defenders),
                "attacker": list(dict.fromkeys([*run.attackers, *(name for _, name in met)])),
                "category": sorted(name for (name,) in await self._rows(sql, run.id)),
                "arm": list(dict.fromkeys(arm for arm, _ in met if arm)),
            }
            self._keep(key, choices)
        return dict(self._kept[key])

    async def _rows(self, sql: str, *values: Any) -> list[Any]:
        return [tuple(row) for row in await self._datasette.databases["arena"].execute(sql, values)]

    def _keep(self, key: Hashable, value: Any) -> None:
        self._kept[key] = value
        if len(self._kept) > _KEPT:
            self._kept.popitem(last=False)

    def _attach(self) -> None:
        """The database appears with the first run, which may come after the dashboard starts."""
        path = self.arena.out / "arena.db"
        if "arena" not in self._datasette.databases and path.is_file():
            self._datasette.add_database(_Database(self._datasette, path), "arena")
            self._datasette.remove_database("_memory")


class _Database(Database):  # type: ignore[misc]
    def connect(self, write: bool = False) -> Any:
        """Datasette puts the path into a URI as it is, where `#`, `?` and `%` would misname it."""
        connection = Database(self.ds, quote(self.path.as_posix(), safe="/:")).connect()
        self._all_file_connections.append(connection)
        return connection


async def _reading(run: Run, read: Callable[[], _Value]) -> _Value:
    """A snapshot that stayed open would keep a playing run's log from being folded back."""

    def closing() -> _Value:
        with run:
            return read()

    return await asyncio.to_thread(closing)
