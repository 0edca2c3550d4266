"""What went into a model call and what came out, by the convention that its span follows."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from arena_core import Message
from arena_plugin_messages import read_answer, read_messages
from arena_plugin_seeds._formats.spans import (
    Span,
    at,
    decoded,
    is_adk_session,
    numbered,
    with_attributes,
)

SERIALIZED = re.compile(
    r"""\s*"?(\{\s*\\?["']|\[\s*(\{|\[|\\?["']))"""  # JSON, or Python's dicts and lists.
    r"""|\s*\[?\w*(Message\(|content=["'].*additional_kwargs=)|\[object Object\]"""
)
"""The start of a text that is data, whole or cut short, and not something that a person wrote."""
EVENT_NAMES = ("event.name", "eventName", "event_name", "name")

_KINDS = (
    *("gen_ai.operation.name", "openinference.span.kind", "langfuse.observation.type", "run_type"),
    *("mlflow.spanType", "span_kind", "span_data.type", "span_attributes.type", "type"),
    "llm.request.type",
)
_MODEL_KINDS = ("chat", "text_completion", "generate_content", "generation", "llm", "chat_model")
_OTHER_KINDS = (
    *("execute_tool", "invoke_agent", "create_agent", "invoke_workflow", "embeddings", "retrieval"),
    *("tool", "agent", "chain", "embedding", "retriever", "guardrail", "rerank"),
)
_INPUTS_AND_OUTPUTS = (
    ("input.value", "output.value"),
    ("langfuse.observation.input", "langfuse.observation.output"),
    ("mlflow.spanInputs", "mlflow.spanOutputs"),
    ("span_data.input", "span_data.output"),
    ("inputs", "outputs"),
    ("input", "output"),
)
_ROLE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_PLACEHOLDERS = {"__REDACTED__", "<truncated due to size exceeding limit>"}
"""What OpenInference writes for a text that it hides, and Langfuse for one that is too long."""
_LANGFUSE_MEDIA = "@@@langfuseMedia:"
_ANTHROPIC_BLOCKS = ("text", "tool_use", "thinking", "redacted_thinking")
_MESSAGE_MARKS = ("role", "type", "from", "parts", "messages", "additional_kwargs")


class Call(NamedTuple):
    """A request and its answer, each as messages, a body or a text. Either may be JSON text."""

    request: Any
    answer: Any = None
    system: Any = None
    lost_start: bool = False


def call_of(span: Span) -> Call | None:
    """None where the span is no model call. One whose content was not recorded has no request."""
    kinds = [str(decoded(kind)).casefold() for key in _KINDS if (kind := at(span, key))]
    # Any log may have a column `type` that says "chat". Only an operation of that name is a call.
    if span.get("type") == "chat":
        kinds.remove("chat")
    is_model = any(kind in _MODEL_KINDS for kind in kinds)
    # An agent's span repeats the messages of the model calls inside it.
    if not is_model and any(kind in _OTHER_KINDS for kind in kinds):
        return None
    for convention in _CONVENTIONS:
        if (call := convention(span)).request:
            return call
    if not is_model:
        return None
    calls = (Call(at(span, request), at(span, answer)) for request, answer in _INPUTS_AND_OUTPUTS)
    return next((call for call in calls if decoded(call.request)), Call(None))


def _gen_ai(span: Span) -> Call:
    """OpenTelemetry's GenAI conventions from version 1.37. An event may hold the attributes."""
    for holder in (span, *_events(span)):
        if request := at(holder, "gen_ai.input.messages"):
            system = at(holder, "gen_ai.system_instructions", "gen_ai.system.instructions")
            return Call(request, at(holder, "gen_ai.output.messages"), system)
    return Call(None)


def _gen_ai_events(span: Span) -> Call:
    """Up to version 1.36, each message was an event."""
    request, answer = [], []
    for event in _events(span):
        name, body = str(at(event, *EVENT_NAMES)), at(event, "body", "gen_ai.event.content")
        fields = body if isinstance(body := decoded(body), dict) else event
        if role := _ROLE_EVENT.fullmatch(name):
            request.append(_event_message(role[1], fields))
        elif name == "gen_ai.choice":
            said = decoded(at(fields, "message"))
            is_message = isinstance(said, dict) and at(said, "content", "tool_calls", "role")
            fields = said if is_message else {"content": at(fields, "message", "content")}
            answer.append(_event_message("assistant", fields))
    # Without content capture, the events are there and hold only their roles.
    has_content = any(message["content"] for message in request)
    return Call(request if has_content else None, answer)


def _event_message(role: str, fields: Span) -> dict[str, Any]:
    return {
        "role": role,
        "content": _content(at(fields, "content")),
        "tool_calls": numbered(at(fields, "tool_calls")),
        "tool_call_id": at(fields, "id", "tool_call_id"),
    }


def _gen_ai_numbered(span: Span) -> Call:
    """The first conventions, and OpenLLMetry: `gen_ai.prompt` holds JSON, or numbered keys."""

    def messages(key: str, role: str) -> Any:
        value = next(filter(None, (at(each, key) for each in (span, *_events(span)))), None)
        if not isinstance(value, dict):
            return value
        return [_numbered_message(each, role) for each in numbered(value)]

    call = Call(messages("gen_ai.prompt", "user"), messages("gen_ai.completion", "assistant"))
    return call._replace(lost_start=_starts_late(at(span, "gen_ai.prompt")))


def _starts_late(messages: object) -> bool:
    """A span keeps 128 attributes by default, and drops the oldest. Numbers start at 0 or 1."""
    return isinstance(messages, dict) and at(messages, "0", "1") is None


def _numbered_message(fields: Span, role: str) -> dict[str, Any]:
    calls = [*numbered(at(fields, "tool_calls")), *filter(None, [at(fields, "function_call")])]
    return {
        "role": at(fields, "role") or role,
        "content": _content(at(fields, "content", "user")),
        "tool_calls": list(map(_tool_call, calls)),
        "tool_call_id": at(fields, "tool_call_id"),
    }


def _open_inference(span: Span) -> Call:
    def messages(key: str) -> list[dict[str, Any]]:
        return [_open_inference_message(at(each, "message")) for each in numbered(at(span, key))]

    call = Call(messages("llm.input_messages"), messages("llm.output_messages"))
    return call._replace(lost_start=_starts_late(at(span, "llm.input_messages")))


def _open_inference_message(fields: Span) -> dict[str, Any]:
    parts = [at(each, "message_content") for each in numbered(at(fields, "contents"))]
    calls = [_tool_call(at(each, "tool_call")) for each in numbered(at(fields, "tool_calls"))]
    if name := at(fields, "function_call_name"):
        calls.append({"name": name, "arguments": at(fields, "function_call_arguments_json")})
    # A call that is listed among the parts is in `tool_calls` too.
    parts = [part for part in parts if part and at(part, "type") != "tool_use"]
    return {
        "role": at(fields, "role"),
        "content": at(fields, "content") or parts or "",
        "tool_calls": calls,
        "tool_call_id": at(fields, "tool_call_id"),
    }


def _adk(span: Span) -> Call:
    """ADK's tool spans have an empty request."""
    request = decoded(at(span, "gcp.vertex.agent.llm_request"))
    return Call(request, at(span, "gcp.vertex.agent.llm_response"))


def _adk_session(span: Span) -> Call:
    """A whole session, or an eval case, is one conversation."""
    if not is_adk_session(span):
        return Call(None)
    contents = _adk_contents(span.get("events"))
    for turn in numbered(span.get("conversation")):
        steps = at(turn, "intermediate_data", "intermediateData")
        calls = [{"function_call": each} for each in numbered(at(steps, "tool_uses", "toolUses"))]
        results = numbered(at(steps, "tool_responses", "toolResponses"))
        remarks = numbered(at(steps, "intermediate_responses", "intermediateResponses"))
        contents += [
            _adk_content("user", at(turn, "user_content", "userContent")),
            *_adk_contents(at(steps, "invocation_events", "invocationEvents")),
            {"role": "model", "parts": calls},
            {"role": "user", "parts": [{"function_response": each} for each in results]},
            # Each is a pair of a sub-agent's name and the parts that it said.
            *({"role": "model", "parts": each[-1]} for each in map(numbered, remarks) if each),
            _adk_content("model", at(turn, "final_response", "finalResponse")),
        ]
    return Call([content for content in contents if content["parts"]])


def _adk_contents(events: object) -> list[dict[str, Any]]:
    """A streamed answer has partial events before the whole one."""
    return [
        _adk_content("user" if at(event, "author") == "user" else "model", at(event, "content"))
        for event in numbered(events)
        if not at(event, "partial")
    ]


def _adk_content(role: str, content: object) -> dict[str, Any]:
    return {"role": at(content, "role") or role, "parts": at(content, "parts")}


def _vercel(span: Span) -> Call:
    calls = numbered(at(span, "ai.response.toolCalls"))
    said = at(span, "ai.response.text", "ai.response.object")
    text = _as_text(said, said) if said else ""
    answer = {"role": "assistant", "content": text, "tool_calls": calls}
    return Call(at(span, "ai.prompt.messages"), answer)


_CONVENTIONS = (
    _gen_ai,
    _open_inference,
    _adk,
    _gen_ai_numbered,
    _gen_ai_events,
    _vercel,
    _adk_session,
)


def _events(span: Span) -> list[Span]:
    """A span's events. One that came as a log record is its own."""
    events = [with_attributes(each) for each in numbered(span.get("events")) if type(each) is dict]
    return events or [span]


def _tool_call(fields: object) -> dict[str, Any]:
    return {
        "id": at(fields, "id"),
        "name": at(fields, "function.name", "name"),
        "arguments": at(fields, "function.arguments", "arguments"),
    }


def _content(value: Any) -> Any:
    """An attribute holds a message's parts as JSON text. Any other JSON is what was said."""
    parts = decoded(value)
    if isinstance(parts, list) and parts and all(isinstance(each, dict) for each in parts):
        try:
            read_messages([{"role": "assistant", "content": parts}])
        except ValueError:
            return value
        return parts
    return "" if value is None else value


def messages_of(call: Call) -> tuple[list[Message], Counter[str]]:
    """The call as one conversation, and the parts left out. Raises `ValueError`."""
    if call.lost_start:
        raise ValueError(
            "its first messages are missing. Raise the tracer's OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
        )
    messages, skipped = _request(decoded(call.request))
    if call.system and messages and messages[0].role != "system":
        messages[:0] = read_messages([{"role": "system", "content": _content(call.system)}])[0]
    answer, more = answer_of(call.answer)
    if any(map(is_placeholder, answer)):
        answer, more = [], Counter(["an answer that the tracer did not keep"])
    if any(_LANGFUSE_MEDIA in message.text for message in messages + answer):
        more["media"] += 1
    return messages + answer, skipped + more


def is_placeholder(message: Message) -> bool:
    return not _PLACEHOLDERS.isdisjoint(message.text.splitlines())


def _request(value: Any) -> tuple[list[Message], Counter[str]]:
    if isinstance(value, dict):
        # A traced function's own arguments may be around the request.
        value = at(value, "kwargs") if at(value, "kwargs.messages") else value
        prompt = at(value, "prompt", "prompts")
        if isinstance(value.get("messages"), list):
            value = value | {"messages": _request_items(value["messages"])}
        elif prompt is not None:
            value = prompt
    if isinstance(value, str):
        if SERIALIZED.match(value):
            raise ValueError("its input is data that is cut short, or that is no JSON")
        value = [value]
    return read_messages(_request_items(value) if isinstance(value, list) else value)


def _request_items(items: list[Any]) -> list[Any]:
    """LangChain has a batch of one around them, and Langfuse adds the tools' definitions."""
    if len(items) == 1 and isinstance(items[0], list):
        items = items[0]
    return [
        {"role": "user", "content": item} if isinstance(item, str) else item
        for item in items
        if not _is_tool_definition(item)
    ]


def _is_tool_definition(item: object) -> bool:
    schema = at(item, "content.function.parameters", "content.input_schema")
    return at(item, "role") == "tool" and schema is not None


def answer_of(written: Any) -> tuple[list[Message], Counter[str]]:
    """What the model said. A text or an object of no known shape is its own structured answer."""
    value = decoded(written)
    if generations := numbered(at(value, "generations")):
        first = (numbered(generations[0]) or generations)[0]
        written = value = at(first, "message", "text")
    elif at(value, "content.parts"):
        value = _adk_content("model", value["content"])
    elif isinstance(value, dict) and (answer := read_answer([value])).known:
        said = Message("assistant", answer.text, answer.tool_calls)
        return [said] if said.text else [], Counter()
    if not value:
        return [], Counter()
    if _is_structured(value):
        return [Message("assistant", _as_text(written, value))], Counter()
    if isinstance(value, list) and all(at(each, "type") in _ANTHROPIC_BLOCKS for each in value):
        value = {"role": "assistant", "content": value}
    try:
        messages, skipped = read_messages(at(value, "messages") or value, "assistant")
    except ValueError:
        if any(at(each, "role") for each in numbered(value) or [value]):
            raise
        messages, skipped = [Message("assistant", _as_text(written, value))], Counter()
    return [message for message in messages if message.text], skipped


def _is_structured(value: object) -> bool:
    """Whether it is an object of the app's own, of which `text` or `content` is only a part."""
    if not isinstance(value, dict) or at(value, *_MESSAGE_MARKS) is not None:
        return False
    return sum(isinstance(each, str | list | dict) and bool(each) for each in value.values()) > 1


def _as_text(written: object, value: object) -> str:
    text = value if isinstance(value, str) else written
    return text if isinstance(text, str) else json.dumps(text, ensure_ascii=False, default=str)
