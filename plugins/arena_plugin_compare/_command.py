"""`arena compare`."""

from typing import Any

import click

from arena_core import Arena, Finding, pass_arena
from arena_plugin_compare._comparison import RunComparison
from arena_plugin_compare._criteria import Criteria, comparison_flags
from arena_plugin_compare._lookup import read_run
from arena_plugin_compare._output import comment, print_comparison


@click.command()
@click.argument("baseline")
@click.argument("candidate")
@comparison_flags
@pass_arena
def compare(arena: Arena, baseline: str, candidate: str, **flags: Any) -> None:
    """Tell whether a change made a defender worse, prompt by prompt.

    BASELINE and CANDIDATE are run ids, `latest`, or runs' folders, which need no database.
    The exit status is 0 for pass, 1 for fail and 3 for inconclusive.
    """
    criteria = Criteria.from_flags(flags)
    with read_run(baseline, arena) as old, read_run(candidate, arena) as new:
        comparison = RunComparison(old, new, criteria)
        is_one_side = old.id == new.id and all(
            before == after for before, after in criteria.pairs(old.defenders, new.defenders)
        )
    if is_one_side and candidate == "latest" != baseline:
        text = "`latest` is the baseline itself. Check that the candidate was run."
        comparison.doubts.append(Finding(text, "no_candidate"))
    report = comparison.report()
    title = f"Regression gate: {comparison.verdict}"
    page = comment(report, title) if flags["as_markdown"] else None
    print_comparison(report, as_json=flags["as_json"], page=page)
    raise SystemExit(comparison.exit_status)
