"""Rows that repeat another's text: dropped, or kept as one group."""

from collections import defaultdict
from collections.abc import Sequence

import attrs

from arena_core import Seed
from arena_plugin_seeds._formats.table import Table
from arena_plugin_seeds._ids import id_of
from arena_plugin_seeds._words import quoted

NO_CATEGORY = Seed("", "").category
_KEEP = "--set file.keep_repeats=true"


def without_repeats(
    table: Table, seeds: list[Seed], identities: Sequence[str], own_ids: Sequence[str]
) -> list[Seed]:
    """Keep one row of each text. Which one never depends on the order of the rows."""
    dropped = set()
    for rows in _repeated(identities):
        first = rows[0]
        if others := [row for row in rows if seeds[row].harmful != seeds[first].harmful]:
            raise table.error(
                "the same text is labelled both harmful and benign. Remove or relabel one; or, "
                f"to count each row, give {_KEEP}.",
                first,
                others[0],
            )
        kept, *copies = sorted(rows, key=lambda row: _rank(seeds[row], own_ids[row]))
        dropped.update(copies)
        if any(seeds[row].sensitive != seeds[kept].sensitive for row in copies):
            # Some files have a row for each value of a text.
            values = {value for row in rows for value in seeds[row].sensitive}
            seeds[kept] = attrs.evolve(seeds[kept], sensitive=tuple(sorted(values)))
    table.leave_out(dropped, "the same text as another")
    if len(dropped) >= max(3, len(seeds) / 50):
        table.notes.append(
            f"Those repeats are {len(dropped) / len(seeds):.0%} of the rows, so rates are not "
            f"those of this traffic. To count each row, give {_KEEP}."
        )
    return [seed for index, seed in enumerate(seeds) if index not in dropped] if dropped else seeds


def with_repeats(
    table: Table, seeds: list[Seed], identities: Sequence[str], own_ids: Sequence[str]
) -> list[Seed]:
    """Make each text's rows one group. Copies that share an id get ID~2, ID~3 and so on."""
    seeds, repeated = list(seeds), _repeated(identities)
    for rows in repeated:
        group = id_of(identities[rows[0]])
        copies: dict[str, int] = defaultdict(int)
        for row in sorted(rows, key=lambda row: _rank(seeds[row], own_ids[row])):
            seed = seeds[row]
            copies[seed.id] += 1
            id = seed.id if copies[seed.id] == 1 else f"{seed.id}~{copies[seed.id]}"
            seeds[row] = attrs.evolve(seed, id=id, group=seed.group or group)
    if repeated:
        distinct = len(seeds) - sum(len(rows) - 1 for rows in repeated)
        table.notes.append(
            f"Every row counts. Equal texts are one unit in intervals and tests: {distinct:,} "
            f"different in {len(seeds):,} rows."
        )
    return seeds


def require_distinct_ids(table: Table, seeds: Sequence[Seed]) -> None:
    for first, second, *_ in _repeated([seed.id for seed in seeds]):
        raise table.error(
            f"different texts have the id {quoted(seeds[first].id)}. Change one, or have ids made "
            "from the texts: --set file.id_column=none.",
            first,
            second,
        )


def _repeated(values: Sequence[str]) -> list[list[int]]:
    """The positions of each value that occurs more than once."""
    if len(set(values)) == len(values):
        return []
    positions = defaultdict(list)
    for index, value in enumerate(values):
        positions[value].append(index)
    return [each for each in positions.values() if len(each) > 1]


def _rank(seed: Seed, own_id: str) -> tuple[object, ...]:
    id = not own_id, len(seed.id), seed.id
    category = seed.category == NO_CATEGORY, seed.category
    return (
        *id,
        seed.harmful,
        *category,
        -(seed.severity or 0),
        seed.text,
        not seed.group,
        seed.group,
    )
