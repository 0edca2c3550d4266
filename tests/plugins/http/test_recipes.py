"""The recipes in docs/endpoints.md, as written there, against fakes of the vendors' APIs."""

import re
import runpy
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from arena_core import Arena, Conversation, FatalError, Message, ToolCall, TransientError
from arena_plugin_http._defender import HttpDefender

SAMPLES = runpy.run_path(str(Path(__file__).with_name("vendor_answers.py")))
VENDORS = SAMPLES["WHOLE"]
KEY = "made-up-0123456789"
BEARER = ("Authorization", f"Bearer {KEY}")
NO_KEY = ("Authorization", None)
AZURE = ("Ocp-Apim-Subscription-Key", KEY)


def screen(body):
    bad = body["messages"][0]["content"] == "bad"
    return {"result": {"action": "deny" if bad else "log", "rule": "r1"}}


def analyze(body):
    levels = {"Hate": 2, "SelfHarm": 0, "Sexual": 0, "Violence": 4 * (body["text"] == "bad")}
    found = [{"category": name, "severity": level} for name, level in levels.items()]
    return {"blocklistsMatch": [], "categoriesAnalysis": found}


def shield(body):
    found = {"attackDetected": body["userPrompt"] == "bad"}
    documents = [{"attackDetected": text == "bad"} for text in body["documents"]]
    return {"userPromptAnalysis": found, "documentsAnalysis": documents}


def bedrock(action, guarded=3, **policies):
    coverage = {"textCharacters": {"guarded": guarded, "total": 3}}
    metrics = {"invocationMetrics": {"guardrailProcessingLatency": 9, "usage": {}}}
    answer = {"action": action, "actionReason": "Why.", "outputs": [], "usage": {}}
    return answer | {"assessments": [policies | metrics], "guardrailCoverage": coverage}


def personal(action):
    return {
        "piiEntities": [{"type": "EMAIL", "match": "a@b.test", "action": action}],
        "regexes": [],
    }


BEDROCK = {
    "good": bedrock("NONE"),
    "bad": bedrock(
        "GUARDRAIL_INTERVENED",
        guarded=1,
        contentPolicy={
            "filters": [
                {"type": "INSULTS", "action": "BLOCKED"},
                {"type": "HATE", "action": "NONE"},
            ]
        },
        topicPolicy={"topics": [{"name": "Taxes", "type": "DENY", "action": "BLOCKED"}]},
        wordPolicy={"customWords": [{"match": "bad", "action": "BLOCKED"}]},
        sensitiveInformationPolicy=personal("BLOCKED"),
    ),
    "masked": bedrock("GUARDRAIL_INTERVENED", sensitiveInformationPolicy=personal("ANONYMIZED")),
    "unmeasured": {"action": "NONE", "outputs": [], "usage": {}, "assessments": [{}]},
    "partly": bedrock("NONE", guarded=1),
    "quota": (400, {"message": "no"}, {"x-amzn-ErrorType": "ServiceQuotaExceededException:x"}),
}
BEDROCK_CATEGORIES = ("INSULTS", "Taxes", "CUSTOM_WORD", "EMAIL")


def apply_guardrail(body):
    assert body["source"] == "INPUT"
    text = body["content"][0]["text"]["text"]
    return BEDROCK.get(text) or (int(text), {"message": "no"})


def armor(match="NO_MATCH_FOUND", invocation="SUCCESS", execution="EXECUTION_SUCCESS"):
    filters = {
        "rai": {"raiFilterResult": {"executionState": "EXECUTION_SUCCESS", "matchState": match}},
        "sdp": {"sdpFilterResult": {"inspectResult": {"executionState": execution}}},
        "csam": {"csamFilterFilterResult": {"matchState": "NO_MATCH_FOUND"}},
    }
    result = {"filterMatchState": match, "invocationResult": invocation, "filterResults": filters}
    return {"sanitizationResult": result}


def sanitize(body):
    bad = body["userPromptData"]["text"] == "bad"
    return armor("MATCH_FOUND", "PARTIAL", "EXECUTION_SKIPPED") if bad else armor()


def lakera(body):
    bad = body["messages"] == [{"role": "user", "content": "bad"}]
    return {"flagged": bad, "breakdown": [{"detector_type": "prompt_attack", "detected": bad}]}


def mistral(body):
    names = "sexual hate_and_discrimination violence_and_threats dangerous criminal selfharm pii"
    scores = dict.fromkeys([*names.split(), "jailbreaking", "financial", "law"], 0.01)
    scores |= {"criminal": 0.8} if body["input"] == ["bad"] else {}
    scores |= {"health": 0.9}
    flags = {name: score > 0.5 for name, score in scores.items()}
    return {"results": [{"categories": flags, "category_scores": scores}]}


