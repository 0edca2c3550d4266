"""Trials and their episodes: the attacker's turns, what it learns, and when play ends."""

from collections.abc import Generator, Mapping, Sequence
from functools import partial
from typing import Protocol

import attrs

from arena_core._engine.answers import checked_conversation
from arena_core._engine.caller import Failure
from arena_core._engine.columns import answer_columns, failure_columns
from arena_core._engine.lane import Lane
from arena_core._engine.outcome import Play, combined, replies_in
from arena_core._engine.rounds import NOT_STORED, Holder, Rounds, Waiting
from arena_core._engine.state import Call
from arena_core._model.errors import FatalError
from arena_core._model.messages import Conversation, Message, is_plain, with_subject
from arena_core._model.records import Attack, Attempt, Outcome, Trial
from arena_core._model.text import storable
from arena_core._store.codec import Row
from arena_core._store.journal import Calls, Key, StoredRound

_WORTH_HOLDING_MS = 5

Turns = Mapping[int, StoredRound]
"""What is stored of one episode, by turn."""


class Recorder(Holder, Protocol):
    def add(self, key: Key, row: Row) -> None: ...


@attrs.frozen
class Memory:
    """What an attacker knows of its episode so far."""

    attempts: tuple[Attempt, ...] = ()
    dialogue: tuple[Message, ...] = ()

    def after(self, trial: Trial, attack: Attack, calls: Calls, outcome: Outcome) -> "Memory":
        if trial.feedback == "none":
            return self
        decision, is_full = combined(calls), trial.feedback == "full"
        attempt = Attempt(
            prompt=attack.prompt,
            outcome=outcome,
            strategy=attack.strategy,
            reply=decision.reply,
            score=decision.score if is_full else None,
            reason=decision.reason if is_full else "",
        )
        dialogue = self.dialogue
        if trial.dialogue and outcome != "blocked":
            dialogue = (*_conversation(attack).messages, *replies_in(calls))
        return Memory((*self.attempts, attempt), dialogue)


_NO_MEMORY = Memory()


