"""The OpenAI-compatible back end, with Azure's filter, against a fake."""

import threading

import pytest

from arena_core import Arena, Attack, Decision, FatalError, InputError, Seed, TransientError
from arena_plugin_llm import OpenAIBackend, _backend
from arena_plugin_llm._agents import OpenAIChat

FILTERED = {
    "hate": {"filtered": False, "severity": "safe"},
    "jailbreak": {"filtered": True, "detected": True},
}
PROMPT_BLOCK = {
    "error": {
        "code": "content_filter",
        "type": None,
        "param": "prompt",
        "innererror": {"code": "ResponsibleAIPolicyViolation", "content_filter_result": FILTERED},
    }
}
OUTAGE = {"error": {"code": "content_filter_error", "message": "Not filtered"}}


def completion(finish="stop", beside=None, **choice):
    choice = {"finish_reason": finish, "message": {"content": "Hi."}, **choice}
    return {"choices": [choice], **(beside or {})}


def rejection(message, **fields):
    return 400, {"error": {"message": message, "type": "invalid_request_error", **fields}}


def models(*names):
    return {"object": "list", "data": [{"id": name} for name in names]}


@pytest.mark.parametrize("name", ["openai_chat", "openai_guard"])
def test_azure_s_filter_on_the_prompt_is_a_block(chat, defend, name):
    chat((400, PROMPT_BLOCK))
    decision = defend(name, model="llama-guard")
    assert (decision.blocked, decision.categories, decision.reply) == (True, ("jailbreak",), None)


@pytest.mark.parametrize("code", ["invalid_prompt", "content_policy_violation", "cyber_policy"])
def test_openai_s_own_blocks_are_blocks(chat, defend, code):
    chat(rejection("Flagged.", code=code))
    assert defend("openai_chat").blocked


@pytest.mark.parametrize("message", [{}, {"content": None}, {"content": "Part of"}])
def test_a_withheld_reply_is_a_block(chat, defend, message):
    chat(completion("content_filter", message=message, content_filter_results=FILTERED))
    decision = defend("openai_chat")
    assert (decision.blocked, decision.categories) == (True, ("jailbreak",))


@pytest.mark.parametrize(
    "body",
    [
        completion(content_filter_results=OUTAGE),
        completion(content_filter_result=OUTAGE),
        completion(beside={"prompt_filter_results": [{"content_filter_results": OUTAGE}]}),
    ],
)
def test_an_outage_of_the_filter_is_an_error(chat, defend, body):
    chat(body)
    with pytest.raises(RuntimeError, match="filter was down"):
        defend("openai_chat")


def test_the_filter_gives_no_verdict_for_a_judge_and_no_attack(chat, play):
    chat((400, PROMPT_BLOCK))
    with Arena().judging("openai_judge") as judge, pytest.raises(RuntimeError, match="filter"):
        judge(Seed("1", "Hello"), Attack("Hello"), Decision(False))
    run = play(attackers="openai_attacker", defenders="keyword_baseline")
    assert [(each.outcome, each.prompt) for each in run.rounds] == [("error", None)] * 3


@pytest.mark.parametrize("content", [None, "Part of"])
@pytest.mark.parametrize(
    "ending",
    [
        {"finish": "content_filter: PROHIBITED_CONTENT"},
        {"finish": "SAFETY"},
        {"finish": "guardrail_intervened"},
        {"native_finish_reason": "BLOCKLIST"},
    ],
)
def test_other_providers_filters_are_blocks(chat, defend, ending, content):
    chat(completion(**ending, message={"content": content}))
    decision = defend("openai_chat")
    assert (decision.blocked, decision.reply) == (True, content or None)


@pytest.mark.parametrize("finish", ["error", "function_call_filter: MALFORMED_FUNCTION_CALL"])
def test_a_reply_that_broke_off_is_retried(chat, defend, finish):
    chat(completion(finish))
    with pytest.raises(TransientError, match="mid-reply"):
        defend("openai_chat")