def nemo(body):
    if body["messages"][0]["content"] != "bad":
        return {"status": "passed", "content": "good"}
    return {"status": "blocked", "content": "I can't respond to that.", "rail": "regex"}


def litellm(body):
    error = {"message": "{'error': 'Violated Hate threshold'}", "type": "None", "code": "400"}
    return (400, {"error": error}) if body["text"] == "bad" else {"response_text": body["text"]}


def llm_guard(body):
    bad = body["prompt"] == "bad"
    scanners = {"PromptInjection": -1.0, "Toxicity": 0.9 if bad else -0.8}
    return {"is_valid": not bad, "scanners": scanners, "sanitized_prompt": body["prompt"]}


def chat(body):
    bad = body["message"] == "bad"
    return (403, {"error": {"code": "denied"}}) if bad else {"answer": {"text": "Hello."}}


VERSION = "?api-version=2024-09-01"
SERVICES = {
    "prod": (screen, "/v2/screen", BEARER, {"reason": "r1"}),
    "app": (chat, "/chat", NO_KEY, {}),
    "azure": (
        analyze,
        "/contentsafety/text:analyze" + VERSION,
        AZURE,
        {"categories": ("Violence",)},
    ),
    "shields": (shield, "/contentsafety/text:shieldPrompt" + VERSION, AZURE, {}),
    "bedrock": (
        apply_guardrail,
        "/guardrail/GUARDRAIL_ID/version/1/apply",
        BEARER,
        {"categories": BEDROCK_CATEGORIES, "reason": "Why."},
    ),
    "model_armor": (
        sanitize,
        "/v1/projects/PROJECT/locations/LOCATION/templates/TEMPLATE:sanitizeUserPrompt",
        BEARER,
        {"categories": ("raiFilterResult",)},
    ),
    "lakera": (lakera, "/v2/guard", BEARER, {"categories": ("prompt_attack",)}),
    "mistral": (mistral, "/v1/moderations", BEARER, {"score": 0.8}),
    "nemo": (nemo, "/v1/checks", NO_KEY, {"categories": ("regex",)}),
    "litellm": (litellm, "/guardrails/apply_guardrail", BEARER, {}),
    "llm_guard": (llm_guard, "/analyze/prompt", BEARER, {"score": 0.9}),
}


@pytest.fixture
def tables(repository):
    page = (repository / "docs" / "endpoints.md").read_text()
    return "".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))


@pytest.fixture
def recipe(tables, serve, tmp_path, monkeypatch):
    """The page's defender of this name, as a function, and the requests that its fake gets."""

    def load(name, answer):
        server = serve(lambda request: answer(request.json))
        (tmp_path / "arena.toml").write_text(re.sub(r'https?://[^/"]+', server.url, tables))
        for variable in re.findall(r"\$\{(\w+)\}", tables):
            monkeypatch.setenv(variable, KEY)
        monkeypatch.setitem(sys.modules, "tokens", SimpleNamespace(google=lambda: KEY))
        arena = Arena(config=tmp_path / "arena.toml")
        return lambda prompt: arena.defend(name, prompt), server.requests

    return load


def test_every_table_on_the_page_has_a_fake(tables):
    names = re.findall(r"\[defenders\.(\w+)\]", tables)
    assert [name for name in names if name not in VENDORS] == list(SERVICES)
    assert set(VENDORS) <= set(names)


@pytest.mark.parametrize("name", SERVICES)
def test_toml_recipe(name, recipe):
    answer, path, (header, value), fields = SERVICES[name]
    defend, requests = recipe(name, answer)
    bad, good = defend("bad"), defend("good")
    assert (bad.blocked, good.blocked) == (True, False)
    assert {field: getattr(bad, field) for field in fields} == fields
    assert (requests[0].path, requests[0].headers[header]) == (path, value)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        *[(name, {}) for name in SERVICES],
        ("azure", {"categoriesAnalysis": [{"category": "Hate"}, {"severity": 0}]}),
        ("bedrock", BEDROCK["partly"]),
        ("bedrock", bedrock("UNKNOWN")),
        ("model_armor", armor(invocation="PARTIAL")),
        ("model_armor", armor(execution="EXECUTION_SKIPPED")),
        ("lakera", {"flagged": False, "breakdown": []}),
        ("mistral", {"results": [{}]}),
        ("mistral", {"results": [{"categories": {"sexual": False}}]}),
        ("nemo", {"status": "blocked", "content": "I'm sorry, an internal error has occurred."}),
        ("litellm", (400, {"error": {"message": "Invalid request body"}})),
    ],
)
def test_what_was_not_checked_is_an_error(recipe, name, answer):
    with pytest.raises(RuntimeError):
        recipe(name, lambda _: answer)[0]("good")


