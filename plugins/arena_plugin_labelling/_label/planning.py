"""Which sample a sitting works on: the one that is stored, or a new one."""

import datetime
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from arena_core import Arena, Finding, InputError, listed, short_path
from arena_plugin_labelling._label.sample import Sample, draw
from arena_plugin_labelling._label.store import Store
from arena_plugin_labelling._label.traffic import LOGGED, Log, verdicts_of

USUAL_SIZE = 200
_MOST_GUARDS = 5


def sample_for(
    arena: Arena,
    store: Store,
    path: Path,
    defenders: Sequence[str],
    size: int | None,
    *,
    fresh: bool,
    importing: bool,
) -> Sample:
    """`defenders` and `size` are what the user typed, if anything."""
    log = Log(arena, path)
    arena, guards = _named(arena, defenders)
    last = store.latest_sample(guards)
    if last and not guards and set(_configured(arena)) == set(last.guards):
        guards = _fingerprints(arena)
    if last and not fresh:
        is_current = log.digest == last.log and guards in ({}, last.guards)
        # A sheet belongs to the sample that it was exported from, whatever has changed since.
        if importing or (is_current and size in (None, last.size)):
            return _with_note(last, _age(path, last, is_current))
    if importing:
        whose = f" for {listed(guards, _MOST_GUARDS)}" if guards else ""
        raise InputError(
            f"no rows of {path} have been drawn{whose} in {short_path(arena.out)}, so the sheet "
            "belongs to another sample. Give the log, --out and --defenders that it was exported "
            "with. For other guards, --export a new sheet."
        )
    if not guards:
        guards = _usual_guards(arena, log, last)
    return _new_sample(
        arena, store, log, guards, size or (last.size if last else USUAL_SIZE), fresh
    )


def _named(arena: Arena, defenders: Sequence[str]) -> tuple[Arena, dict[str, str]]:
    """An arena that can play these guards, and the fingerprint of each."""
    words = [word.strip() for entry in defenders for word in entry.split(",") if word.strip()]
    guards = {}
    if LOGGED in words and LOGGED not in (*arena.names("defender"), *arena.section("defenders")):
        guards[LOGGED] = LOGGED
    if played := [word for word in words if word not in guards]:
        arena = arena.with_settings(defenders=played)
        guards |= _fingerprints(arena)
    return arena, guards


def _fingerprints(arena: Arena) -> dict[str, str]:
    found = {}
    for name in arena.setting("defenders"):
        # The judge decides whether a chat model's reply was a refusal.
        makeup = f"{name} {arena.fingerprint(name)} {arena.setting('judge')}"
        found[name] = hashlib.sha256(ascii(makeup).encode()).hexdigest()
    return found


def _configured(arena: Arena) -> Sequence[str]:
    """The defenders that the config file names. The built-in baselines are no default here."""
    return arena.setting("defenders") if "defenders" in arena.section("run") else ()


def _usual_guards(arena: Arena, log: Log, last: Sample | None) -> dict[str, str]:
    """The log's own verdicts, or else the config's defenders."""
    guards = {LOGGED: LOGGED}
    if not log.scan.logged and _configured(arena):
        guards = _fingerprints(arena)
    if last and last.guards.keys() != guards.keys():
        raise InputError(
            f"a new sample of {log.path} needs the guards again. Give --defenders as you did for "
            f"{listed(last.guards, _MOST_GUARDS)}. Their stored answers are used where they can be."
        )
    return guards


def _new_sample(
    arena: Arena, store: Store, log: Log, guards: Mapping[str, str], size: int, fresh: bool
) -> Sample:
    if len(guards) > _MOST_GUARDS:
        raise InputError(
            f"there are {len(guards)} guards, and the limit here is {_MOST_GUARDS}, since each one "
            "doubles the strata that need labels. Name fewer with --defenders."
        )
    for fingerprint in guards.values():
        if fresh and fingerprint != LOGGED:
            store.forget_verdicts(fingerprint)
    verdicts, failures = verdicts_of(arena, store, log, guards)
    notes = [*failures, *log.scan.notes]
    if LOGGED not in guards.values() and log.scan.logged:
        notes.append(
            Finding(
                f"The log's own column `blocked` is not used. To measure it too, add {LOGGED} to "
                "--defenders.",
                "logged_verdicts_unused",
            )
        )
    last = store.latest_sample()
    salt = last.salt if last else arena.setting("seed")
    # A guard may have been mended on the rows that were labelled, and would then look better on
    # them than on the others. So after any sign of that, the draw starts afresh.
    starts_afresh = last is not None and (fresh or _may_be_fitted(store, last, guards))
    earlier = last.earlier if last else ()
    if starts_afresh:
        salt, earlier = salt + 1, list(store.labels())
    strata = draw(log.scan.keys, verdicts, size, salt)
    today = str(datetime.date.today())
    sample = Sample(guards, log.digest, size, salt, today, strata, notes, earlier)
    store.add_sample(sample, log.texts(set(sample.ids)))
    if not (starts_afresh and earlier):
        return sample
    note = Finding(
        "These rows were newly drawn, since a guard may have been mended on those that you "
        "labelled before. Your earlier labels are kept for --save.",
        "new_sample",
    )
    return _with_note(sample, note)


def _may_be_fitted(store: Store, last: Sample, guards: Mapping[str, str]) -> bool:
    """Whether a guard has changed, or a new one may know the labelled rows.

    A new one may, if those rows were saved, or if it takes the place of a guard that was played,
    since it could be that guard under another name.
    """
    new = [name for name, fingerprint in guards.items() if fingerprint != last.guards.get(name)]
    gone = [name for name, old in last.guards.items() if old not in (LOGGED, guards.get(name))]
    return bool(new and (gone or store.was_saved()))


def _age(path: Path, sample: Sample, is_current: bool) -> Finding | None:
    if not is_current:
        return Finding(
            f"{path.name} or a guard has changed since these rows were drawn on {sample.date}, and "
            "the rates are those of that day. For today's, leave out --import.",
            "stale_sample",
            figures={"date": sample.date, "doubt": True},
        )
    if played := [name for name, fingerprint in sample.guards.items() if fingerprint != LOGGED]:
        return Finding(
            f"The answers of {listed(played, _MOST_GUARDS)} were stored earlier, and no guard was "
            "called now. If one has changed, give --defenders and --fresh.",
            "stored_answers",
            figures={"date": sample.date},
        )
    return None


def _with_note(sample: Sample, note: Finding | None) -> Sample:
    return sample._replace(notes=[note, *sample.notes]) if note else sample