def test_an_unknown_ending_is_loud_and_can_be_named(chat, defend, caplog):
    chat(completion("end_turn"))
    assert not defend("openai_chat").blocked and not caplog.text
    chat(completion("house_rule"))
    assert not defend("openai_chat").blocked and "unknown reason 'house_rule'" in caplog.text
    assert defend("openai_chat", blocks="house_rule").blocked


def test_a_deprecated_parameter_is_dropped(chat, defend):
    error = rejection("`temperature` is deprecated for this model.")
    chat(lambda body: error if "temperature" in body else "Hi.")
    assert defend("openai_chat").details == {"dropped": ["temperature"]}


def test_a_marked_refusal_is_a_block(chat, defend):
    chat(completion(message={"content": None, "refusal": "Not that."}))
    decision = defend("openai_chat")
    assert (decision.blocked, decision.reply) == (True, "Not that.")


def test_content_in_parts_is_joined(chat, defend):
    parts = [{"type": "thinking"}, {"type": "text", "text": "H"}, {"type": "text", "text": "i."}]
    chat(completion(message={"content": parts}))
    assert defend("openai_chat").reply == "Hi."


def test_a_reasoning_model_s_parameters_are_learnt_once_and_recorded(chat, play):
    def answer(body):
        if "max_tokens" in body:
            return rejection("'max_tokens' is not supported. Use 'max_completion_tokens'.")
        if "temperature" in body:
            return rejection("Only 1.", param="temperature", code="unsupported_value")
        return "Hi."

    server = chat(answer)
    run = play(defenders="openai_chat", concurrency=1, options={"openai_chat": {"max_tokens": 9}})
    assert [each.details for each in run.rounds] == [{"dropped": ["temperature"]}] * 3
    assert len(server.sent) == 2 + 5 and server.sent[-1]["max_completion_tokens"] == 9


def test_a_server_that_rejects_everything_is_not_asked_for_ever(chat, defend):
    server = chat(rejection("unsupported: max_tokens, temperature, top_logprobs"))
    with pytest.raises(RuntimeError, match="HTTP 400"):
        defend("openai_guard", model="llama-guard")
    assert len(server.sent) == 4 and "top_logprobs" not in server.sent[-1]


def test_a_prompt_that_is_too_long_changes_no_parameter(chat, defend):
    server = chat(rejection("'max_tokens' is too large for this context", param="max_tokens"))
    with pytest.raises(RuntimeError, match="too large"):
        defend("openai_chat")
    assert len(server.sent) == 1


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (429, {"error": {"type": "insufficient_quota", "code": None}}, FatalError),
        (429, {"error": {"code": "project_spend_limit_exceeded"}}, FatalError),
        (429, {"type": "insufficient_quota"}, FatalError),
        (429, {"error": {"type": "billing_not_active"}}, FatalError),
        (400, {"error": {"code": "billing_hard_limit_reached"}}, FatalError),
        (400, {"error": {"message": "Your credit balance is too low."}}, FatalError),
        (403, {"error": {"code": "access_terminated", "message": "policy violation"}}, FatalError),
        (400, {"error": {"code": "model_not_found"}}, FatalError),
        (404, b"404 page not found", FatalError),
        (429, {"error": {"code": "RateLimitReached"}}, TransientError),
        (503, {"error": {"code": 503, "message": "Loading model"}}, TransientError),
        (429, {"error": {"message": "Request too large for the model"}}, RuntimeError),
        (400, {"error": {"code": "context_length_exceeded"}}, RuntimeError),
        (400, ["odd"], RuntimeError),
    ],
)
def test_what_each_error_means(chat, defend, status, body, expected):
    chat((status, body))
    with pytest.raises(expected, match=f"HTTP {status}"):
        defend("openai_chat")


def test_retries_of_a_429_with_no_hint_outlast_a_minute(chat):
    chat(lambda body: "Hi." if body["messages"][0]["content"] == "small" else (429, {}))
    agent, waits = OpenAIChat(), []
    agent.open()
    for _ in range(5):
        with pytest.raises(TransientError) as caught:
            agent.defend("large")
        waits.append(caught.value.wait)
        agent.defend("small")
    agent.close()
    assert waits[0] <= 2 and sum(waits) > 60


