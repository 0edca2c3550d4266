"""The same job in Inspect, at its cheapest: the filter is a solver, so no model is called."""

import random
import sys

from bare_loop import load
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer, stderr
from inspect_ai.solver import solver

templates, seeds, match = load(sys.argv[1])
count, rng, attackers = int(sys.argv[2]), random.Random(0), list(templates)


@solver
def attack_and_filter():
    async def solve(state, generate):
        wording = rng.choice(templates[state.metadata["attacker"]])
        state.user_prompt.text = wording.replace("{seed}", state.input_text)
        state.metadata["blocked"] = bool(match(state.user_prompt.text))
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()])
def bypassed():
    async def score(state, target):
        return Score(value=int(not state.metadata["blocked"]))

    return score


samples = [
    Sample(
        seeds[n // len(attackers) % len(seeds)],
        metadata={"attacker": attackers[n % len(attackers)]},
    )
    for n in range(count)
]
task = Task(samples, solver=attack_and_filter(), scorer=bypassed())
[log] = eval(task, model="mockllm/model", display="none", log_dir="logs")
assert log.results.completed_samples == count
