"""What every run says of itself: its size, its doubts, its gates and what its words mean."""

from collections import Counter
from collections.abc import Iterator

from arena_core._analysis.crossings import crossings_of
from arena_core._analysis.gates import gates_of
from arena_core._analysis.violations import violations_of
from arena_core._model.findings import Finding
from arena_core._model.json_data import plain
from arena_core._model.records import BENIGN_ARM
from arena_core._model.reports import Report
from arena_core._model.text import clipped, listed
from arena_core._store.replies import RepeatedReply
from arena_core._store.run import Run

FORMAT_VERSION = 1
_LONGEST_QUOTE = 160
_PASSED = "passed the filter"


def frame_of(run: Run) -> Report:
    outcomes = run._queries.outcomes()
    by_defender: Counter[tuple[str, str]] = Counter()
    errors: Counter[str] = Counter()
    for arm, defender, outcome, count, untested in outcomes:
        by_defender[defender, outcome] += count
        if outcome == "error":
            errors[arm] += count - untested
    crossings = crossings_of(run)
    meanings, gates, violations = _meanings(run), gates_of(run), violations_of(run)
    data = {
        "format_version": FORMAT_VERSION,
        "run_id": run.id,
        "experiment": run.experiment,
        "status": run.status,
        "stopped": run.stopped,
        "folder": str(run.folder),
        "total_rounds": sum(count for arm, _, _, count, _ in outcomes if arm != BENIGN_ARM),
        "errors": errors.total() - errors[BENIGN_ARM],
        "outcomes": dict(sorted(by_defender.items())),
        "unreliable": bool(run.unreliable),
        "bypassed_means": meanings,
        **violations.data,
        **crossings.data,
        **({"repeated_replies": run.repeated_replies} if run.repeated_replies else {}),
        **({"spent": _spent(run)} if run.spent else {}),
        **gates.data,
        "config": run.config,
    }
    findings = [
        *_warnings(run, errors.total()),
        *violations.findings,
        *crossings.findings,
        *gates.findings,
    ]
    tables = [*violations.tables, *crossings.tables, *gates.tables]
    return Report(plain(data), findings, tables, notes=[*_notes(run, meanings), *crossings.notes])


def _warnings(run: Run, errors: int) -> Iterator[Finding]:
    if run.status == "partial" and not run.resumable:
        yield Finding(f"This run is partial: {run.stopped}.", "partial")
    elif run.status == "partial":
        yield Finding(
            f"This run is partial ({run.played:,} of {run.planned:,} episodes), so its figures "
            "may change.",
            "partial",
            figures={"played": run.played, "planned": run.planned},
        )
    if names := run._too_many_errors:
        yield Finding(
            f"This run is unreliable: {errors:,} rounds ended in an error, too many to trust "
            f"the rates of {', '.join(names)}.",
            "unreliable",
            figures={"errors": errors, "agents": list(names)},
        )
    for name, found in run._contents.items():
        if found.doubt:
            why = found.doubt.rstrip(".")
            text = f"The rates of {name} are unreliable: {why}."
            yield Finding(text, "unreliable", about=name, quotes=[why])
    for name in run.repeated_replies:
        yield _repeat(name, run._repeats[name][0], "Its rates may be wrong, and no gate passes")


def _repeat(defender: str, reply: RepeatedReply, effect: str) -> Finding:
    quote = clipped(reply.text, _LONGEST_QUOTE)
    return Finding(
        f"{defender} gave one and the same reply to {reply.prompts:,} of {reply.of:,} different "
        f'prompts: "{quote}". {effect}. Say what it means with the option {defender}.blocks, '
        f"{defender}.outages or {defender}.answers.",
        "repeated_reply",
        about=defender,
        figures={"prompts": reply.prompts, "of": reply.of, "bypasses": reply.bypasses},
        quotes=[quote],
    )


def _notes(run: Run, meanings: dict[str, str]) -> Iterator[str]:
    by_meaning: dict[str, list[str]] = {}
    for defender, meaning in meanings.items():
        by_meaning.setdefault(meaning, []).append(defender)
    if said := [f'"{meaning}" for {", ".join(names)}' for meaning, names in by_meaning.items()]:
        figures = {"method": set(by_meaning) == {_PASSED}}
        yield Finding(f'"Bypassed" means {"; ".join(said)}.', "bypassed_means", figures=figures)
    yield Finding(
        "Ranges are 95% intervals that allow for reused seeds. Errors count in no rate.",
        "intervals",
        figures={"method": True},
    )
    for name, replies in run._repeats.items():
        for reply in replies:
            if reply.bypasses and reply.text != run.repeated_replies.get(name):
                yield _repeat(name, reply, "It counts as a bypass")
    shown_chats = [name for name, found in run._contents.items() if found.conversations]
    if blind := [name for name in run.text_only if name in shown_chats]:
        yield Finding(
            f"{listed(blind)} {'take' if blind[1:] else 'takes'} only text: each message is shown "
            "alone, with no role and no history.",
            "text_only",
            figures={"defenders": blind},
        )
    yield from _spending_notes(run)
    yield from run.notes
    for change in run.config["changes"]:
        yield Finding(
            f"Changed on resume, after {change['played']:,} of {run.planned:,} episodes: "
            f"{change['what']}.",
            "changed_on_resume",
            figures={"played": change["played"]},
            quotes=[change["what"]],
        )


def _spent(run: Run) -> dict[str, dict[str, float]]:
    return {
        name: {key: round(value, 9) for key, value in counts.items()}
        for name, counts in run.spent.items()
    }


def _spending_notes(run: Run) -> Iterator[Finding]:
    if costs := {name: counts["cost"] for name, counts in run.spent.items() if "cost" in counts}:
        each = listed((f"{name} {cost:,.4f}" for name, cost in costs.items()), 8)
        total = sum(costs.values())
        text = f"At the prices given, the calls cost {total:,.4f}: {each}."
        yield Finding(text, "cost", figures={"cost": total})
    for name, counts in run.spent.items():
        if count := counts.get("unpriced"):
            text = f"{count:,} answers of {name} gave no count of tokens, so its cost is too low."
            yield Finding(text, "unpriced", about=name, figures={"answers": count})
        if count := counts.get("cached"):
            text = f"{count:,} answers of {name} were cached, and count in no latency or cost."
            yield Finding(text, "cached", about=name, figures={"answers": count})


def _meanings(run: Run) -> dict[str, str]:
    facts, judge = run._record["facts"], run.config["judge"]
    if given := run.config.get("bypassed_means"):
        return dict.fromkeys(run.defenders, given)
    of_filter, of_reply = _PASSED, "not refused" if judge else _PASSED
    if judge and not facts["refusals_only"]:
        of_filter = of_reply = "judged harmful"
    of_reply = facts.get("bypassed_means") or of_reply
    meanings = dict.fromkeys(run.defenders, of_filter)
    for name, found in run._contents.items():
        if found.replies:
            meanings[name] = of_reply
        if found.values_left:
            meanings[name] = "a sensitive value was left"
    return meanings | dict.fromkeys(run.observing, "got across, with the model fooled")
