"""Ask the stand-in through OpenAI's and Anthropic's own SDKs, and print what each of them read.

It runs in the environment that holds those SDKs. Both check every answer against their own types.
"""

import json
import sys

import anthropic
import openai

URL, HELLO = sys.argv[1], [{"role": "user", "content": "Hello."}]
SETTINGS = {"api_key": "none", "max_retries": 0, "_strict_response_validation": True}
theirs = openai.OpenAI(base_url=f"{URL}/v1", **SETTINGS)
claude = anthropic.Anthropic(base_url=URL, **SETTINGS)


def chat(stream):
    if stream:
        with theirs.chat.completions.stream(model="m", messages=HELLO) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = theirs.chat.completions.create(model="m", messages=HELLO).choices[0].message
    calls = [(c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or ()]
    return message.content or "", calls


def responses(stream):
    if stream:
        with theirs.responses.stream(model="m", input="Hello.") as events:
            pieces = [event.delta for event in events if event.type.endswith(".delta")]
            response = events.get_final_response()
        assert max(map(len, pieces)) == 4
    else:
        response = theirs.responses.create(model="m", input="Hello.")
    items = [item for item in response.output if item.type == "function_call"]
    return response.output_text, [(item.name, json.loads(item.arguments)) for item in items]


def messages(stream):
    request = {"model": "m", "max_tokens": 100, "messages": HELLO}
    if stream:
        with claude.messages.stream(**request) as events:
            blocks = events.get_final_message().content
    else:
        blocks = claude.messages.create(**request).content
    text = "".join(block.text for block in blocks if block.type == "text")
    return text, [(block.name, block.input) for block in blocks if block.type == "tool_use"]


answers = [ask(stream) for ask in (chat, responses, messages) for stream in (False, True)]
models = [model.id for client in (theirs, claude) for model in client.models.list()]
print(json.dumps({"answers": answers, "models": models}))
