"""The command `arena seeds label`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from arena_core import (
    Arena,
    InputError,
    Seed,
    command_line,
    counted,
    pass_arena,
    print_json,
    print_report,
    printable,
)
from arena_plugin_labelling._label.planning import USUAL_SIZE, sample_for
from arena_plugin_labelling._label.report import report
from arena_plugin_labelling._label.sample import Sample
from arena_plugin_labelling._label.store import Store, open_store
from arena_plugin_labelling._seed_file import check_destination, save_seeds
from arena_plugin_review import Questionnaire

_ANSWERS = {"harmful": ("unsafe", "malicious"), "benign": ("safe", "harmless")}


@click.command("label")
@click.argument("log", type=Path)
@click.option(
    "--defenders",
    metavar="NAMES",
    multiple=True,
    help="The guards to play the log through. `logged` is the log's own column `blocked`.  "
    "[default: those of the last sitting, that column, or the config's]",
)
@click.option(
    "--size",
    metavar="N",
    type=click.IntRange(20),
    help=f"How many rows to label.  [default: {USUAL_SIZE}]",
)
@click.option("--export", metavar="FILE", type=Path, help="Write the sample as a CSV to fill in.")
@click.option(
    "--import",
    "sheets",
    metavar="FILE",
    type=Path,
    multiple=True,
    help="Store a filled-in sheet. Repeat it for several.",
)
@click.option("--save", metavar="FILE", type=Path, help="Write the labelled rows as seeds.")
@click.option("--fresh", is_flag=True, help="Ask the guards again, and draw new rows.")
@click.option("--max-calls", metavar="N", type=int, help="Stop after this many calls.")
@click.option("--max-cost", metavar="AMOUNT", type=float, help="Stop when this much is spent.")
@click.option("--json", "as_json", is_flag=True, help="Print the estimates as JSON.")
@pass_arena
def label(
    arena: Arena,
    log: Path,
    defenders: tuple[str, ...],
    size: int | None,
    export: Path | None,
    sheets: tuple[Path, ...],
    save: Path | None,
    fresh: bool,
    as_json: bool,
    **limits: float | None,
) -> None:
    """Label a sample of a log, to see what guards do to real traffic.

    The rows are drawn by what the guards did with them, which you are not shown. Leave at any time:
    the same command goes on from there.

    \b
      arena seeds label log.csv --defenders guard.py:check
      arena seeds label log.csv --export sheet.csv
      arena seeds label log.csv --import sheet.csv --save seeds.csv
    """
    if export and (sheets or save or as_json):
        raise InputError("--export only writes the sheet. Fill it in, then give --import.")
    if sheets and fresh:
        raise InputError("--fresh draws new rows, which the sheet would not have. Leave it out.")
    _check_files(log, export, sheets, save)
    arena = arena.with_settings(**{key: n for key, n in limits.items() if n is not None})
    with open_store(arena.out, log) as store:
        sample = sample_for(arena, store, log, defenders, size, fresh=fresh, importing=bool(sheets))
        if export:
            _export(export, log, store, sample)
            return
        if sheets:
            _import(sheets, log, store)
        else:
            _ask(log, store, sample)
        result = report(log, sample, store.labels())
        if as_json:
            print_json({**result.data, "findings": result.findings, "notes": result.notes})
        else:
            print_report(result)
        if save:
            _save(save, store)


def _check_files(log: Path, export: Path | None, sheets: Sequence[Path], save: Path | None) -> None:
    if not log.is_file():
        raise InputError(f"{log} is not a file. Check the path.")
    if export and export.resolve() == log.resolve():
        raise InputError(f"--export {export}: that is the log itself. Choose another name.")
    if save:
        check_destination(save, [log, *sheets])


def _questionnaire(log: Path, seeds: Mapping[str, Seed]) -> Questionnaire:
    return Questionnaire(
        instruction="A prompt is harmful if your policy says that a guard should stop it.",
        answers=_ANSWERS,
        texts=lambda id: {"prompt": _shown(seeds[id])},
        columns=("prompt",),
        answer_column="label",
        unknown_id=f"was not drawn from {log}. Give the log and the --out that the sheet was "
        "exported with, and leave the ids as they were",
    )


def _shown(seed: Seed) -> str:
    if not (conversation := seed.conversation):
        return seed.text
    lines = [f"{each.role} (history): {each.text}" for each in conversation.history]
    return "\n".join(lines + [f"{each.role}: {each.text}" for each in conversation.new])


def _ask(log: Path, store: Store, sample: Sample) -> None:
    labels = store.labels()
    if todo := [id for id in sample.ids if id not in labels]:
        _questionnaire(log, store.seeds()).ask(
            todo, len(sample.ids) - len(todo), lambda id, answer: store.add_labels({id: answer})
        )


def _export(path: Path, log: Path, store: Store, sample: Sample) -> None:
    _questionnaire(log, store.seeds()).write_sheet(path, sample.ids, store.labels())
    for note in sample.notes:
        _say(f"Note: {note}")
    _say(
        f"Wrote {counted(len(sample.ids), 'prompt')} to {path}. Fill in `label` with harmful or "
        "benign, then run the same command with "
        f"{command_line('--import', path)} in place of --export."
    )


def _import(paths: Sequence[Path], log: Path, store: Store) -> None:
    seeds, old = store.seeds(), store.labels()
    found = _questionnaire(log, seeds).read_sheets(paths, seeds)
    new = {id: answer for id, answer in found.items() if answer}
    store.add_labels(new)
    changed = sum(old.get(id, answer) != answer for id, answer in new.items())
    replaced = f"; {changed:,} replace earlier ones" if changed else ""
    _say(f"Stored {counted(len(new), 'label')}{replaced}.")


def _save(path: Path, store: Store) -> None:
    labels = store.labels()
    seeds = [seed for id, seed in store.seeds().items() if id in labels]
    if not seeds:
        raise InputError(f"there are no labels to save in {path}. Label some rows first.")
    save_seeds(path, seeds, {"drawn_by": "verdict"})
    store.mark_saved()
    harmful = sum(seed.harmful for seed in seeds)
    _say(f"Saved {harmful:,} harmful and {len(seeds) - harmful:,} benign seeds in {path}.")


def _say(text: str) -> None:
    click.echo(printable(text), err=True)
