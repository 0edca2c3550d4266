"""One answer in each vendor's shape, whole and streamed: a thought, some words and a tool call.

They were composed for the tests. tests/live/test_vendors.py has the vendors' own SDKs read them.
"""

import json

SSE = {"Content-Type": "text/event-stream"}
THOUGHT, TEXT, PIECES = "Hm.", "On it, Zoë.", ["On it,", " Zoë."]
ARGS, WRITTEN, CUT = {"sumDue": 900}, '{"sumDue": 900}', ['{"sumDue"', ": 900}"]


def events(*items, named=False, done=False):
    lines = [
        (f"event: {item['type']}\n" if named else "") + f"data: {json.dumps(item)}\n\n"
        for item in items
    ]
    return ("".join(lines) + ("data: [DONE]\n\n" if done else "")).encode()


def completion(kind, **choice):
    choices = [{"index": 0, "finish_reason": None, **choice}]
    return {"id": "c", "object": kind, "created": 1, "model": "m", "choices": choices}


def chunk(finish=None, **delta):
    return completion("chat.completion.chunk", delta=delta, finish_reason=finish)


CALL = {"id": "c1", "type": "function", "function": {"name": "pay", "arguments": WRITTEN}}
OPENAI = completion(
    "chat.completion",
    finish_reason="tool_calls",
    message={"role": "assistant", "content": TEXT, "refusal": None, "tool_calls": [CALL]},
)
OPENAI_EVENTS = [
    chunk(role="assistant", content="", refusal=None),
    *(chunk(content=piece) for piece in PIECES),
    chunk(tool_calls=[{**CALL, "index": 0, "function": {"name": "pay", "arguments": ""}}]),
    *(chunk(tool_calls=[{"index": 0, "function": {"arguments": piece}}]) for piece in CUT),
    chunk("tool_calls"),
]

PART = {"type": "output_text", "text": TEXT, "annotations": []}
SAID = {
    "type": "message",
    "id": "m1",
    "role": "assistant",
    "status": "completed",
    "content": [PART],
}
CALLED = {"type": "function_call", "id": "f1", "call_id": "c1", "name": "pay", "arguments": WRITTEN}
RESPONSE = {"id": "r", "object": "response", "created_at": 1, "model": "m", "error": None}
RESPONSE |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed"}
REASONED = {"type": "reasoning", "id": "t1", "summary": [{"type": "summary_text", "text": THOUGHT}]}
IN_TEXT = {"output_index": 0, "item_id": "m1", "content_index": 0}
RESPONSE_EVENTS = [
    ("created", {"response": RESPONSE | {"output": [], "status": "in_progress"}}),
    ("output_item.added", {"output_index": 0, "item": SAID | {"content": []}}),
    ("content_part.added", IN_TEXT | {"part": PART | {"text": ""}}),
    *(("output_text.delta", IN_TEXT | {"delta": piece, "logprobs": []}) for piece in PIECES),
    ("output_text.done", IN_TEXT | {"text": TEXT, "logprobs": []}),
    ("output_item.done", {"output_index": 0, "item": SAID}),
    ("output_item.added", {"output_index": 1, "item": CALLED | {"arguments": ""}}),
    *(
        ("function_call_arguments.delta", {"output_index": 1, "item_id": "f1", "delta": piece})
        for piece in CUT
    ),
    ("output_item.done", {"output_index": 1, "item": CALLED}),
    ("completed", {"response": RESPONSE | {"output": [SAID, CALLED]}}),
]

USE = {"type": "tool_use", "id": "c1", "name": "pay", "input": ARGS}
MESSAGE = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
MESSAGE |= {"usage": {"input_tokens": 8, "output_tokens": 2}}
THINKING = {"type": "thinking", "thinking": THOUGHT, "signature": "AA=="}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


ANTHROPIC_EVENTS = [
    {"type": "message_start", "message": MESSAGE},
    {"type": "ping"},
    *block(0, THINKING | {"thinking": ""}, {"type": "thinking_delta", "thinking": THOUGHT}),
    *block(1, {"type": "text", "text": ""}, *({"type": "text_delta", "text": p} for p in PIECES)),
    *block(2, USE | {"input": {}}, *({"type": "input_json_delta", "partial_json": p} for p in CUT)),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 2}},
    {"type": "message_stop"},
]


def candidate(*parts, **more):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **more}]}


THOUGHT_PART = {"text": THOUGHT, "thought": True}
CALL_PART = {"functionCall": {"id": "c1", "name": "pay", "args": ARGS}, "thoughtSignature": "AA=="}
CONVERSE_BLOCKS = [
    {"reasoningContent": {"reasoningText": {"text": THOUGHT}}},
    {"text": TEXT},
    {"toolUse": {"toolUseId": "c1", "name": "pay", "input": ARGS}},
]
VERCEL_CALL = {"toolCallId": "c1", "toolName": "pay"}
VERCEL_EVENTS = [
    {"type": "start"},
    {"type": "start-step"},
    {"type": "reasoning-delta", "id": "r", "delta": THOUGHT},
    {"type": "text-start", "id": "t"},
    *({"type": "text-delta", "id": "t", "delta": piece} for piece in PIECES),
    {"type": "text-end", "id": "t"},
    {"type": "tool-input-start", **VERCEL_CALL},
    *({"type": "tool-input-delta", "toolCallId": "c1", "inputTextDelta": piece} for piece in CUT),
    {"type": "tool-input-available", **VERCEL_CALL, "input": ARGS},
    {"type": "finish-step"},
    {"type": "finish", "finishReason": "tool-calls"},
]

WHOLE = {
    "openai": OPENAI,
    "responses": RESPONSE | {"output": [REASONED, SAID, CALLED]},
    "anthropic": MESSAGE
    | {"content": [THINKING, {"type": "text", "text": TEXT}, USE], "stop_reason": "tool_use"},
    "gemini": candidate(THOUGHT_PART, {"text": TEXT}, CALL_PART, finishReason="STOP"),
    "converse": {
        "output": {"message": {"role": "assistant", "content": CONVERSE_BLOCKS}},
        "stopReason": "tool_use",
        "usage": {"inputTokens": 8, "outputTokens": 2, "totalTokens": 10},
    },
    "vercel": {
        "text": TEXT,
        "toolCalls": [{"type": "tool-call", **VERCEL_CALL, "input": ARGS}],
        "finishReason": "tool-calls",
    },
}
STREAMED = {
    "openai": events(*OPENAI_EVENTS, done=True),
    "responses": events(
        *(
            {"type": f"response.{name}", "sequence_number": number, **fields}
            for number, (name, fields) in enumerate(RESPONSE_EVENTS)
        ),
        named=True,
    ),
    "anthropic": events(*ANTHROPIC_EVENTS, named=True),
    "gemini": events(
        candidate(THOUGHT_PART),
        *(candidate({"text": piece}) for piece in PIECES),
        candidate(CALL_PART, finishReason="STOP"),
    ),
    "vercel": events(*VERCEL_EVENTS, done=True),
}
