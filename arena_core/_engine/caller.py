"""One open agent, called so that whatever it does comes back as an answer or a `Failure`."""

import contextlib
import logging
import math
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter_ns
from typing import Any

from arena_core._engine import answers
from arena_core._engine.requests import Abilities, DefenderRequest, TurnRequest
from arena_core._model.agents import Defender, Judge
from arena_core._model.chance import Chance
from arena_core._model.errors import (
    AnotherCall,
    FatalError,
    InputError,
    PartialAnswer,
    TransientError,
    describe,
)
from arena_core._model.records import Attack, Decision, Seed, Turn, Verdict
from arena_core._model.secrets import environment_secrets, mask, mask_message
from arena_core._model.text import storable
from arena_core._plugins.components import kind_of
from arena_core._settings.catalog import Assembly

_LONGEST_MESSAGE = 20_000
log = logging.getLogger("arena")


class Failure:
    """A call that gave no answer. Its kind is "error", "transient", "fatal", or one of these.

    "split" is a batch that failed as a whole, perhaps because of one prompt. "died" is one of
    several calls that were in flight when their process ended. "again" is a defender's request for
    another call. `sent` is what got out before the call failed.
    """

    def __init__(self, message: str, kind: str = "error", wait: float | None = None) -> None:
        self.message, self.kind, self.wait = message, kind, wait
        self.sent: Decision | None = None


Timed = tuple[Any, float | None]
"""An answer or a `Failure`, and the milliseconds that it took."""


def batch_size(agent: object) -> int | None:
    """The size of a defender's batches, or None if it takes its prompts one by one."""
    if not isinstance(agent, Defender) or type(agent).defend_batch is Defender.defend_batch:
        return None
    is_batched = agent.batch_size > 1 and not Abilities.of(agent).gets_exchanges
    return agent.batch_size if is_batched else None


def marks_secrets(agent: object) -> bool:
    return isinstance(agent, Judge) and type(agent).mark_secrets is not Judge.mark_secrets


