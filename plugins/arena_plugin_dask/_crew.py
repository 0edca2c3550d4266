"""The workers that have a run's agents open, as they come and go, and which gets each batch."""

import asyncio
import contextlib
import importlib.metadata
import itertools
import logging
import pickle
import uuid
from time import monotonic
from typing import Any

import distributed
from distributed.protocol.pickle import dumps

from arena_core import FatalError, InputError, TransientError, Worker
from arena_plugin_dask._executor import BATCHES_PER_WORKER
from arena_plugin_dask._host import Host, close_host, run_batch
from arena_plugin_dask._local import LocalWorkers

log = logging.getLogger("arena")
_DISTRIBUTION = "red-team-arena"
_SILENT_SCHEDULER_SECONDS, _CLOSE_SECONDS = 60.0, 5.0
_DISCONNECTED = (OSError, distributed.KilledWorker, distributed.CancelledError)


class _Member:
    """One worker: "opening", "ready" or "unfit". `host` keeps its agents alive."""

    def __init__(self, address: str) -> None:
        self.address, self.state = address, "opening"
        self.load, self.last_used = 0, 0.0
        self.gone: asyncio.Future[None] = asyncio.Future()
        self.host: Any = None
        self.opening: asyncio.Task[None]


class Crew:
    def __init__(
        self, client: Any, worker: Worker, wait: float, local: LocalWorkers | None
    ) -> None:
        self._client, self._wait, self._local = client, wait, local
        self._packed, self._token = dumps(worker), uuid.uuid4().hex[:12]
        self._version = importlib.metadata.version(_DISTRIBUTION)
        self._members: dict[str, _Member] = {}
        self._numbers = itertools.count()
        self._faults: list[str] = []
        self._failure: str | None = None
        self._fed = 0

    async def gather(self, wanted: int) -> int:
        """Wait until at least `wanted` workers are ready, and none is unchecked."""
        deadline, told = monotonic() + self._wait, monotonic() + 2
        while True:
            await self._roll_call()
            ready, opening = len(self._having("ready")), self._having("opening")
            if self._faults:
                raise InputError(self._faults[0])
            if self._local and (status := self._local.exit_status()) is not None:
                raise InputError(
                    f"a worker process ended with status {status} before the first round. "
                    "If memory ran out, lower dask.workers."
                )
            if ready >= wanted and not opening:
                self._fed = BATCHES_PER_WORKER * ready
                return ready
            if not self._local and len(self._members) < wanted:
                if monotonic() > deadline:
                    raise InputError(
                        f"{len(self._members)} of {wanted} workers joined within {self._wait:g} s. "
                        "Start more, raise dask.wait or lower dask.workers."
                    )
                if monotonic() > told:
                    log.info("Waiting for Dask workers: %d of %d.", len(self._members), wanted)
                    told += 60
            await asyncio.sleep(0.03 if self._local or opening else 0.25)

    async def watch(self) -> None:
        """Follow the cluster until it can do no more work."""
        staffed = monotonic()
        try:
            while True:
                await asyncio.sleep(0.25)
                await self._roll_call()
                self._warn()
                if self._having("ready") or self._having("opening"):
                    staffed = monotonic()
                elif monotonic() - staffed > self._wait:
                    raise FatalError(f"every worker was lost, and none came in {self._wait:g} s")
        except Exception as error:
            self._failure = str(error) or repr(error)
            for member in self._members.values():
                member.gone.cancel()

    async def run(self, batch: object) -> Any:
        while not self._failure and not (ready := self._having("ready")):
            await asyncio.sleep(0.05)
        if self._failure:
            raise FatalError(self._failure)
        member = min(ready, key=lambda member: (member.load, member.last_used))
        member.load, member.last_used = member.load + 1, monotonic()
        try:
            task = self._submit(member, "batch", run_batch, pickle.dumps(batch))
            return pickle.loads(await self._unless_gone(member, task.result()))
        finally:
            member.load -= 1

    async def dismiss(self) -> None:
        """Close the agents, where their workers can still be reached."""
        if (ready := self._having("ready")) and self._client.status == "running":
            addresses = [member.address for member in ready]
            closing = self._client.run(
                close_host, self._token, workers=addresses, on_error="ignore"
            )
            with contextlib.suppress(Exception):
                await asyncio.wait_for(closing, _CLOSE_SECONDS)

    def _having(self, state: str) -> list[_Member]:
        return [member for member in self._members.values() if member.state == state]

    async def _roll_call(self) -> None:
        present = await self._addresses()
        for address in self._members.keys() - present:
            member = self._members.pop(address)
            member.gone.cancel()
            member.host = None
            if member.state == "ready" and self._fed:
                log.warning("the Dask worker %s was lost. Its calls are made again.", address)
                if self._local:
                    self._local.replace_one()
        for address in present - self._members.keys():
            member = self._members[address] = _Member(address)
            member.opening = asyncio.create_task(self._open(member))

    async def _addresses(self) -> set[str]:
        deadline = monotonic() + _SILENT_SCHEDULER_SECONDS
        if self._client.status == "running":
            asking = asyncio.ensure_future(self._client.nthreads())
            while not asking.done() and self._client.status == "running" and monotonic() < deadline:
                await asyncio.wait([asking], timeout=0.25)
            asking.cancel()
            if asking.done() and not (asking.cancelled() or asking.exception()):
                return set(asking.result())
        raise FatalError("the connection to the Dask scheduler was lost")

    async def _open(self, member: _Member) -> None:
        try:
            await self._unless_gone(member, self._check_version(member.address))
            member.host = self._submit(member, "agents", Host, self._packed, actor=True)
            if error := await self._unless_gone(member, member.host.exception()):
                raise error
            member.state = "ready"
        except Exception as error:
            member.state, member.host = "unfit", None
            own = isinstance(error, InputError | TransientError)
            self._faults.append(f"the worker {member.address}: {error if own else repr(error)}")

    async def _check_version(self, address: str) -> None:
        """With the standard library alone, since the worker may have none of our code."""
        ask = self._client.run(
            importlib.metadata.version, _DISTRIBUTION, workers=[address], on_error="return"
        )
        found = (await ask)[address]
        if isinstance(found, ImportError):
            raise InputError(f"{_DISTRIBUTION} is not installed there. Install {self._version}.")
        if isinstance(found, Exception):
            raise found
        if found != self._version:
            raise InputError(
                f"{_DISTRIBUTION} has version {found} there, and {self._version} where the run "
                "was started. Install the same version in both places."
            )

    def _submit(self, member: _Member, what: str, call: Any, data: bytes, **more: Any) -> Any:
        key = f"arena-{what}-{self._token}-{next(self._numbers)}"
        return self._client.submit(
            call, self._token, data, key=key, workers=[member.address], pure=False, **more
        )

    async def _unless_gone(self, member: _Member, answer: Any) -> Any:
        """A task that is tied to a dead worker would wait for ever."""
        waiting = asyncio.ensure_future(answer)
        try:
            await asyncio.wait([waiting, member.gone], return_when=asyncio.FIRST_COMPLETED)
            if waiting.done() and not waiting.cancelled():
                if not isinstance(waiting.exception(), _DISCONNECTED):
                    return waiting.result()
                # Let the roll call find out what was lost, so that no retry goes the same way.
                await asyncio.wait([member.gone], timeout=2)
        finally:
            waiting.cancel()
        if self._failure:
            raise FatalError(self._failure)
        raise TransientError("its worker was lost")

    def _warn(self) -> None:
        while self._faults:
            log.warning("left out %s", self._faults.pop(0))
        if 0 < self._fed < (ready := len(self._having("ready"))):
            log.warning(
                "the Dask cluster has grown to %d workers, and this run can keep %d busy. "
                "To use them all, stop it and resume it.",
                ready,
                self._fed,
            )
            self._fed = 1 << 30
