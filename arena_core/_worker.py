"""The agents of a run, packed so that an executor can start them in another process."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from arena_core._errors import InputError

if TYPE_CHECKING:
    from arena_core._components import Component
    from arena_core._config import Config


class Worker:
    """Holds only names, options and versions until it is opened, so it pickles and has no secret.

    An executor copies it to each process, calls `open` there, and then `run` from any thread.
    """

    def __init__(
        self,
        config: Config,
        options: Mapping[str, Mapping[str, Any]],
        agents: Mapping[str, str],
        versions: Mapping[str, str],
        hashes: Mapping[str, Sequence[str | None]],
        classes: Mapping[str, type[Component]],
    ) -> None:
        self._config, self._options, self._agents = config, options, agents
        self._versions, self._hashes, self._classes = versions, hashes, classes
        self._callers: dict[str, Any] = {}
        self._stack = contextlib.ExitStack()

    def open(self) -> None:
        """Build and open the agents. Raises `InputError` where a plugin or file differs."""
        import threading

        from arena_core._catalog import Catalog
        from arena_core._engine.caller import opened
        from arena_core._fingerprints import fingerprints
        from arena_core._registry import Registry

        registry = Registry(self._config.plugins, self._config.disable, self._classes)
        catalog = Catalog(registry, self._options, self._config.concurrency)
        agents = [catalog.build(name, kind) for name, kind in self._agents.items()]
        for name, version in registry.versions(s.use for s in catalog.specs.values()).items():
            if version != self._versions.get(name):
                raise InputError(
                    f"{name} has version {version} here, and {self._versions.get(name)} where the "
                    "run was started. Install the same version in both places."
                )
        for built in agents:
            # Paths may differ between machines, and a file that only the workers have is unknown.
            files = fingerprints(built, catalog).items()
            for (path, here), there in zip(files, self._hashes[built.name], strict=False):
                if here and there and here != there:
                    raise InputError(
                        f"{built.name}: {path} differs from the file where the run was started. "
                        "Put the same file in both places."
                    )
        with contextlib.ExitStack() as stack:
            for built in agents:
                shared = built.instance.remote or built.instance.limits.concurrency > 1
                guard = contextlib.nullcontext() if shared else threading.Lock()
                self._callers[built.name] = stack.enter_context(opened(built)), guard
            self._stack = stack.pop_all()

    def run(self, batch: Any) -> object:
        """Make a batch of calls. An agent's failure is part of the result, and is not raised."""
        name, arguments = batch
        caller, guard = self._callers[name]
        with guard:
            return caller.call_all(arguments)

    def close(self) -> None:
        """Close the agents."""
        self._stack.close()
