"""The executor `dask`."""

from arena_core import Executor, hookimpl
from arena_plugin_dask._executor import DaskExecutor

__all__: list[str] = []


@hookimpl
def arena_executors() -> dict[str, type[Executor]]:
    return {"dask": DaskExecutor}
