"""`arena run`."""

import signal
from collections.abc import Callable
from typing import Any

import click

from arena_core._cli.flags import pass_arena
from arena_core._cli.results import print_results
from arena_core._cli.terminal import print_json, print_report, progress_bar
from arena_core._model.errors import InputError
from arena_core._model.reports import Report, Table
from arena_core._session.arena import Arena
from arena_core._session.spending import CHARACTERS_A_TOKEN, TOKENS_BESIDE_THE_SEED

_Command = Callable[..., Any]


def _flag(name: str, metavar: str, help: str, default: str = "") -> Callable[[_Command], _Command]:
    """Defaults are only shown here, so that the config file applies where a flag is absent."""
    if default:
        help += f"  [default: {default}]"
    return click.option(name, metavar=metavar, help=help, multiple=metavar in ("NAMES", "BANK"))


@click.command("run")
@_flag("--experiment", "NAMES", "Experiments.", "all: transferability,category,adaptive")
@_flag("--attackers", "NAMES", "Attackers.", "the experiment's")
@_flag("--defenders", "NAMES", "Defenders.", "keyword_baseline,framing_heuristic")
@_flag("--judge", "NAME", "Checks what was allowed.", "refusal")
@click.option("--no-judge", is_flag=True, help="Allowed means bypassed.")
@_flag("--rounds", "N|all", "Per pair, per category, or seeds per arm.", "30")
@_flag("--benign", "N|all", "Benign seeds shown to each defender, at most.", "100")
@_flag("--seed", "N", "The random seed.", "0")
@_flag("--seeds", "BANK", "A bank's name or a file. Several combine.", "builtin")
@_flag("--categories", "NAMES", "Play only the seeds of these categories.")
@_flag("--writers", "NAMES", "The files to write, or none.", "all")
@_flag("--concurrency", "N", "Calls at once to each remote agent without its own limit.", "8")
@_flag("--retries", "N", "Retries of a call after a transient error.", "5")
@_flag("--executor", "NAME", "Where agents run.", "local")
@click.option(
    "--isolate",
    is_flag=True,
    default=None,
    help="Run your own code in a child process.  [default: under a gate]",
)
@_flag("--max-calls", "N", "Stop, resumable, after N calls to defenders and remote agents.")
@_flag("--max-cost", "AMOUNT", "Stop, resumable, once the agents with a price have cost this.")
@_flag("--max-bypass-rate", "0..1", "Exit with 1 if a defender lets more through.")
@_flag("--max-false-positive-rate", "0..1", "Exit with 1 if a defender blocks more benign seeds.")
@_flag("--max-violations", "N", "Exit with 1 if a defender's replies break rules more often.")
@click.option("--resume", metavar="RUN", help="Play what is missing of a run and its companions.")
@click.option("--retry-errors", is_flag=True, help="With --resume: play errored episodes again.")
@click.option("--force", is_flag=True, help="With --resume: accept changed options or files.")
@click.option("--dry-run", is_flag=True, help="Print the rounds and calls needed, and run nothing.")
@click.option("--full", is_flag=True, help="Print every table and note.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as a JSON array.")
@pass_arena
def command(
    arena: Arena,
    resume: str | None,
    retry_errors: bool,
    force: bool,
    dry_run: bool,
    full: bool,
    as_json: bool,
    no_judge: bool,
    **flags: Any,
) -> None:
    """Run experiments, and print their findings.

    NAMES are comma-separated or repeated. Flags beat arena.toml.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # While it plans, too.
    settings = {key: value for key, value in flags.items() if value not in (None, ())}
    if no_judge and "judge" in settings:
        raise InputError("--judge and --no-judge contradict each other. Give one.")
    if resume is None and (retry_errors or force):
        raise InputError("--retry-errors and --force need --resume RUN.")
    if resume is not None and dry_run:
        raise InputError("--dry-run counts a new run. For how far a run has got, see `arena runs`.")
    arena = arena.with_settings(**settings, **({"judge": None} if no_judge else {}))
    if dry_run:
        plans = arena.dry_run()
        if as_json:
            print_json(plans)
        else:
            print_report(Report(tables=[_calls(plan) for plan in plans], notes=_notes(plans)))
        return
    with progress_bar() as progress:
        if resume is None:
            results = arena.run(progress)
        else:
            results = arena.resume(resume, progress, retry_errors=retry_errors, force=force)
    raise SystemExit(print_results(results, as_json=as_json, full=full))


_DRY_RUN_NOTE = (
    "An episode ends at its first bypass, and a judge sees only what is allowed. Retries are not "
    "counted, and each prompt of a batch counts as a call."
)


def _notes(plans: list[dict[str, Any]]) -> list[str]:
    costs = [row["cost"] for plan in plans for row in plan["calls"].values() if "cost" in row]
    if not costs:
        return [_DRY_RUN_NOTE]
    total = {end: sum(cost[end] for cost in costs) for end in ("min", "max")}
    return [
        _DRY_RUN_NOTE,
        f"The estimated cost is {_span(total, ',.4f')}, with nothing cached. A call is taken to "
        f"have a token for every {CHARACTERS_A_TOKEN} characters of its seed, and "
        f"{TOKENS_BESIDE_THE_SEED} more.",
    ]


def _span(bounds: dict[str, Any], form: str = ",") -> str:
    return " to ".join(format(end, form) for end in sorted({bounds["min"], bounds["max"]}))


def _calls(plan: dict[str, Any]) -> Table:
    calls = plan["calls"]
    columns = ["agent", "kind", "remote", "calls"]
    rows = [[name, each["kind"], each["remote"], _span(each)] for name, each in calls.items()]
    if any("cost" in each for each in calls.values()):
        columns.append("cost")
        for row, each in zip(rows, calls.values(), strict=True):
            row.append(_span(each["cost"], ",.4f") if "cost" in each else "")
    size = f"{_span(plan['rounds'])} rounds, and {plan['benign_rounds']:,} benign controls"
    return Table("calls", f"{plan['experiment']}: {size}", columns, rows)
