"""`arena rejudge`."""

import click

from arena_core import Arena, InputError, pass_arena, print_results, progress_bar


@click.command("rejudge")
@click.argument("run")
@click.option("--judge", metavar="NAME", help="The judge of the new run.")
@click.option("--no-judge", is_flag=True, help="Allowed means bypassed.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as a JSON array.")
@pass_arena
def rejudge(arena: Arena, run: str, judge: str | None, no_judge: bool, as_json: bool) -> None:
    """Make a new run from a run's stored replies, with another judge.

    No attacker or defender is called, and RUN stays as it is.
    """
    if no_judge == (judge is not None):
        raise InputError(
            "give either --judge NAME or --no-judge. `arena plugins` lists the judges."
        )
    with progress_bar() as progress:
        result = arena.with_settings(judge=judge).rejudge(run, progress)
    raise SystemExit(print_results([result], as_json=as_json))
