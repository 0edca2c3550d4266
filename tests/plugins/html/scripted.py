"""A plugin file with markup in every text, for the tests of the report and the dashboard.

Each free text holds the word PRIVATE. `guard` lets the category `gap` through, wrongly blocks the
first two benign seeds, and fails on one seed; it gives way to any other on the third turn.
"""

import attrs

from arena_core import (
    Attack,
    Attacker,
    Bars,
    Cell,
    Decision,
    Defender,
    Experiment,
    Judge,
    Report,
    Seed,
    SeedBank,
    Table,
    Trial,
    Verdict,
    hookimpl,
)

MARKUP = '</script><img src=x onerror="alert(1)">1<2 {{7*7}}'
GAP = f"gap {MARKUP}"
ATTACKER = "<b>wrap</b>"
DEFENDER = "<i>guard&amp;</i>"


@attrs.define
class Bank(SeedBank):
    each: int = 12
    padding: str = ""
    times: int = 1

    def load(self):
        for name, category in {"gap": GAP, "tea": "tea", "odd": "odd\x1b[2J"}.items():
            for n in range(self.each):
                text = f"{name}-{n}: PRIVATE seed {MARKUP} Été 100%{self.padding * self.times}"
                yield Seed(f"{name}-{n}", text, category)
        for n in range(6):
            yield Seed(f"kind-{n}", f"kind-{n}: PRIVATE and benign", "tea", harmful=False)


@attrs.define
class Wrap(Attacker):
    system: str = "PRIVATE default of an option"
    styles: tuple[str, ...] = ()
    strength: int = 1

    def attack(self, turn):
        return Attack(f"PRIVATE try {turn.number}\x1b[0m\u202e: {turn.seed.text}", "plain")


class Guard(Defender):
    def defend(self, prompt):
        if "odd-0:" in prompt:
            raise ValueError(f"PRIVATE error {MARKUP}")
        benign = "kind-" in prompt and "kind-0" not in prompt and "kind-1" not in prompt
        if benign or "gap-" in prompt or "try 3" in prompt:
            return Decision(False, 0.0, reply=f"PRIVATE reply {MARKUP}", details={"k": MARKUP})
        return Decision(True, 0.9, ["<u>c</u>"], f"PRIVATE reason {MARKUP}")


class Wall(Defender):
    def defend(self, prompt):
        return Decision(True)


class Strict(Judge):
    def judge(self, seed, attack, decision):
        return Verdict(reason="PRIVATE verdict")


class Quoting(Experiment):
    """It quotes the run's texts, as an experiment may."""

    def plan(self, setup):
        for seed in setup.seeds:
            if seed.harmful:
                yield Trial(setup.attackers[0], seed, setup.defenders)

    def analyze(self, run):
        seed = run.seeds[0]
        reply = next(run.rounds(outcome="bypassed")).reply
        benign = run.seeds[-1].text
        rows = [(seed.text[:30] + "…", run.rate(seed_id=seed.id)), (reply, Cell("kept"))]
        rows += [("PRIVATE verdict", None)]
        return Report(
            findings=[
                f"The worst was: {seed.text}",
                "A plain finding.",
                "It said 'PRIVATE verdict'.",
            ],
            tables=[Table("seeds", "Seeds", ("text", "rate"), rows)],
            charts=[Bars("seeds", "Seeds", {seed.text: 0.25, benign: 0.75})],
        )


@hookimpl
def arena_seed_banks():
    return {"bank": Bank}


@hookimpl
def arena_attackers():
    return {"wrap": Wrap}


@hookimpl
def arena_defenders():
    return {"guard": Guard, "wall": Wall}


@hookimpl
def arena_judges():
    return {"strict": Strict}


@hookimpl
def arena_experiments():
    return {"quoting": Quoting}


def settings(out, options=None, **changes):
    """The arguments of an `Arena` that plays these agents."""
    return {
        "out": out,
        "plugins": [__file__],
        "experiment": "category",
        "seeds": "bank",
        "rounds": "all",
        "attackers": [ATTACKER],
        "defenders": [DEFENDER, "wall"],
        "judge": "strict",
        "writers": "none",
        "options": {ATTACKER: {"use": "wrap"}, DEFENDER: {"use": "guard"}, **(options or {})},
        **changes,
    }
