"""An agent in a process of its own, so that a crash in its code costs one prompt and no more."""

import contextlib
import faulthandler
import itertools
import logging
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from arena_core._engine.caller import Failure
from arena_core._engine.log import show_log
from arena_core._engine.requests import Exchange, text_of
from arena_core._engine.runners import Done
from arena_core._engine.worker import PackedAgents
from arena_core._model.errors import InputError, describe
from arena_core._model.secrets import mask_message

_LONGEST_QUOTE, _SECONDS_TO_CLOSE = 200, 3
log = logging.getLogger("arena")


class ChildProcess:
    """Runs an agent's calls in a child process.

    If it `goes_on`, a call that kills the child becomes an error, and a new child is started.
    Otherwise that call stops the run.
    """

    def __init__(self, name: str, worker: PackedAgents, *, threaded: bool, goes_on: bool) -> None:
        self._name, self._worker, self._threaded, self._goes_on = name, worker, threaded, goes_on
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._jobs: dict[int, tuple[Sequence[Any], Done]] = {}
        self._is_alive = False
        self.has_crashed = False
        """Whether the process has ever ended in the middle of a call."""
        self.files: list[str] = []
        """The files that the defender turned out to use, once it was open."""
        self._start()

    def __call__(self, arguments: Sequence[Any], done: Done) -> None:
        with self._lock:
            try:
                if not self._is_alive:
                    self._start()
            except InputError as error:
                done([(Failure(str(error), "fatal"), None)] * len(arguments))
                return
            number = next(self._numbers)
            self._jobs[number] = arguments, done
        with contextlib.suppress(OSError):  # It has died, and the listener says so.
            self._pipe.send((number, (self._name, arguments)))

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._pipe.send(None)
        self._process.join(_SECONDS_TO_CLOSE)
        self._process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = (self._worker, theirs, self._threaded, log.getEffectiveLevel())
        self._process = context.Process(target=_serve, args=arguments, name=self._name)
        try:
            self._process.start()
        except (pickle.PicklingError, AttributeError) as error:
            raise InputError(
                f"{self._name} cannot be moved to a process of its own: {describe(error)}. "
                "Define its class in a plugin file, or leave `isolate` off."
            ) from error
        finally:
            theirs.close()
        try:
            answer = self._pipe.recv()
        except EOFError:
            answer = f"{self._ending()} while it started. Mend its code."
        except KeyboardInterrupt:
            self._process.kill()
            raise
        if isinstance(answer, str):
            raise InputError(answer)
        self.files, self._is_alive = answer, True
        threading.Thread(target=self._listen, name=self._name, daemon=True).start()

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                number, results = self._pipe.recv()
                self._jobs.pop(number)[1](results)
        with self._lock:
            jobs, self._jobs, self._is_alive = list(self._jobs.values()), {}, False
            self.has_crashed |= bool(jobs)
            failure = self._blame([request for requests, _ in jobs for request in requests])
        for requests, done in jobs:
            done([(failure, None)] * len(requests))

    def _blame(self, requests: Sequence[Any]) -> Failure:
        message = self._ending()
        if len(requests) == 1 and isinstance(requests[0], str | Exchange):
            message += f" on the prompt {mask_message(text_of(requests[0]))[:_LONGEST_QUOTE]!r}"
        if not self._goes_on:
            return Failure(f"{message}. A resume names the prompt, and gets past it", "fatal")
        if len(requests) != 1:
            return Failure(message, "died")
        log.warning("%s. That is stored as an error.", message)
        return Failure(message)

    def _ending(self) -> str:
        self._process.join(_SECONDS_TO_CLOSE)
        code = self._process.exitcode or 0
        cause = (signal.strsignal(-code) or "a signal") if code < 0 else f"exit status {code}"
        return f"{self._name} ended its process ({cause})"


def _end_with_parent() -> None:
    """A parent that is killed cannot close us, and the defender may be deep in a long call."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _serve(worker: PackedAgents, pipe: Connection, threaded: bool, log_level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C does.
    os.dup2(2, 1)
    faulthandler.enable()
    show_log(log_level)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        worker.open()
    except Exception as error:
        pipe.send(mask_message(describe(error)))
        return
    pipe.send(worker.source_files())
    sending = threading.Lock()

    def run(number: int, batch: object) -> None:
        results = worker.run(batch)
        with sending, contextlib.suppress(OSError):
            pipe.send((number, results))

    with contextlib.closing(worker), contextlib.suppress(EOFError, OSError):
        while job := pipe.recv():
            if threaded:
                threading.Thread(target=run, args=job, name="arena-call", daemon=True).start()
            else:
                run(*job)