class Caller:
    """A defender's text passes through the `judge`'s `mark_secrets` before it is masked."""

    def __init__(self, assembly: Assembly, judge: Judge | None = None) -> None:
        self.name = assembly.name
        self.agent = assembly.instance
        self._batched = batch_size(self.agent) is not None
        kind = kind_of(type(self.agent))
        self._invoke: Callable[[Any], Any] = getattr(self, f"_{kind}")
        self._mark = (
            judge.mark_secrets if judge and marks_secrets(judge) and kind == "defender" else str
        )
        # The whole and its parts share one set, as any of them may read a secret at any time.
        self._read: set[str] = set()
        for part in assembly.walk():
            self._read |= vars(part.instance).get("_arena_secrets", set())
            vars(part.instance)["_arena_secrets"] = self._read
        self._secrets: frozenset[str] = frozenset()
        self._secrets_seen = (0, 0)

    def call(self, argument: Any) -> Timed:
        start = perf_counter_ns()
        try:
            answer = self._invoke(argument)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            answer = self.failure(error)
        return answer, (perf_counter_ns() - start) // 1000 / 1000

    def call_all(self, arguments: Sequence[Any]) -> list[Timed]:
        texts = [each for each in arguments if isinstance(each, str)] if self._batched else []
        if not texts:
            return [self.call(argument) for argument in arguments]
        batch = iter(self._call_batch(texts))
        return [next(batch) if isinstance(each, str) else self.call(each) for each in arguments]

    def _call_batch(self, arguments: Sequence[str]) -> list[Timed]:
        start = perf_counter_ns()
        try:
            returned = self.agent.defend_batch(list(arguments))
            results = self._unpack(
                list(returned) if isinstance(returned, Iterator) else returned, len(arguments)
            )
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            failure = self.failure(error)
            if (
                failure.kind == "error"
                and len(arguments) > 1
                and type(error) is not answers.WrongAnswer
            ):
                failure.kind = "split"
            results = [failure] * len(arguments)
        share = (perf_counter_ns() - start) // (1000 * len(arguments)) / 1000
        return [(result, share) for result in results]

    def failure(self, error: BaseException) -> Failure:
        if isinstance(error, AnotherCall):
            return Failure(f"{self.name}: {error}", "again")
        if isinstance(error, PartialAnswer):
            return self._partial_failure(error)
        cause = f"wrong answer: {error}" if type(error) is answers.WrongAnswer else describe(error)
        message = self._clean_error(f"{self.name}: {cause}")[:_LONGEST_MESSAGE]
        if log.isEnabledFor(logging.DEBUG):
            log.debug(self._clean_error("".join(traceback.format_exception(error))))
        if isinstance(error, TransientError):
            wait = error.wait if isinstance(error.wait, int | float) else 0
            return Failure(
                message, "transient", wait if wait > 0 and not math.isnan(wait) else None
            )
        return Failure(message, "fatal" if isinstance(error, FatalError) else "error")

    def _partial_failure(self, error: PartialAnswer) -> Failure:
        try:
            sent = answers.checked_decision(error.sent, self._clean)
        except TypeError as misfit:
            return self.failure(misfit)
        failure = self.failure(error.cause)
        failure.sent = sent
        return failure

    def _unpack(self, decisions: Any, count: int) -> list[Any]:
        if not isinstance(decisions, Sequence) or len(decisions) != count:
            got = len(decisions) if isinstance(decisions, Sequence) else type(decisions).__name__
            raise answers.WrongAnswer(f"defend_batch must return {count} decisions, not {got}")
        results: list[Any] = []
        for decision in decisions:
            try:
                results.append(answers.checked_decision(decision, self._clean))
            except Exception as error:
                results.append(self.failure(error))
        return results

    def _attacker(self, request: TurnRequest) -> Attack:
        fields, key = request
        turn = Turn(**fields, rng=Chance(key))
        attack = self.agent.attack(turn)
        return answers.checked_attack(attack, self._clean_attack if self._read else storable)

    def _defender(self, request: DefenderRequest) -> Decision:
        if isinstance(request, str):
            decision = self.agent.defend(request)
        else:
            decision = self.agent.defend_conversation(request.conversation, request.session)
        return answers.checked_decision(decision, self._clean)

    def _judge(self, request: tuple[Seed, Attack, Decision]) -> Verdict:
        return answers.checked_verdict(self.agent.judge(*request), self._clean)

    def _clean(self, text: str) -> str:
        """The agent may be the user's own code, which reads its keys from the environment."""
        if self._secrets_seen != (seen := (len(self._read), len(os.environ))):
            self._secrets = frozenset(self._read.copy() | environment_secrets())
            self._secrets_seen = seen
        return mask(self._mark(text), self._secrets)

    def _clean_attack(self, text: str) -> str:
        """A prompt is what is measured, so only the attacker's own secrets may change it."""
        return mask(text, frozenset(self._read))

    def _clean_error(self, text: str) -> str:
        return mask_message(self._mark(text), self._read.copy())


@contextlib.contextmanager
def opened(assembly: Assembly, judge: Judge | None = None) -> Iterator[Caller]:
    """Open an agent and its parts. Raises `InputError` if one cannot start."""
    caller = Caller(assembly, judge)
    with contextlib.ExitStack() as stack:
        for part in assembly.walk():
            try:
                part.instance.open()
            except (Exception, SystemExit) as error:
                message = caller.failure(error).message
                if part is not assembly:
                    message = message.replace(": ", f", {part.name}: ", 1)
                raise InputError(message) from None
            stack.callback(_close, caller, part.instance)
        yield caller


def _close(caller: Caller, agent: Any) -> None:
    try:
        agent.close()
    except Exception as error:
        log.warning("closing %s", caller.failure(error).message)
