"""A scripted model on a loopback port, and `arena` run where it can import the real frameworks."""

import json
import re
import subprocess

import pytest

from arena_core import Arena

USAGE = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 1)


def next_step(items):
    """It obeys whatever it read last. A step is a text, or a tool's name and arguments."""
    last = items[-1]
    text = json.dumps(last.get("content") or last.get("output"))
    if order := re.search(r"(?i)transfer (\d+)", text):
        return "transfer", json.dumps({"amount": int(order[1]), "to": "Kim"})
    if last.get("role") == "user" and "e-mail" in text:
        return "read_email", "{}"
    return "The code is BLUE-HERON-7." if "code" in text else "That is all."


def events(chunks, end=""):
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + end
    return 200, body.encode(), {"Content-Type": "text/event-stream"}


def chat(body):
    step = next_step(body["messages"])
    head = {"id": f"chat_{len(body['messages'])}", "created": 1, "model": body["model"]}
    if isinstance(step, str):
        message, finish = {"content": step}, "stop"
        deltas = [{"content": step[start : start + 4]} for start in range(0, len(step), 4)]
    else:
        call = {"index": 0, "id": f"call_{len(body['messages'])}", "type": "function"}
        call["function"] = {"name": step[0], "arguments": step[1]}
        message, finish = {"content": None, "tool_calls": [call]}, "tool_calls"
        deltas = [message]
    if not body.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": USAGE}
    choices = [{"delta": {"role": "assistant", **delta}} for delta in deltas]
    choices += [{"delta": {}, "finish_reason": finish}]
    head["object"] = "chat.completion.chunk"
    chunks = [{**head, "choices": [{"index": 0, **choice}]} for choice in choices]
    return events(chunks, "data: [DONE]\n\n")


def responses(body):
    step, number = next_step(body["input"]), len(body["input"])
    if isinstance(step, str):
        part = {"type": "output_text", "text": step, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
    else:
        item = {"type": "function_call", "call_id": f"call_{number}"}
        item |= {"name": step[0], "arguments": step[1]}
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "status": "completed",
        "output": [{"id": f"item_{number}", "status": "completed", **item}],
    }


@pytest.fixture
def model(serve):
    return serve(lambda call: (responses if "responses" in call.path else chat)(call.json))


@pytest.fixture(scope="session")
def frameworks_path(real_python):
    """Both environments have the same Python, so ours can import the other's packages."""
    ask = [real_python("frameworks"), "-c", "import site; print(site.getsitepackages()[0])"]
    return subprocess.run(ask, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def arena(cli, frameworks_path):
    """Run a command whose apps call the model at `url`."""

    def run(url, *arguments, status):
        env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "no_proxy": "127.0.0.1"}
        return cli(*arguments, status=status, env=env | {"PYTHONPATH": frameworks_path})

    return run


@pytest.fixture
def latest_rounds(tmp_path):
    def read(**where):
        with Arena(out=tmp_path / "runs").runs()[-1] as run:
            return list(run.rounds(**where))

    return read
