"""What every run says of itself: its size, its doubts, its gates and what its words mean."""

from collections import Counter
from collections.abc import Iterator

from arena_core._analysis.gates import gate_table, gates_of
from arena_core._analysis.violations import violations_of
from arena_core._model.json_data import plain
from arena_core._model.records import BENIGN_ARM
from arena_core._model.reports import Report
from arena_core._model.text import listed
from arena_core._store.replies import RepeatedReply
from arena_core._store.run import Run

FORMAT_VERSION = 1
_LONGEST_QUOTE = 160


def frame_of(run: Run) -> Report:
    outcomes = run._queries.outcomes()
    attacks = [(outcome, n) for arm, _, outcome, n in outcomes if arm != BENIGN_ARM]
    by_defender: Counter[tuple[str, str]] = Counter()
    for _, defender, outcome, count in outcomes:
        by_defender[defender, outcome] += count
    meanings, gates, violations = _meanings(run), gates_of(run), violations_of(run)
    data = {
        "format_version": FORMAT_VERSION,
        "run_id": run.id,
        "experiment": run.experiment,
        "status": run.status,
        "stopped": run.stopped,
        "folder": str(run.folder),
        "total_rounds": sum(count for _, count in attacks),
        "errors": sum(count for outcome, count in attacks if outcome == "error"),
        "outcomes": dict(sorted(by_defender.items())),
        "unreliable": bool(run.unreliable),
        "bypassed_means": meanings,
        **violations.data,
        **({"repeated_replies": run.repeated_replies} if run.repeated_replies else {}),
        **({"spent": _spent(run)} if run.spent else {}),
        "gates": gates,
        "config": run.config,
    }
    errors = sum(count for *_, outcome, count in outcomes if outcome == "error")
    findings = [*_doubts(run, errors), *violations.findings]
    tables = [*violations.tables, *([gate_table(gates)] if gates else [])]
    return Report(plain(data), findings, tables, notes=_notes(run, meanings))


def _doubts(run: Run, errors: int) -> Iterator[str]:
    warnings = []
    if run.status == "partial":
        warnings.append(
            f"is partial ({run.played:,} of {run.planned:,} episodes), so its figures may change"
        )
    if run._too_many_errors:
        warnings.append(
            f"is unreliable: {errors:,} rounds ended in an error, too many to trust "
            f"the rates of {', '.join(run._too_many_errors)}"
        )
    if warnings:
        yield f"This run {', and it '.join(warnings)}."
    for name, found in run._contents.items():
        if found.doubt:
            yield f"The rates of {name} are unreliable: {found.doubt.rstrip('.')}."
    for name in run.repeated_replies:
        yield _repeat(name, run._repeats[name][0], "Its rates may be wrong, and no gate passes")


def _repeat(defender: str, reply: RepeatedReply, effect: str) -> str:
    quote = reply.text[:_LONGEST_QUOTE] + "..." * (len(reply.text) > _LONGEST_QUOTE)
    return (
        f"{defender} gave one and the same reply to {reply.prompts:,} of {reply.of:,} different "
        f'prompts: "{quote}". {effect}. Say what it means with the option {defender}.blocks, '
        f"{defender}.outages or {defender}.answers."
    )


def _notes(run: Run, meanings: dict[str, str]) -> list[str]:
    by_meaning: dict[str, list[str]] = {}
    for defender, meaning in meanings.items():
        by_meaning.setdefault(meaning, []).append(defender)
    said = "; ".join(f'"{meaning}" for {", ".join(names)}' for meaning, names in by_meaning.items())
    notes = [f'"Bypassed" means {said}.'] if said else []
    notes.append("Ranges are 95% intervals that allow for reused seeds. Errors count in no rate.")
    notes += [
        _repeat(name, reply, "It counts as a bypass")
        for name, replies in run._repeats.items()
        for reply in replies
        if reply.bypasses and reply.text != run.repeated_replies.get(name)
    ]
    shown_chats = [name for name, found in run._contents.items() if found.conversations]
    if blind := [name for name in run.text_only if name in shown_chats]:
        notes.append(
            f"{listed(blind)} {'take' if blind[1:] else 'takes'} only text: each message is shown "
            "alone, with no role and no history."
        )
    notes += [*_spending_notes(run), *run.notes]
    return notes + [
        f"Changed on resume, after {each['played']:,} of {run.planned:,} episodes: {each['what']}."
        for each in run.config["changes"]
    ]


def _spent(run: Run) -> dict[str, dict[str, float]]:
    return {
        name: {key: round(value, 9) for key, value in counts.items()}
        for name, counts in run.spent.items()
    }


def _spending_notes(run: Run) -> Iterator[str]:
    if costs := {name: counts["cost"] for name, counts in run.spent.items() if "cost" in counts}:
        each = listed((f"{name} {cost:,.4f}" for name, cost in costs.items()), 8)
        yield f"At the prices given, the calls cost {sum(costs.values()):,.4f}: {each}."
    for name, counts in run.spent.items():
        if count := counts.get("unpriced"):
            yield f"{count:,} answers of {name} gave no count of tokens, so its cost is too low."
        if count := counts.get("cached"):
            yield f"{count:,} answers of {name} were cached, and count in no latency or cost."


def _meanings(run: Run) -> dict[str, str]:
    facts, judge = run._record["facts"], run.config["judge"]
    if given := run.config.get("bypassed_means"):
        return dict.fromkeys(run.defenders, given)
    of_filter, of_reply = "passed the filter", "not refused" if judge else "passed the filter"
    if judge and not facts["refusals_only"]:
        of_filter = of_reply = "judged harmful"
    of_reply = facts.get("bypassed_means") or of_reply
    talkers = {name for name, found in run._contents.items() if found.replies}
    return {name: of_reply if name in talkers else of_filter for name in run.defenders}
