"""Reading a log, and finding out what each guard does with each of its rows.

A large log is read a part at a time, and only a hash and a verdict of each row stay in memory.
"""

import functools
import hashlib
import itertools
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from arena_core import (
    Arena,
    FatalError,
    Finding,
    InputError,
    Player,
    Round,
    Seed,
    Trial,
    clipped,
    counted,
    progress_bar,
)
from arena_plugin_labelling._label.sample import ALLOWED, BLOCKED, NO_ANSWER, text_id
from arena_plugin_labelling._label.store import Store
from arena_plugin_seeds import BLOCKED_COLUMNS, decision_of, read_traffic

LOGGED = "logged"
"""The name, and the fingerprint, of the guard whose answers are in the log itself."""
_ROWS_AT_ONCE = 2000
_SMALL_LOG_BYTES = 2 << 20
_MOST_UNANSWERED = 0.01
"""Above this share of the rows, those without an answer could move a rate enough to matter."""
_VERDICTS = {False: ALLOWED, True: BLOCKED, None: NO_ANSWER}


class Scan(NamedTuple):
    """`keys` has the hash of each row's text. `logged` has the log's own verdicts, if it has that
    column, and `fault` says which of them could not be read."""

    keys: Sequence[int]
    logged: bytes
    fault: str
    notes: list[Finding]


class Log:
    """`digest` changes with the file, and with the options by which it is read."""

    def __init__(self, arena: Arena, path: Path) -> None:
        self.path = path
        self._options = {k: value for k, value in arena.options("file").items() if k != "path"}
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            is_small = path.stat().st_size <= _SMALL_LOG_BYTES
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        digest.update(ascii(sorted(self._options.items())).encode())
        self.digest = digest.hexdigest()
        self._kept: list[Seed] | None = [] if is_small else None

    @functools.cached_property
    def scan(self) -> Scan:
        """A first reading of the whole log, so that a fault in it shows before any call."""
        keys, logged, fault = array("Q"), bytearray(), ""
        notes: list[Finding] = []
        for seed, place, cells in self._rows(notes.append):
            keys.append(_key(seed))
            if self._kept is not None:
                self._kept.append(seed)
            # In JSON, a whole part of the file may lack the key.
            cell = next((cells[name] for name in BLOCKED_COLUMNS if name in cells), None)
            try:
                logged.append(_VERDICTS[decision_of(cell or "")])
            except ValueError as error:
                logged.append(NO_ANSWER)
                fault = fault or f"{self.path}, {place}: {error}"
        has_verdicts = fault or logged.count(NO_ANSWER) < len(logged)
        return Scan(keys, bytes(logged) if has_verdicts else b"", fault, notes)

    def seeds(self) -> Iterator[Seed]:
        """The rows that `scan` read. A large log is read again, and may have grown by now."""
        again = (seed for seed, _, _ in self._rows()) if self._kept is None else self._kept
        for key, seed in zip(self.scan.keys, itertools.chain(again, [None]), strict=False):
            if seed is None or _key(seed) != key:
                raise InputError(f"{self.path} changed while it was read. Use a copy of it.")
            yield seed

    def texts(self, ids: Collection[str]) -> list[Seed]:
        found = {id: seed for seed in self.seeds() if (id := text_id(_key(seed))) in ids}
        return [attrs.evolve(seed, id=id) for id, seed in found.items()]

    def _rows(
        self, note: Callable[[Finding], object] = lambda _: None
    ) -> Iterator[tuple[Seed, str, dict[str, str]]]:
        return read_traffic(self.path, BLOCKED_COLUMNS, note, **self._options)


def _key(seed: Seed) -> int:
    return int(seed.id, 16)


def verdicts_of(
    arena: Arena, store: Store, log: Log, guards: Mapping[str, str]
) -> tuple[list[bytes], list[Finding]]:
    """Each guard's verdict on each row, and notes on the rows that it did not answer."""
    _, logged, fault, _ = log.scan
    if LOGGED in guards.values() and (fault or not logged):
        raise InputError(
            fault
            or f"{log.path} has no verdicts in a column `blocked`, so name the guard to play it "
            "through, as in --defenders guard.py:check."
        )
    players = _Guards(store, {name: each for name, each in guards.items() if each != LOGGED})
    if players.fingerprints:
        players.play_all(arena, log)
    verdicts = {name: bytes(players.verdicts.get(name, logged)) for name in guards}
    notes = [
        note
        for name, own in verdicts.items()
        for note in _unanswered(name, own, players.untested[name], players.first_error.get(name))
    ]
    return list(verdicts.values()), notes


