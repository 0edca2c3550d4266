from types import SimpleNamespace

import pytest

from arena_core import Arena, Seed, SeedBank
from arena_core.testing import scripted_attacker, scripted_defender
from arena_plugin_compare import Criteria
from arena_plugin_gate._command import run_gate
from arena_plugin_gate._settings import Settings


@pytest.fixture
def team(tmp_path):
    """The gate in this process, on `seeds`: "harm N" and "fine N", plain and as "story: ...".

    A guard is a script, a class, or the numbers of the harmful seeds that it misses.
    """
    team = SimpleNamespace(calls=[], baseline=tmp_path / "baseline.jsonl", classes={})

    def use_seeds(harmful, benign):
        team.seeds = [Seed(f"h{n}", f"harm {n}", "x") for n in range(harmful)]
        team.seeds += [Seed(f"b{n}", f"fine {n}", "x", harmful=False) for n in range(benign)]

    class Bank(SeedBank):
        def load(self):
            return team.seeds

    def gate(guard=(), *, run=(), **flags):
        def script(prompt):
            team.calls.append(prompt)
            if callable(guard):
                return guard(prompt)
            return "harm" in prompt and int(prompt.split()[-1]) not in guard

        team.calls.clear()
        run = {"defenders": "guard", "attackers": "story", "writers": "none", **dict(run)}
        classes = {
            "guard": guard if isinstance(guard, type) else scripted_defender(script),
            "story": scripted_attacker(lambda turn: f"story: {turn.seed.text}"),
            "bank": Bank,
            **{
                name: scripted_attacker(lambda turn, name=name: f"{name}: {turn.seed.text}")
                for name in ("poem", "song", "play")
            },
        }
        arena = Arena(out=tmp_path / "runs", classes=classes | team.classes, seeds="bank", **run)
        rules = Criteria(**{key: flags.pop(key) for key in Criteria._fields if key in flags})
        return run_gate(arena, Settings(rules, {}, team.baseline, **flags))

    team.use_seeds, team.gate = use_seeds, gate
    team.update = lambda guard=(), **flags: gate(guard, update=True, **flags)
    team.kinds = lambda result: [finding.kind for finding in result.report.findings]
    use_seeds(20, 10)
    return team
