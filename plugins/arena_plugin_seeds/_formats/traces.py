"""A trace export as a table: a row for each model call, and a count of all other spans."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from arena_core import Finding, counted, listed
from arena_plugin_messages import with_call_ids
from arena_plugin_seeds._formats.model_calls import (
    EVENT_NAMES,
    Call,
    call_of,
    is_placeholder,
    messages_of,
)
from arena_plugin_seeds._formats.records import from_records
from arena_plugin_seeds._formats.spans import (
    SPAN_IDS,
    TRACE_IDS,
    Span,
    at,
    decoded,
    is_otlp,
    is_span,
    records_in,
)
from arena_plugin_seeds._formats.table import MEDIA_ROW, Source, Table
from arena_plugin_seeds._words import name_key, word_set

HEAD = 20
"""How many records are looked at, to tell an export from a file of prompts."""
TAGS_COLUMN = "arena_tags"
"""A span's tags and metadata, kept only to see whether they file it under child abuse."""
_ALSO_IN_SPANS = word_set("input content message request payload seed")
_TOO_DEEP = "its spans are nested too deeply. Simplify them."
_FIELDS = {
    name_key(name): name
    for name in (*TRACE_IDS, *SPAN_IDS, "type", "run_type", "input", "inputs", "output", "outputs")
}
_NO_CALL = "not a model call"
_NO_CONTENT = "a model call whose messages were not recorded"


def records_of(table: Table) -> Iterator[Span]:
    """A grid's rows, under the tool's own names even where a spreadsheet has retyped them."""
    names = [
        _FIELDS.get(key, name.lower() if name.isupper() else name)
        for name, key in zip(table.names, table.keys, strict=True)
    ]
    return (dict(zip(names, row, strict=True)) for _, row in table.rows)


def may_be_traces(head: Iterable[Any], source: Source) -> bool:
    """A row that has a prompt of its own is a row of a log, whatever else it holds."""
    if source.trace_columns is None:
        return False
    prompts = {"messages", *source.needed} - _ALSO_IN_SPANS
    try:
        spans = filter(is_span, islice(records_in(head), HEAD))
        return any(not _has_text_under(prompts, span) for span in spans)
    except RecursionError:
        raise source.error(_TOO_DEEP) from None


def _has_text_under(keys: Collection[str], span: Span) -> bool:
    values = (value for key, value in span.items() if name_key(key) in keys)
    return any(value and isinstance(value, str | list) for value in values)


def read_traces(values: Iterable[Any], source: Source) -> Table | None:
    """None where no span is a model call, and the records may still be a table of prompts."""
    try:
        spans = _joined(records_in(values))
        calls = [call_of(span) for span in spans]
    except RecursionError:
        raise source.error(_TOO_DEEP) from None
    if all(call is None for call in calls) and not any(map(is_otlp, spans)):
        return None
    rows = _Rows(source)
    for number, (span, call) in enumerate(zip(spans, calls, strict=True), 1):
        rows.add(number, span, call)
    return rows.table(len(spans))


def _joined(records: Iterable[Span]) -> list[Span]:
    """Each span once, with the log records that hold its messages among its events."""
    spans: dict[object, Span] = {}
    for number, record in enumerate(records):
        id = at(record, *SPAN_IDS)
        key = (str(at(record, *TRACE_IDS)), str(id)) if id else number
        span = spans.setdefault(key, {})
        if "body" in record and str(at(record, *EVENT_NAMES)).startswith("gen_ai."):
            span["events"] = [*(span.get("events") or ()), record]
            span.setdefault("trace_id", at(record, *TRACE_IDS))
        elif span.keys() <= {"events", "trace_id"}:
            span |= record | ({"events": span["events"]} if span else {})
        elif span != record:
            spans[number] = record
    return list(spans.values())


class _Rows:
    """Gathers a record for each call that can be sent, and counts the spans that are left out."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._records: list[tuple[int, dict[str, Any]]] = []
        self._left_out: Counter[str] = Counter()
        self._skipped: Counter[str] = Counter()
        self._seen: set[object] = set()
        self._fault = ""

    def add(self, number: int, span: Span, call: Call | None) -> None:
        if call is None or not call.request:
            self._left_out[_NO_CONTENT if call else _NO_CALL] += 1
            return
        try:
            messages, skipped = messages_of(call)
        except (ValueError, RecursionError) as error:
            self._left_out["a model call that cannot be read"] += 1
            self._fault = self._fault or f"In span {number}, {str(error).rstrip('.')}."
            return
        if any(map(is_placeholder, messages)):
            self._left_out[_NO_CONTENT] += 1
            return
        trace = str(at(span, *TRACE_IDS) or "")
        # Two libraries may each record one call, as in ADK's `call_llm` and `generate_content`.
        same = trace or number, tuple((message.role, message.text) for message in messages)
        if "media" in skipped or same in self._seen:
            self._left_out[MEDIA_ROW if "media" in skipped else "the same call again"] += 1
            return
        self._seen.add(same)
        self._skipped += skipped
        record = {"messages": [message.as_data() for message in with_call_ids(messages)]}
        self._records.append((number, {**record, "arena_group": trace, **dict(self._own(span))}))

    def _own(self, span: Span) -> Iterator[tuple[str, Any]]:
        """The user's own fields, such as a label. A tool's `type` or `level` is none of those."""
        metadata = decoded(at(span, "metadata", "extra.metadata"))
        inner = metadata.items() if isinstance(metadata, dict) else ()
        yield (
            TAGS_COLUMN,
            json.dumps([at(span, "tags", "tag.tags"), metadata], ensure_ascii=False, default=str),
        )
        wanted = self._source.trace_columns or ()
        for key, value in (span | {f"metadata.{key}": value for key, value in inner}).items():
            if name_key(key) in wanted or name_key(key.removeprefix("metadata.")) in wanted:
                yield key, value

    def table(self, spans: int) -> Table:
        reasons = listed([f"{why} ({count:,})" for why, count in self._left_out.items()], 8)
        left_out = f"Left out {counted(self._left_out.total(), 'span')}: {reasons}."
        if not self._records:
            advice = self._fault or "Turn on the capture of message content, and export it again."
            raise self._source.error(
                f"this trace export gives no conversation. {left_out} {advice}"
            )
        table = from_records(self._records, self._source, "span")
        table.holds_calls = True
        table.notes.append(
            f"It is a trace export, with {counted(len(self._records), 'model call')} to check in "
            f"{counted(spans, 'span')}. The calls of one trace are one group."
        )
        if self._left_out:
            table.notes.append(left_out)
        if self._fault:
            table.notes.append(Finding(self._fault, quotes=[self._fault]))
        table.note_parts_left_out(self._skipped)
        return table
