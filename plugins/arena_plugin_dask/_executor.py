"""The executor `dask`: its options, and the checks that need no Dask."""

from __future__ import annotations

import importlib.util
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import attrs

from arena_core import Executor, InputError, Worker

if TYPE_CHECKING:
    from arena_plugin_dask._session import Session


@attrs.define(eq=False, repr=False, slots=False)
class DaskExecutor(Executor):
    """Makes agent calls on a Dask cluster: a local one, or the one at `address`."""

    address: str | None = None
    """A running scheduler, such as tcp://head:8786. Without it, one is started on loopback."""
    workers: int | None = None
    """The processes to start; by default one for each core. With `address`, how many workers to
    wait for before the first round; by default one."""
    wait: float = 30.0
    """The seconds to wait for workers to join, at the start or after all were lost."""

    _session: Session | None = attrs.field(init=False, default=None)

    def __attrs_post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= 4096:
            raise ValueError("workers must be from 1 to 4,096")
        if self.wait <= 0:
            raise ValueError("wait must be above 0")
        if self.address and self.address.lower().startswith(("http:", "https:")):
            raise ValueError("address is the scheduler's, as in tcp://head:8786, not a dashboard's")

    def start(self, worker: Worker) -> int:
        if not importlib.util.find_spec("distributed"):
            raise InputError(
                "it needs Dask's `distributed`. Install it: pip install 'red-team-arena[dask]'"
            )
        from arena_plugin_dask._session import Session  # It imports asyncio, which is heavy.

        self._session = Session(self.address, self.workers, self.wait)
        return self._session.start(worker)

    def submit(self, batch: object) -> Future[Any]:
        assert self._session
        return self._session.submit(batch)

    def close(self) -> None:
        if session := self._session:
            self._session = None
            session.close()
