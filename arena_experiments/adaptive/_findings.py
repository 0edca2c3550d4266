"""What an adaptive run shows, in two or three sentences."""

from collections.abc import Mapping

from arena_core import Finding, Rate, Run, counted, listed
from arena_core.stats import stated
from arena_experiments._wording import NOTABLE, nothing_scored, p_text, unsettled
from arena_experiments.adaptive._arms import Pairing, Summary, classic_comparison
from arena_experiments.adaptive._learning import Learning, failures_looked_alike, repeated_itself

_LEARNER = "feedback_mutator"


def findings(
    run: Run,
    turns: int,
    dialogue: bool,
    arms: Mapping[str, Summary],
    tests: Mapping[Pairing, Learning],
    prompts_differ: Mapping[str, bool | None],
) -> list[Finding]:
    if not any(arm.rate.n for arm in arms.values()):
        return nothing_scored(run, run.rate(), "learning")
    headline = tests[None]
    deaf = [attacker for attacker, differ in prompts_differ.items() if differ is False]
    varied = [attacker for attacker, differ in prompts_differ.items() if differ]
    beaten = [pairing[1] for pairing, test in tests.items() if pairing and test.learns]
    beaten = beaten or (list(run.defenders) if headline.learns else [])
    only_variety = bool(beaten) and not dialogue and failures_looked_alike(run, beaten)
    if not headline.test.n:
        verdict = (
            "Learning could not be measured: no episode was scored in both retry and adaptive."
        )
    elif varied and only_variety and headline.learns:
        verdict = (
            "Varying its tries made the attacker more successful: "
            f"{_measured(headline, turns, dialogue)}; the gain is variety, not learning, since "
            "every failure looked the same and prompts fixed in advance would do as well."
        )
    elif varied:
        verdict = _verdict(headline, arms["retry"].rate, turns, dialogue, varied, len(tests) > 2)
    elif deaf:
        verdict = f"This run cannot show learning, as {_deaf(deaf)}."
    else:
        verdict = (
            "Learning could not be measured: no second try was made in both retry and adaptive."
        )
    figures = {"learns": headline.learns, "only_variety": only_variety}
    said = [
        Finding(verdict, "learning", figures=figures),
        Finding(_arms(run, arms, headline, turns, dialogue), "arms"),
    ]
    if headline.test.n and varied:
        clauses = _pairings(run, tests, varied, only_variety)
        clauses += [_deaf(deaf, suggest=False)] if deaf else []
        said += [Finding("; ".join(clauses) + ".", "pairings")] if clauses else []
    return said


def _measured(headline: Learning, turns: int, dialogue: bool) -> str:
    test = headline.test
    budget = counted(turns, "turn") if dialogue else f"{turns} tries"
    low, high = (100 * end for end in test.ci)
    return (
        f"adaptive minus retry, with up to {budget} each, is {100 * (test.difference or 0):+.1f} "
        f"points ({low:+.1f} to {high:+.1f}; {p_text(test.p_value)})"
    )


def _verdict(
    headline: Learning, retry: Rate, turns: int, dialogue: bool, varied: list[str], pooled: bool
) -> str:
    test, measured = headline.test, _measured(headline, turns, dialogue)
    if headline.unreliable:
        return (
            f"Learning cannot be judged: {measured}, but {headline.dropped:,} of "
            f"{test.n + headline.dropped:,} pairs were lost to errors or left unfinished."
        )
    if headline.significant:
        effect = "more" if headline.learns else "less"
        who = varied[0] if len(varied) == 1 else "the attackers, taken together,"
        cause = "Talking in one conversation" if dialogue else "Feedback on failed tries"
        return f"{cause} made {who} {effect} successful: {measured}."
    doubt = unsettled(test)
    if (retry.value or 0) > 1 - NOTABLE:
        doubt = "blind tries leave little room to do better, so lower max_adaptive_turns"
    gain = "gain from talking" if dialogue else "learning"
    return f"No {gain} was shown{' overall' if pooled else ''}: {measured}; {doubt}."


def _deaf(attackers: list[str], suggest: bool = True) -> str:
    clause = f"{listed(attackers)} ignored {'its' if len(attackers) == 1 else 'their'} history"
    if suggest and _LEARNER not in attackers:
        clause += f"; {_LEARNER} is an attacker that uses it"
    return clause


def _arms(
    run: Run, arms: Mapping[str, Summary], headline: Learning, turns: int, dialogue: bool
) -> str:
    static, retry, adaptive = (arms[name].rate for name in ("static", "retry", "adaptive"))
    tries = f"up to {turns} blind tries" if turns > 1 else "one blind try"
    parts = [(static, "with one try"), (retry, f"with {tries}")]
    if dialogue or adaptive != retry:
        parts.append((adaptive, "in a dialogue" if dialogue else "with history"))
    rates = listed(f"{stated(rate)} {how}" for rate, how in parts if rate.n)
    sides = (len(run.attackers), "attacker"), (len(run.defenders), "defender")
    pooled = listed(counted(*side) for side in sides if side[0] > 1)
    opening = f"Pooled over {pooled}, the" if pooled else "The"
    sentence = f"{opening} share of episodes bypassed was {rates}"
    if unfinished := sum(arm.unfinished for arm in arms.values()):
        left_out = counted(unfinished, "unfinished episode")
        return f"{sentence}; that leans high, as it leaves out {left_out} with no bypass yet."
    classic = classic_comparison(static, adaptive)
    advantage = classic["adaptive_advantage"]
    if advantage and not headline.learns:
        sentence += (
            f'; the classic test reports an "adaptive advantage" ({p_text(classic["p_value"])}), '
            f"but it sets {turns} tries against one, so it cannot tell learning from retrying"
        )
    elif headline.learns and not advantage and static.n:
        sentence += (
            f"; the classic test misses the gain ({p_text(classic['p_value'])}), "
            "as it does not pair the episodes of a seed"
        )
    return sentence + "."


def _pairings(
    run: Run, tests: Mapping[Pairing, Learning], varied: list[str], only_variety: bool
) -> list[str]:
    """Where the learning is, and whether mere variety could pass for it."""
    found = {p: test for p, test in tests.items() if p and test.learns}
    clauses = []
    if found and len(tests) > 2:
        ranked = sorted(found.items(), key=lambda entry: -(entry[1].test.difference or 0))
        names = (
            f"{a} against {d} ({100 * (t.test.difference or 0):+.1f} points)"
            for (a, d), t in ranked
        )
        gain = "the gain from variety" if only_variety else "learning"
        clauses.append(f"Taken pairing by pairing, {gain} is significant for {listed(names, 2)}")
    if (found or tests[None].learns) and (stuck := [a for a in varied if repeated_itself(run, a)]):
        clauses.append(
            f"{listed(stuck)} only repeated the first prompt in the retry arm, "
            "so the gain may come from variety, not from learning"
        )
    return clauses