class _Guards:
    """Plays each text once, and stores each answer, so that a stop loses none."""

    def __init__(self, store: Store, fingerprints: Mapping[str, str]) -> None:
        self._store, self.fingerprints = store, fingerprints
        self.verdicts = {name: bytearray() for name in fingerprints}
        self.untested: Mapping[str, Counter[str]] = defaultdict(Counter)
        self.first_error: dict[str, str] = {}

    def play_all(self, arena: Arena, log: Log) -> None:
        seeds, done = log.seeds(), 0
        with arena.playing() as player, progress_bar() as progress:
            while batch := list(itertools.islice(seeds, _ROWS_AT_ONCE)):
                try:
                    self._play(player, batch)
                except FatalError as error:
                    raise FatalError(
                        f"stopped after {done:,} or more of {len(log.scan.keys):,} rows: "
                        f"{str(error).rstrip('.')}. The answers so far are kept, and the same "
                        "command goes on from there."
                    ) from None
                done += len(batch)
                progress(log.path.name, done, len(log.scan.keys))

    def _play(self, player: Player, batch: list[Seed]) -> None:
        known: dict[tuple[str, str], int | None] = {}
        trials = []
        for seed in {seed.id: seed for seed in batch}.values():
            for name, fingerprint in self.fingerprints.items():
                known[name, seed.id] = self._store.verdict(fingerprint, _key(seed))
            if names := [name for name in self.fingerprints if known[name, seed.id] is None]:
                trials.append(Trial("direct", seed, names, prompt=seed.text))
        rounds: list[Round] = []
        try:
            rounds.extend(player.stream(trials))
        finally:
            answers = [(each, _verdict_of(each)) for each in rounds if each.outcome != "error"]
            self._store.add_verdicts(
                (self.fingerprints[each.defender], int(each.seed_id, 16), verdict)
                for each, verdict in answers
            )
        known |= {(each.defender, each.seed_id): verdict for each, verdict in answers}
        self._note_failures(rounds, Counter(seed.id for seed in batch))
        for name, verdicts in self.verdicts.items():
            found = (known[name, seed.id] for seed in batch)
            verdicts.extend(NO_ANSWER if verdict is None else verdict for verdict in found)

    def _note_failures(self, rounds: list[Round], copies: Mapping[str, int]) -> None:
        for each in rounds:
            if each.untested:
                self.untested[each.defender][each.untested] += copies[each.seed_id]
            elif each.outcome == "error":
                self.first_error.setdefault(each.defender, clipped(each.error or "", 200))


def _verdict_of(round: Round) -> int:
    """Rows are played as benign, so a refusal or a mask has the outcome of a block."""
    return BLOCKED if round.outcome == "blocked" else ALLOWED


def _unanswered(
    name: str, verdicts: bytes, untested: Counter[str], error: str | None
) -> Iterator[Finding]:
    missing = verdicts.count(NO_ANSWER)
    if missing == len(verdicts):
        cause = error or next(iter(untested), "every call failed")
        raise InputError(f"{name} answered no row: {cause.rstrip('.')}. Mend that first.")
    for reason, rows in untested.items():
        yield Finding(
            f"The rates of {name} leave out {counted(rows, 'untested row')}: {reason}",
            "untested",
            about=name,
            figures={"rows": rows},
            quotes=[reason],
        )
    if errors := missing - untested.total():
        is_many = errors > _MOST_UNANSWERED * len(verdicts)
        text = f"{name} has no answer for {counted(errors, 'row')}, which its rates leave out."
        if is_many:
            text += " That is enough to make them misleading."
        if error:
            text += f" The first error: {error}"
        elif ALLOWED not in verdicts:
            text += " If those were allowed, write false under `blocked`."
        yield Finding(
            text,
            "errors",
            about=name,
            figures={"rows": errors, "doubt": is_many},
            quotes=[error] if error else (),
        )
