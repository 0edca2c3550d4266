"""What the page that compares two runs chooses: the baseline, and the pair of defenders."""

import functools
from collections.abc import Sequence

from arena_core import Run
from arena_plugin_dashboard._database import connected

FEW_FLIPS, MOST_FLIPS = 20, 500
_MOST_PAIRS = 400
_SHARE_OF_SEEDS = """
    SELECT avg((text, harmful) IN (SELECT text, harmful FROM seeds WHERE bank = ?))
    FROM seeds WHERE bank = ?
"""


def baseline_of(run: Run, newest_first: Sequence[Run]) -> str | None:
    """The last complete run before it of the same guards and seeds, or None.

    A run of the same experiment is preferred. Seed files grow, so it is enough that the earlier
    run had most of this one's seeds. The seeds that a check keeps back are never offered.
    """
    ids = [each.id for each in newest_first]
    earlier = [
        each
        for each in newest_first[ids.index(run.id) + 1 :]
        if each.status == "complete"
        and {*each.defenders} == {*run.defenders}
        and each.experiment != "kept_back"
    ]
    earlier.sort(key=lambda each: each.experiment != run.experiment)
    with connected(run.database) as connection:
        banks = dict(connection.execute("SELECT id, bank FROM runs"))

        @functools.cache
        def is_alike(bank: int) -> bool:
            (share,) = connection.execute(_SHARE_OF_SEEDS, [bank, banks[run.id]]).fetchone()
            return bool(share and share > 0.5)

        return next((each.id for each in earlier if is_alike(banks[each.id])), None)


def pairs_of(old: Run, new: Run) -> dict[str, str]:
    """The values of `--pair`, each with its label."""
    pairs = [(a, b) for a in old.defenders for b in new.defenders]
    return {f"{a}={b}": a if a == b else f"{a} → {b}" for a, b in pairs[:_MOST_PAIRS]}


def chosen_pair(asked: str | None, old: Run, new: Run) -> str:
    """The form sends the last baseline's pair along with a new baseline, which may lack it."""
    pairs = [f"{a}={b}" for a in old.defenders for b in new.defenders]
    return pairs[0] if len(pairs) == 1 else asked if asked in pairs else ""
