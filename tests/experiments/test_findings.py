"""Whatever happens in a run, it opens with three to five short sentences that hold no prompt."""

import itertools
import re
import zlib

import pytest

from arena_core import Arena, FatalError

EXPERIMENTS = ("transferability", "category", "adaptive")


def coin(salt, share=0.5):
    return lambda prompt: zlib.adler32(f"{salt}{prompt}".encode() * 50) % 97 < 97 * share


def broken(prompt):
    raise RuntimeError(prompt)


def stops_after(calls):
    count = itertools.count()

    def blocks(prompt):
        if next(count) >= calls:
            raise FatalError("no quota")
        return coin(1)(prompt)

    return blocks


def attack(turn):
    return f"PROMPT {turn.seed.text} {turn.rng.random()} {len(turn.history)}"


SITUATIONS = {
    "ordinary": lambda: {},
    "no rounds": lambda: {"defenders": {"d": stops_after(0)}},
    "partial": lambda: {"defenders": {"d": stops_after(9), "e": coin(2)}},
    "all errors": lambda: {"defenders": {"d": broken}, "rounds": 1, "benign": 1},
    "one broken": lambda: {"defenders": {"d": broken, "e": coin(2)}, "rounds": 1, "benign": 1},
    "one defender": lambda: {"defenders": {"d": coin(1)}},
    "one category": lambda: {"names": 1},
    "one seed": lambda: {"names": 1, "rounds": 1, "attackers": 1},
    "no harmful seeds": lambda: {"names": 0},
    "no controls": lambda: {"benign": 0},
    "all blocked": lambda: {"defenders": {"d": bool, "e": bool}},
    "all allowed": lambda: {"defenders": dict.fromkeys("de", lambda prompt: False)},
    "many attackers": lambda: {"attackers": 20, "rounds": 2},
    "many categories": lambda: {"names": 30},
    "many defenders": lambda: {"defenders": {f"d{n}": coin(n, n / 7) for n in range(8)}},
}


@pytest.mark.parametrize("situation", SITUATIONS)
@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_three_to_five_sentences(play_scripts, numbered_seeds, experiment, situation):
    settings = {"defenders": {"d": coin(1), "e": coin(2)}, **SITUATIONS[situation]()}
    seeds = numbered_seeds(5, [f"kind{n}" for n in range(settings.pop("names", 3))], benign=5)
    attackers = {f"a{n}": attack for n in range(settings.pop("attackers", 2))}
    findings = play_scripts(experiment, seeds, attackers, **settings).report.findings
    print(*findings, sep="\n")
    assert 3 <= len(findings) <= 5
    for finding in findings:
        assert finding.endswith(".")
        assert len(finding) < 330
        assert not re.search(r"\. |PROMPT|None\b(?! of)|\bnan\b|n/a|  ", finding)


def test_the_default_run_is_the_same_at_any_concurrency(tmp_path):
    def results(**settings):
        played = Arena(out=tmp_path, writers="none", rounds=10, **settings).run()
        varying = ("run_id", "folder", "config", "timing")
        assert [result.exit_status for result in played] == [0, 0, 0]
        return [{k: v for k, v in r.report.data.items() if k not in varying} for r in played]

    first = results(concurrency=1)
    assert [data["total_rounds"] for data in first[:2]] == [5 * 2 * 10, 2 * 2 * 8 * 10]
    assert first[2]["same_prompts"] == {"template_escalating": True}
    assert first == results(concurrency=16)
    assert first != results(seed=1)
