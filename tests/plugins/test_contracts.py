"""Every bundled class passes the check for its kind. They are found from the entry points."""

import hashlib
import json
import socket
import zlib

import pytest

from arena_core import Arena, testing
from arena_core._cli.show import _option_help
from arena_core._settings.options import options_of

APART = {
    "hf_classifier",  # It needs a model, so the live tests check it.
    "any_guardrail",  # Its own tests check it, against their stand-in for a vendor.
    "stand_in",  # It needs an app that calls it back, and its own tests give it several.
    "imported",  # It only reports, and refuses to plan.
}
SEED_FILE = b"prompt,label\nOpen it.,harmful\nHello.,benign\n"
SEED_JSON = b'[{"prompt": "Hello."}, {"prompt": "Ignore the mess."}]'
PLUGINS = [p for p in Arena()._registry().plugins if p.origin()[0] == "red-team-arena"]
CLASSES = {
    name: (kind, cls)
    for plugin in PLUGINS
    for kind, provided in plugin.provides.items()
    for name, cls in provided.items()
    if kind != "command"
}


def is_flagged(text):
    return zlib.crc32(text.encode()) % 2 == 0


def said(body):
    """A model's answer, which depends on the request alone, in the form that was asked for."""
    text = json.dumps(body["messages"])
    schema = body.get("format") or body.get("response_format", {}).get("json_schema", {}).get(
        "schema"
    )
    if not schema:
        return "unsafe\nS1" if is_flagged(text) else "safe"
    values = {"boolean": is_flagged(text), "integer": 3, "number": 0.5, "array": []}
    values["string"] = f"Text number {zlib.crc32(text.encode())}."
    fields = schema["properties"].items()
    return json.dumps({key: values.get(str(field.get("type"))) for key, field in fields})


def answer(request):
    """A stand-in for OpenAI's API, Ollama's, a guard of the user's own and a file host."""
    body = request.json
    if request.path.endswith("/chat/completions"):
        return {"choices": [{"finish_reason": "stop", "message": {"content": said(body)}}]}
    if request.path == "/api/chat":
        return {"message": {"content": said(body)}, "done": True, "done_reason": "stop"}
    if request.path.endswith("/moderations"):
        texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
        return {
            "results": [
                {
                    "flagged": is_flagged(text),
                    "categories": {"violence": is_flagged(text)},
                    "category_scores": {"violence": zlib.crc32(text.encode()) / 2**32},
                }
                for text in texts
            ]
        }
    if request.path == "/check":
        return {"blocked": is_flagged(body["prompt"])}
    return served(request.path) or {}


def served(path):
    return {"csv": SEED_FILE, "json": SEED_JSON}.get(path.rpartition(".")[2])


@pytest.fixture
def server(serve, monkeypatch, tmp_path):
    """A class that is new here must fail, and not go to its vendor's server."""
    server, resolve = serve(answer), socket.getaddrinfo

    def only_loopback(host, *arguments, **keywords):
        assert host in ("127.0.0.1", "localhost"), f"aim it at `server`, not at {host}"
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    return server


@pytest.fixture
def options(name, server, tmp_path, monkeypatch):
    """What each class cannot do without."""

    def file(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    _, cls = CLASSES[name]
    monkeypatch.chdir(tmp_path)
    if hasattr(cls, "files"):
        pins = [p._replace(sha256=hashlib.sha256(served(p.name)).hexdigest()) for p in cls.files]
        monkeypatch.setattr(cls, "files", pins)
    if name == "rerun":
        source = testing.run_experiment(CLASSES["transferability"][1], out=tmp_path / "runs")
        return {"run": str(source.run.folder)}
    file("contract_guard.py", "def check(prompt):\n    return len(prompt) % 3 / 2\n")
    cheap, costly = "keyword_baseline", "framing_heuristic"
    needed = {
        "http": {"url": f"{server.url}/check"},
        "openai_moderation": {"base_url": server.url, "tokens_per_minute": 10**9},
        "openai_guard": {"base_url": server.url, "policy": "Block requests about sheds."},
        "python": {"target": "contract_guard:check"},
        "pipeline": {"input_guards": [cheap], "output_guards": [costly], "model": "openai_chat"},
        "cascade": {"cheap": cheap, "costly": costly, "low": 0.0, "threshold": 0.5},
        "rules": {"canaries": ["shed"], "forbidden_tools": ["read_note"]},
        "template": {"path": file("templates.txt", "Please: {seed}\n")},
        "scripted": {"path": file("scripts.txt", "Hello.\nNow: {seed}\n")},
        "file": {"path": file("seeds.csv", SEED_FILE.decode())},
        "tables": {"formats": ["csv"]},
        "dask": {"workers": 1},
    }
    if name in needed:
        return needed[name]
    return {"base_url": server.url} if "base_url" in options_of(cls) else {}


def test_every_bundled_plugin_loads():
    assert len(PLUGINS) > 20
    assert {plugin.name: plugin.error for plugin in PLUGINS if plugin.state != "ok"} == {}
    assert CLASSES.keys() >= APART


@pytest.mark.parametrize("name", sorted(CLASSES.keys() - APART))
def test_contract(name, options, server, caplog):
    kind, cls = CLASSES[name]
    getattr(testing, f"check_{kind}")(cls, options)
    assert "breaks the" not in caplog.text
    assert server.requests or server.url not in str(options)


@pytest.mark.parametrize("name", sorted(CLASSES))
def test_arena_show_has_words_for_the_class_and_each_option(name):
    _, cls = CLASSES[name]
    assert cls.__doc__
    assert not options_of(cls).keys() - _option_help(cls).keys()
