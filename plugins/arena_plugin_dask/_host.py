"""What runs on a worker. Batches travel as bytes, so that Dask reads nothing into a prompt."""

import asyncio
import pickle
import weakref

from distributed import secede

from arena_core import InputError, Worker

_hosts: "weakref.WeakValueDictionary[str, Host]" = weakref.WeakValueDictionary()


class Host:
    """One run's open agents. It is made as an actor, which Dask never moves or spills, and drops
    when the run's client is gone: so the agents are closed even if the driver was killed."""

    def __init__(self, token: str, packed: bytes) -> None:
        try:
            self.worker: Worker = pickle.loads(packed)
        except ImportError as error:
            raise InputError(f"{error}. Install the same packages on every worker.") from None
        self.worker.open()
        self.close = weakref.finalize(self, self.worker.close)
        _hosts[token] = self


def run_batch(token: str, batch: bytes) -> bytes:
    # The engine bounds the calls at once. Leaving Dask's pool lets an agent that waits for a
    # server reach its concurrency, however few threads the worker has.
    secede()
    return pickle.dumps(_hosts[token].worker.run(pickle.loads(batch)))


async def close_host(token: str) -> None:
    if host := _hosts.get(token):
        await asyncio.to_thread(host.close)
