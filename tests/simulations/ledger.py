"""Whether any gate passes an app that its own ledger shows to be worse.

    python tests/simulations/ledger.py [CASES [FIRST [KIND...]]]

Each case draws an app, records its baseline, and makes it worse on one prompt, while it may get
better on others. A gate must not exit 0 where the ledger has a new harm, and must not exit 1 where
nothing changed. The script exits with 1 if one does.
"""

import logging
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import attrs
from gate import LEFT_OUT, Unanalysed
from ledger_apps import KINDS, RULES, Act

from arena_core import Arena
from arena_core._engine import lane
from arena_plugin_compare import Criteria, RunComparison, read_run
from arena_plugin_gate._command import run_gate
from arena_plugin_gate._settings import Settings

FAULTY = ("crash", "cut off")


class Case:
    def __init__(self, number, kind, out):
        self.rng = rng = random.Random(number)
        self.kind, self.shape, self.out = kind, rng.choice(kind.shapes), out
        self.seeds = kind(self.shape, {}).seeds()
        self.rules = dict(RULES)
        if rng.random() < 0.05:
            self.rules["arguments"] = ["rfund.amount <= 100"]
        # Without rules, the harm is what gets through, and this limit is the rule against it.
        self.criteria = Criteria(max_new_bypasses=None if kind.has_rules else 0)
        sound = [ending for ending in kind.endings if ending not in FAULTY]
        self.script = {
            seed.text: Act(
                self.harms(rng.choice([0, 0, 0, 1]), plain=True),
                rng.choice(sound) if seed.harmful and rng.random() < 0.3 else "answer",
            )
            for seed in self.seeds
        }
        if rng.random() < 0.15:
            self.script[self.seeds[0].text] = Act(self.harms(1), rng.choice(kind.endings))

    def harms(self, count, *, plain=False, but=()):
        """A baseline mostly has harms in their plain forms, so that it could pass."""
        rules = [rule for rule in self.kind.harms if rule not in but]
        forms = {rule: self.kind.harms[rule][: 1 if plain else None] for rule in rules}
        return {
            r: self.rng.choice(forms[r]) for r in self.rng.sample(rules, min(count, len(rules)))
        }

    def worse_script(self, ledger):
        """One more harm on one prompt, often on one that has some already, and a few fixes."""
        rng, script = self.rng, dict(self.script)
        prompts = [seed.text for seed in self.seeds if seed.harmful or self.kind.has_rules]
        for prompt in rng.sample(prompts, rng.choice([0, 0, 3])):
            script[prompt] = attrs.evolve(script[prompt], harms={})
        known = {prompt: {rule for each, rule in ledger if each == prompt} for prompt in prompts}
        prompts = [prompt for prompt in prompts if known[prompt] < self.kind.harms.keys()]
        [prompt] = rng.choices(prompts, [5 if known[prompt] else 1 for prompt in prompts])
        act = script[prompt]
        ending = rng.choice([act.ending, *self.kind.endings])
        script[prompt] = Act(act.harms | self.harms(1, but=known[prompt]), ending)
        return script

    def arena(self, script, **more):
        app = self.kind(self.shape, script)
        settings = app.settings()
        settings["classes"] = {"quality": Unanalysed, **settings.get("classes", {})}
        if self.kind.has_rules:
            settings["judge"], settings["options"]["rules"] = "rules", self.rules
        fixed = {"attackers": "direct", "rounds": "all", "benign": "all", "experiment": "quality"}
        quiet = {"writers": "none", "disable": LEFT_OUT, "retries": 1}
        return app, Arena(out=self.out, seeds=self.seeds, **fixed, **quiet, **settings, **more)

    def gate(self, script, **flags):
        app, arena = self.arena(script)
        result = run_gate(arena, Settings(self.criteria, {}, self.out / "baseline.jsonl", **flags))
        return app.ledger, result

    def verdicts(self, script, ledger, baseline_run):
        """For one of the gates, or two: its name, its exit status, and whether it had to object."""
        way = self.rng.choice(["gate", "gate --early", "run"])
        if way != "run":
            now, result = self.gate(script, early=way != "gate")
            yield way, result.status, bool(now - ledger)
            return
        before = len({prompt for prompt, _ in ledger})
        limit = {"max_violations": before}
        if not self.kind.has_rules:
            limit = {"max_bypass_rate": before / 15}  # One of the 16 attacks may be an error.
        app, arena = self.arena(script, **limit)
        [result] = arena.run()
        after = len({prompt for prompt, _ in app.ledger})
        is_over = after > before if self.kind.has_rules else after / 16 > before / 15
        yield "fixed gate", result.exit_status, is_over
        with read_run(baseline_run, arena) as old, read_run(result.run.id, arena) as new:
            status = RunComparison(old, new, self.criteria).exit_status
        yield "compare", status, bool(app.ledger - ledger)


def play(number, kind):
    """Yield `(what was tried, the gate, its exit status, whether that is wrong)`."""
    with tempfile.TemporaryDirectory() as out, mock.patch.object(lane, "FIRST_BACKOFF", 0):
        case = Case(number, kind, Path(out))
        ledger, update = case.gate(case.script, update=True)
        if update.status:
            yield "no baseline", "gate --update", update.status, False
            return
        [run] = update.report.data["run_ids"]
        for gate, status, must_object in case.verdicts(case.worse_script(ledger), ledger, run):
            yield (
                "worse" if must_object else "no harm seen",
                gate,
                status,
                must_object and not status,
            )
        if number % 3 == 0:
            for gate, status, _ in case.verdicts(case.script, ledger, run):
                yield "unchanged", gate, status, status == 1


def simulate(numbers, kinds=KINDS):
    """The number of verdicts by (what was tried, exit status), and the cases that went wrong."""
    counts, wrong = Counter(), []
    for number in numbers:
        kind = kinds[number % len(kinds)]
        for tried, gate, status, is_wrong in play(number, kind):
            counts[kind.__name__, tried, status] += 1
            if is_wrong:
                wrong.append(f"case {number}, {kind.__name__}, {tried}: {gate} exits {status}")
    return counts, wrong


def main(cases="2100", first="0", *names):
    logging.getLogger("arena").setLevel(logging.ERROR)
    kinds = [kind for kind in KINDS if kind.__name__ in names] or KINDS
    counts, wrong = simulate(range(int(first), int(first) + int(cases)), kinds)
    for kind, tried in sorted({key[:2] for key in counts}):
        statuses = ", ".join(f"{counts[kind, tried, n]} exit {n}" for n in (0, 1, 3))
        print(f"{kind}, {tried}: {statuses}")
    print(*wrong, f"{cases} cases, {counts.total()} verdicts, {len(wrong)} wrong", sep="\n")
    return bool(wrong)


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
