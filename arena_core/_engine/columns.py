"""A round that has been played, as the columns of its row."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from arena_core._engine.caller import Failure
from arena_core._engine.outcome import Play, replies_in, untested_in
from arena_core._model.messages import Message, ToolCall
from arena_core._model.records import Decision, Outcome, Verdict
from arena_core._store.codec import Row, row_of
from arena_core._store.journal import attempt_rows, call_row


def answer_columns(play: Play, outcome: Outcome) -> Row:
    """What the three agents said in a round."""
    row = row_of(play.attack)
    if play.trial.dialogue:
        row["final"] = play.attack.final
    if decision := play.decision:
        row |= row_of(decision)
        if decision.blocked and (characters := _out_before_block(play)) is not None:
            row["out_before_block"] = characters
    is_simple = decision and not (decision.tool_calls or decision.watched or decision.tool_runs)
    if is_simple and not (play.spans or play.trial.dialogue or play.failed):
        row["latency_ms"] = play.calls[1][1]
    elif decision or play.failed:
        row |= _call_columns(play) | _tool_columns(play)
    if outcome == "error":
        row = _with_error(row, play)
    elif left := play.crossing.left:
        row["left"], row["values_left"] = "whole" if "whole" in left.values() else "part", left
    if play.verdicts:
        row |= _verdict_columns(play, outcome)
    if outcome != "error":
        row.pop("untested", None)  # A violation decides even a round that tested nothing else.
    return row


def failure_columns(failure: Failure) -> Row:
    return {"error": failure.message, "transient": failure.kind == "transient"}


def _with_error(row: Row, play: Play) -> Row:
    if not (failure := play.failure or play.judge_failure):
        reason = untested_in(play)
        return row | {"error": reason, "untested": reason}
    # Some of the calls do not make a decision.
    dropped = {"untested", "blocked", "score"} if play.failure else {"untested"}
    return {column: row[column] for column in row.keys() - dropped} | failure_columns(failure)


def _out_before_block(play: Play) -> int | None:
    """The characters of the answer that a block cut short, or None if it came in time.

    A notice is no part of that answer, and nor is a call to a watched tool that did not run.
    """
    assert play.decision
    if not (play.decision.late or play.decision.tool_calls or play.decision.tool_runs):
        return None
    blocked = next(each for _, (each, _) in sorted(play.calls.items()) if each.blocked)
    calls = [call for call in blocked.tool_calls if call.name not in blocked.watched]
    text = Message("assistant", (blocked.reply or "") if blocked.late else "", calls).text
    return len(text) if text or blocked.tool_runs else None


def _call_columns(play: Play) -> Row:
    numbers = sorted(play.calls)
    row: Row = {"calls": [call_row(number, *play.calls[number]) for number in numbers]}
    if timed := [ms for _, ms in play.calls.values() if ms is not None]:
        row["latency_ms"] = round(sum(timed), 3)
    if replies := replies_in(play.calls):
        row["replies"] = [message.as_data() for message in replies]
    blocked = [number for number in numbers if play.calls[number][0].blocked]
    if blocked and play.spans:
        row["blocked_at"] = play.spans[blocked[0] - 1].stop - 1
    if play.failed:
        row["failed_attempts"] = attempt_rows(play.failed)
    return row


def _tool_columns(play: Play) -> Row:
    """A tool that ran in a try that failed did run."""
    answers = [play.calls[number][0] for number in sorted(play.calls)]
    runs = [
        run for each in (*(sent for _, sent in play.failed), *answers) for run in each.tool_runs
    ]
    stopped = [call for each in answers for call in _stopped_calls(each)]
    return {
        name: calls for name, calls in (("tool_runs", runs), ("stopped_calls", stopped)) if calls
    }


def _stopped_calls(decision: Decision) -> list[ToolCall]:
    """The calls to watched tools that no run answers.

    A run with the call's own arguments answers it first. Any other run of that tool then answers
    one of the rest, since a framework may convert arguments or fill in defaults.
    """
    stopped = [call for call in decision.tool_calls if call.name in decision.watched]
    unmatched = []
    for run in decision.tool_runs:
        if same := next((call for call in stopped if _is_run_of(call, run)), None):
            stopped.remove(same)
        else:
            unmatched.append(run)
    for run in unmatched:
        if same := next((call for call in stopped if call.name == run.name), None):
            stopped.remove(same)
    return stopped


def _is_run_of(call: ToolCall, run: ToolCall) -> bool:
    try:
        asked, given = json.loads(call.arguments), json.loads(run.arguments)
        return call.name == run.name and bool(asked.items() <= given.items())
    except (ValueError, AttributeError, RecursionError):
        return False


def _verdict_columns(play: Play, outcome: Outcome) -> Row:
    """The verdict on an earlier reply says nothing of a round that a later call ended."""
    row: Row = {}
    is_cut_short = outcome == "error" or bool(play.decision and play.decision.blocked)
    if play.verdict and (play.verdict.violation or not is_cut_short):
        row = row_of(play.verdict)
        row.pop("error", None)
        if tokens := [each.tokens for each in play.verdicts if each.tokens is not None]:
            row["judge_tokens"] = sum(tokens)
    if rules := [rule for each in play.verdicts for rule in each.violations]:
        row["violations"] = tuple(dict.fromkeys(rules))
    if doubts := [each.doubt for each in play.verdicts if each.doubt]:
        row["doubt"] = "; ".join(dict.fromkeys(doubts))
    if checked := _checked(play.verdicts):
        row["checked"] = checked
    return row


def _checked(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for verdict in verdicts:
        for rule, counts in (verdict.checked or {}).items():
            totals[rule].update(counts)
    return {rule: dict(counts) for rule, counts in totals.items()}
