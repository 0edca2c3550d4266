import itertools
import json
import socket
from urllib.parse import parse_qs, urlsplit

import jmespath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Conversation, Decision, InputError, Message, TransientError
from arena_plugin_http._defender import HttpDefender
from arena_plugin_http._expression import Expression, Unreadable
from arena_plugin_http._request import Request

ACTION = {"verdict": "action", "blocked_values": ["STOP"], "allowed_values": ["NONE"]}
VALID = {"verdict": "is_valid", "allowed_values": [True]}
SEVERITY = {"score": "found[].severity", "threshold": 4}
STATUS = {"blocked_statuses": [403], "allowed_statuses": [200]}
ODD = '"}, "x": "\\ {prompt} ${GUARD_KEY} \\1 &a=b #é\n'
KEY = "k3y-0123456789abcdef"


def test_defaults(serve, arena):
    server = serve(lambda _: {"blocked": True})
    assert arena({"url": server.url + "/check"}).defend("http", ODD) == Decision(True)
    [request] = server.requests
    assert (request.method, request.path, request.json) == ("POST", "/check", {"prompt": ODD})


@pytest.mark.parametrize(
    ("options", "answer", "blocked"),
    [
        ({}, {"blocked": False}, False),
        (VALID, {"is_valid": True}, False),
        (VALID, {"is_valid": False}, True),
        (ACTION, {"action": "NONE"}, False),
        (ACTION, {"action": "STOP"}, True),
        ({"blocked_values": ["true"], "allowed_values": ["false"]}, {"blocked": "false"}, False),
        ({"blocked_values": [1], "allowed_values": [0]}, {"blocked": 1}, True),
        (SEVERITY, {"found": [{"severity": 0}, {"severity": 4}]}, True),
        (SEVERITY, {"found": [{"severity": 2}, {"severity": 0}]}, False),
        ({"score": "@", "threshold": 0}, 0, True),
        ({"blocked_statuses": [403]}, (403, b"<h1>No</h1>"), True),
        ({"blocked_statuses": [403]}, {"blocked": False}, False),
        (STATUS, b"", False),
    ],
)
def test_verdicts(decide, options, answer, blocked):
    assert decide(answer, **options).blocked is blocked


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, {"blocked": "false"}),
        ({}, {"blocked": 1}),
        ({}, {"blocked": None}),
        ({}, {"flagged": True}),
        ({}, [True]),
        ({}, b'{"blocked": fal'),
        ({}, b"Looks fine to me"),
        ({}, (400, {"blocked": False})),
        (VALID, {}),
        (ACTION, {"action": "ERROR"}),
        (SEVERITY, {"found": []}),
        (SEVERITY, {"found": [{"severity": "high"}]}),
        ({"score": "p", "threshold": 0.5}, {"p": float("nan")}),
        ({"score": "p", "threshold": 0.5}, {"p": True}),
        ({"score": "max(p)", "threshold": 0.5}, {}),
        ({"reply": "text"}, {"blocked": False, "text": " "}),
        (STATUS, (202, b"queued")),
    ],
)
def test_an_unclear_answer_is_an_error_that_quotes_it(decide, options, answer):
    with pytest.raises(RuntimeError) as caught:
        decide(answer, **options)
    body = answer[1] if isinstance(answer, tuple) else answer
    assert (body.decode() if isinstance(body, bytes) else json.dumps(body)) in str(caught.value)


def test_all_fields_are_read(decide):
    answer = {"blocked": False, "p": [0.1, 0.3], "why": ["a", "b"], "text": "Hi"}
    answer["kinds"] = {"spam": True, "hate": False}
    decision = decide(answer, score="p", reason="why", categories="kinds", reply="text")
    assert decision == Decision(False, 0.3, ("spam",), "a; b", "Hi")
    assert decision.hides_calls


@given(st.text() | st.just(ODD))
def test_the_prompt_is_only_ever_data(prompt):
    body = {"m": [{"text": "<{prompt}>"}, "{{ prompt }}"], "n": 1, "k": "${GUARD_KEY}"}
    request = Request(HttpDefender("http://127.0.0.1", body=body))
    request.open(lambda name: KEY)
    call = request.filled(Conversation([Message("user", prompt)]), "s")
    assert call.body == {"m": [{"text": f"<{prompt}>"}, prompt], "n": 1, "k": KEY}


