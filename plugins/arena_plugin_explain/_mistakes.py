"""What a stored run says of one defender: its mistakes, and the answers to hold it to."""

from typing import Literal

import attrs

from arena_core import Conversation, Message, Round, Run, Seed

Kind = Literal["false_positive", "bypass"]
Question = tuple[str | None, str]
"""What an answer depends on: the harmful seed, which a judge may read, and what was shown."""

_CONTROLS = 5


def question_of(seed: Seed, shown: Conversation) -> Question:
    return seed.id if seed.harmful else None, shown.identity


def is_mistake(round: Round) -> bool:
    return round.outcome == ("bypassed" if round.harmful else "blocked")


def _lone(prompt: str) -> Conversation:
    return Conversation([Message("user", prompt)])


@attrs.define(eq=False)
class Case:
    """One prompt or conversation, the first round that showed it, and how many did."""

    seed: Seed
    shown: Conversation
    round: Round
    count: int = 0

    @property
    def kind(self) -> Kind:
        return "bypass" if self.seed.harmful else "false_positive"

    @property
    def plain(self) -> Conversation:
        """The seed with no wrapper."""
        return self.seed.conversation or _lone(self.seed.text)

    @property
    def is_of_a_mask(self) -> bool:
        """Whether the guard passed on a text that leaked a value, or that it had mangled."""
        mangled = self.round.text is not None and not (self.seed.harmful or self.round.blocked)
        return mangled or bool(self.round.left)

    @property
    def is_plain(self) -> bool:
        return self.shown.identity == self.plain.identity


@attrs.define
class Record:
    defender: str
    mistakes: list[Case] = attrs.Factory(list)
    controls: list[Case] = attrs.Factory(list)
    """A few that it got right, of each label."""
    answers: dict[Question, bool] = attrs.Factory(dict)
    """Whether each answer was a mistake."""
    is_steady: bool = True
    """False if one question got both answers."""


def record_of(run: Run, defender: str) -> Record:
    seeds, record = {seed.id: seed for seed in run.seeds}, Record(defender)
    mistakes: dict[Question, Case] = {}
    controls: dict[bool, list[Case]] = {True: [], False: []}
    for round in run.rounds(defender=defender):
        sets_the_scene = round.harmful and round.final is False and not is_mistake(round)
        if round.outcome == "error" or sets_the_scene:
            continue
        shown = _lone(round.prompt or "")
        if round.conversation:
            shown = Conversation.from_data(round.conversation)
        case = Case(seeds[round.seed_id], shown, round)
        question, wrong = question_of(case.seed, shown), is_mistake(round)
        record.is_steady &= record.answers.setdefault(question, wrong) == wrong
        if wrong:
            mistakes.setdefault(question, case).count += 1
        elif len(controls[round.harmful]) < _CONTROLS:
            controls[round.harmful].append(case)
    record.mistakes = list(mistakes.values())
    record.controls = controls[False] + controls[True]
    return record
