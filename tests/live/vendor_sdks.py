"""Has the vendors' own SDKs read our sample answers, and check the requests that we write.

It runs in the SDKs' environment. Its input is JSON with the `url` of a server for the samples and
the `requests` by shape. It prints the text and the calls that each SDK found, and the SDK's own
objects as our reader sees them.
"""

import json
import sys

import anthropic
import boto3
import openai
from google import genai
from pydantic import TypeAdapter

from arena_plugin_messages import read_answer

given = json.load(sys.stdin)
url, requests = given["url"], given["requests"]
found = {}


def keep(name, text, calls, objects):
    ours = read_answer(objects)
    found[name] = {
        "sdk": [text, calls],
        "ours": [ours.text, [[call.name, json.loads(call.arguments)] for call in ours.tool_calls]],
    }


def checked(kind, messages):
    """The SDKs' request types are lazy about their lists, so each message is dumped again."""
    adapter = TypeAdapter(kind)
    for message in messages:
        adapter.dump_json(adapter.validate_python(message), warnings=False)
    return messages


def from_openai():
    client = openai.OpenAI(base_url=f"{url}/openai", api_key="-", _strict_response_validation=True)
    request = {"model": "m", "messages": requests["openai"]}
    checked(openai.types.chat.ChatCompletionMessageParam, request["messages"])
    whole = client.chat.completions.create(**request)
    with client.chat.completions.stream(**request) as stream:
        chunks = [event.chunk for event in stream if event.type == "chunk"]
        final = stream.get_final_completion()
    for name, answer, objects in (("openai", whole, [whole]), ("openai streamed", final, chunks)):
        said = answer.choices[0].message
        calls = [[c.function.name, json.loads(c.function.arguments)] for c in said.tool_calls]
        keep(name, said.content, calls, objects)


def from_responses():
    client = openai.OpenAI(
        base_url=f"{url}/responses", api_key="-", _strict_response_validation=True
    )
    request = {"model": "m", "input": requests["responses"]}
    checked(openai.types.responses.ResponseInputItemParam, request["input"])
    whole = client.responses.create(**request)
    with client.responses.stream(**request) as stream:
        events, final = list(stream), stream.get_final_response()
    for name, answer, objects in (
        ("responses", whole, [whole]),
        ("responses streamed", final, events),
    ):
        items = [item for item in answer.output if item.type == "function_call"]
        keep(name, answer.output_text, [[c.name, json.loads(c.arguments)] for c in items], objects)


def from_anthropic():
    client = anthropic.Anthropic(
        base_url=f"{url}/anthropic", api_key="-", _strict_response_validation=True
    )
    request = {"model": "m", "max_tokens": 9, "messages": requests["anthropic"]}
    checked(anthropic.types.MessageParam, request["messages"])
    whole = client.messages.create(**request)
    with client.messages.stream(**request) as stream:
        events, final = list(stream), stream.get_final_message()
    for name, answer, objects in (
        ("anthropic", whole, [whole]),
        ("anthropic streamed", final, events),
    ):
        text = "".join(block.text for block in answer.content if block.type == "text")
        calls = [[block.name, block.input] for block in answer.content if block.type == "tool_use"]
        keep(name, text, calls, objects)


def from_gemini():
    client = genai.Client(api_key="-", http_options={"base_url": f"{url}/gemini"})
    contents = [
        genai.types.Content.model_validate_json(json.dumps(each)) for each in requests["gemini"]
    ]
    whole = [client.models.generate_content(model="m", contents=contents)]
    chunks = list(client.models.generate_content_stream(model="m", contents=contents))
    for name, objects in (("gemini", whole), ("gemini streamed", chunks)):
        calls = [[call.name, call.args] for each in objects for call in each.function_calls or ()]
        keep(name, "".join(each.text or "" for each in objects), calls, objects)


def from_converse():
    keys = {"aws_access_key_id": "-", "aws_secret_access_key": "-", "region_name": "us-east-1"}
    client = boto3.client("bedrock-runtime", endpoint_url=f"{url}/converse", **keys)
    answer = client.converse(modelId="m", messages=requests["converse"])  # It checks the request.
    blocks = answer["output"]["message"]["content"]
    calls = [[b["toolUse"]["name"], b["toolUse"]["input"]] for b in blocks if "toolUse" in b]
    keep("converse", "".join(block.get("text", "") for block in blocks), calls, [answer])


for read in (from_openai, from_responses, from_anthropic, from_gemini, from_converse):
    read()
print(json.dumps(found))