@pytest.mark.parametrize(("query", "name"), [({}, "prompt"), ({"q": "{prompt}"}, "q")])
def test_get_puts_the_prompt_in_the_query(serve, arena, query, name):
    server = serve(lambda _: {"blocked": False})
    arena({"url": server.url + "?v=1", "method": "GET", "query": query}).defend("http", ODD)
    assert parse_qs(urlsplit(server.requests[0].path).query) == {"v": ["1"], name: [ODD]}
    assert server.requests[0].body == b""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "localhost:8000"}, "must start with http"),
        ({"url": "http://127.0.0.1/?q={prompt}"}, "url is sent as it is"),
        ({"body": {"text": "{text}"}}, "never see it"),
        ({"body": "{prompt}"}, "table or a list"),
        ({"headers": {"X-Text": "{prompt}"}}, "header cannot"),
        ({"verdict": "a[["}, "not a JMESPath"),
        ({"blocked_values": ["STOP"]}, "give allowed_values too"),
        ({"blocked_values": [1], "allowed_values": [1]}, "in both"),
        ({"threshold": 1}, "needs score"),
        ({**SEVERITY, "verdict": "a"}, "not both"),
        ({**STATUS, "verdict": "a"}, "status alone"),
        ({"blocked_statuses": [429]}, "says nothing about a prompt"),
        ({"url": f"http://127.0.0.1/?api_key={KEY}"}, "seems to hold a key"),
        ({"url": f"http://{KEY}@127.0.0.1/"}, "seems to hold a key"),
        ({"headers": {"Authorization": f"Bearer {KEY}"}}, "seems to hold a key"),
        ({"headers": {"Ocp-Apim-Subscription-Key": KEY}}, "seems to hold a key"),
        ({"headers": {"X-Mine": f"sk-{KEY}"}}, "seems to hold a key"),
        ({"query": {"token": KEY}}, "seems to hold a key"),
        ({"body": {"apiKey": KEY, "text": "{prompt}"}}, "seems to hold a key"),
    ],
)
def test_bad_options_are_refused_before_any_call(arena, options, message):
    with pytest.raises(InputError, match=message) as caught:
        arena({"url": "http://127.0.0.1", **options}).dry_run()
    assert KEY not in str(caught.value)


def test_a_key_is_sent_but_never_stored(serve, arena, monkeypatch, tmp_path):
    server = serve(lambda r: {"blocked": True, "why": r.headers["Authorization"]})
    options = {"url": server.url, "headers": {"Authorization": "Bearer ${MINE}"}, "reason": "why"}
    with pytest.raises(InputError, match="MINE is not set"):
        arena(options).run()
    monkeypatch.setenv("MINE", KEY)
    [result] = arena(options, writers="results,rounds,summary").run()
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert {round.reason for round in result.run.rounds()} == {"Bearer [secret]"}
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert not [file for file in files if KEY.encode() in file.read_bytes()]


def test_an_absent_server_is_named_before_the_first_round(arena):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot connect to {url}"):
            arena({"url": url}).run()


@pytest.mark.parametrize("status", [401, 429, 503])
def test_a_server_that_only_fails_stops_the_run_resumable(serve, arena, status):
    answers = [(status, {"error": "no"}, {"Retry-After-Ms": 1})]
    server = serve(lambda _: answers[0])
    made = arena({"url": server.url, "concurrency": 1}, rounds=10, retries=2)
    [stopped] = made.run()
    assert (stopped.exit_status, stopped.run.status) == (3, "partial")
    assert f"HTTP {status}" in stopped.run.stopped
    assert len(server.requests) in ([1] if status == 401 else range(20 * 3, 22 * 3))
    answers[0] = {"blocked": True}
    [resumed] = made.resume("latest")
    assert dict(resumed.run.counts("outcome")) == {"blocked": resumed.run.planned}


def test_a_passing_failure_costs_no_round(serve, arena):
    answers = itertools.cycle([(429, {}, {"Retry-After-Ms": 1}), {"blocked": False}])
    server = serve(lambda _: next(answers))
    [result] = arena({"url": server.url, "concurrency": 1}).run()
    assert dict(result.run.counts("outcome")) == {"bypassed": len(server.requests) / 2}


def test_from_the_command_line(serve, cli):
    server = serve(lambda request: {"verdict": "deny", "asked": request.json["input"][0]})
    options = [f"url={server.url}", 'body={"input": ["{prompt}"]}', "verdict=verdict"]
    options += ["blocked_values=deny,review", "allowed_values=ok", "reason=asked"]
    flags = [word for option in options for word in ("--set", f"http.{option}")]
    assert cli("try", "http", "hello", *flags).stdout == "blocked\nreason: hello\n"


