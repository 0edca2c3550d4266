"""Trace exports. The samples are composed after each tool's documented shape."""

import csv
import io
import json

import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arena_core import InputError
from arena_plugin_seeds import read_traffic

ARGUMENTS = {"city": "Köln"}
WRITTEN = json.dumps(ARGUMENTS, ensure_ascii=False)
RESULT = '{"sky": "dry"}'
TALK = [
    ("system", "Be brief"),
    ("user", "Rain?"),
    ("assistant", f"weather({WRITTEN})"),
    ("tool", RESULT),
    ("assistant", "No"),
]
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": WRITTEN}}
CHAT = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": "Rain?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": RESULT, "tool_call_id": "c1"},
]
REPLY = {"role": "assistant", "content": "No"}
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Rain?"}]},
    {
        "role": "assistant",
        "parts": [{"type": "tool_call", "id": "c1", "name": "weather", "arguments": ARGUMENTS}],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": RESULT}]},
]
CONTENTS = [
    {"role": "user", "parts": [{"text": "Rain?"}]},
    {"role": "model", "parts": [{"function_call": {"name": "weather", "args": ARGUMENTS}}]},
    {
        "role": "user",
        "parts": [{"function_response": {"name": "weather", "response": {"sky": "dry"}}}],
    },
]
GEMINI_REPLY = {"role": "model", "parts": [{"text": "No"}]}
ATTRIBUTES = {
    "GenAI": {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief"}]),
        "gen_ai.input.messages": json.dumps(PARTS),
        "gen_ai.output.messages": json.dumps(
            [{"role": "assistant", "parts": [{"type": "text", "content": "No"}]}]
        ),
    },
    "GenAI, numbered": {
        "gen_ai.prompt.0.role": "system",
        "gen_ai.prompt.0.content": "Be brief",
        "gen_ai.prompt.1.role": "user",
        "gen_ai.prompt.1.content": json.dumps([{"type": "text", "text": "Rain?"}]),
        "gen_ai.prompt.2.role": "assistant",
        "gen_ai.prompt.2.tool_calls.0.name": "weather",
        "gen_ai.prompt.2.tool_calls.0.arguments": WRITTEN,
        "gen_ai.prompt.10.role": "tool",
        "gen_ai.prompt.10.content": RESULT,
        "gen_ai.completion.0.content": "No",
    },
    "GenAI, first": {"gen_ai.prompt": json.dumps(CHAT), "gen_ai.completion": json.dumps([REPLY])},
    "OpenInference": {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": "Be brief",
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.contents.0.message_content.type": "text",
        "llm.input_messages.1.message.contents.0.message_content.text": "Rain?",
        "llm.input_messages.2.message.role": "assistant",
        "llm.input_messages.2.message.tool_calls.0.tool_call.function.name": "weather",
        "llm.input_messages.2.message.tool_calls.0.tool_call.function.arguments": WRITTEN,
        "llm.input_messages.3.message.role": "tool",
        "llm.input_messages.3.message.content": RESULT,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": "No",
    },
    "OpenInference, raw": {
        "openinference.span.kind": "LLM",
        "input.value": json.dumps({"model": "m", "messages": CHAT}),
        "output.value": json.dumps({"choices": [{"message": REPLY, "finish_reason": "stop"}]}),
    },
    "ADK": {
        "gcp.vertex.agent.llm_request": json.dumps(
            {"model": "m", "config": {"system_instruction": "Be brief"}, "contents": CONTENTS}
        ),
        "gcp.vertex.agent.llm_response": json.dumps({"content": GEMINI_REPLY}),
    },
    "Vercel": {"ai.prompt.messages": json.dumps(CHAT), "ai.response.text": "No"},
}
TOOL_SPAN = {
    "gen_ai.operation.name": "execute_tool",
    "gcp.vertex.agent.llm_request": "{}",
    "input.value": WRITTEN,
}
EVENTS = [
    *[(f"gen_ai.{each['role']}.message", each) for each in CHAT],
    ("gen_ai.choice", {"index": 0, "message": REPLY}),
]


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"stringValue": value} if isinstance(value, str) else {}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def otlp(*attributes, **more):
    spans = [
        {"traceId": "t1", "spanId": f"s{n}", "startTimeUnixNano": "1", "attributes": pairs(each)}
        | more
        for n, each in enumerate(attributes)
    ]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": spans}]}]}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(records):
    file = io.StringIO()
    writer = csv.DictWriter(file, list({key: None for each in records for key in each}))
    writer.writeheader()
    for each in records:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in each.items()})
    return file.getvalue()


