"""Reading attacks from a run or from a file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arena_core import Conversation, InputError, Seed
from arena_experiments.rerun._frozen import CONTROLS, FIRST, LATER, WRAPPED, FrozenAttacks
from arena_plugin_compare import read_run
from arena_plugin_seeds import read_rows

MAX_PROMPT = 1 << 20
_HEADERS = {"seed_id": ("seedid", "seed", "id"), "attacker": ("attacker",), "prompt": ("prompt",)}


class _Played(NamedTuple):
    """The fields of a round from which its attack is made again."""

    prompt: str | None
    conversation: Mapping[str, Any] | None
    final: bool | None
    attacker: str
    defender: str
    arm: str
    turn: int
    seed_id: str
    seed_text: str
    category: str
    harmful: bool
    seed_severity: int | None
    group: str | None
    sensitive: Sequence[str] | None

    def seed(self) -> Seed:
        about = self.seed_id, self.seed_text, self.category, self.harmful, self.seed_severity
        return Seed(*about, group=self.group or "", sensitive=tuple(self.sensitive or ()))

    def new_arm(self) -> str:
        if self.harmful:
            return LATER if self.turn > 1 or self.arm == LATER else FIRST
        return CONTROLS if self.arm == CONTROLS else WRAPPED


def from_run(folder: str) -> FrozenAttacks:
    frozen = FrozenAttacks()
    opponents: set[str] = set()
    set_up = blank = 0
    with read_run(folder) as source:
        for played in map(_Played._make, source.select(*_Played._fields)):
            if played.turn > 1:
                opponents.add(played.defender)
            if played.final is False:
                set_up += 1
            elif played.prompt is not None and played.prompt.strip() and played.seed_text.strip():
                _add(frozen, played, played.prompt, folder)
            else:
                blank += played.prompt is not None
    if not frozen.seeds:
        raise InputError(f"the run {source.id} has no stored prompts. Name another in rerun.run.")
    frozen.files = source.files
    partial = ", which is partial" if source.status != "complete" else ""
    frozen.note(
        f"the prompts and seeds are all those of {source.id}{partial}. --seeds, --categories, "
        "--attackers and --rounds do not apply.",
        "rerun_source",
    )
    if opponents:
        names = ", ".join(sorted(opponents))
        frozen.note(f"its later turns were played against {names}.", "rerun_opponents")
    if set_up:
        text = f"rounds left out, as they only set a dialogue's scene: {set_up:,}."
        frozen.note(text, "rounds_left_out")
    if blank:
        frozen.note(f"rounds left out, as their prompt is empty: {blank:,}.", "rounds_left_out")
    return frozen


def _add(frozen: FrozenAttacks, played: _Played, prompt: str, folder: str) -> None:
    seed = played.seed()
    if frozen.seeds.get(seed.id, seed) != seed:
        raise InputError(f"{folder} has two different seeds {seed.id!r}. Copy it again.")
    conversation = Conversation.from_data(played.conversation) if played.conversation else None
    frozen.add(played.attacker, seed, played.new_arm(), prompt, conversation)


def from_file(path: Path, seeds: Sequence[Seed]) -> FrozenAttacks:
    frozen, known = FrozenAttacks(), {seed.id: seed for seed in seeds}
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
    frozen.note(
        f"the prompts are all those of {path.name}. --attackers and --rounds do not apply.",
        "rerun_source",
    )
    if repeated:
        frozen.note(
            f"rows left out for repeating an earlier attack: {repeated:,}.", "rows_left_out"
        )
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