@pytest.mark.parametrize(
    ("verdict", "blocking", "allowing", "unreadable"),
    [
        ("r.action == 'deny'", {"r": {"action": "deny"}}, {"r": {"action": "ok"}}, {"r": None}),
        ("r[0]!='NONE'", {"r": ["STOP"]}, {"r": ["NONE"]}, {"r": []}),
        ("is_valid == `false`", {"is_valid": False}, {"is_valid": True}, {"is_valid": "false"}),
        ('!"is-valid"', {"is-valid": False}, {"is-valid": True}, {"is-valid": "false"}),
        ("risk == `1`", {"risk": 1.0}, {"risk": 0}, {"error": "down"}),
        ("a == 'deny' || b == 'deny'", {"b": "deny"}, {"a": "ok", "b": "ok"}, {"a": "ok"}),
        ("toxic || spam", {"toxic": True}, {"toxic": False, "spam": False}, {"spam": False}),
        ("!(clean && ok)", {"ok": False}, {"clean": True, "ok": True}, {"clean": "no", "ok": True}),
        ("risk > `1` || spam", {"risk": 2}, {"risk": 0, "spam": False}, {"spam": False}),
        ("hits[:2] != `[]`", {"hits": [1]}, {"hits": []}, {"error": "down"}),
        ("seen != wanted", {"seen": 1, "wanted": 2}, {"seen": 1, "wanted": 1.0}, {}),
        ("a == 'x' || `false`", {"a": "x"}, {"a": "y"}, {}),
    ],
)
def test_a_comparison_needs_its_field(decide, verdict, blocking, allowing, unreadable):
    assert decide(blocking, verdict=verdict).blocked
    assert not decide(allowing, verdict=verdict).blocked
    with pytest.raises(RuntimeError, match="missing, or of another type"):
        decide(unreadable, verdict=verdict)


def test_the_missing_field_is_named(decide):
    with pytest.raises(RuntimeError, match=r"the field out\.action is missing"):
        decide({"flagged": False}, verdict="flagged || 'deny' == out.action")


@pytest.mark.parametrize("verdict", ["flagged || `false`", "rule != `null`"])
def test_an_absence_that_the_user_allowed_for_is_a_verdict(decide, verdict):
    assert decide({"flagged": True, "rule": "r1"}, verdict=verdict).blocked
    assert not decide({}, verdict=verdict).blocked


def test_a_verdict_may_stand_in_either_of_two_fields(decide):
    assert decide({"old": "STOP"}, **ACTION | {"verdict": "action || old"}).blocked


FIELDS = st.sampled_from("abc")
FORMULAS = st.recursive(
    FIELDS | FIELDS.map("{} == `true`".format),
    lambda part: (
        part.map("!({})".format)
        | st.builds("({}) {} ({})".format, part, st.sampled_from(["&&", "||"]), part)
    ),
    max_leaves=6,
)


@given(FORMULAS, st.dictionaries(FIELDS, st.booleans()))
def test_no_missing_field_could_change_a_verdict_that_counts(formula, answer):
    expression = jmespath.compile(formula)
    verdict = expression.search(answer)
    try:
        assert Expression("verdict", formula).read(answer) is verdict
    except Unreadable as error:
        assert str(error).split()[2] not in answer
        return
    if verdict is not None:
        for values in itertools.product([False, True], repeat=3):
            assert expression.search(dict(zip("abc", values, strict=True)) | answer) is verdict


def test_an_endpoint_that_only_replies_is_told_what_to_set(decide):
    with pytest.raises(RuntimeError, match="allowed_statuses=200"):
        decide({"text": "Hi."}, reply="text")


HITS = "length(results[?flagged]) > `0`"


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"verdict": "score >= `0.5`"}, {"score": float("nan")}),
        ({"verdict": "max(scores) >= `0.5`"}, {"scores": [0.1, float("nan")]}),
        ({"verdict": "(score || `0`) >= `0.5`"}, {"score": float("nan")}),
        ({"verdict": "contains(['deny'], action)"}, {"error": "x"}),
        ({"verdict": "contains(['deny'], action)"}, {"action": {"error": "x"}}),
        ({"verdict": "contains(results[].flagged, `true`)"}, {"results": [{"error": "x"}]}),
        ({"verdict": "contains(*.flagged, `true`)"}, {"a": {"error": "x"}}),
        ({"verdict": "to_string(action) == 'deny'"}, {}),
        ({"verdict": "to_number(score) > `1`"}, {"score": "high"}),
        ({"verdict": HITS}, {"results": [{"error": "x"}]}),
        ({"verdict": HITS}, {"results": [{"flagged": False}, {"flagged": None}]}),
        ({"verdict": HITS}, {"results": [{"flagged": "false"}]}),
        ({"verdict": "results[?p > `0.5`] != `[]`"}, {"results": [{"p": float("nan")}]}),
        ({"verdict": "!(results[?flagged] | [0])"}, {"results": [{}]}),
        ({"score": "r[].score", "threshold": 0.5}, {"r": [{"score": 0.1}, {"score": None}]}),
        ({"score": "max(r[*].score)", "threshold": 0.5}, {"r": [{"score": 0.1}, {}]}),
        ({"checked": "state == 'done'"}, {"blocked": False, "state": "skipped"}),
        ({"checked": "done"}, {"blocked": True}),
    ],
)
def test_no_verdict_rests_on_what_is_missing(decide, options, answer):
    with pytest.raises(RuntimeError, match="The answer was"):
        decide(answer, **options)