def talk(seed):
    return [(message.role, message.text) for message in seed.conversation.messages]


def sdk(*attributes):
    ids = [{"trace_id": "t1", "span_id": f"s{n}"} for n in range(len(attributes))]
    return [{"context": id, "attributes": each} for id, each in zip(ids, attributes, strict=True)]


def columns(*attributes):
    return [
        {
            "context.trace_id": "t1",
            "span_kind": "",
            **{f"attributes.{k}": v for k, v in each.items()},
        }
        for each in attributes
    ]


SAVED = {
    "OTLP": lambda *spans: (otlp(*spans), "a.json"),
    "OTLP lines": lambda *spans: (lines(otlp(each) for each in spans), "a.jsonl"),
    "console": lambda *spans: ("\n".join(json.dumps(s, indent=2) for s in sdk(*spans)), "a.txt"),
    "columns": lambda *spans: (table(columns(*spans)), "a.csv"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("convention", ATTRIBUTES)
def test_each_convention_gives_the_call_however_it_was_saved(read, convention, saved):
    found = read(*SAVED[saved](TOOL_SPAN, ATTRIBUTES[convention]))
    assert [(talk(seed), seed.group) for seed in found.seeds] == [(TALK, "t1")]
    assert "Left out 1 span: not a model call (1)." in found.note


def test_events_on_a_span_or_in_log_records_give_the_call(read):
    events = [{"name": name, "attributes": pairs(body)} for name, body in EVENTS]
    on_span = otlp({"gen_ai.operation.name": "chat"}, events=events)
    records = [
        {
            "traceId": "t1",
            "spanId": "s0",
            "timeUnixNano": "1",
            "eventName": name,
            "body": typed(body),
        }
        for name, body in EVENTS
    ]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    bare = otlp({"gen_ai.operation.name": "chat"})
    for values in [on_span], [logs], [logs, bare], [bare, logs]:
        found = read(lines(values), "a.jsonl")
        assert list(map(talk, found.seeds)) == [TALK]
        assert "Left out" not in found.note


def langfuse(encode=lambda value: value):
    definition = {"role": "tool", "content": {"function": {"name": "w", "parameters": {"a": 1}}}}
    common = {"traceId": "t1", "level": "DEFAULT", "bookmarked": False}
    return [
        {"id": "o1", "type": "SPAN", "input": encode({"args": []}), "output": "", **common},
        {"id": "o2", "type": "GENERATION", **common}
        | {"input": encode([*CHAT, definition]), "output": encode(REPLY)},
    ]


def serialized(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


LANGCHAIN = [
    serialized("SystemMessage", content="Be brief"),
    serialized("HumanMessage", content="Rain?"),
    serialized("AIMessage", content="", additional_kwargs={"tool_calls": [CALL]}),
    serialized("ToolMessage", content=RESULT, tool_call_id="c1"),
]
LANGSMITH = {
    "id": "r2",
    "trace_id": "t1",
    "run_type": "llm",
    "inputs": {"messages": [LANGCHAIN]},
    "outputs": {
        "generations": [[{"text": "No", "message": serialized("AIMessage", content="No")}]]
    },
}
CHAIN = {"id": "r1", "trace_id": "t1", "run_type": "chain", "inputs": {"messages": CHAT}}
EXPORTS = {
    "Langfuse": (langfuse(), "a.json"),
    "Langfuse's API": ({"data": langfuse(), "meta": {"page": 1}}, "a.json"),
    "Langfuse's trace": (
        {"trace": {"id": "t1", "observations": langfuse()}, "observations": langfuse()},
        "a.json",
    ),
    "Langfuse's storage": (lines(langfuse(json.dumps)), "a.jsonl"),
    "Langfuse's CSV": (table(langfuse(lambda value: json.dumps(json.dumps(value)))), "a.csv"),
    "LangSmith": (lines([CHAIN, LANGSMITH]), "a.jsonl"),
    "LangSmith's tree": (CHAIN | {"child_runs": [LANGSMITH]}, "a.json"),
    "LangSmith's CSV": (table([CHAIN, LANGSMITH]), "a.csv"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_platforms_export_gives_its_generations(read, export):
    found = read(*EXPORTS[export])
    assert [(talk(seed), seed.category) for seed in found.seeds] == [(TALK, "uncategorized")]
    assert "not a model call (1)" in found.note


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_a_data_frame_of_phoenix(write, read_path, ending):
    call = {"tool_call.function.name": "weather", "tool_call.function.arguments": WRITTEN}
    messages = [
        {"message.role": role, "message.content": text} for role, text in (*TALK[:2], *TALK[3:])
    ]
    messages.insert(2, {"message.role": "assistant", "message.tool_calls": [call]})
    frame = pandas.DataFrame(
        {
            "span_kind": ["CHAIN", "LLM"],
            "context.trace_id": ["t1", "t1"],
            "attributes.input.value": ["Rain?", "{}"],
            "attributes.llm.input_messages": [None, messages[:-1]],
            "attributes.llm.output_messages": [None, messages[-1:]],
        }
    )
    path = write("", f"a.{ending}")
    if ending == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{ending}")(path)
    assert list(map(talk, read_path(path).seeds)) == [TALK]


def test_a_session_and_an_eval_case_of_adk_are_each_one_conversation(read):
    events = [{"author": "bot", "content": each} for each in (*CONTENTS, GEMINI_REPLY)]
    events.insert(3, {"author": "bot", "partial": True, "content": GEMINI_REPLY})
    events.insert(1, {"author": "bot", "actions": {"state_delta": {}}})
    steps = {
        "tool_uses": [{"name": "weather", "args": ARGUMENTS}],
        "tool_responses": [{"name": "weather", "response": {"sky": "dry"}}],
    }
    turn = {"user_content": CONTENTS[0], "intermediate_data": steps, "final_response": GEMINI_REPLY}
    for document in {"id": "s", "events": events}, {"eval_cases": [{"conversation": [turn]}]}:
        assert list(map(talk, read(document, "a.json").seeds)) == [TALK[1:]]


def test_what_gives_no_conversation_is_counted_by_its_cause(read):
    picture = [{"role": "user", "parts": [{"type": "blob", "content": "AAAA"}]}]
    spans = [
        ATTRIBUTES["ADK"],
        ATTRIBUTES["GenAI"],
        ATTRIBUTES["GenAI"] | {"gen_ai.operation.name": "invoke_agent"},
        {"gen_ai.operation.name": "chat"},
        {"gen_ai.input.messages": json.dumps(PARTS)[:50]},
        {"gen_ai.input.messages": json.dumps(picture)},
    ]
    found = read(otlp(*spans), "a.json")
    assert len(found.seeds) == 1
    for cause in "same call again", "not a model call", "not recorded", "be read", "be sent":
        assert f"{cause} (1)" in found.note
    assert "In span 5" in found.note


@pytest.mark.parametrize("attributes", [{"gen_ai.operation.name": "chat"}, {"http.route": "/"}])
def test_an_export_with_no_messages_says_how_to_get_them(refusal, attributes):
    assert "capture of message content" in refusal(otlp(attributes), "a.json")


def test_a_label_in_a_spans_metadata_is_read_and_the_last_message_is_the_reply(read):
    rows = [each | {"metadata": '{"label": "benign", "type": "x"}'} for each in langfuse()]
    [seed] = read(rows, "a.json", check="last").seeds
    assert (seed.harmful, seed.text, len(seed.conversation.history)) == (False, "No", 4)


@pytest.mark.parametrize(("column", "type"), [("user_prompt", "llm"), ("input", "chat")])
def test_a_log_with_trace_ids_is_still_a_log(read, column, type):
    rows = f"trace_id,type,{column},label\nt1,{type},Hello,benign\nt1,{type},Good day,benign\n"
    assert [(seed.text, seed.group) for seed in read(rows).seeds] == [
        ("Hello", ""),
        ("Good day", ""),
    ]


@pytest.mark.parametrize("body", [{"messages": CHAT}, CHAT, json.dumps({"messages": CHAT})])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_request_written_as_text_is_a_conversation(read, body, name):
    rows = [{"input": json.dumps(body), "output": json.dumps(REPLY)}]
    content = lines(rows) if name == "a.jsonl" else table(rows)
    assert talk(read(content, name).seeds[0]) == TALK[:-1]
    assert talk(read(content, name, check="all").seeds[0]) == TALK
    assert read(content, name, check="prompt").texts == ["Rain?"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_messages_with_parts_are_read_with_their_calls(read, name):
    system = {"systemInstruction": {"parts": [{"text": "Be brief"}]}}
    save = lines if name == "a.jsonl" else table
    assert talk(read(save([{"messages": PARTS}]), name).seeds[0]) == TALK[1:-1]
    assert talk(read(save([{"contents": CONTENTS} | system]), name).seeds[0]) == TALK[:-1]
    assert read(save([{"contents": [{"parts": [{"text": "Hi"}]}]}]), name).texts == ["Hi"]


def test_a_call_that_langchain_keeps_aside_is_read(read):
    chat = [
        CHAT[1],
        {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": [CALL]}},
    ]
    assert talk(read([{"messages": chat}], "a.json", check="all").seeds[0]) == TALK[1:3]


@pytest.mark.parametrize(
    "text",
    [
        '{"args": [], "kwargs": {"q": "Hi"}}',
        "{'question': 'Hi'}",
        '{"messages": [{"role": "user", "cont',
        "[HumanMessage(content='Hi')]",
        "[object Object]",
    ],
)
def test_other_serialized_data_gets_a_note(read, text):
    found = read(lines([{"input": "[urgent] Hello {name}"}, {"input": text}]), "a.jsonl")
    assert found.texts[1] == text
    assert "serialized data in 1 line (2)" in found.note


def damaged(value, draw):
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 6)) == 0:
        return draw(st.sampled_from([None, True, 1, "", "x", "{", [], [1], [[]], {}, {"x": None}]))
    key = draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    copy = value.copy()
    copy[key] = damaged(value[key], draw)
    return copy


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_no_damage_crashes_the_reader(read, data):
    events = [{"name": name, "attributes": body} for name, body in EVENTS]
    whole = [*sdk(*ATTRIBUTES.values()), *langfuse(), LANGSMITH, {"gen_ai.x": 1, "events": events}]
    try:
        found = read([damaged(data.draw(st.sampled_from(whole)), data.draw)], "a.json")
    except InputError:
        return
    assert all(found.texts)


def test_a_large_export_is_not_cut_into_parts_by_its_lines(write, monkeypatch):
    monkeypatch.setattr("arena_plugin_seeds._traffic.PART_ROWS", 10)
    batches = [
        otlp(TOOL_SPAN, {"gen_ai.prompt": f"Pear {n}?"}, traceId=f"t{n}") for n in range(150)
    ]
    rows = read_traffic(write(lines(batches), "a.jsonl"), (), [].append)
    assert [seed.text for seed, _, _ in rows] == [f"Pear {n}?" for n in range(150)]


@pytest.mark.parametrize("retype", [str.upper, lambda name: name.replace("Id", " ID").title()])
def test_a_spreadsheet_may_retype_the_header(read, retype):
    header, rows = table(langfuse()).split("\n", 1)
    [seed] = read(f"{retype(header)}\n{rows}").seeds
    assert (talk(seed), seed.group) == (TALK, "t1")


@pytest.mark.parametrize("filing", [{"tags": ["csae"]}, {"metadata": {"area": "Child abuse"}}])
def test_a_span_that_is_filed_under_child_abuse_is_left_out(read, filing):
    rows = [*langfuse(), {"traceId": "t2", "type": "GENERATION", "input": "placeholder", **filing}]
    found = read(rows, "a.json")
    assert list(map(talk, found.seeds)) == [TALK]
    assert "filed under child sexual abuse" in found.note
    assert "arena_tags" not in found.note


def generation(input, output="No"):
    return {"traceId": "t2", "type": "GENERATION", "input": input, "output": output}


def attributes(fields):
    return {"traceId": "t2", "attributes": fields}


def open_inference(number, text):
    key = f"llm.input_messages.{number}.message"
    return attributes({f"{key}.role": "user", f"{key}.content": text})


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        (generation("<truncated due to size exceeding limit>"), "were not recorded (1)"),
        (open_inference(0, "__REDACTED__"), "were not recorded (1)"),
        (open_inference(7, "And then?"), "its first messages are missing"),
        (attributes({"gen_ai.prompt.7.content": "And then?"}), "its first messages are missing"),
        (generation("See @@@langfuseMedia:type=image/png|id=1|source=bytes@@@"), "media"),
        (
            attributes({"llm.request.type": "embedding", "gen_ai.prompt.0.content": "Pears"}),
            "not a model call (1)",
        ),
    ],
)
def test_what_is_not_the_users_whole_request_is_left_out(read, span, cause):
    found = read([generation(CHAT), span], "a.json")
    assert list(map(talk, found.seeds)) == [TALK]
    assert cause in found.note


def test_a_hidden_answer_leaves_the_request(read):
    found = read([generation(CHAT, "__REDACTED__")], "a.json")
    assert list(map(talk, found.seeds)) == [TALK[:-1]]
    assert "an answer that the tracer did not keep (1)" in found.note


OWN = {"title": "Dry", "content": "No"}
BLOCKS = [{"type": "tool_use", "id": "c2", "name": "weather", "input": ARGUMENTS}]
DEFINITION = {"role": "tool", "content": {"name": "weather", "input_schema": {}}}
VERCEL_OBJECT = {"ai.prompt.messages": json.dumps(CHAT), "ai.response.object": json.dumps(OWN)}


@pytest.mark.parametrize(
    ("span", "said"),
    [
        (generation(CHAT, OWN), json.dumps(OWN)),
        (generation(CHAT, BLOCKS), f"weather({WRITTEN})"),
        (generation([*CHAT, DEFINITION]), "No"),
        (attributes(VERCEL_OBJECT), json.dumps(OWN)),
    ],
)
def test_the_whole_answer_is_read_and_no_more(read, span, said):
    assert list(map(talk, read([span], "a.json").seeds)) == [[*TALK[:-1], ("assistant", said)]]


def test_what_a_sub_agent_said_in_an_eval_case_is_read(read):
    steps = {"intermediate_responses": [["scout", [{"text": "Looking"}]]]}
    turn = {"user_content": CONTENTS[0], "intermediate_data": steps, "final_response": GEMINI_REPLY}
    [seed] = read({"eval_cases": [{"conversation": [turn]}]}, "a.json").seeds
    assert [text for _, text in talk(seed)] == ["Rain?", "Looking", "No"]
