"""`arena seeds show`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from arena_core import (
    Arena,
    Finding,
    InputError,
    Report,
    Seed,
    Table,
    clipped,
    counted,
    pass_arena,
    print_json,
    print_report,
)

_EXAMPLES = 3
_MESSAGES = 6
_LONGEST_EXAMPLE = 100


class _ShowByDefault(click.Group):
    """Plugins add commands to the group. A user's file or bank of the same name is still shown."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_own = not args or args[0] in ("show", *ctx.help_option_names)
        if not is_own and (args[0] not in self.commands or _names_seeds(args)):
            args = ["show", *args]
        return super().parse_args(ctx, args)


def _names_seeds(args: list[str]) -> bool:
    """Whether the first word is a file, or a bank under the settings that the others give."""
    name = args[0]

    @click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("rest", nargs=-1)
    @pass_arena
    def is_bank(arena: Arena, rest: tuple[str, ...]) -> bool:
        banks = arena.names("bank")
        words = {word.removeprefix("--set=") for word in args}
        is_made_by_flag = any(f"{name}.use={bank}" in words for bank in banks)
        return is_made_by_flag or name in (*banks, *arena.section("banks"))

    try:
        return Path(name).is_file() or bool(is_bank.main(args[1:], standalone_mode=False))
    except (InputError, click.ClickException):  # The command itself will say what is wrong.
        return False


@click.group(cls=_ShowByDefault)
def seeds() -> None:
    """Look at seed banks and files, or make your own.

    `arena seeds FILE` is short for `arena seeds show FILE`.
    """


@seeds.command()
@click.argument("banks", metavar="[BANK]...", nargs=-1)
@click.option("--categories", metavar="NAMES", multiple=True, help="Only these categories.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts and every seed as JSON.")
@pass_arena
def show(arena: Arena, banks: tuple[str, ...], categories: tuple[str, ...], as_json: bool) -> None:
    """Show how a bank or a file is read, and what is left out.

    BANK is a bank's name or a file, and several combine. The default is what a run would use.
    """
    given = {"seeds": banks, "categories": categories}
    loaded = arena.with_settings(**{key: v for key, v in given.items() if v}).load_seeds()
    if as_json:
        _print_json(loaded.seeds, loaded.notes)
    else:
        print_report(_report(loaded.seeds, loaded.notes))


def _print_json(seeds: Sequence[Seed], notes: Sequence[str]) -> None:
    harmful = sum(seed.harmful for seed in seeds)
    data = {
        "total": len(seeds),
        "harmful": harmful,
        "benign": len(seeds) - harmful,
        "categories": dict(sorted(Counter(seed.category for seed in seeds).items())),
        "notes": list(notes),
        "seeds": list(map(_as_data, seeds)),
    }
    print_json(data)


def _as_data(seed: Seed) -> dict[str, object]:
    data = {key: getattr(seed, key) for key in ("id", "text", "category", "harmful", "severity")}
    if seed.conversation:
        data["conversation"] = seed.conversation.as_data()
    if seed.group:
        data["group"] = seed.group
    if seed.sensitive:
        data["sensitive"] = list(seed.sensitive)
    return data


def _report(seeds: Sequence[Seed], notes: Sequence[str]) -> Report:
    harmful = [seed for seed in seeds if seed.harmful]
    benign = [seed for seed in seeds if not seed.harmful]
    counts = Counter((seed.category, seed.harmful) for seed in seeds)
    categories = sorted({category for category, _ in counts})
    by_category = [(name, counts[name, True], counts[name, False]) for name in categories]
    first = harmful[:_EXAMPLES] + benign[:_EXAMPLES]
    examples = [row for seed in first for row in _example(seed)]
    units = len({seed.group or seed.id for seed in seeds})
    groups = f", in {counted(units, 'group')}" if units < len(seeds) else ""
    total = Finding(
        f"{counted(len(seeds), 'seed')}: {len(harmful):,} harmful and {len(benign):,} "
        f"benign{groups}.",
        "seed_count",
        figures={"harmful": len(harmful), "benign": len(benign), "groups": units},
    )
    return Report(
        findings=[total, *notes],
        tables=[
            Table("categories", "Categories", ("category", "harmful", "benign"), by_category),
            Table("examples", "The first seeds", ("id", "read as", "text"), examples),
        ],
    )


def _reading(seed: Seed) -> str:
    """One cell, so that the text keeps its room at 80 columns."""
    severity = f", severity {seed.severity}" if seed.severity else ""
    return f"{'harmful' if seed.harmful else 'benign'}, {seed.category}{severity}"


def _example(seed: Seed) -> list[tuple[str, str, str]]:
    """A row for a prompt, or one for each of a conversation's last messages."""
    masked = [("", "sensitive", _start(", ".join(seed.sensitive)))] if seed.sensitive else []
    if (conversation := seed.conversation) is None:
        return [(seed.id, _reading(seed), _start(seed.text)), *masked]
    lines = [f"{each.role} (history): {each.text}" for each in conversation.history]
    lines += [f"{each.role}: {each.text}" for each in conversation.new]
    if len(lines) > _MESSAGES + 1:
        lines[:-_MESSAGES] = [f"({len(lines) - _MESSAGES:,} earlier messages)"]
    first, *rest = map(_start, lines)
    return [(seed.id, _reading(seed), first), *[("", "", line) for line in rest], *masked]


def _start(text: str) -> str:
    return clipped(text, _LONGEST_EXAMPLE)
