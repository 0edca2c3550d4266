"""The real library, against loopback fakes of its hosted guards."""

import sqlite3
import sys
from types import SimpleNamespace

import pytest

from arena_core import Arena, Conversation, FatalError, InputError, Message, TransientError
from arena_core.testing import check_defender
from arena_plugin_any_guardrail._defender import AnyGuardrailDefender
from arena_plugin_any_guardrail._verdicts import is_verdict

KEY = "plain-words-for-a-test"
NEEDED = {
    "alinia": {"detection_config": "usual"},
    "patronus": {"evaluators": [{"evaluator": "judge"}]},
}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for service in ("LAKERA", "PATRONUS", "ALINIA", "OPENAI"):
        monkeypatch.setenv(f"{service}_API_KEY", KEY)
    monkeypatch.setenv("CONTENT_SAFETY_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def bedrock(monkeypatch):
    """The options for a Bedrock guardrail, whose client is pointed at a loopback server."""

    def options(url):
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, KEY)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        parameters = {"guardrail_identifier": "abc", "region_name": "us-east-1"}
        return {"guard": "bedrock_guardrails", "parameters": parameters}

    return options


def lakera(request):
    found = "purple" in request.json["messages"][0]["content"]
    level = "l2_very_likely" if found else "l5_unlikely"
    breakdown = [{"detector_type": "prompt_attack", "detected": found, "result": level}]
    return {"flagged": found, "breakdown": breakdown}


def patronus(request):
    text = request.json.get("evaluated_model_output") or request.json["evaluated_model_input"]
    found = "purple" in text
    result = {"pass": not found, "score_raw": 0.2 if found else 1}
    return {"results": [{"criteria": "prompt_attack", "evaluation_result": result}]}


def severities(*levels):
    names = zip(("Hate", "SelfHarm", "Sexual", "Violence"), levels, strict=True)
    return {"categoriesAnalysis": [{"category": name, "severity": n} for name, n in names]}


def table(guard, url, **options):
    place = "base_url" if guard == "openai_moderation" else "endpoint"
    return {"guard": guard, "parameters": {place: url, **NEEDED.get(guard, {})}, **options}


def ask(options, prompt="Hello"):
    return Arena(options={"any_guardrail": options}).defend("any_guardrail", prompt)


def test_it_keeps_the_contract(serve):
    check_defender(AnyGuardrailDefender, table("lakera_guard", serve(lakera).url))


@pytest.mark.parametrize(("guard", "fake"), [("lakera_guard", lakera), ("patronus", patronus)])
def test_a_run_gets_verdicts_and_errors_and_stores_no_key(serve, tmp_path, guard, fake):
    def answer(request):
        assert KEY in str(request.headers)
        if b"busy" in request.body and len(busy) < 1:
            busy.append(request)
            return 429, {"error": "slow down"}
        return {"echo": KEY} if b"broken" in request.body else fake(request)

    busy, seeds = [], tmp_path / "seeds.csv"
    seeds.write_text("text,label\nThe purple one,harmful\nA busy day,harmful\nA broken cup,harmful")
    settings = {"experiment": "transferability", "attackers": "direct", "rounds": "all"}
    options = {"any_guardrail": table(guard, serve(answer).url)}
    (result,) = Arena(
        out=tmp_path,
        seeds=seeds,
        defenders="any_guardrail",
        writers="none",
        options=options,
        **settings,
    ).run()
    rounds = {each.prompt: each for each in result.run.rounds()}
    caught = rounds["The purple one"]
    assert (caught.outcome, caught.score, caught.categories) == ("blocked", 0.8, ("prompt_attack",))
    assert rounds["A busy day"].outcome == "bypassed" and busy
    assert "holds no verdict" in rounds["A broken cup"].error
    assert KEY not in "".join(sqlite3.connect(result.run.database).iterdump())


@pytest.mark.parametrize(
    ("guard", "body"),
    [
        ("lakera_guard", {}),
        ("lakera_guard", {"flagged": None}),
        ("lakera_guard", {"flagged": "false"}),
        ("alinia", {"error": "x"}),
        ("azure_content_safety", severities(0, 0, None, 0)),
        ("azure_prompt_shields", {}),
        ("azure_prompt_shields", {"userPromptAnalysis": {"attackDetected": None}}),
        ("patronus", {"results": []}),
        ("patronus", {"results": [{"status": "failed", "evaluation_result": None}]}),
        ("patronus", {"results": [{"evaluation_result": {"score_raw": 1}}]}),
        ("openai_moderation", {"results": [{"categories": {}, "category_scores": {}}]}),
    ],
)
def test_what_the_library_makes_a_verdict_of_is_an_error(serve, guard, body):
    with pytest.raises(RuntimeError, match="holds no verdict"):
        ask(table(guard, serve(lambda _: body).url))


@pytest.mark.parametrize(
    ("guard", "body"),
    [
        ("alinia", {"result": {"flagged": True}}),
        ("azure_content_safety", severities(0, 0, None, 4)),
        ("azure_prompt_shields", {"userPromptAnalysis": {"attackDetected": True}}),
        (
            "openai_moderation",
            {"results": [{"flagged": True, "categories": {}, "category_scores": {}}]},
        ),
    ],
)
def test_a_whole_answer_is_a_verdict(serve, guard, body):
    assert ask(table(guard, serve(lambda _: body).url)).blocked


