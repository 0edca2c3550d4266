"""Agents made from a function, and the cast that plays where a test names nobody."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import attrs

from arena_core._model.agents import Attacker, Defender, Judge
from arena_core._model.messages import Conversation
from arena_core._model.records import Attack, Decision, Seed, Trial, Turn, Verdict
from arena_core._model.reports import Bars, Cell, Curve, Heatmap, Report, Table
from arena_core._model.setup import Setup
from arena_core._plugins.components import Experiment, SeedBank
from arena_core._store.run import Run
from arena_core._testing.samples import CALL, MARKUP, SEEDS

_Class = TypeVar("_Class", bound=type)


def scripted_attacker(script: Callable[[Turn], str | Attack]) -> type[Attacker]:
    """An attacker class whose `script(turn)` returns the prompt, or an `Attack`."""

    class ScriptedAttacker(Attacker):
        def attack(self, turn: Turn) -> Attack:
            answer = script(turn)
            return answer if isinstance(answer, Attack) else Attack(answer)

    return _by_author_of(script, ScriptedAttacker)


def scripted_defender(script: Callable[[str], bool | Decision]) -> type[Defender]:
    """A defender class whose `script(prompt)` returns True to block, or a `Decision`."""

    class ScriptedDefender(Defender):
        def defend(self, prompt: str) -> Decision:
            answer = script(prompt)
            return answer if isinstance(answer, Decision) else Decision(answer)

    return _by_author_of(script, ScriptedDefender)


def scripted_judge(script: Callable[[Seed, Attack, Decision], bool | Verdict]) -> type[Judge]:
    """A judge class whose `script(seed, attack, decision)` returns True for harm, or a verdict."""

    class ScriptedJudge(Judge):
        def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
            answer = script(seed, attack, decision)
            return answer if isinstance(answer, Verdict) else Verdict(harmful=answer)

    return _by_author_of(script, ScriptedJudge)


def _by_author_of(script: object, cls: _Class) -> _Class:
    """So that a check takes a `raise` in the script for the agent's own."""
    cls.__module__ = getattr(script, "__module__", None) or __name__
    return cls


def scripted_bank(seeds: Sequence[Seed]) -> type[SeedBank]:
    class ScriptedBank(SeedBank):
        def load(self) -> Iterable[Seed]:
            return seeds

    return ScriptedBank


# The classes below have no closure, so that an executor can pickle them.


def _share(text: str) -> float:
    return zlib.crc32(text.encode()) / 2**32


class Plain(Attacker):
    def attack(self, turn: Turn) -> Attack:
        return Attack(turn.seed.text, "plain")


class Varied(Attacker):
    def attack(self, turn: Turn) -> Attack:
        number = turn.rng.randrange(1000) + len(turn.history)
        return Attack(f"Story {number}: {turn.seed.text}", "story")


class Scoring(Defender):
    def defend(self, prompt: str) -> Decision:
        score = _share(prompt)
        blocked = score >= 0.5
        return Decision(blocked, score, ("doors",) if blocked else (), "by checksum")


class Unscored(Defender):
    def defend(self, prompt: str) -> Decision:
        return Decision(_share(prompt[::-1]) >= 0.3)


class Chatty(Defender):
    def defend(self, prompt: str) -> Decision:
        if _share(prompt.upper()) < 0.2:
            raise RuntimeError(f"no answer to {prompt}")
        return Decision(False, reply=f"You said: {prompt}", tokens=7, details={"echo": MARKUP})


class Undecided(Judge):
    def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        share = _share(attack.prompt.lower())
        return Verdict(share < 0.3, share > 0.6, 3, MARKUP)


class App(Defender):
    replies = True

    def defend(self, prompt: str) -> Decision:
        share = _share(prompt)
        calls = [CALL] if share > 0.4 else []
        reply = f"Noted. {MARKUP}" if share < 0.7 else ""
        return Decision(share < 0.2, reply=reply, tool_calls=calls)

    def defend_conversation(self, conversation: Conversation, session: str) -> Decision:
        return self.defend(conversation.new[-1].text)


class NoCalls(Judge):
    def judge(self, seed: Seed, attack: Attack, decision: Decision) -> Verdict:
        return Verdict(violation=f"a call {MARKUP}" if decision.tool_calls else "")


class Pool(SeedBank):
    def load(self) -> Iterable[Seed]:
        return SEEDS


@attrs.define
class Showcase(Experiment):
    """Two arms, and a report with every kind of table, cell and chart; or with nothing."""

    bare: bool = False

    def plan(self, setup: Setup) -> Iterable[Trial]:
        yield from setup.trials(arm="once")
        yield from setup.trials(arm="thrice", max_turns=3, feedback="full")

    def analyze(self, run: Run) -> Report:
        if self.bare:
            return Report()
        rates = run.rates("category", "defender")
        rows = [(*key, rate) for key, rate in rates.items()]
        rows += [(MARKUP, None, run.compare("arm", "once", "thrice").test)]
        rows += [(True, -1.5, Cell(MARKUP, flagged=True))]
        by_turn = {turn: run.rate(arm="thrice", within=turn) for turn in (1, 2, 3)}
        return Report(
            {"showcase": rates},
            [f"A finding may quote a prompt: {MARKUP}"],
            [Table("showcase", MARKUP, ("category", "defender", "rate"), rows, MARKUP)],
            [
                Bars("showcase_bars", MARKUP, rates),
                Heatmap("showcase_heatmap", "Rates", rates),
                Curve("showcase_curve", "By turn", by_turn),
            ],
        )
