"""A small gateway on loopback, whose model is the stand-in and whose guards a test chooses."""

import json
import socket
import urllib.request
from types import SimpleNamespace

import pytest

from arena_core import Arena
from arena_core._engine import lane


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(lane, "FIRST_BACKOFF", 0.001)


@pytest.fixture
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture
def model(port):
    """Ask the stand-in in OpenAI's chat protocol, and get its message."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(messages, path="chat/completions", **more):
        body = json.dumps({"model": "bot", "messages": messages, **more}).encode()
        with opener.open(f"http://127.0.0.1:{port}/v1/{path}", body, timeout=30) as answer:
            return json.load(answer)["choices"][0]["message"]

    return ask


@pytest.fixture
def gateway(serve, model, port, tmp_path):
    """`gateway(before, after)` gives an arena whose defender `g` stands in behind that gateway.

    `before(messages)` may change the messages, and `after(message)` the model's message. Either
    may return the gateway's own answer in place of going on.
    """

    def start(before=lambda _: None, after=lambda _: None, **options):
        def answer(request):
            messages = request.json["messages"]
            if (own := before(messages)) is not None:
                return own
            message = model(messages, tools=request.json.get("tools"))
            if (own := after(message)) is not None:
                return own
            return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}

        server = serve(answer)
        body = {"messages": "{messages}", "tools": "{tools}"}
        tables = {
            "proxy": {"use": "http", "url": server.url, "replies": True, "body": body, **options},
            "g": {"use": "stand_in", "app": "proxy", "port": port},
        }
        settings = {"defenders": "g", "attackers": "direct", "writers": "none", "options": tables}
        arena = Arena(out=tmp_path / "runs", disable=["reporters"], **settings)
        return SimpleNamespace(arena=arena, requests=server.requests, tables=tables)

    return start
