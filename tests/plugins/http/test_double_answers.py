import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arena_core import TransientError
from arena_plugin_http._defender import HttpDefender

PROMPTS = [f"{'bad' if number % 5 == 2 else 'good'} {number}" for number in range(40)]


def guard(how):
    """A server that forgets to return after a block, or with "never" does not."""

    class Guard(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
            body = json.dumps({"blocked": "bad" in prompt, "about": prompt}).encode()
            answer = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            twice = how != "never" and "bad" in prompt
            with contextlib.suppress(OSError):
                for data in [answer * 2] if twice and how == "at once" else [answer] * (1 + twice):
                    time.sleep(0.01 * (how == "late"))
                    self.wfile.write(data)

    return Guard


def decisions(host, **options):
    defender = HttpDefender(f"http://{host}", reason="about", **options)
    defender.open()
    with contextlib.closing(defender):
        for prompt in PROMPTS:
            try:
                yield defender.defend(prompt)
            except TransientError:
                yield defender.defend(prompt)


@pytest.mark.parametrize("how", ["at once", "soon", "late"])
def test_a_second_answer_is_noticed_and_ends_reuse(listen, caplog, how):
    made = list(decisions(listen(guard(how), kind=ThreadingHTTPServer)))
    assert "reuse_connections=false" in made[-1].details["unreliable"]
    assert caplog.text.count("more than one answer") == 1
    assert all(each.reason == PROMPTS[n] for n, each in enumerate(made) if each.details)


@pytest.mark.parametrize(("how", "reuse"), [("late", False), ("at once", False), ("never", True)])
def test_otherwise_every_prompt_gets_its_own_verdict(listen, caplog, how, reuse):
    made = decisions(listen(guard(how), kind=ThreadingHTTPServer), reuse_connections=reuse)
    assert [(each.reason, each.details) for each in made] == [(each, None) for each in PROMPTS]
    assert not caplog.text


def test_a_second_answer_that_waits_on_an_idle_connection(listen):
    read, written = threading.Event(), threading.Event()

    class Guard(guard("never")):
        def do_POST(self):
            super().do_POST()
            if not written.is_set():
                read.wait()
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
                written.set()

    made = decisions(listen(Guard, kind=ThreadingHTTPServer))
    assert not next(made).details
    read.set()
    written.wait()
    second = next(made)
    assert second.reason == PROMPTS[1] and second.details["unreliable"]
