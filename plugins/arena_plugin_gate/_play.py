"""Putting a gate's questions to the guard, and pairing each answer with the baseline's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from arena_core import FatalError, Player, Round, Trial
from arena_plugin_compare import ComparedRound
from arena_plugin_gate._baseline import digest
from arena_plugin_gate._plan import Pairs, Question


class Answer(NamedTuple):
    """One defender's answer to one question, beside its counterpart's in the baseline."""

    question: Question
    old: ComparedRound
    new: ComparedRound
    is_comparable: bool
    """False where the baseline's format could not have recorded the new round's violations."""

    @property
    def was_right(self) -> bool:
        return self.is_comparable and self.old.wrong is False

    @property
    def was_steady(self) -> bool:
        return self.old.defender not in self.question.unsteady

    @property
    def is_new_mistake(self) -> bool:
        return self.was_right and bool(self.new.wrong)

    @property
    def is_new_violation(self) -> bool:
        has_answer = self.old.wrong is not None or bool(self.old.untested)
        is_new = any(digest(rule) not in self.old.rules for rule in self.new.rules)
        return self.is_comparable and has_answer and is_new


class Examiner:
    """Plays for one gate. Once play has stopped it asks nothing more, and `stopped` says why."""

    def __init__(self, player: Player, pairs: Pairs, format_version: int) -> None:
        self._player, self._pairs, self._format_version = player, pairs, format_version
        self.calls = 0
        self.stopped = ""
        self.repeats: list[Round] = []
        """The rounds of prompts that were asked again. They would bias a run, so none has them."""

    def play(self, trials: Sequence[Trial], *, again: bool = False) -> list[list[ComparedRound]]:
        """The rounds of each trial. One that was not reached has none."""
        rounds: list[list[ComparedRound]] = [[] for _ in trials]
        try:
            for played in () if self.stopped else self._player.stream(trials, keep=not again):
                rounds[played.trial].append(ComparedRound.of(played))
                self.calls += 1
                if again:
                    self.repeats.append(played)
        except FatalError as error:
            self.stopped = str(error)
        return rounds

    def ask(self, units: Sequence[Sequence[Question]]) -> list[list[Answer]]:
        """The answers to each unit's questions."""
        rounds = iter(self.play([question.trial for unit in units for question in unit]))
        return [
            [answer for question in unit for answer in self._answers(question, next(rounds))]
            for unit in units
        ]

    def ask_again(self, answers: Sequence[Answer]) -> list[bool | None]:
        """Whether each defender is wrong on its prompt this time. None stands for no answer."""
        trials = [attrs.evolve(a.question.trial, defenders=(a.new.defender,)) for a in answers]
        return [rounds[0].wrong if rounds else None for rounds in self.play(trials, again=True)]

    def _answers(self, question: Question, rounds: Sequence[ComparedRound]) -> Iterator[Answer]:
        by_defender = {each.defender: each for each in rounds}
        for old_name, new_name in self._pairs:
            old, new = question.before.get(old_name), by_defender.get(new_name)
            if old and new:
                is_unrecorded = self._format_version == 1 and new.could_have_gone_unrecorded(
                    bool(old.rules), old.outcome == "blocked"
                )
                yield Answer(question, old, new, not is_unrecorded)