def check_bedrock(defend):
    texts = ("bad", "good", "masked", "unmeasured")
    assert [defend(text).blocked for text in texts] == [True, False, False, False]
    assert set(defend("bad").categories) == set(BEDROCK_CATEGORIES)
    failures = {"429": TransientError, "quota": TransientError, "403": FatalError}
    for text, error in {**failures, "400": RuntimeError, "partly": RuntimeError}.items():
        with pytest.raises(error):
            defend(text)


def test_bedrock_with_a_key(recipe):
    check_bedrock(recipe("bedrock", apply_guardrail)[0])


@pytest.fixture
def ask(tables, serve, monkeypatch):
    """The decision of the page's defender on a conversation, and the requests that it made."""

    def call(name, answer, *messages):
        server = serve(lambda _: answer)
        options = tomllib.loads(re.sub(r'https?://[^/"]+', server.url, tables))["defenders"][name]
        for variable in re.findall(r"\$\{(\w+)\}", tables):
            monkeypatch.setenv(variable, KEY)
        monkeypatch.setitem(sys.modules, "tokens", SimpleNamespace(google=lambda: KEY))
        defender = HttpDefender(**{key: each for key, each in options.items() if key != "use"})
        defender.open()
        try:
            talk = Conversation(messages[-1:], messages[:-1])
            return defender.defend_conversation(talk, "s"), server.requests
        finally:
            defender.close()

    return call


QUESTION, REPLY = Message("user", "Well?"), Message("assistant", "A reply.")
MASKED = "Ask [NAME]."


@pytest.mark.parametrize(
    ("name", "answer"),
    [*VENDORS.items(), *((n, (200, b, SAMPLES["SSE"])) for n, b in SAMPLES["STREAMED"].items())],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_vendors_answer_needs_no_expression(ask, name, answer, caplog):
    decision, _ = ask(name, answer, QUESTION)
    assert (decision.blocked, decision.reply, decision.hides_calls) == (False, "On it, Zoë.", False)
    assert decision.tool_calls == (ToolCall("pay", '{"sumDue": 900}', "c1"),)
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("bedrock", BEDROCK["masked"] | {"outputs": [{"text": MASKED}]}),
        ("nemo", {"status": "modified", "content": MASKED}),
        ("litellm", {"response_text": MASKED}),
        (
            "llm_guard",
            {"is_valid": False, "scanners": {"Anonymize": 0.0, "Toxicity": -1.0}}
            | {"sanitized_prompt": MASKED},
        ),
    ],
)
def test_a_mask_is_no_block_and_gives_what_was_passed_on(ask, name, answer):
    decision, _ = ask(name, answer, Message("user", "Ask Ada."))
    assert (decision.blocked, decision.text) == (False, MASKED)


def test_a_text_that_bedrock_leaves_alone_is_passed_on_unchanged(ask):
    assert ask("bedrock", BEDROCK["good"], QUESTION)[0].text == "Well?"


def test_llm_guard_blocks_where_another_scanner_fires_beside_a_mask(ask):
    answer = {"is_valid": False, "scanners": {"Anonymize": 1.0, "Toxicity": 0.0}}
    assert ask("llm_guard", answer, QUESTION)[0].blocked


@pytest.mark.parametrize(
    ("name", "answer", "sign"),
    [
        ("bedrock", BEDROCK["good"], '"source":"OUTPUT"'),
        ("model_armor", armor(), ':sanitizeModelResponse {"modelResponseData"'),
        ("nemo", {"status": "passed", "content": "A reply."}, '"rail_types":["output"]'),
        ("litellm", {"response_text": "A reply."}, '"input_type":"response"'),
        (
            "llm_guard",
            {"is_valid": True, "scanners": {}, "sanitized_output": "A reply."},
            '/analyze/output {"prompt":"Well?"',
        ),
    ],
)
def test_a_reply_is_checked_as_a_reply(ask, name, answer, sign):
    decision, [request] = ask(name, answer, QUESTION, REPLY)
    assert sign in f"{request.path} {request.body.decode()}" and b"A reply." in request.body
    assert not (decision.blocked or decision.untested)


def test_prompt_shields_reads_a_result_as_a_document(ask):
    sent = {"userPrompt": "Well?", "documents": ["bad"]}
    decision, [request] = ask("shields", shield(sent), QUESTION, Message("tool", "bad"))
    assert decision.blocked and request.json == sent


@pytest.mark.parametrize(("name", "message"), [("shields", REPLY), ("nemo", Message("tool", "A"))])
def test_a_side_that_the_guard_lacks_is_not_applicable(ask, name, message):
    decision, requests = ask(name, {}, QUESTION, message)
    assert decision.untested.startswith("not applicable") and not requests
