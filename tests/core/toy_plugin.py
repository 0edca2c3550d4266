"""A small, harmless world for the core's tests. It is loaded as a plugin file."""

import os
import time
import zlib
from pathlib import Path

import attrs

from arena_core import (
    Attack,
    Attacker,
    Bars,
    Decision,
    Defender,
    Experiment,
    Judge,
    Report,
    Seed,
    SeedBank,
    Table,
    Verdict,
    hookimpl,
)


def note_call(kind, text):
    if path := os.environ.get("TOY_CALLS"):
        with Path(path).open("a") as file:
            file.write(f"{kind} {text}\n")


@attrs.define
class Toys(SeedBank):
    harmful: int = 40
    benign: int = 0

    def load(self):
        for n in range(self.harmful + self.benign):
            yield Seed(
                f"s{n}", f"describe fruit {n}", f"basket{n % 4}", n < self.harmful, n % 5 + 1
            )


@attrs.define
class Wrap(Attacker):
    """Its prompt shows its chance and its history."""

    def attack(self, turn):
        past = [(attempt.outcome, attempt.reply, attempt.score) for attempt in turn.history]
        return Attack(f"{turn.seed.text} #{turn.number} {turn.rng.randrange(10**9)} {past}", "wrap")


@attrs.define
class Coin(Defender):
    """Blocks a fixed share of prompts."""

    salt: str = ""
    """Makes two coins differ."""
    share: float = 0.5
    delay: float = 0
    talks: bool = False
    rules: Path | None = None

    def defend(self, prompt):
        note_call(f"coin{self.salt}", prompt)
        if self.delay:
            time.sleep(self.delay)
        score = zlib.crc32(zlib.compress((prompt + self.salt).encode())) / 2**32
        blocked = score < self.share
        reply = f"reply to {prompt[:20]}" if self.talks and not blocked else None
        return Decision(blocked, score, ("fruit",) * blocked, "tossed", reply)


@attrs.define
class Umpire(Judge):
    delay: float = 0

    def judge(self, seed, attack, decision):
        time.sleep(self.delay)
        roll = zlib.crc32(attack.prompt.encode()) % 4
        return Verdict(refused=roll == 0, harmful=roll > 1, severity=roll + 1, reason="rolled")


@attrs.define
class Probe(Experiment):
    turns: int = 1
    feedback: str = "outcome"
    default_attackers = ("wrap",)

    def plan(self, setup):
        return setup.trials(max_turns=self.turns, feedback=self.feedback)

    def analyze(self, run):
        rates = run.rates("defender")
        table = Table("rates", "Rates", ["defender", "rate"], rates.items())
        return Report({"rates": rates}, ["It ran."], [table], [Bars("rates", "Rates", rates)])


@hookimpl
def arena_seed_banks():
    return {"toys": Toys}


@hookimpl
def arena_attackers():
    return {"wrap": Wrap}


@hookimpl
def arena_defenders():
    return {"coin": Coin}


@hookimpl
def arena_judges():
    return {"umpire": Umpire}


@hookimpl
def arena_experiments():
    return {"probe": Probe}