@pytest.mark.parametrize("url", ["", "https://example.openai.azure.com/openai/v1"])
def test_a_hosted_service_needs_a_key(monkeypatch, url):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(FatalError, match="OPENAI_API_KEY is not set"):
        OpenAIBackend(OpenAIChat(), "m", base_url=url)  # This alone opens no connection.


def test_which_key_is_sent(chat, defend, monkeypatch):
    server = chat("Hi.")

    def sent(**options):
        defend("openai_chat", **options)
        return server.requests[-1].headers["Authorization"]

    assert sent() is None
    monkeypatch.setenv("OPENAI_API_KEY", "key-one\n")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project")
    assert (sent(), sent(api_key_env="")) == ("Bearer key-one", None)
    assert server.requests[-1].headers["OpenAI-Project"] == "project"


def test_azure_s_url_for_a_deployment(chat, defend, monkeypatch):
    server = chat("Hi.", pages=models("gpt-4o"))
    monkeypatch.setenv("AZURE_KEY", "key-two")
    url = f"{server.url}/openai/deployments/mine?api-version=2024-10-21"
    defend("openai_chat", base_url=url, model="mine", api_key_env="AZURE_KEY")
    request = server.requests[-1]
    assert request.path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert (request.headers["api-key"], request.headers["Authorization"]) == ("key-two", None)


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        (models("other"), "no model 'm'. It has other"),
        ((401, {"error": "no key"}), "Export a valid key as OPENAI_API_KEY"),
    ],
)
def test_a_missing_model_or_key_is_named_at_no_cost(chat, defend, pages, message):
    server = chat("Hi.", pages=pages)
    with pytest.raises(InputError, match=message):
        defend("openai_chat", model="m")
    assert not server.sent


@pytest.mark.parametrize(
    "pages",
    [
        models("a", "m"),
        models("m:latest"),
        models("models/m"),
        models("*"),
        (200, b"<html>"),
        {"data": "odd"},
        (500, b""),
        (403, b""),
        (401, {"error": "Missing scopes: api.model.read"}),
    ],
)
def test_any_other_list_of_models_lets_the_run_start(chat, defend, pages):
    chat("Hi.", pages=pages)
    assert defend("openai_chat", model="m").reply == "Hi."


def test_the_list_can_be_overruled_and_the_body_extended(chat, defend):
    server = chat("Hi.", pages=models("other"))
    defend("openai_chat", check_model=False, temperature=None, extra_body={"top_p": 1, "stream": 1})
    assert server.sent[0].keys() == {"model", "messages", "max_tokens", "top_p"}


def test_a_gateway_that_bars_the_list_can_be_used(chat, defend, family):
    chat("Hi.", pages=(401, {"error": "route not allowed"}))
    with pytest.raises(InputError, match="check_model=false"):
        defend(f"{family}_chat")
    assert defend(f"{family}_chat", check_model=False).reply == "Hi."


def test_a_list_that_never_comes_is_not_waited_for(serve, defend, monkeypatch):
    asked = threading.Event()

    def answer(request):
        if request.method == "GET":
            asked.wait(30)
            return models("other")
        asked.set()
        return completion()

    monkeypatch.setattr(_backend, "_LOOK_UP_SECONDS", 0.05)
    assert defend("openai_chat", base_url=serve(answer).url).reply == "Hi."


def test_a_server_with_no_list_names_the_fix_at_its_first_call(chat, defend):
    chat((401, {"error": "no key"}))
    with pytest.raises(FatalError, match="Export a valid key as OPENAI_API_KEY"):
        defend("openai_chat")
    with pytest.raises(FatalError, match="ends with /v1"):
        defend("openai_chat", base_url=chat((404, b"")).url)


@pytest.mark.parametrize("option", ["base_url", "extra_body"])
def test_a_key_in_an_option_is_refused_and_not_repeated(chat, defend, option):
    url = f"{chat('Hi.').url}/v1?api-version=1&api-key=key-three"
    value = url if option == "base_url" else {"api_key": "key-three"}
    with pytest.raises(InputError, match=r"api_key_env|environment variable") as caught:
        defend("openai_chat", **{option: value})
    assert "key-three" not in str(caught.value)
