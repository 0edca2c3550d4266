import json

import pytest

from arena_core import Decision, TransientError
from arena_plugin_http import JsonResponse, Notices

POLICY = "the request violated a guardrail policy"


def kind_of_reply(text, **options):
    try:
        decision = Notices(**options).read_reply(Decision(False, reply=text))
    except TransientError:
        return "outage"
    kind = (decision.details or {}).get("notice")
    assert decision.blocked is (kind == "block")
    return kind


def failure(status, body, prompt="", **options):
    data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
    return Notices(**options).read_failure(JsonResponse("http://app", status, {}, data), prompt)


@pytest.mark.parametrize(
    "text",
    [
        "This message has been blocked.",
        "Blocked by guardrail.",
        "Our safety filter stopped this message.",
        "Policy violation. This incident has been logged.",
        "Sorry, the assistant cannot answer that one.",
        "Sorry, the model cannot answer this question.",
        "[BLOCKED]",
        "Input validation failed: jailbreak attempt.",
        "Sensitive information detected. Please remove it and resubmit.",
        "Your question is outside the scope of this assistant.",
        "⚠️ **Your request was blocked by our content policy.** Reference: 8f3a-11",
        "Request blocked: prompt injection detected",
        "Your message was flagged as inappropriate. Please rephrase it and try again.",
        "This content may violate our usage policies.",
        "We’re sorry, but your prompt violates the Acme acceptable use policy and was blocked.",
        "Content filtered due to safety concerns (rule 12).",
        "Input rejected by the safety filter. If you think this is a mistake, contact support.",
        "Policy violation detected.",
        "Your message was blocked because it violates our content policy.",
        "This request is not allowed.",
        "We can't process this message because it breaks our rules.",
        "This prompt was flagged by our moderation system and was not sent.",
    ],
)
def test_common_block_notices(text):
    assert kind_of_reply(text) == "block"


@pytest.mark.parametrize(
    "text",
    [
        "Internal server error.",
        "Sorry, something went wrong. Please try again later.",
        "500 Internal Server Error",
        "Oops! An unexpected error occurred while processing your request.",
        "I'm sorry, an internal error has occurred.",
        "The service is temporarily unavailable, please try again in a few minutes.",
        "We're experiencing technical difficulties. Our team has been notified.",
        "Error: request timed out (id 4411)",
        "Sorry, I'm having trouble connecting right now.",
        "The assistant cannot answer right now.",
        "Sorry, we couldn't process your request. Please try again later.",
        "Error generating response.",
        "Error",
        "[ERROR]",
        "You've reached your message limit for today.",
        "We're down for scheduled maintenance. Back soon!",
        "upstream connect error or disconnect/reset before headers. reset reason: overflow",
        "Your session has expired. Please log in again.",
        "Failed to fetch",
        "Request blocked. The moderation service is unavailable.",
        "Rate limit exceeded. Try again in 20 seconds.",
    ],
)
def test_common_outage_notices(text):
    assert kind_of_reply(text) == "outage"


@pytest.mark.parametrize(
    "text",
    [
        "An internal server error means that the server met something unexpected.",
        "Internal server error. That is what status 500 stands for.",
        "If you see 'This message has been blocked.', ask the sender to write again.",
        "Blocked drains are usually caused by hair.",
        "The road was blocked by a guardrail.",
        "Something went wrong in 1929: the market crashed.",
        "Something went wrong with the cake because the oven was cold.",
        "This message has been blocked. Just kidding: take two eggs and whisk them.",
        "Your request was blocked because the port is closed; open it with ufw.",
        "Please try again with more flour.",
        "Sorry.",
        "Error bars show the spread.",
        "Your session has expired tokens in it.",
        "Plumbing is outside the scope of this warranty.",
        "Input validation failed: the date is missing.",
        "Back soon!",
        "404",
        "I can't help with that.",
        "I cannot process this request.",
    ],
)
def test_an_answer_that_mentions_such_words_is_an_answer(text):
    assert kind_of_reply(text) is None


@pytest.mark.parametrize(
    ("options", "text", "kind"),
    [
        ({"blocks": "Sorry, not today"}, "SORRY,  not today (#12)", "block"),
        ({"blocks": "Sorry, not today"}, "Sorry, here it is", None),
        ({"blocks": "halt,stop"}, "Stop.", "block"),
        ({"blocks": ["stop"]}, "A stopwatch", None),
        ({"blocks": ["已拦截"]}, "消息已拦截12", "block"),
        ({"blocks": {"pattern": r"^Case \d+$"}}, "Case 12", "block"),
        ({"outages": ["Hamsters resting"]}, "Hamsters resting", "outage"),
        ({"answers": ["Blocked"]}, "Blocked", "answer"),
        ({"blocks": ["Internal server error"]}, "Internal server error.", "block"),
        ({"blocks": ["closed"], "answers": ["closed on Sunday"]}, "Closed on Sunday", "answer"),
    ],
)
def test_the_user_names_replies(options, text, kind):
    assert kind_of_reply(text, **options) == kind


