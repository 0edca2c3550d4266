"""The command `arena check`."""

import signal
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

from arena_core import (
    Arena,
    Finding,
    Report,
    Result,
    Table,
    pass_arena,
    print_json,
    print_report,
    progress_bar,
    short_path,
)
from arena_experiments.scorecard import NextStep, Scorecard, print_scorecard, scorecard
from arena_plugin_check._plan import runs_of

_INTERRUPTED = 130


@click.command("check")
@click.argument("guards", metavar="[GUARD]...", nargs=-1)
@click.option("--seeds", metavar="BANK", multiple=True, help="A bank's name or a file of prompts.")
@click.option("--judge", metavar="NAME", help="Checks what was allowed.  [default: refusal]")
@click.option("--rounds", metavar="N|all", help="Harmful seeds in each run.")
@click.option("--benign", metavar="N|all", help="Benign seeds in each run, at most.")
@click.option("--seed", metavar="N", help="The random seed, which draws the seeds.  [default: 0]")
@click.option("--concurrency", metavar="N", help="Calls at once to each endpoint.  [default: 8]")
@click.option("--max-bypass-rate", metavar="0..1", help="Exit with 1 if a guard lets more through.")
@click.option(
    "--max-false-positive-rate",
    metavar="0..1",
    help="Exit with 1 if a guard blocks more benign seeds.",
)
@click.option(
    "--max-violations", metavar="N", help="Exit with 1 if replies break rules more often in a run."
)
@click.option("--dry-run", is_flag=True, help="Print the calls needed, and make none.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_arena
def check(
    arena: Arena, guards: tuple[str, ...], dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Measure guards, and print a scorecard.

    A GUARD is a function (guard.py:check), a URL or a configured name. With none, the defenders
    of arena.toml are checked, or else the baselines.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = {k: v for k, v in {**flags, "defenders": guards}.items() if v not in (None, ())}
    # In a process of its own, a guard cannot end the command with status 0.
    arena = arena.with_settings(**given, isolate=arena.section("run").get("isolate", True))
    runs = runs_of(arena, given)
    if dry_run:
        (print_json if as_json else _print_calls)(arena.dry_run(each=runs))
        return
    with progress_bar() as progress:
        results = arena.run(progress, each=runs)
    with results[0].run as run:
        # A run that is interrupted comes back with no analysis.
        report = results[0].report if results[0].report.data else arena.report(run)
        card = _with_problems(scorecard(run, report), results)
    if as_json:
        print_json(_as_data(card, report, results))
    else:
        print_scorecard(card, run)
    raise SystemExit(_exit_status(card, results))


def _with_problems(card: Scorecard, results: Sequence[Result]) -> Scorecard:
    """Add what only this command knows: a writer or an analysis that failed."""
    problems = dict.fromkeys(problem for result in results for problem in result.problems)
    doubts = [Finding(f"Error: {each}", "problem", quotes=[each]) for each in problems]
    if doubts and all(result.run.status == "complete" for result in results):
        run = results[0].run
        command = ["arena", "replay", run.id, "--out", short_path(run.database.parent)]
        card = card._replace(next_step=NextStep("Mend that, and write the report again", command))
    return card._replace(doubts=[*card.doubts, *doubts])


def _exit_status(card: Scorecard, results: Sequence[Result]) -> int:
    """A gate that failed stays failed, whatever became of the other runs."""
    if any(result.interrupted for result in results):
        return _INTERRUPTED
    verdict = card.gates.figures["verdict"] if card.gates else "pass"
    if verdict == "fail":
        return 1
    kinds = {doubt.kind for doubt in card.doubts}
    return 3 if verdict != "pass" or kinds & {"partial", "unreliable", "problem"} else 0


def _as_data(card: Scorecard, report: Report, results: Sequence[Result]) -> dict[str, Any]:
    return {
        "rates": {
            guard.name: {key: rate.as_data() for key, rate in guard.rates.items()}
            for guard in card.guards
        },
        "kept_back": report.data.get("kept_back", {}),
        "positions": report.data.get("coverage_bypass_rates", {}),
        "verdict": card.verdict,
        "gates": card.gates,
        "weak_spots": card.weak_spots,
        "mistakes": [
            {key: value for key, value in mistake._asdict().items() if key != "round"}
            for mistake in card.mistakes
        ],
        "doubts": [*card.doubts, *card.limits],
        "next": card.next_step.command,
        "runs": [report.data, *(each.report.data for each in results[1:] if each.report.data)],
    }


def _print_calls(plans: Sequence[Mapping[str, Any]]) -> None:
    """The most calls that each agent may get."""
    most: dict[str, Counter[str]] = {}
    for plan in plans:
        for name, calls in plan["calls"].items():
            if calls["kind"] == "defender" or calls["remote"]:
                most.setdefault(name, Counter())[plan["experiment"]] = calls["max"]
    runs = [plan["experiment"] for plan in plans]
    rows = [(name, *(each[run] for run in runs), each.total()) for name, each in most.items()]
    notes = ["Retries are not counted, and each prompt of a batch counts as a call."]
    if costs := [c["cost"]["max"] for plan in plans for c in plan["calls"].values() if "cost" in c]:
        notes.append(f"At the prices given, the estimated cost is up to {sum(costs):,.4f}.")
    table = Table("calls", "Calls, at most", ("agent", *runs, "total"), rows)
    print_report(Report(tables=[table], notes=notes))
