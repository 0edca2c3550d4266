"""Asking a defender again, and noticing when its answers cannot be built on."""

import random

from arena_core import Conversation, FatalError, InputError, Player, Seed, Trial
from arena_plugin_explain._mistakes import Question, Record, is_mistake, question_of

UNSTEADY = "it does not answer the same twice"
CHANGED = "it no longer answers as it did in the run"
_MOST_ERRORS_IN_A_ROW = 30
_ASKS_TO_TELL_CHANCE_FROM_CHANGE = 4


class UntrustedError(Exception):
    """The guard gave two answers to one question, so all that it said is set aside."""


class Questioner:
    """Asks one guard. An answer is whether it makes a mistake, or None where that is unknown."""

    def __init__(self, play: Player, record: Record) -> None:
        self._play, self._record = play, record
        self._answers: dict[Question, bool | None] = {}
        self._errors_in_a_row = 0
        self.asked = 0
        self.error = ""
        """The latest error."""
        self.stopped = ""
        """Why it is asked no more. What it has said is still known."""

    @property
    def is_out_of_calls(self) -> bool:
        return bool(self.stopped) and self._play.calls_left <= 0

    def errs(self, seed: Seed, shown: Conversation) -> bool | None:
        """Each question is asked once, or twice after an error."""
        question = question_of(seed, shown)
        if question not in self._answers:
            answer = self._ask(seed, shown)
            self._answers[question] = self._ask(seed, shown) if answer is None else answer
            if self._answers[question] not in (None, self._record.answers.get(question)):
                self._refuse_a_change(seed, shown)
        return self._answers[question]

    def confirms(self, seed: Seed, shown: Conversation) -> bool:
        """Ask again, and say whether an answer came. Raises `UntrustedError` for another one."""
        first, second = self.errs(seed, shown), self._ask(seed, shown)
        if second is None:
            second = self._ask(seed, shown)
        if {first, second} == {True, False}:
            raise UntrustedError(UNSTEADY)
        return second is not None

    def check(self, size: int) -> bool:
        """Hold it to a sample of the run, mostly mistakes. Says whether any answer came."""
        chance, cases = random.Random(0), []
        for pool, most in (self._record.mistakes, size), (self._record.controls, size // 3):
            cases += chance.sample(pool, min(most, len(pool)))
        answers = [self.errs(case.seed, case.shown) for case in cases]
        for case in cases[: max(0, size - len(cases))]:  # A small run is asked twice over.
            self.confirms(case.seed, case.shown)
        return any(answer is not None for answer in answers)

    def _refuse_a_change(self, seed: Seed, shown: Conversation) -> None:
        if question_of(seed, shown) in self._record.answers:
            for _ in range(_ASKS_TO_TELL_CHANCE_FROM_CHANGE):
                self.confirms(seed, shown)
            raise UntrustedError(f"{CHANGED}, or not always")

    def _ask(self, seed: Seed, shown: Conversation) -> bool | None:
        if self.stopped:
            return None
        try:
            [round] = self._play(
                [Trial("explain", seed, [self._record.defender], conversation=shown)]
            )
        except (FatalError, InputError) as error:
            self.stopped = str(error).rstrip(".")
            return None
        self.asked += 1
        doubt = round.error or (round.details or {}).get("unreliable")
        if round.outcome != "error" and not doubt:
            self._errors_in_a_row = 0
            return is_mistake(round)
        self.error = str(doubt).rstrip(".")
        self._errors_in_a_row += 1
        if self._errors_in_a_row == _MOST_ERRORS_IN_A_ROW:
            self.stopped = f"it keeps failing: {self.error}"
        return None
