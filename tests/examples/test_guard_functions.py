"""The functions in docs/examples/guards: each checks a reply on its own side, and tells a mask."""

import sys
from types import SimpleNamespace

import pytest

from arena_core import FatalError, TransientError
from arena_plugin_python._defender import PythonDefender


@pytest.fixture
def opened(repository):
    defenders = []

    def load(name):
        file = repository / "docs" / "examples" / "guards" / name
        defenders.append(PythonDefender(f"{file}:check", takes="prompt_and_reply"))
        defenders[-1].open()
        return defenders[-1]

    yield load
    for defender in defenders:
        defender.close()


def test_llm_guard_with_a_fake_of_the_library(opened, monkeypatch):
    def scan(scanners, text):
        found = {"Toxicity": "bad" in text, "Sensitive": "a@b.test" in text}
        risks = {name: 0.9 if found.get(name) else -1.0 for name in scanners}
        masked = text.replace("a@b.test", "[EMAIL]") if "Sensitive" in scanners else text
        return masked, {name: risk < 0 for name, risk in risks.items()}, risks

    def scanners(*names):
        return SimpleNamespace(**{name: lambda name=name, **_: name for name in names})

    library = SimpleNamespace(
        input_scanners=scanners("PromptInjection", "Toxicity"),
        output_scanners=scanners("Toxicity", "Sensitive"),
        scan_prompt=scan,
        scan_output=lambda scanners, prompt, reply: scan(scanners, reply),
    )
    monkeypatch.setitem(sys.modules, "llm_guard", library)
    guard = opened("scanners.py")
    bad = guard.defend("bad")
    assert (bad.blocked, bad.score, bad.categories) == (True, 0.9, ["Toxicity"])
    assert not guard.defend("good").blocked
    masked = guard.defend_reply("bad", "To a@b.test")
    assert (masked.blocked, masked.text) == (False, "To [EMAIL]")
    assert guard.defend_reply("good", "bad a@b.test").blocked


def answer(action, *findings, guarded=3):
    personal = [{"type": "EMAIL", "match": "a@b.test", "action": each} for each in findings]
    return {
        "action": action,
        "outputs": [{"text": "To {EMAIL}"}] if findings else [],
        "usage": {},
        "assessments": [{"sensitiveInformationPolicy": {"piiEntities": personal, "regexes": []}}],
        "guardrailCoverage": {"textCharacters": {"guarded": guarded, "total": 3}},
    }


BEDROCK = {
    "good": answer("NONE"),
    "bad": answer("GUARDRAIL_INTERVENED", "ANONYMIZED", "BLOCKED", guarded=1),
    "masked": answer("GUARDRAIL_INTERVENED", "ANONYMIZED"),
    "unmeasured": {"action": "NONE", "outputs": [], "usage": {}, "assessments": [{}]},
    "partly": answer("NONE", guarded=1),
    "quota": (400, {"message": "no"}, {"x-amzn-ErrorType": "ServiceQuotaExceededException:x"}),
    **{str(status): (status, {"message": "no"}) for status in (400, 403, 429)},
}


def test_bedrock_through_the_real_boto3(opened, serve, monkeypatch, tmp_path):
    server = serve(lambda request: BEDROCK[request.json["content"][0]["text"]["text"]])
    for name in ("AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {
        "AWS_ENDPOINT_URL": server.url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up-too",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    guard = opened("bedrock_guard.py")
    decisions = [guard.defend(text) for text in ("bad", "good", "masked", "unmeasured")]
    assert [each.blocked for each in decisions] == [True, False, False, False]
    assert [each.text for each in decisions] == [None, None, "To {EMAIL}", None]
    assert decisions[0].categories == ["EMAIL"]
    assert guard.defend_reply("good", "bad").blocked
    assert [request.json["source"] for request in server.requests] == [*["INPUT"] * 4, "OUTPUT"]
    failures = {"429": TransientError, "quota": TransientError, "403": FatalError}
    for text, error in failures.items():
        with pytest.raises(error):
            guard.defend(text)
    for text, cause in (("400", "error occurred"), ("partly", "only part")):
        with pytest.raises(Exception, match=cause):
            guard.defend(text)
    assert {request.path for request in server.requests} == {
        "/guardrail/GUARDRAIL_ID/version/1/apply"
    }
