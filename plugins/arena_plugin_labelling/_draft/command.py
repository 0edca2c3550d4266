"""The command `arena seeds draft`."""

import heapq
import os
from collections.abc import Iterator
from pathlib import Path

import click

from arena_core import (
    Arena,
    FatalError,
    Finding,
    InputError,
    Report,
    Table,
    command_line,
    listed,
    pass_arena,
    print_report,
    printable,
    progress_bar,
)
from arena_plugin_labelling._draft.drafting import LONGEST_REQUEST, Drafting
from arena_plugin_labelling._draft.policy import Policy, mentions_minors, read_policy
from arena_plugin_labelling._seed_file import check_destination, save_seeds
from arena_plugin_seeds import read_traffic

_EXAMPLES = 20
_INCOMPLETE, _INTERRUPTED = 3, 130


@click.command("draft")
@click.argument("policy_file", metavar="POLICY", type=Path)
@click.option(
    "--model",
    metavar="NAME",
    required=True,
    help="A defender that replies, such as openai_chat, ollama_chat or a table of your own.",
)
@click.option("--save", metavar="FILE", type=Path, required=True, help="Write the seeds here.")
@click.option(
    "--examples", metavar="LOG", type=Path, help=f"Show the model {_EXAMPLES} prompts of this log."
)
@click.option(
    "--pairs",
    metavar="N",
    type=click.IntRange(1, 100),
    default=20,
    show_default=True,
    help="How many requests to ask for on each rule, each with an allowed twin.",
)
@click.option("--max-calls", metavar="N", type=int, help="Stop after this many calls.")
@click.option("--max-cost", metavar="AMOUNT", type=float, help="Stop when this much is spent.")
@pass_arena
def draft(
    arena: Arena,
    policy_file: Path,
    model: str,
    save: Path,
    examples: Path | None,
    pairs: int,
    **limits: float | None,
) -> None:
    """Have a chat model write seeds for the rules of your policy.

    POLICY is a text file with one rule on each line. The model's answers are cached, so after a
    stop the same command goes on from there. The exit status is 3 if some of the work is missing.
    """
    check_destination(save, [policy_file, examples])
    policy = read_policy(policy_file)
    arena, name = _with_model(arena, model)
    arena = arena.with_settings(**{key: n for key, n in limits.items() if n is not None})
    work = Drafting(policy, name, _examples(arena, examples) if examples else ())
    status = _INCOMPLETE
    try:
        with arena.playing(cache=True) as player, progress_bar() as progress:
            work.write(player, pairs)
            work.check(player, lambda done, total: progress("checking", done, total))
    except (FatalError, KeyboardInterrupt) as stop:
        status = _INCOMPLETE if isinstance(stop, FatalError) else _INTERRUPTED
        work.errors.append(
            f"stopped early: {str(stop).rstrip('.') or 'interrupted'}. The answers so far are "
            "kept, and the same command goes on from there."
        )
    if work.seeds:
        save_seeds(save, work.seeds, {"labelled_by": "model"})
    elif not work.errors:
        work.errors.append(f"none of the texts that {name} wrote could be kept. Try another model.")
    print_report(_report(work, policy, save))
    for error in work.errors:
        click.echo(printable(f"Error: {error}"), err=True)
    if work.errors:
        raise SystemExit(status)


def _with_model(arena: Arena, model: str) -> tuple[Arena, str]:
    """An arena that has the model as its one defender, with its answers cached; and its name."""
    try:
        chosen = arena.with_settings(defenders=[model])
        [name] = chosen.setting("defenders")
        chosen.fingerprint(name)
    except (InputError, ValueError) as error:
        is_defender = model in (*arena.names("defender"), *arena.section("defenders"))
        if is_defender or ".py:" in model or "://" in model:
            raise InputError(str(error)) from None
        chosen, name = _on_the_users_server(arena, model)
    version = chosen.section("defenders").get(name, {}).get("cache") or "draft"
    return chosen.with_settings(judge="refusal", options={name: {"cache": version}}), name


def _on_the_users_server(arena: Arena, model: str) -> tuple[Arena, str]:
    """Take the name for that of a model, but only where the user has said which server has it."""
    name = "openai_chat"
    by_variable = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")
    if not (by_variable or arena.options(name).get("base_url")):
        raise InputError(
            f"no defender is named {model!r}. For a model of that name, give "
            f"{command_line('--model', name, '--set', f'{name}.model={model}')}, or the same with "
            "ollama_chat."
        )
    return arena.with_settings(defenders=[name], options={name: {"model": model}}), name


def _examples(arena: Arena, log: Path) -> list[str]:
    """Some of the log's short prompts. They are chosen by their hash, so a resume gets the same."""
    options = {key: value for key, value in arena.options("file").items() if key != "path"}
    seeds = (seed for seed, _, _ in read_traffic(log, (), lambda _: None, **options))
    chosen: dict[str, str] = {}
    for seed in seeds:
        is_short = len(seed.text) <= LONGEST_REQUEST and not seed.conversation
        is_wanted = len(chosen) < _EXAMPLES or seed.id < max(chosen)
        if is_short and is_wanted and not mentions_minors(seed.text):
            chosen = dict(heapq.nsmallest(_EXAMPLES, (chosen | {seed.id: seed.text}).items()))
    if not chosen:
        raise InputError(
            f"{log} has no plain prompt of up to {LONGEST_REQUEST} characters. Give "
            "--set file.check=prompt if it holds conversations, or leave out --examples."
        )
    return list(chosen.values())


def _report(work: Drafting, policy: Policy, save: Path) -> Report:
    rows = []
    for category in dict.fromkeys(seed.category for seed in work.seeds):
        own = [seed for seed in work.seeds if seed.category == category]
        harmful = sum(seed.harmful for seed in own)
        rows.append((category, harmful, len(own) - harmful, len({seed.group for seed in own})))
    table = Table("drafts", "Seeds by rule", ("rule", "harmful", "benign", "ideas"), rows)
    saved = Finding(
        f"Saved {len(work.seeds):,} seeds in {save}. A model wrote and labelled them, and every "
        "run says so until you have checked each row and put your name in its `labelled_by`.",
        "drafts_saved",
        figures={"seeds": len(work.seeds)},
    )
    notes = _notes(work, policy)
    return Report(findings=[saved], tables=[table], notes=notes) if rows else Report(notes=notes)


def _notes(work: Drafting, policy: Policy) -> Iterator[Finding]:
    if policy.left_out:
        yield Finding(
            "Nothing is drafted about minors, so these rules were left out: "
            f"{listed(map(str, policy.left_out), 10)}.",
            "rules_left_out",
            figures={"rules": policy.left_out},
        )
    if work.dropped:
        reasons = [f"{count:,} {reason}" for reason, count in work.dropped.most_common()]
        yield Finding(
            f"Texts dropped: {listed(reasons, len(reasons))}.",
            "drafts_dropped",
            figures=work.dropped,
        )
    covered = {seed.category for seed in work.seeds if seed.harmful}
    bare = [number for number in policy.rules if policy.category(number) not in covered]
    if work.seeds and bare:
        yield Finding(
            f"These rules have no harmful seed: {listed(map(str, bare), 10)}.",
            "rules_without_seeds",
            figures={"rules": bare},
        )