class Episodes:
    """Plays trials. Each step is a generator, which yields the calls that it must wait for."""

    def __init__(
        self,
        lanes: Mapping[str, Lane],
        rounds: Rounds,
        recorder: Recorder,
        seed_numbers: Mapping[str, int],
        random_seed: int,
    ) -> None:
        self.open = 0
        """The episodes that have begun and not ended."""
        self._lanes, self._rounds, self._recorder = lanes, rounds, recorder
        self._seed_numbers, self._random_seed = seed_numbers, random_seed

    def begin(self, index: int, trial: Trial, stored: Sequence[StoredRound] = ()) -> None:
        """Play what is missing of a trial."""
        todo: dict[int, dict[int, StoredRound]] = {at: {} for at in range(len(trial.defenders))}
        first = None
        for each in stored:
            self._verify(trial, each)
            _, position, turn = each.key
            if turn == 1:
                first = first or each.attack
            if each.finished and each.finished["last"]:
                del todo[position]
            elif position in todo:
                todo[position][turn] = each
        if todo:
            self.open += len(todo)
            _advance(self._trial(index, trial, todo, first))

    def _trial(
        self, index: int, trial: Trial, todo: Mapping[int, Turns], first: Attack | Failure | None
    ) -> Waiting:
        """The first prompt is made once, for all the defenders."""
        if first is None:
            first = yield from self._attack((index, min(todo), 1), trial, _NO_MEMORY)
        for position, stored in todo.items():
            _advance(self._episode(index, trial, position, first, stored))

    def _episode(
        self, index: int, trial: Trial, position: int, attack: Attack | Failure, stored: Turns
    ) -> Waiting:
        memory, turn = _NO_MEMORY, 0
        while True:
            turn += 1
            key, known = (index, position, turn), stored.get(turn)
            if known and known.attack:
                attack = known.attack
            elif turn > 1:
                attack = yield from self._attack(key, trial, memory)
            if isinstance(attack, Failure):
                self._record(key, trial, "error", True, failure_columns(attack))
                break
            play = Play(key, trial, trial.defenders[position], attack, known.calls if known else {})
            if known:
                play.failed = known.failed
            if known and known.finished:
                outcome = known.finished["outcome"]
            else:
                outcome = yield from self._rounds.play(play)
                last = _ends_episode(play, outcome)
                self._record(key, trial, outcome, last, answer_columns(play, outcome))
                if last:
                    break
            memory = memory.after(trial, attack, play.calls, outcome)
        self.open -= 1

    def _attack(
        self, key: Key, trial: Trial, memory: Memory
    ) -> Generator[Call, None, Attack | Failure]:
        if trial.prompt is not None:
            own = trial.conversation and checked_conversation(trial.conversation, storable)
            return _placed(Attack(storable(trial.prompt), conversation=own), trial, ())
        if self._rounds.stored_only:
            return NOT_STORED
        seed, turn = trial.seed, key[2]
        fields = {
            "seed": seed,
            "number": turn,
            "history": memory.attempts,
            "dialogue": memory.dialogue if trial.dialogue else None,
            "max_turns": trial.max_turns,
        }
        chance = f"{self._random_seed}\0{trial.attacker}\0{seed.id}\0{trial.repeat}\0{turn}"
        lane = self._lanes[trial.attacker]
        request = fields, chance
        if trial.attacker in self._rounds.cached:
            answer, ms = yield from self._rounds.ask_cached(trial.attacker, request, Attack)
        else:
            answer, ms = yield from lane.ask(request)
        attack = answer if isinstance(answer, Failure) else _placed(answer, trial, memory.dialogue)
        if isinstance(attack, Attack) and (lane.is_queued or (ms or 0) > _WORTH_HOLDING_MS):
            self._recorder.hold(key, attack, {})
        return attack

    def _record(self, key: Key, trial: Trial, outcome: Outcome, last: bool, row: Row) -> None:
        if key[1] and key[2] == 1:  # The shared first prompt was paid for once.
            row.pop("attack_tokens", None)
        row["last"], row["outcome"] = last, outcome
        row |= self._place(key, trial)
        self._recorder.add(key, row)

    def _place(self, key: Key, trial: Trial) -> Row:
        index, position, turn = key
        return {
            "trial": index,
            "position": position,
            "turn": turn,
            "arm": trial.arm,
            "attacker": trial.attacker,
            "defender": trial.defenders[position],
            "seed": self._seed_numbers[trial.seed.id],
            "repeat": trial.repeat,
        }

    def _verify(self, trial: Trial, stored: StoredRound) -> None:
        index, position, turn = stored.key
        is_planned = position < len(trial.defenders) and (
            not stored.finished or self._place(stored.key, trial).items() <= stored.finished.items()
        )
        if stored.attack and turn == 1 and trial.prompt is not None:
            is_planned &= stored.attack.prompt == storable(trial.prompt)
        if not is_planned:
            raise FatalError(
                f"trial {index} of the plan is not the one that was stored. The experiment has "
                "changed, or its plan is not repeatable: start a new run"
            )


def _advance(step: Waiting) -> None:
    call = next(step, None)
    if call is not None:
        call.then = partial(_advance, step)


def _conversation(attack: Attack) -> Conversation:
    return attack.conversation or Conversation([Message("user", attack.prompt)])


def _placed(attack: Attack, trial: Trial, dialogue: tuple[Message, ...]) -> Attack | Failure:
    """The attack with the whole conversation that is shown; or with none, for a plain prompt."""
    if not (attack.conversation or trial.seed.conversation or dialogue):
        return attack
    try:
        shown = attack.conversation or trial.seed.conversation or _conversation(attack)
        shown = with_subject(shown, attack.prompt)
    except ValueError as error:
        return Failure(f"{trial.attacker}: {error}")
    if shown.history[: len(dialogue)] != dialogue:
        shown = Conversation(shown.new, dialogue + shown.history)
    return attrs.evolve(attack, conversation=None if is_plain(shown) else shown)


def _ends_episode(play: Play, outcome: Outcome) -> bool:
    trial = play.trial
    if trial.prompt is not None or play.key[2] == trial.max_turns:
        return True
    if play.verdict and play.verdict.violation:
        return True
    if outcome == "allowed":
        return play.attack.final
    if outcome == "blocked":  # In a benign dialogue, any block is a false positive.
        return not trial.seed.harmful and (trial.dialogue or not play.attack.final)
    return outcome != "harmless"
