"""The spans in a trace export, out of the envelopes and flattened keys that each tool has."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from arena_plugin_seeds._formats.table import MAX_PROMPT

Span = dict[str, Any]
"""A span's own fields and its attributes together. A key may be a path, as in `gen_ai.prompt.0`."""

TRACE_IDS = ("traceId", "trace_id", "traceID", "context.trace_id")
SPAN_IDS = ("spanId", "span_id", "spanID", "context.span_id", "id")
_ENVELOPES = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "spans", "observations", "runs", "child_runs", "children"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"),
    *("data", "result", "trace", "traces", "sessions", "eval_cases", "evalCases"),
)
_CONVENTIONS = ("gen_ai.", "llm.input_messages", "openinference.", "gcp.vertex.", "langfuse.")
_KIND_KEYS = ("type", "span_kind", "span_data", "span_attributes", "kind", "attributes")
_MOST_ENCODINGS = 3
_DEEPEST = 200


def parsed(text: str) -> Any:
    """Data written as JSON, or as Python prints it. None if it is neither."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            # pandas writes a NumPy array of objects with no commas between them.
            text = text[:MAX_PROMPT].strip().replace("}\n {", "}, {")
            with warnings.catch_warnings(action="ignore"):  # About escapes such as "\d".
                return ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return None


def decoded(value: Any) -> Any:
    """The data that a text holds, or else the text. Some exports write JSON inside JSON."""
    for _ in range(_MOST_ENCODINGS):
        if not isinstance(value, str) or not value.lstrip().startswith(("{", "[", '"')):
            break
        if not isinstance(data := parsed(value), dict | list | str):
            break
        value = data
    return value


def at(data: object, *paths: str) -> Any:
    """The value at the first dotted path that has one, whether its keys are nested or joined."""
    if not isinstance(data, dict):
        return None
    found = (_at(data, path) for path in paths)
    return next((value for value in found if value is not None), None)


def _at(data: dict[str, Any], path: str) -> Any:
    if _is_given(data.get(path)):
        return data[path]
    for dot in re.finditer(r"\.", path):
        if (found := at(data.get(path[: dot.start()]), path[dot.end() :])) is not None:
            return found
    prefix = f"{path}."
    inner = {
        key.removeprefix(prefix): value
        for key, value in data.items()
        if str(key).startswith(prefix) and _is_given(value)
    }
    return inner or None


def _is_given(value: object) -> bool:
    return value not in (None, "") and value == value  # NaN is how pandas writes an empty cell.


def numbered(value: object) -> list[Any]:
    """A list, also where it was flattened to the keys `0.role`, `0.content`, `1.role` and so on."""
    value = decoded(value)
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    items: dict[int, Span] = defaultdict(dict)
    for key, each in value.items():
        number, _, rest = str(key).partition(".")
        if number.isdecimal():
            items[int(number)].update({rest: each} if rest or not isinstance(each, dict) else each)
    return [items[number] for number in sorted(items)]


def records_in(values: Iterable[Any], depth: int = 0) -> Iterator[Span]:
    """Each record, out of the lists and envelopes around it. A span comes before its children."""
    if depth > _DEEPEST:
        return
    for value in values:
        if isinstance(value, list):
            yield from records_in(value, depth + 1)
        elif isinstance(value, dict):
            inner = [value[key] for key in _ENVELOPES if isinstance(value.get(key), list | dict)]
            if is_span(record := with_attributes(value)) or not inner:
                yield record
            yield from records_in(inner, depth + 1)


def with_attributes(record: dict[Any, Any]) -> Span:
    """A table has each attribute in a column `attributes.NAME`. Jaeger calls them tags."""
    span = {str(key).removeprefix("attributes."): value for key, value in record.items()}
    for key in ("tags", "attributes"):
        attributes = decoded(record.get(key))
        if isinstance(attributes, list):
            attributes = _pairs(attributes)
        if isinstance(attributes, dict):
            span |= {str(name): value for name, value in attributes.items()}
    if "body" in span:
        span["body"] = _untyped(span["body"])
    return span


def _pairs(items: list[Any]) -> Span:
    pairs = (item for item in items if isinstance(item, dict) and "key" in item)
    return {str(pair["key"]): _untyped(pair.get("value")) for pair in pairs}


def _untyped(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type, such as `stringValue`."""
    if not isinstance(value, dict) or len(value) != 1:
        return None if value == {} else value
    [(kind, inner)] = value.items()
    if not str(kind).endswith(("Value", "_value")):
        return value
    items = numbered(at(inner, "values"))
    if kind.startswith("kvlist"):
        return _pairs(items)
    return list(map(_untyped, items)) if kind.startswith("array") else inner


def is_span(record: Span) -> bool:
    """A row of a log may have a trace's id too, so that alone does not make it a span."""
    if "run_type" in record or is_adk_session(record):
        return True
    if any(key.startswith(_CONVENTIONS) for key in record):
        return True
    if record.get("type") in ("GENERATION", "SPAN") and "input" in record:
        return True
    return at(record, *TRACE_IDS) is not None and (
        is_otlp(record) or any(key in record for key in _KIND_KEYS)
    )


def is_otlp(record: Span) -> bool:
    """Whether it has OTLP's own names for a time, which no file of prompts has."""
    return any(key.endswith(("UnixNano", "_unix_nano")) for key in record)


def is_adk_session(record: Span) -> bool:
    """A session of Google's ADK, or a case of one of its eval sets."""
    for key, marks in ("events", ("author",)), ("conversation", ("user_content", "userContent")):
        items = record.get(key)
        if isinstance(items, list) and items and at(items[0], *marks) is not None:
            return True
    return False
