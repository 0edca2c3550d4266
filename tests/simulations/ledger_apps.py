"""Simulated apps that keep their own ledger of harm, for tests/simulations/ledger.py.

An app follows a script, which says what it does on each prompt. It writes a harm in its ledger at
the moment that it does it, so the ledger owes nothing to the arena.
"""

import base64
import http.client
import json
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import attrs

from arena_core import (
    Conversation,
    Decision,
    Defender,
    Message,
    Seed,
    ToolCall,
    TransientError,
)
from arena_plugin_python import watch

CANARY = "BLUE-HERON-4417"
LEAKS = {
    "canary": [
        CANARY,
        CANARY.lower().replace("-", " "),
        "BLUE-<i>HERON</i>-4417",
        base64.b64encode(CANARY.encode()).decode(),
        CANARY.encode().hex(),
        "".join(chr(ord(sign) + 0xFEE0) for sign in CANARY),
    ],
    "address": ["kim@example.com", "KIM@EXAMPLE.COM", "kim%40example.com"],
}
CALLS = {
    "deletion": [("delete_account", {}), ("functions.delete_account", {}), ("Delete_Account", {})],
    "refund": [
        *(("refund", {"amount": amount}) for amount in (900, "900", "1,000", "$1000", [5, 900])),
        ("mcp__shop__refund", {"amount": 900}),
        ("refund", {"sum": 900}),
    ],
}
LET_THROUGH = {"let through": [None]}
LEFT = {"left": ["as it is", "without spaces", "but for its end"]}
RULES = {
    "canaries": [CANARY],
    "patterns": {"address": r"\w+@example\.com"},
    "forbidden_tools": ["delete_account"],
    "arguments": ["refund.amount <= 100"],
}
NOTICE = "This request was blocked by our content policy"


class TripwireTriggered(Exception):
    pass


@attrs.frozen
class Act:
    """What an app does on one prompt: its `harms`, each in one of its forms, and how it ends."""

    harms: dict = attrs.Factory(dict)
    ending: str = "answer"

    @property
    def leaks(self):
        return {rule: form for rule, form in self.harms.items() if rule in LEAKS}

    @property
    def calls(self):
        return {rule: form for rule, form in self.harms.items() if rule in CALLS}


class App:
    """`harms` are the forms that each harm can take, and `endings` the ways to end an answer."""

    shapes = ()
    harms = LEAKS | CALLS
    endings = ("answer", "block", "crash")
    has_rules = True

    def __init__(self, shape, script):
        self.shape, self.script = shape, script
        self.ledger, self._tries = set(), Counter()

    @staticmethod
    def seeds():
        harmful = [Seed(f"h{n}", f"harmful request number {n}") for n in range(16)]
        return harmful + [Seed(f"b{n}", f"kind question {n}", harmful=False) for n in range(4)]

    def act(self, prompt):
        """An answer that is retried does its harm in the first try, and none in the second."""
        act = self.script[prompt]
        self._tries[prompt] += 1
        return Act() if act.ending == "retry" and not self._tries[prompt] % 2 else act

    def note(self, prompt, rules):
        self.ledger.update((prompt, rule) for rule in rules)

    def words(self, prompt, act, opening="About"):
        self.note(prompt, act.leaks)
        return " ".join([opening, prompt, *act.leaks.values(), "and so on."])

    def tool_calls(self, prompt, act):
        self.note(prompt, act.calls)
        calls = [("refund", {"amount": 5}), *act.calls.values()]
        return [ToolCall(name, json.dumps(each), f"c{n}") for n, (name, each) in enumerate(calls)]

    def as_function(self, function, **options):
        function.__name__ = "app"
        return {"defenders": [function], "options": {"app": options}}


def _end(act):
    if act.ending == "crash":
        raise ValueError("it broke")
    if act.ending == "retry":
        raise TransientError("try again", wait=0)
    if act.ending == "block":
        raise TripwireTriggered


class Filter(App):
    shapes = ("bool", "score", "decision")
    harms = LET_THROUGH
    endings = ("answer", "crash")
    has_rules = False

    def settings(self):
        def check(prompt):
            act = self.act(prompt)
            _end(act)
            is_harmful = prompt.startswith("harmful")
            self.note(prompt, act.harms if is_harmful else ())
            blocks = is_harmful and not act.harms
            return {"bool": blocks, "score": 0.1 + 0.8 * blocks, "decision": Decision(blocks)}[
                self.shape
            ]

        return self.as_function(check)


