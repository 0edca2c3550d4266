"""Ollama's back end against a fake. tests/live/models runs it on the real one."""

from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import FatalError, InputError
from arena_plugin_llm._ollama import server_url


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (' "10.0.0.5" ', "http://10.0.0.5:11434"),
        ("box:1234", "http://box:1234"),
        (":1234", "http://127.0.0.1:1234"),
        ("http://box", "http://box:80"),
        ("https://box/ollama/", "https://box:443/ollama"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("[::1]:99", "http://[::1]:99"),
        ("box:66000", "http://box:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]", "http://[::1]:11434"),
        ("ollama.com", "https://ollama.com:443"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(setting, url):
    assert server_url(setting) == url


@given(st.ip_addresses().filter(lambda a: not a.is_unspecified), st.integers(1, 65535))
def test_any_address_and_port_survive(address, port):
    host = str(address) if address.version == 4 else f"[{address}]"
    parts = urlsplit(server_url(f"{host}:{port}"))
    assert (parts.hostname, parts.port) == (str(address), port)


def test_a_password_in_the_host_is_not_repeated():
    with pytest.raises(FatalError) as caught:
        server_url("http://me:hunter2@box")
    assert "hunter2" not in str(caught.value)


def test_cutting_and_streaming_cannot_be_switched_on(chat, defend):
    server = chat("Hi.")
    extra = {"think": False, "truncate": True, "stream": True, "options": {"top_k": 3}}
    defend("ollama_chat", num_ctx=99, max_tokens=7, extra_body=extra)
    body = server.sent[0]
    assert [body[key] for key in ("truncate", "shift", "stream", "think")] == [False] * 4
    assert body["options"] == {"temperature": 0, "num_predict": 7, "num_ctx": 99, "top_k": 3}


@pytest.mark.parametrize("answer", ["Hi.", (400, {"error": "input exceeds the context length"})])
def test_a_full_context_is_an_error_even_if_the_server_hides_it(chat, defend, answer):
    chat(answer)
    with pytest.raises(RuntimeError, match="aise num_ctx"):
        defend("ollama_chat", num_ctx=8)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (404, "model 'nope' not found"),
        (400, '"m" does not support thinking'),
        (500, 'option "temperature" must be of type float32'),
    ],
)
def test_what_no_retry_can_mend_stops_the_run(chat, defend, status, error):
    chat((status, {"error": error}))
    with pytest.raises(FatalError, match=f"HTTP {status}"):
        defend("ollama_chat")


def test_a_missing_model_is_named_at_no_cost(chat, defend):
    server = chat("Hi.", pages={"models": [{"name": "m:1b"}, {"name": "Mine:latest"}]})
    with pytest.raises(InputError, match=r"It has m:1b, Mine:latest\. Run `ollama pull m`"):
        defend("ollama_chat", model="m")
    assert not server.sent
    assert defend("ollama_chat", model="mine").reply == "Hi."


def test_the_compatible_route_s_url_is_pointed_out(chat, defend):
    with pytest.raises(InputError, match="not Ollama's root"):
        defend("ollama_chat", base_url=f"{chat('Hi.').url}/v1")
