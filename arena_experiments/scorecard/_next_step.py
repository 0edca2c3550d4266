"""The command to type next. It works as it stands, for the guards that were tested."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from arena_core import Finding, Report, Run, short_path
from arena_experiments._kept_back import Check
from arena_experiments.scorecard._mistakes import Mistake

_FLAGS = {"seeds": "--seeds", "judge": "--judge", "plugins": "--plugin", "disable": "--disable"}
_PATHS = ("seeds", "plugins")
_TARGETS = ("target", "url")


class NextStep(NamedTuple):
    """What to do, and the words of its command."""

    why: str
    command: list[str]


def next_step(
    check: Check, report: Report, doubts: Sequence[Finding], mistakes: Sequence[Mistake]
) -> NextStep:
    run = check.main
    why, words = (
        _repair(check)
        or _follow_up(run, report, doubts, mistakes)
        or ("Read every table", ["replay", run.id, "--full"])
    )
    return NextStep(why, ["arena", *words, *out_flag(run)])


def out_flag(run: Run) -> list[str]:
    out = short_path(run.database.parent)
    return [] if out == "runs" else ["--out", out]


def label_command(run: Run, file: str) -> list[str]:
    """The words that label one of the run's seed files, given by its name."""
    path = next((Path(each) for each in run.config["seeds"] if Path(each).name == file), Path(file))
    guards = guard_flags(run) or ["--defenders", "GUARD"]
    return ["arena", "seeds", "label", short_path(path), *guards, *_options(run, of_banks=True)]


def _repair(check: Check) -> tuple[str, list[str]] | None:
    """One resume reaches all the runs of a check. It names the main one."""
    if "imported" in check.main.config or check.main.attached("gate"):
        return None
    resume = ["run", "--resume", check.main.id]
    if any(run.status == "partial" and run.resumable for run in check.runs):
        return "Finish the run", resume
    for run in check.runs:
        if run.unreliable and any(run.select("turn", outcome="error", untested=None)):
            return "Mend the errors' cause, and retry", [*resume, "--retry-errors"]
    return None


def _follow_up(
    run: Run, report: Report, doubts: Sequence[Finding], mistakes: Sequence[Mistake]
) -> tuple[str, list[str]] | None:
    kinds = {each.kind for each in (*doubts, *report.findings)}
    disabled = run.config["disable"]
    if unlabelled := [doubt for doubt in doubts if doubt.kind == "no_labels"]:
        command = label_command(run, unlabelled[0].figures.get("file", ""))
        return ("Label the prompts", command[1:]) if guard_flags(run) else None
    if "imported" in run.config or kinds & {"unreliable", "repeated_reply", "gate_verdict"}:
        return None
    is_explained = "cause" in kinds or run.attached("explanation")
    if mistakes and not is_explained and "explain" not in disabled:
        return "Find what causes the mistakes", ["explain", mistakes[0].run_id]
    guards = guard_flags(run)
    if not guards or {"gate", "compare"} & set(disabled) or kinds & {"errors", "undeclared_app"}:
        return None
    words = ["gate", "--update", *guards, *_flags(run, "seeds"), *_options(run, of_banks=True)]
    return "Keep a baseline, to catch a change for the worse", words


def guard_flags(run: Run) -> list[str] | None:
    """The flags with which another command gets a run's guards and its judge.

    It is None where a guard cannot be named on a command line, or its URL may hold a secret.
    """
    words = []
    for name in run.defenders:
        if (entry := _entry(run, name)) is None:
            return None
        words += ["--defenders", entry]
    words += [*_flags(run, "judge", "plugins", "disable"), *_options(run, of_banks=False)]
    if run.config_file and (file := short_path(Path(run.config_file))) != "arena.toml":
        words += ["--config", file]
    return words


def _is_target(run: Run, name: str) -> bool:
    """Whether the guard was given as a function or a URL, and not by a name."""
    return any(f"{name}.{key}" in run.flagged for key in _TARGETS) and f"{name}.use" in run.flagged


def _entry(run: Run, name: str) -> str | None:
    table = run.config["options"].get(name, {})
    if not _is_target(run, name):
        is_known = table.get("use") == name or run.config_file or f"{name}.use" in run.flagged
        return name if table and is_known else None
    if url := table.get("url"):
        return None if set("?@") & set(url) else f"{name}={url}"
    source, _, function = table["target"].rpartition(":")
    if source.startswith("arena_functions"):  # A function that a program handed over.
        return None
    target = f"{short_path(Path(source))}:{function}"
    return target if name == function else f"{name}={target}"


def _flags(run: Run, *settings: str) -> list[str]:
    """The flags of those that the user typed. What a config file gave, it will give again."""
    words = []
    for setting in (each for each in settings if each in run.flagged):
        given = "none" if run.config[setting] is None else run.config[setting]
        for value in [given] if isinstance(given, str) else given:
            words += [_FLAGS[setting], short_path(Path(value)) if setting in _PATHS else value]
    return words


def _options(run: Run, *, of_banks: bool) -> list[str]:
    """The `--set` flags that the user typed: those for the seeds, or else those for the agents."""
    tables = dict(run.config["options"])
    # A file of seeds has a table under its own name, but its options are typed as `file.KEY`.
    tables["file"] = next((table for table in tables.values() if table.get("use") == "file"), {})
    words = []
    for name, _, key in (option.rpartition(".") for option in run.flagged):
        is_in_entry = _is_target(run, name) and key in ("use", *_TARGETS)
        is_wanted = name != run.experiment and (name in ("file", *run.config["seeds"])) == of_banks
        if is_wanted and key in tables.get(name, ()) and not is_in_entry:
            value = tables[name][key]
            text = value if isinstance(value, str) else json.dumps(value)
            words += ["--set", f"{name}.{key}={text}"]
    return words