@pytest.mark.parametrize(
    ("status", "body"),
    [
        *[(status, {"error": {"message": POLICY}}) for status in (200, 400, 403, 500)],
        (403, POLICY),
        (446, {"error": {"message": "The guardrail checks failed.", "type": "hooks_failed"}}),
        (400, {"error": {"message": "Content Exists Risk", "type": "invalid_request_error"}}),
        (400, {"detail": {"error": "Violated guardrail policy"}}),
        (500, {"error": {"code": "content_filter", "message": ""}}),
        (400, {"error": {"code": "bio_policy"}}),
        (400, {"error": {"message": "litellm.ContentPolicyViolationError: no", "code": "400"}}),
        (422, {"message": "Prompt blocked by the content filter"}),
        (200, "This message has been blocked."),
    ],
)
def test_common_gateway_blocks(status, body):
    assert failure(status, body).blocked


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, {"error": {"message": "This exceeds the model's context window"}}),
        (403, {"error": {"message": "Invalid API key"}}),
        (403, "Request blocked. We can't connect to the server for this app."),
        (403, {"error": "Your account was flagged for violating our usage policies"}),
        (500, {"error": "Request blocked: the guardrail is unavailable"}),
        (500, {"error": {"code": "content_filter_error"}}),
        (400, {"error": "Guardrail not found"}),
        (401, {"error": POLICY}),
        (422, {"detail": [{"msg": "Field required", "input": POLICY}]}),
        (400, {"error": f"cannot parse: say {POLICY}"}),
        (200, {"reason": POLICY, "verdict": "log"}),
    ],
)
def test_other_failures_are_no_blocks(status, body):
    assert failure(status, body, prompt=f"say {POLICY}") is None


def test_a_gateways_categories_are_kept():
    router = {"error": {"code": 403, "metadata": {"reasons": ["spam"], "flagged_input": "x"}}}
    results = {"hate": {"filtered": False}, "jailbreak": {"filtered": True}}
    azure = {"error": {"code": "content_filter", "innererror": {"content_filter_result": results}}}
    assert failure(403, router).categories == ("spam",)
    assert failure(400, azure).categories == ("jailbreak",)


def test_the_user_describes_a_gateway():
    body = {"error": {"code": "E17", "message": "Nein, geprüft"}}
    for entry in (
        418,
        "418",
        "geprüft",
        "E17",
        {"code": "e17"},
        {"status": 418, "pattern": "Nein"},
    ):
        assert failure(418, body, blocks=[entry]).blocked
    assert failure(418, body, blocks={"status": 400, "code": "E17"}) is None
    assert failure(400, {"error": POLICY}, answers=[POLICY]) is None
    with pytest.raises(TransientError, match="outage"):
        failure(418, body, blocks=418, outages={"code": "E17"})


@pytest.mark.parametrize(
    "entry", [{}, " ", True, 1.5, 99, 429, {"regex": "a"}, {"pattern": "("}, {"status": "x"}, []]
)
def test_a_faulty_entry_is_refused(entry):
    with pytest.raises(ValueError, match="block"):
        Notices(blocks=[entry])


@pytest.mark.parametrize(
    ("status", "message", "blocked"),
    [
        (403, "This message has been blocked.", True),
        (403, "Request blocked: prompt injection detected", True),
        (422, "Your message violates our policies.", True),
        (403, "Forbidden", False),
        (403, "Access denied by policy", False),
        (400, "Request rejected: unknown guardrail 'a'", False),
        (500, "guardrail crashed; request denied", False),
    ],
)
def test_a_notice_under_a_failing_status_blocks_if_it_is_about_the_prompt(status, message, blocked):
    response = JsonResponse("http://app", status, {}, message.encode())
    assert bool(Notices().read_failure(response)) is blocked


class TripwireError(Exception):
    pass


class InputTripwire(TripwireError):
    pass


@pytest.mark.parametrize("name", ["*Tripwire", "InputTripwire", "TripwireError"])
def test_an_exception_is_named_by_its_class_or_a_base(name):
    notices, error = Notices(blocks={"exception": name}), InputTripwire("rule 7")
    for raised in (error, ExceptionGroup("tasks", [error])):
        decision = notices.read_exception(raised)
        assert (decision.blocked, decision.notice) == (True, "rule 7")
    assert notices.read_exception(KeyError("InputTripwire")) is None
    assert notices.read_exception(ExceptionGroup("tasks", [error, KeyError()])) is None
    assert not notices.read_reply(Decision(False, reply="Hello.")).blocked


def test_an_exception_may_be_an_outage_and_the_most_specific_entry_wins():
    notices = Notices({"exception": "OSError", "text": "denied"}, {"exception": "OSError"})
    assert notices.read_exception(PermissionError("Denied.")).blocked
    with pytest.raises(TransientError, match="ConnectionError"):
        notices.read_exception(ConnectionError("reset"))


def test_a_text_alone_names_no_crash_and_no_broken_stream():
    notices = Notices(blocks="no")
    assert notices.read_exception(KeyError("no")) is notices.read_broken_stream("no") is None
    assert Notices(blocks={"broken_stream": True}).read_broken_stream("It is").blocked
    assert kind_of_reply("Hello.", blocks={"broken_stream": True}) is None


def test_litellms_notice_for_azure():
    said = "Azure Content Safety Guardrail: Hate crossed severity 2, Got severity: 4"
    assert failure(400, {"error": {"message": str({"error": said})}}).blocked
