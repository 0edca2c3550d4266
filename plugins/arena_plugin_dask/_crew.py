"""The workers that have a run's agents open, as they come and go, and which gets each batch."""

import asyncio
import logging
import uuid
from time import monotonic
from typing import Any

from distributed.protocol.pickle import dumps

from arena_core import FatalError, InputError, TransientError, Worker
from arena_plugin_dask._executor import BATCHES_PER_WORKER
from arena_plugin_dask._local import LocalWorkers
from arena_plugin_dask._member import Member

log = logging.getLogger("arena")
_SILENT_SCHEDULER_SECONDS, _CLOSE_SECONDS = 60.0, 5.0


class Crew:
    def __init__(
        self, client: Any, worker: Worker, wait: float, local: LocalWorkers | None
    ) -> None:
        self._client, self._wait, self._local = client, wait, local
        self._packed, self._token = dumps(worker), uuid.uuid4().hex
        self._members: dict[str, Member] = {}
        self._openings: list[asyncio.Task[None]] = []
        self._faults: list[str] = []
        self._failure: str | None = None
        self._fed = 0
        """How many workers the engine can keep busy; 0 until the first round."""
        self._outgrown = False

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
            await asyncio.sleep(0.05 if self._local or opening else 0.25)

    async def watch(self) -> None:
        """Follow the cluster until it can do no more work."""
        staffed = monotonic()
        try:
            while True:
                await asyncio.sleep(0.5)
                await self._roll_call()
                self._warn()
                if self._having("ready") or self._having("opening"):
                    staffed = monotonic()
                elif monotonic() - staffed > self._wait:
                    raise FatalError(f"every worker was lost, and none came in {self._wait:g} s")
        except Exception as error:
            self._failure = str(error) or repr(error)
            for member in self._members.values():
                member.drop()

    async def run(self, batch: object) -> Any:
        while not self._failure and not (ready := self._having("ready")):
            await asyncio.sleep(0.05)
        if self._failure:
            raise FatalError(self._failure)
        member = min(ready, key=lambda member: (member.load, member.last_used))
        try:
            return await member.run(batch)
        except TransientError:
            if self._failure:
                raise FatalError(self._failure) from None
            raise

    async def dismiss(self) -> None:
        """Close the agents, where their workers can still be reached."""
        if closing := [asyncio.create_task(member.close()) for member in self._having("ready")]:
            await asyncio.wait(closing, timeout=_CLOSE_SECONDS)

    def _having(self, state: str) -> list[Member]:
        return [member for member in self._members.values() if member.state == state]

    async def _roll_call(self) -> None:
        present = await self._addresses()
        for address in self._members.keys() - present:
            member = self._members.pop(address)
            if member.state == "ready" and self._fed:
                log.warning("the Dask worker %s was lost. Its calls are made again.", address)
                if self._local:
                    self._local.replace_one()
            member.drop()
        for address in present - self._members.keys():
            member = self._members[address] = Member(self._client, address, self._token)
            self._openings.append(asyncio.create_task(self._open(member)))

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

    async def _open(self, member: Member) -> None:
        try:
            await member.open(self._packed)
        except Exception as error:
            member.drop()
            own = isinstance(error, InputError | TransientError)
            self._faults.append(f"the worker {member.address}: {error if own else repr(error)}")

    def _warn(self) -> None:
        while self._faults:
            log.warning("left out %s", self._faults.pop(0))
        if not self._outgrown and self._fed < (ready := len(self._having("ready"))):
            log.warning(
                "the Dask cluster has grown to %d workers, and this run can keep %d busy. "
                "To use them all, stop it and resume it.",
                ready,
                self._fed,
            )
            self._outgrown = True