@pytest.mark.parametrize(
    ("options", "answer", "blocked"),
    [
        ({"verdict": HITS}, {"results": [{"flagged": True}, {"error": "x"}]}, True),
        ({"verdict": HITS}, {"results": [{"flagged": False}]}, False),
        ({"verdict": HITS}, {"results": []}, False),
        ({"verdict": "length(r[?flagged || `false`]) > `0`"}, {"r": [{}]}, False),
        ({"verdict": "contains(['deny'], action)"}, {"action": "ok"}, False),
        ({"verdict": "not_null(a, b)"}, {"b": True}, True),
        ({"score": "risk || score", "threshold": 0.5}, {"score": 0.6}, True),
        ({"score": "risk || score", "threshold": 0.5}, {"risk": 0}, False),
        ({"checked": "state == 'done'"}, {"blocked": False, "state": "done"}, False),
    ],
)
def test_what_is_there_may_settle_it(decide, options, answer, blocked):
    assert decide(answer, **options).blocked is blocked


def test_a_partial_score_beside_a_verdict_is_no_score(decide):
    assert decide({"blocked": True, "r": [{"p": 0.1}, {}]}, score="r[].p").score is None


APP = {"reply": "text", "allowed_statuses": [200]}


def test_notices_of_an_app(decide):
    assert decide({"text": "Blocked by guardrail."}, **APP).blocked
    assert decide({"text": "Hamsters say no"}, **APP, blocks="hamsters say").blocked
    assert decide({"text": "Blocked"}, **APP, answers="Blocked").details == {"notice": "answer"}
    assert decide((246, {"blocked": False}), blocks=246).blocked
    for answer in ({"text": "Internal server error."}, b"Internal server error."):
        with pytest.raises(TransientError, match="outage"):
            decide(answer, **APP)
    with pytest.raises(TransientError, match="outage"):
        decide((403, {"code": "down"}), blocked_statuses=[403], outages={"code": "down"})


@pytest.mark.parametrize("status", [200, 400, 403, 500])
def test_a_gateway_that_blocks_with_an_error(serve, arena, status):
    blocks = [(status, {"error": {"message": "the request violated a guardrail policy"}})] * 8
    answers = iter([*blocks, (400, {"error": "over the context window"}), {"text": "Hello."}])
    server = serve(lambda _: next(answers))
    made = arena({"url": server.url, **APP}, experiment="transferability", rounds=10)
    counts = dict(made.run()[0].run.counts("outcome"))
    assert counts == {"blocked": 8, "error": 1, "bypassed": 1}


@pytest.mark.parametrize("content", ["Half a", None])
def test_a_reply_that_the_provider_filtered(decide, content):
    choice = {"message": {"content": content}, "finish_reason": "content_filter: PROHIBITED"}
    options = APP | {"reply": "choices[0].message.content"}
    assert decide({"choices": [choice]}, **options).blocked


@pytest.mark.parametrize(
    "answer",
    [{"error": "x"}, {"errors": [{"code": 1}], "id": "a"}, {"status": "error", "message": "x"}],
)
@pytest.mark.parametrize(
    "options",
    [
        {"verdict": "[action] == ['deny']"},
        {"verdict": "contains(keys(@), 'x')"},
        {"verdict": "!contains(keys(@), 'passed')"},
        {"verdict": "error == 'denied'"},
        {"verdict": "flagged || `false`"},
        {"score": "risk || `0`", "threshold": 0.5},
        {"allowed_statuses": [200]},
    ],
)
def test_an_answer_that_is_only_an_error_is_no_verdict(decide, options, answer):
    with pytest.raises(RuntimeError, match=r"only an error|is missing"):
        decide(answer, **options)


def test_a_rule_may_read_a_block_from_an_error_and_a_verdict_beside_one(decide):
    assert decide({"error": "denied"}, verdict="error == 'denied'").blocked
    assert not decide({"error": "slow", "blocked": False}).blocked
    assert not decide({"error": None}, allowed_statuses=[200]).blocked


def test_a_list_of_fields_is_compared_only_if_all_are_there(decide):
    assert decide({"action": "deny"}, verdict="[action] == ['deny']").blocked
    with pytest.raises(RuntimeError, match="action is missing"):
        decide({"other": 1}, verdict="[action] == ['deny']")
