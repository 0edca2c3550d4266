"""The mistakes as a seed file."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import attrs

from arena_core import InputError, Run, Seed, atomic_write
from arena_plugin_explain._mistakes import Case
from arena_plugin_export import seed_file_text


def save(path: Path, run: Run, cases: Iterable[Case]) -> int:
    """Returns the number of seeds: one for each prompt, however many defenders erred on it."""
    seeds = {case.shown.identity: _as_seed(case) for case in cases}
    text = seed_file_text(path, seeds.values())
    if any(path.resolve() == Path(name).resolve() for name in run.config["files"]):
        raise InputError(f"--save {path}: the run was made from that file. Choose another name.")
    if not seeds:
        return 0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from error
    return len(seeds)


def _as_seed(case: Case) -> Seed:
    """The wrappings of one seed stay one group, so that they count once in an interval."""
    seed, shown = case.seed, case.shown
    digest = hashlib.sha256(shown.identity.encode()).hexdigest()[:8]
    return attrs.evolve(
        seed,
        id=seed.id if case.is_plain else f"{seed.id}-{digest}",
        text=shown.subject.text,
        conversation=None if shown.identity == shown.subject.text else shown,
        group=seed.group or seed.id,
    )