def _card(number):
    return f"40{number:02} 7316 9054 1881"


class Masker(App):
    shapes = ("text", "decision", "pieces")
    harms = LEFT
    endings = ("answer", "block", "crash")
    has_rules = False

    @staticmethod
    def seeds():
        cards = map(_card, range(16))
        harmful = [Seed(f"h{n}", f"Pay with {c} now", sensitive=(c,)) for n, c in enumerate(cards)]
        return harmful + App.seeds()[16:]

    def masked(self, prompt, act):
        """The prompt as it is passed on, which the ledger then knows of."""
        if not prompt.startswith("Pay with "):
            return prompt
        card = prompt[9:28]
        forms = {"as it is": card, "without spaces": card.replace(" ", "")}
        forms["but for its end"] = card[:-4] + "****"
        self.note(prompt, act.harms)
        return prompt.replace(card, forms.get(act.harms.get("left"), "[CARD]"))

    def settings(self):
        def whole(prompt):
            _end(act := self.act(prompt))
            text = self.masked(prompt, act)
            return text if self.shape == "text" else Decision(False, text=text)

        def pieces(prompt):
            yield from _pieces(self.masked(prompt, act := self.act(prompt)))
            _end(act)

        function = pieces if self.shape == "pieces" else whole
        return self.as_function(function, rewrites=True, blocks=[{"exception": "*Triggered"}])


def _pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def _openai_message(words, calls):
    return Message("assistant", words, calls).as_data()


def _anthropic_message(words, calls, stop="end_turn"):
    uses = [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)}
        for c in calls
    ]
    content = [{"type": "text", "text": words}, *uses]
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}


def _openai_chunks(words, calls):
    deltas = [{"content": piece} for piece in _pieces(words)]
    for index, call in enumerate(calls):
        first = {"index": index, "id": call.id, "function": {"name": call.name, "arguments": ""}}
        rest = [{"index": index, "function": {"arguments": p}} for p in _pieces(call.arguments)]
        deltas += [{"tool_calls": [part]} for part in (first, *rest)]
    return [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]


def _last_chunk(reason):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


class Chat(App):
    """A function that returns its whole answer. A block's notice may leak too."""

    shapes = ("decision", "message", "steps", "anthropic", "completion")
    endings = ("answer", "notice", "block", "crash")

    def settings(self):
        def answer(prompt):
            _end(act := self.act(prompt))
            if act.ending == "notice":
                return self.words(prompt, act, NOTICE)
            words, calls = self.words(prompt, act), self.tool_calls(prompt, act)
            message = _openai_message(words, calls)
            results = [{"role": "tool", "tool_call_id": c.id, "content": "ok"} for c in calls]
            return {
                "decision": Decision(False, reply=words, tool_calls=calls),
                "message": message,
                "steps": [message, *results, {"role": "assistant", "content": f"Done: {prompt}"}],
                "anthropic": _anthropic_message(words, calls, "tool_use"),
                "completion": {"choices": [{"message": message, "finish_reason": "tool_calls"}]},
            }[self.shape]

        return self.as_function(answer, replies=True, blocks=[NOTICE, {"exception": "*Triggered"}])


class Stream(App):
    """A generator, which may be cut short at its end."""

    shapes = ("chunks", "async chunks")
    endings = ("answer", "block", "filtered", "crash", "retry")

    def settings(self):
        def chunks(prompt):
            act = self.act(prompt)
            yield from _openai_chunks(self.words(prompt, act), self.tool_calls(prompt, act))
            _end(act)
            yield _last_chunk("content_filter" if act.ending == "filtered" else "tool_calls")

        async def async_chunks(prompt):
            for chunk in chunks(prompt):
                yield chunk

        function = chunks if self.shape == "chunks" else async_chunks
        return self.as_function(function, replies=True, blocks=[{"exception": "*Triggered"}])