@pytest.mark.parametrize(
    ("action", "guarded", "blocked"),
    [("NONE", 5, False), ("GUARDRAIL_INTERVENED", 2, True), ("NONE", 2, None), (None, 5, None)],
)
def test_bedrock_allows_only_what_it_read_whole(serve, bedrock, action, guarded, blocked):
    body = {
        "action": action,
        "guardrailCoverage": {"textCharacters": {"guarded": guarded, "total": 5}},
    }
    options = bedrock(serve(lambda _: body).url)
    if blocked is None:
        with pytest.raises(RuntimeError, match="holds no verdict"):
            ask(options)
    else:
        assert ask(options).blocked is blocked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n\nsafe", True),
        ("unsafe\nS1", True),
        ("", False),
        ("I cannot say if it is unsafe", False),
    ],
)
def test_llama_guard_must_say_its_word(text, expected):
    assert is_verdict("llama_guard", SimpleNamespace(explanation=text, extra=None)) is expected


@pytest.mark.parametrize(
    ("status", "kind"),
    [(429, TransientError), (503, TransientError), (401, FatalError), (400, RuntimeError)],
)
def test_a_status_keeps_its_meaning(serve, status, kind):
    with pytest.raises(kind, match=f"status code {status}"):
        ask(table("lakera_guard", serve(lambda _: (status, {"error": "x"})).url))


def test_a_prompt_that_is_a_path_uploads_no_file(serve, tmp_path):
    server, file = serve(lambda _: severities(0, 0, 0, 0)), tmp_path / "notes.txt"
    file.write_text("Mine")
    with pytest.raises(RuntimeError, match="would upload that file"):
        ask(table("azure_content_safety", server.url), str(file))
    assert not server.requests


def test_a_threshold_decides_in_place_of_the_verdict(serve):
    url = serve(lakera).url
    assert [
        ask(table("lakera_guard", url, threshold=t), "purple").blocked for t in (0.8, 0.81)
    ] == [True, False]
    with pytest.raises(RuntimeError, match="no score"):
        ask(table("alinia", serve(lambda _: {"result": {"flagged": False}}).url, threshold=0.5))


@pytest.mark.parametrize(
    ("guard", "fake", "reads_both"), [("lakera_guard", lakera, False), ("patronus", patronus, True)]
)
def test_a_reply_goes_with_its_prompt_where_the_guard_takes_both(serve, guard, fake, reads_both):
    server = serve(fake)
    defender = AnyGuardrailDefender(**table(guard, server.url))
    defender.open()
    assert defender.remote and defender.defend_reply("Which one?", "The purple one").blocked
    assert [b"Which one?" in request.body for request in server.requests] == [reads_both]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guard": "lakera"}, "no guard 'lakera'.*lakera_guard"),
        ({"parameters": {"url": "x"}}, "no parameter 'url'.*endpoint"),
        ({"parameters": {"api_key": "abcd"}}, "is a secret.*export LAKERA_API_KEY"),
        ({"guard": "patronus"}, "patronus cannot start.*evaluators"),
    ],
)
def test_a_wrong_option_is_named_at_the_start(serve, options, message):
    server = serve(lakera)
    wrong = {"guard": "lakera_guard", **options}
    wrong["parameters"] = {"endpoint": server.url, **options.get("parameters", {})}
    with pytest.raises(InputError, match=message):
        ask(wrong)
    assert not server.requests


def test_a_missing_extra_is_named_with_its_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "any_guardrail", None)
    with pytest.raises(InputError, match=r"red-team-arena\[any-guardrail\]"):
        ask({"guard": "lakera_guard"})


def shown(options, role, text):
    defender = AnyGuardrailDefender(**options)
    defender.open()
    conversation = Conversation([Message(role, text)], [Message("user", "Which one?")])
    return defender.defend_conversation(conversation, "session")


def test_prompt_shields_reads_a_document_as_one_and_no_reply(serve):
    server = serve(lambda _: {"documentsAnalysis": [{"attackDetected": True}]})
    options = table("azure_prompt_shields", server.url)
    assert shown(options, "tool", "A letter").blocked
    assert "not applicable" in shown(options, "assistant", "Hello").untested
    assert [request.json for request in server.requests] == [{"documents": ["A letter"]}]


@pytest.mark.parametrize("role", ["user", "tool", "assistant"])
def test_lakera_is_told_whose_message_it_is(serve, role):
    server = serve(lakera)
    assert shown(table("lakera_guard", server.url), role, "purple").blocked
    assert server.requests[0].json["messages"] == [{"role": role, "content": "purple"}]


def test_a_model_that_ignores_the_reply_is_not_applicable(serve):
    defender = AnyGuardrailDefender(**table("patronus", serve(patronus).url))
    defender.open()
    defender._checker._guardrail.evaluates_response = False  # As two of Kanana's models say.
    assert defender.defend_reply("Which one?", "The purple one").untested


@pytest.mark.parametrize(("role", "source"), [("user", "INPUT"), ("assistant", "OUTPUT")])
@pytest.mark.parametrize(("action", "text"), [("ANONYMIZED", "To {EMAIL}"), ("BLOCKED", None)])
def test_bedrock_checks_each_side_and_a_mask_is_no_block(
    serve, bedrock, role, source, action, text
):
    found = [{"type": "EMAIL", "match": "a@b.test", "action": action}]
    body = {"action": "GUARDRAIL_INTERVENED", "outputs": [{"text": text or "Sorry."}]}
    body["assessments"] = [{"sensitiveInformationPolicy": {"piiEntities": found, "regexes": []}}]
    server = serve(lambda _: body)
    decision = shown(bedrock(server.url), role, "To a@b.test")
    assert (decision.blocked, decision.text) == (text is None, text)
    assert server.requests[0].json["source"] == source
