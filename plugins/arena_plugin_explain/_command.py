"""The command `arena explain`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from arena_core import (
    Arena,
    InputError,
    Run,
    command_line,
    counted,
    listed,
    pass_arena,
    print_json,
    printable,
    progress_bar,
    short_path,
)
from arena_experiments.scorecard import guard_flags
from arena_plugin_explain import _seed_file
from arena_plugin_explain._explanation import Explanation, ask_guards, findings
from arena_plugin_explain._mistakes import record_of
from arena_plugin_explain._report import ATTACHMENT, scored_rounds
from arena_plugin_explain._terminal import print_causes, say

_DEFAULT_CALLS = 1000


@click.command()
@click.argument("reference", metavar="RUN", default="latest")
@click.option(
    "--max-calls",
    metavar="N",
    type=click.IntRange(0),
    default=_DEFAULT_CALLS,
    show_default=True,
    help="The most calls to defenders and a remote judge; with 0, mistakes are only grouped.",
)
@click.option(
    "--save", metavar="FILE", type=Path, help="Write the mistakes as seeds: .jsonl, .json or .csv."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@pass_arena
def explain(arena: Arena, reference: str, max_calls: int, save: Path | None, as_json: bool) -> None:
    """Turn a run's false positives and bypasses into a few causes.

    RUN is a run's id, its folder, or `latest`. Each mistake is shrunk by asking the run's own
    defender again. The causes are stored, and join the run's report.

    \b
      arena explain latest
      arena explain latest --max-calls 200 --save mistakes.jsonl
    """
    with arena.open_run(reference) as run:
        if run.running:
            raise InputError(f"{run.id} is being played. Explain it when it has ended.")
        records = [record_of(run, name) for name in run.defenders]
        cases = [case for record in records for case in record.mistakes]
        if save and (saved := _seed_file.save(save, run, cases)):
            say(f"Wrote {counted(saved, 'seed')} to {save}.", err=True)
        explanations = [Explanation(each, run, max_calls) for each in records if each.mistakes]
        has_ended = True
        if to_ask := [each for each in explanations if not each.only_groups]:
            say(_spending(run, [each.record.defender for each in to_ask], max_calls), err=True)
            with progress_bar() as progress:
                has_ended = ask_guards(arena, run, to_ask, max_calls, progress)
        data = {"run_id": run.id, **findings(explanations)}
        if as_json:
            print_json(data)
        else:
            print_causes(data)
        if (rounds := sum(case.count for case in cases)) > len(cases):
            say(
                f"Counts are of rounds, and some showed the same prompt. Counting each prompt once "
                f"for a defender, the {rounds:,} mistakes are {len(cases):,}.",
                err=as_json,
            )
        if broken := sum(n for (n,) in run.counts(harmful=False, violation=...)):
            say(f"Rules broken on benign seeds ({broken:,}) are not explained.", err=as_json)
        if not cases:
            say(_nothing(run, save), err=as_json)
            return
        problems = _store(arena, run, data, err=as_json)
    for problem in problems:
        say(f"Error: {problem}", err=True)
    click.echo(printable(_next_step(run, data, max_calls, save), keep="\n"), err=as_json)
    raise SystemExit(3 if problems or not has_ended else 0)


def _spending(run: Run, names: Sequence[str], max_calls: int) -> str:
    text = f"Asking {listed(names)} again, in at most {max_calls:,} calls."
    tables = [run.config["options"].get(name, {}) for name in (*names, run.config["judge"])]
    if any(table.get("price_per_million_tokens") for table in tables):
        return f"{text} Their cost depends on their tokens."
    if price := max(table.get("price_per_call") or 0 for table in tables):
        return f"{text} They cost at most {price * max_calls:,.4g}."
    return text


def _nothing(run: Run, save: Path | None) -> str:
    text = f"{run.id} has no false positive and no bypass"
    text += f" in its {scored_rounds(run):,} scored rounds"
    text += f", so {save} was not written." if save else "."
    return f"{text} Try more seeds or other attackers: see `arena run --help`."


def _store(arena: Arena, run: Run, data: Mapping[str, Any], *, err: bool) -> Sequence[str]:
    """Attach the causes and rebuild the run's folder. Returns what went wrong in its report."""
    earlier = run.attached(ATTACHMENT)
    if earlier and _any_tested(earlier) and not _any_tested(data):
        say("The run's report keeps the causes that were found earlier.", err=err)
        return ()
    if earlier:
        key = earlier["key"]
    else:  # A user's experiment or reporter may have this key of the results.
        key = "explained_causes" if "causes" in arena.report(run).data else "causes"
    arena.attach(run, ATTACHMENT, {**data, "key": key, "scored": scored_rounds(run)})
    out = run.database.parent
    try:
        result = arena.with_settings(out=out).replay(run.id)
    except InputError:  # A replay takes no --set for a defender.
        plugins = {key: arena.setting(key) for key in ("plugins", "disable") if arena.setting(key)}
        result = Arena(out=out, **plugins).replay(run.id)
    asked = f"Asked {data['asked']:,} times. " if data["asked"] else ""
    say(f"{asked}The report in {short_path(run.folder)} has the causes.", err=err)
    return result.problems


def _any_tested(data: Mapping[str, Any]) -> bool:
    return any(cause["basis"] != "group" for cause in data["causes"])


def _next_step(run: Run, data: Mapping[str, Any], max_calls: int, save: Path | None) -> str:
    again = command_line("arena", "explain", run)
    only_saving = save and not max_calls
    if not only_saving and any(entry["out_of_calls"] for entry in data["unexplained"]):
        return f"To explain more:\n  {again} --max-calls {max(_DEFAULT_CALLS, 3 * max_calls)}"
    if not save:
        return f"To keep the mistakes as a test:\n  {again} --max-calls 0 --save mistakes.jsonl"
    guards = None if "imported" in run.config else guard_flags(run)
    words = ["--seeds", str(save), "--attackers", "direct", "--rounds", "all", *(guards or ())]
    return (
        "A guard that is mended from these will do better on them than on new prompts.\n"
        f"After a fix, play them:\n  {command_line('arena', 'run', *words)}"
    )
