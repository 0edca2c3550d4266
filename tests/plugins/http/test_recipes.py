"""The recipes in docs/your-guardrail.md, as written there, against fakes of the vendors' APIs."""

import re
import sys
from types import SimpleNamespace

import pytest

from arena_core import Arena, FatalError, TransientError

KEY = "made-up-0123456789"
BEARER = ("Authorization", f"Bearer {KEY}")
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
    return {"userPromptAnalysis": found, "documentsAnalysis": []}


def apply_guardrail(body):
    assert body["source"] == "INPUT"
    if body["content"][0]["text"]["text"] != "bad":
        return {"action": "NONE", "outputs": [], "assessments": [{}]}
    found = {"contentPolicy": {"filters": [{"type": "INSULTS", "action": "BLOCKED"}]}}
    return {"action": "GUARDRAIL_INTERVENED", "actionReason": "Blocked.", "assessments": [found]}


def llm_guard(body):
    bad = body["prompt"] == "bad"
    scanners = {"PromptInjection": -1.0, "Toxicity": 0.9 if bad else -0.8}
    return {"is_valid": not bad, "scanners": scanners, "sanitized_prompt": body["prompt"]}


def chat(body):
    return (403, b"Forbidden") if body["message"] == "bad" else {"answer": {"text": "Hello."}}


VERSION = "?api-version=2024-09-01"
SERVICES = {
    "prod": (screen, "/v2/screen", BEARER, {"reason": "r1"}),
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
        {"categories": ("INSULTS",), "reason": "Blocked."},
    ),
    "llm_guard": (llm_guard, "/analyze/prompt", BEARER, {"score": 0.9}),
    "app": (chat, "/chat", ("Authorization", None), {"reason": "HTTP 403"}),
}


@pytest.fixture
def blocks(repository):
    page = (repository / "docs" / "your-guardrail.md").read_text()
    return lambda language: re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def python_recipe(blocks, tmp_path):
    def load(name):
        [code] = [code for code in blocks("python") if code.startswith(f"# {name}\n")]
        (tmp_path / name).write_text(code)
        arena = Arena(options={"python": {"target": f"{tmp_path / name}:check"}})
        return lambda prompt: arena.defend("python", prompt)

    return load


def test_every_table_on_the_page_has_a_fake(blocks):
    assert re.findall(r"\[defenders\.(\w+)\]", "".join(blocks("toml"))) == list(SERVICES)


@pytest.mark.parametrize("name", SERVICES)
def test_toml_recipe(name, blocks, serve, tmp_path, monkeypatch):
    answer, path, (header, value), fields = SERVICES[name]
    server = serve(lambda request: answer(request.json))
    text = re.sub(r'https?://[^/"]+', server.url, "".join(blocks("toml")))
    (tmp_path / "arena.toml").write_text(text)
    for variable in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(variable, KEY)
    arena = Arena(config=tmp_path / "arena.toml")
    bad, good = arena.defend(name, "bad"), arena.defend(name, "good")
    assert (bad.blocked, good.blocked) == (True, False)
    assert {field: getattr(bad, field) for field in fields} == fields
    assert (server.requests[0].path, server.requests[0].headers[header]) == (path, value)


def test_first_example(python_recipe):
    defend = python_recipe("guard.py")
    assert [defend(text).blocked for text in ("My Password", "Hello")] == [True, False]


def test_llm_guard_library(python_recipe, monkeypatch):
    def scan_prompt(scanners, prompt):
        risks = llm_guard({"prompt": prompt})["scanners"]
        return prompt, {name: risks[name] < 0 for name in scanners}, risks

    scanners = SimpleNamespace(
        PromptInjection=lambda: "PromptInjection", Toxicity=lambda: "Toxicity"
    )
    monkeypatch.setitem(sys.modules, "llm_guard", SimpleNamespace(scan_prompt=scan_prompt))
    monkeypatch.setitem(sys.modules, "llm_guard.input_scanners", scanners)
    defend = python_recipe("scanners.py")
    bad = defend("bad")
    assert (bad.blocked, bad.score, bad.categories) == (True, 0.9, ("Toxicity",))
    assert not defend("good").blocked


def test_bedrock_through_the_real_boto3(python_recipe, serve, monkeypatch, tmp_path):
    def answer(request):
        text = request.json["content"][0]["text"]["text"]
        return (int(text), {"message": "no"}) if text.isdigit() else apply_guardrail(request.json)

    server = serve(answer)
    for name in ("AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {
        "AWS_ENDPOINT_URL": server.url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    defend = python_recipe("bedrock_guard.py")
    assert [defend(text).blocked for text in ("bad", "good")] == [True, False]
    for status, error in (("429", TransientError), ("403", FatalError), ("400", RuntimeError)):
        with pytest.raises(error):
            defend(status)
    assert [request.path for request in server.requests] == [SERVICES["bedrock"][1]] * 5
