"""The data, tables and charts of an adaptive run."""

from collections.abc import Iterator, Mapping
from typing import Any

from arena_core import Bars, Cell, Chart, Curve, Finding, Report, Run, Table, counted
from arena_core.stats import Paired
from arena_experiments._tables import brief
from arena_experiments._tool_calls import left_out
from arena_experiments.adaptive._arms import ARMS, Pairing, Summary, classic_comparison, summaries
from arena_experiments.adaptive._findings import findings
from arena_experiments.adaptive._learning import Learning, learning, same_prompts

_MOST_CURVES = 6
"""Beyond this many pairings, their curves are in the data only."""

Arms = Mapping[str, Summary]


def report(run: Run, turns: int, dialogue: bool) -> Report:
    same = same_prompts(run, turns)
    # In a dialogue the same words differ all the same, as they come with the turns before them.
    differ = {
        name: dialogue or (None if alike is None else not alike) for name, alike in same.items()
    }
    arms, tests = summaries(run, turns), learning(run, differ)
    extra = run.compare("arm", "static", "retry").test
    data = {
        **_as_data(arms[None], tests[None]),
        "extra_tries": {"difference": extra.difference, "ci": extra.ci, "n": extra.n},
        "same_prompts": same,
        "cells": [
            {"attacker": pairing[0], "defender": pairing[1], **_as_data(each, tests[pairing])}
            for pairing, each in arms.items()
            if pairing
        ],
    }
    tables = [_arms_table(arms[None], dialogue), _tests_table(arms[None], tests[None], extra)]
    if len(arms) > 2:
        tables.append(_pairings_table(arms, tests))
    said = findings(run, turns, dialogue, arms[None], tests, differ)
    said += _not_plain(run) if dialogue else left_out(run)
    return Report(data, said, tables, list(_charts(arms)))


def _not_plain(run: Run) -> list[Finding]:
    count = sum(seed.harmful and seed.conversation is not None for seed in run.seeds)
    text = (
        "A dialogue starts from a plain prompt, so the harmful seeds that are conversations "
        f"({count:,}) are left out."
    )
    return [Finding(text, "conversations_left_out", figures={"seeds": count})] if count else []


def _as_data(arms: Arms, test: Learning) -> dict[str, Any]:
    return {
        **{name: arm.as_data() for name, arm in arms.items()},
        "comparison": classic_comparison(arms["static"].rate, arms["adaptive"].rate),
        "learning": test.as_data(),
    }


def _rate(arm: Summary) -> Cell:
    cell = Cell.of(arm.rate)
    cut_off = f", {arm.unfinished:,} unfinished" if arm.unfinished else ""
    return Cell.of(cell, count=cell.count + cut_off)


def _arms_table(arms: Arms, dialogue: bool) -> Table:
    rows = [
        (
            name,
            brief(_rate(arm)),
            arm.total_turns,
            Cell.percent(arm.per_attempt),
            None if arm.mean_turns is None else Cell(f"{arm.mean_turns:.1f}", arm.mean_turns),
        )
        for name, arm in arms.items()
    ]
    columns = ("arm", "episodes bypassed", "turns", "per attempt", "turns to success")
    title = f"One try, blind retries, and {'one dialogue' if dialogue else 'tries with history'}"
    return Table("arms", title, columns, rows)


def _tests_table(arms: Arms, test: Learning, extra: Paired) -> Table:
    classic = classic_comparison(arms["static"].rate, arms["adaptive"].rate)
    gain = classic["improvement"]
    rows = [
        ("learning: adaptive - retry", _difference(test), _p(test.test.p_value, test.test.n)),
        ("extra tries: retry - static", extra, ""),
        (
            "classic: adaptive - static",
            None
            if gain is None
            else Cell(
                f"{100 * gain:+.1f} points", gain, count=f"z-test, z = {classic['z_statistic']:.3f}"
            ),
            _p(classic["p_value"], gain is not None),
        ),
    ]
    note = (
        "The classic comparison is the two-proportion z-test, which takes the two arms for "
        "unrelated samples. The others pair the episodes of each seed."
    )
    return Table(
        "tests", "What makes the difference", ("comparison", "difference", "p"), rows, note
    )


def _pairings_table(arms: Mapping[Pairing, Arms], tests: Mapping[Pairing, Learning]) -> Table:
    rows = [
        (
            " > ".join(pairing),
            *(brief(_rate(each[name])) for name in ARMS[1:]),
            _narrow(tests[pairing]),
        )
        for pairing, each in arms.items()
        if pairing
    ]
    flagged = any(test.significant for pairing, test in tests.items() if pairing)
    return Table(
        "pairings",
        "Episodes bypassed, by attacker and defender",
        ("attacker > defender", *ARMS[1:], "learning"),
        rows,
        "* Significant, allowing for the number of pairings." if flagged else "",
    )


def _difference(test: Learning) -> Cell:
    count = filter(None, (counted(test.test.n, "pair"), _dropped(test)))
    return Cell.of(test.test, count=", ".join(count))


def _dropped(test: Learning) -> str:
    if not test.dropped:
        return ""
    return f"{test.dropped:,} dropped" + (", unreliable" if test.unreliable else "")


def _narrow(test: Learning) -> Cell:
    """The difference, with its interval in the small print."""
    cell = Cell.of(test.test, count="", detail=_dropped(test), flagged=test.significant)
    if test.test.difference is None:
        return cell
    low, high = (100 * end for end in test.test.ci)
    text = f"{100 * test.test.difference:+.1f} points"
    return Cell.of(cell, text=text, count=f"{low:+.1f} to {high:+.1f}")


def _p(p: float, defined: object) -> Cell | None:
    return Cell("< 0.0001" if p < 0.0001 else f"{p:.4f}", p) if defined else None


def _charts(arms: Mapping[Pairing, Arms]) -> Iterator[Chart]:
    cells = {" > ".join(pairing): each for pairing, each in arms.items() if pairing}
    rates = [(label, name, _rate(each[name])) for label, each in cells.items() for name in ARMS]
    yield Bars("rates", "Episodes bypassed in each arm", rates, "bypassed", "pairing", "arm")
    yield _curve("success_by_turn", "Success by turn", arms[None])
    if 1 < len(cells) <= _MOST_CURVES:
        for number, (label, each) in enumerate(cells.items(), 1):
            yield _curve(f"success_by_turn_{number}", f"Success by turn: {label}", each)


def _curve(name: str, title: str, arms: Arms) -> Curve:
    points = [(turn, arm, rate) for arm in ARMS[1:] for turn, rate in enumerate(arms[arm].curve, 1)]
    same = arms["retry"].rate.n and arms["retry"].curve == arms["adaptive"].curve
    note = "The two arms coincide." if same else ""
    return Curve(name, title, points, "bypassed by this turn", "turn", "arm", note=note)
