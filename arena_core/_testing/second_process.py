"""Asking again in a second process, where `hash()` and the order of sets come out otherwise."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arena_core._session.arena import Arena
from arena_core._testing.subject import Subject


def in_second_process(subject: Subject, ask: Callable[..., Any], *arguments: Any) -> Any:
    """`ask(subject, *arguments)`; or None if a class is not installed, and so not found there."""
    if subject.classes:
        return None
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange")
        job = (subject.name, subject.kind, subject.options[subject.name], ask, arguments)
        file.write_bytes(pickle.dumps(job))
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, file],
            env={**os.environ, "PYTHONHASHSEED": hash_seed, "PYTHONPATH": search_path},
            capture_output=True,
            errors="replace",
        )
        if done.returncode:
            subject.fail(f"it failed in a second process:\n{done.stderr[-2000:]}")
        return pickle.loads(file.read_bytes())


def _answer(file: Path) -> None:
    name, kind, options, ask, arguments = pickle.loads(file.read_bytes())
    subject = Subject(Arena()._registry().find(name), kind, options)
    file.write_bytes(pickle.dumps(ask(subject, *arguments)))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
