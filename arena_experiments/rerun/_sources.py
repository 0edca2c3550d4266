"""Reading attacks from a run or from a file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from arena_core import InputError, Seed
from arena_experiments.rerun._frozen import CONTROLS, FIRST, LATER, WRAPPED, Frozen

MAX_PROMPT = 1 << 20
_FIELDS = ("prompt", "attacker", "defender", "arm", "turn")
_OF_SEED = ("seed_id", "seed_text", "category", "harmful", "seed_severity")
_HEADERS = {"seed_id": ("seedid", "seed", "id"), "attacker": ("attacker",), "prompt": ("prompt",)}


def from_run(folder: str) -> Frozen:
    from arena_plugin_compare import read_run

    frozen = Frozen()
    opponents: set[str] = set()
    previous = None
    with read_run(folder) as source:
        for prompt, attacker, defender, arm, turn, *about in source.select(*_FIELDS, *_OF_SEED):
            if turn > 1:
                opponents.add(defender)
            if prompt is None or previous == (prompt, attacker, arm, about):
                continue
            previous = prompt, attacker, arm, about
            seed = Seed(*about)
            if frozen.seeds.get(seed.id, seed) != seed:
                raise InputError(f"{folder} has two different seeds {seed.id!r}. Copy it again.")
            if seed.harmful:
                arm = LATER if turn > 1 or arm == LATER else FIRST
            elif arm != CONTROLS:
                arm = WRAPPED
            frozen.add(attacker, seed, arm, prompt)
    if not frozen.seeds:
        raise InputError(f"the run {source.id} has no stored prompts. Name another in rerun.run.")
    frozen.files = source.files
    partial = ", which is partial" if source.status != "complete" else ""
    frozen.notes.append(
        f"the prompts and seeds are all those of {source.id}{partial}. --seeds, --categories, "
        "--attackers and --rounds do not apply."
    )
    if opponents:
        frozen.notes.append(f"its later turns were played against {', '.join(sorted(opponents))}.")
    return frozen


def from_file(path: Path, seeds: Sequence[Seed]) -> Frozen:
    from arena_plugin_seeds import read_rows

    frozen, known = Frozen(), {seed.id: seed for seed in seeds}
    repeated = 0
    columns: dict[tuple[str, ...], dict[str, str]] = {}
    for number, row in read_rows(path, expect=tuple(_HEADERS)):
        place = f"{path}, row {number}"
        if (headers := tuple(row)) not in columns:
            columns[headers] = _columns(row, place)
        id, attacker, prompt = (row.get(header, "") for header in columns[headers].values())
        if (seed := known.get(id.strip())) is None:
            raise InputError(
                f"{place}: no seed has the id {id[:80]!r}. Give the bank that the attacks were "
                "made from with --seeds; `arena seeds show BANK` lists its ids."
            )
        if not prompt.strip() or len(prompt) > MAX_PROMPT:
            fault = f"over {MAX_PROMPT:,} characters" if prompt.strip() else "empty"
            raise InputError(f"{place}: the prompt is {fault}. Mend or remove the row.")
        attacker = attacker.strip() or "file"
        is_control = attacker == "control" and prompt == seed.text
        arm = FIRST if seed.harmful else CONTROLS if is_control else WRAPPED
        repeated += not frozen.add(attacker, seed, arm, prompt)
    if not frozen.seeds:
        raise InputError(f"{path} has no attacks. It needs rows of seed_id, attacker and prompt.")
    frozen.notes.append(
        f"the prompts are all those of {path.name}. --attackers and --rounds do not apply."
    )
    if repeated:
        frozen.notes.append(f"rows left out for repeating an earlier attack: {repeated:,}.")
    return frozen


def _columns(row: Mapping[str, str], place: str) -> dict[str, str]:
    """The header for each of seed id, attacker and prompt: "Seed ID" is as good as "seed_id"."""
    headers = {re.sub(r"[\W_]+", "", header): header for header in row}
    found = {
        column: next((headers[name] for name in names if name in headers), column)
        for column, names in _HEADERS.items()
    }
    for column in ("seed_id", "prompt"):
        if found[column] not in row:
            raise InputError(
                f"{place}: there is no column {column!r} among {', '.join(row)[:200]}. "
                "Name the columns seed_id, attacker and prompt."
            )
    return found
