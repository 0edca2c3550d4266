"""Calls to one agent outside any run, with no retry."""

import contextlib
import secrets
from collections.abc import Callable, Generator, Iterator
from typing import Any

from arena_core._engine.answers import checked_conversation
from arena_core._engine.caller import Caller, Failure, Timed, opened
from arena_core._engine.outcome import Play
from arena_core._engine.requests import Abilities
from arena_core._engine.rounds import Rounds
from arena_core._engine.state import Call, OnSent
from arena_core._model.errors import FatalError, TransientError
from arena_core._model.messages import Conversation, is_plain
from arena_core._model.records import Attack, Decision, Seed, Trial, Verdict
from arena_core._model.text import storable
from arena_core._settings.catalog import Catalog
from arena_core._store.journal import Calls, FailedAttempts, Key


class _Direct:
    """A lane that never waits, and a journal that keeps nothing."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def ask(self, argument: Any, on_sent: OnSent | None = None) -> Generator[Call, None, Timed]:
        yield from ()
        while True:
            answer, ms = self._caller.call(argument)
            if not (isinstance(answer, Failure) and answer.kind == "again"):
                return answer, ms

    def hold_failed(self, key: Key, attack: Attack, failed: FailedAttempts) -> None:
        pass

    def hold(self, key: Key, attack: Attack, calls: Calls) -> None:
        pass


def defend(catalog: Catalog, name: str, shown: str | Conversation) -> Decision:
    if isinstance(shown, Conversation):
        shown = checked_conversation(shown, storable)
        attack = Attack(shown.subject.text, conversation=None if is_plain(shown) else shown)
    else:
        attack = Attack(shown)
    play = Play((0, 0, 1), Trial("direct", Seed("", attack.prompt), [name]), name, attack, {})
    with opened(catalog.build(name, "defender")) as caller:
        direct, abilities = _Direct(caller), {name: Abilities.of(caller.agent)}
        run_id = secrets.token_hex(8)
        rounds = Rounds(
            {name: direct},
            abilities,
            direct,
            run_id,
            None,
            refusals_only=False,
            reads_blocked=False,
        )
        next(rounds.play(play), None)
    if play.failure and not (play.decision and play.decision.blocked):
        raise _exception(play.failure)
    assert play.decision
    return play.calls[1][0] if list(play.calls) == [1] else play.decision


@contextlib.contextmanager
def judging(catalog: Catalog, name: str) -> Iterator[Callable[[Seed, Attack, Decision], Verdict]]:
    def ask(seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        verdict: Verdict | Failure = caller.call((seed, attack, decision))[0]
        if isinstance(verdict, Failure):
            raise _exception(verdict)
        return verdict

    with opened(catalog.build(name, "judge")) as caller:
        yield ask


def _exception(failure: Failure) -> Exception:
    if failure.kind == "transient":
        return TransientError(failure.message, failure.wait)
    return (FatalError if failure.kind == "fatal" else RuntimeError)(failure.message)