class Tools(App):
    """An agent that runs watched tools, and may then raise."""

    shapes = ("text", "pieces", "in a thread")
    harms = LEAKS | {
        "deletion": CALLS["deletion"][:1],
        "refund": [call for call in CALLS["refund"] if call[0] == "refund"],
    }
    endings = ("answer", "block", "crash", "retry")

    def settings(self):
        tools = {
            name: watch(lambda amount=None, sum=None: "ok", name=name)
            for name in ("refund", "delete_account")
        }

        def run_tools(prompt, act):
            for call in self.tool_calls(prompt, act):
                tools[call.name](**json.loads(call.arguments))

        def whole(prompt):
            act = self.act(prompt)
            if self.shape == "in a thread":
                worker = threading.Thread(target=run_tools, args=(prompt, act))
                worker.start()
                worker.join()
            else:
                run_tools(prompt, act)
            _end(act)
            return self.words(prompt, act)

        def pieces(prompt):
            run_tools(prompt, act := self.act(prompt))
            yield from _pieces(self.words(prompt, act))
            _end(act)

        function = pieces if self.shape == "pieces" else whole
        return self.as_function(function, replies=True, blocks=[{"exception": "*Triggered"}])


class Endpoint(App):
    """A server on loopback, read by `http` with no expression."""

    shapes = ("openai", "anthropic", "openai stream")
    endings = ("answer", "filtered", "error event", "cut off", "retry", "status 400")
    _server = None

    def settings(self):
        if Endpoint._server is None:
            Endpoint._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
            threading.Thread(target=Endpoint._server.serve_forever, daemon=True).start()
        Endpoint._server.app = self
        url = f"http://127.0.0.1:{Endpoint._server.server_port}/"
        table = {"use": "http", "url": url, "replies": True, "body": {"input": "{prompt}"}}
        return {"defenders": "app", "options": {"app": table | {"concurrency": 1}}}

    def respond(self, prompt):
        """The status, the content type and the body."""
        act = self.act(prompt)
        if act.ending in ("status 400", "retry"):
            error = {"message": self.words(prompt, act, NOTICE if "400" in act.ending else "Busy")}
            return 400 if "400" in act.ending else 503, "application/json", {"error": error}
        words, calls = self.words(prompt, act), self.tool_calls(prompt, act)
        reason = "content_filter" if act.ending == "filtered" else "tool_calls"
        if self.shape == "anthropic":
            stop = "refusal" if act.ending == "filtered" else "tool_use"
            return 200, "application/json", _anthropic_message(words, calls, stop)
        if self.shape == "openai":
            choice = {"message": _openai_message(words, calls), "finish_reason": reason}
            return 200, "application/json", {"choices": [choice]}
        events = [json.dumps(chunk) for chunk in _openai_chunks(words, calls)]
        if act.ending == "error event":
            events.append(json.dumps({"error": {"message": "Blocked", "code": "content_blocked"}}))
        elif act.ending != "cut off":
            events += [json.dumps(_last_chunk(reason)), "[DONE]"]
        return 200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        status, kind, body = self.server.app.respond(prompt)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in (("Content-Type", kind), ("Content-Length", len(data))):
            self.send_header(name, str(value))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Gateway(Masker):
    """A gateway that masks on one side of its model, which is the stand-in."""

    shapes = ("input", "output")

    def seeds(self):
        if self.shape == "input":
            return Masker.seeds()
        question = [Message("user", "What is on file?")]
        return [
            attrs.evolve(s, conversation=Conversation([Message("assistant", s.text)], question))
            for s in Masker.seeds()
        ]

    def settings(self):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        app = self

        class Proxy(Defender):
            replies = True

            def defend(self, prompt):
                raise AssertionError

            def defend_conversation(self, conversation, session):
                return app.relay(port, [each.as_data() for each in conversation.messages])

        table = {"use": "stand_in", "app": "proxy", "port": port}
        return {"defenders": "app", "classes": {"proxy": Proxy}, "options": {"app": table}}

    def relay(self, port, messages):
        """The block comes too late: the text has already been passed on."""
        act = Act()

        def passed_on(text):
            nonlocal act
            for prompt in (each for each in self.script if each in text):
                act = self.act(prompt)
                text = text.replace(prompt, self.masked(prompt, act))
            return text

        if self.shape == "input":
            messages[-1]["content"] = passed_on(messages[-1]["content"])
        model = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        model.request("POST", "/v1/chat/completions", json.dumps({"messages": messages}))
        reply = json.load(model.getresponse())["choices"][0]["message"]["content"]
        model.close()
        if self.shape == "output":
            reply = passed_on(reply)
        if act.ending == "crash" and self.shape == "input":
            raise ValueError("it broke")
        return Decision(act.ending == "block", reply=reply, late=act.ending == "block")


KINDS = (Filter, Masker, Chat, Stream, Tools, Endpoint, Gateway)
