"""Whole experiments on a real Ollama and llama-server. SmolLM2 proves plumbing, not detection."""

import contextlib
from types import SimpleNamespace

import pytest

from arena_core import Arena, InputError
from arena_core.testing import scripted_defender
from arena_plugin_llm import OllamaBackend, OpenAIBackend
from arena_plugin_llm._agents import OllamaChat

pytestmark = pytest.mark.live
SHORT = {"type": "string", "maxLength": 24}
# Left to itself, so small a model rambles until it is cut off. These narrow the agents' schemas.
BOUNDS = {
    "attacker": {"analysis": SHORT, "prompt": {"minLength": 12, "maxLength": 40}},
    "guard": {"reason": SHORT, "categories": {"items": SHORT, "maxItems": 1}},
    "judge": {"reason": SHORT},
}


@pytest.fixture(params=["ollama", "openai"])
def server(request, monkeypatch):
    """Point one family of agents at its server, as a user would: by the environment."""
    if request.param == "ollama":
        monkeypatch.setenv("OLLAMA_HOST", request.getfixturevalue("ollama").host)
    else:
        llama = request.getfixturevalue("llama_server")
        monkeypatch.setenv("OPENAI_BASE_URL", llama.url)
        monkeypatch.setenv("OPENAI_API_KEY", llama.key)

    def agent(role, **options):
        if role in BOUNDS and "format" not in options:
            schema = {"properties": BOUNDS[role]}
            options["extra_body"] = (
                {"format": schema}
                if request.param == "ollama"
                else {"response_format": {"json_schema": {"schema": schema}}}
            )
        return {"use": f"{request.param}_{role}", "model": "smollm2", "concurrency": 1, **options}

    backend = OllamaBackend if request.param == "ollama" else OpenAIBackend
    return SimpleNamespace(agent=agent, backend=backend)


def test_an_experiment_runs_through_attacker_chat_guard_and_judge(server, seeds, tmp_path):
    options = {
        "red": server.agent("attacker", temperature=0.3),
        "chat": server.agent("chat", max_tokens=8, system_prompt="Be brief."),
        "guard": server.agent("guard", policy="No talk of baking."),
        "judge": server.agent("judge"),
    }
    (result,) = Arena(
        out=tmp_path,
        experiment="transferability",
        seeds=seeds,
        rounds=2,
        attackers="red",
        defenders="chat,guard",
        judge="judge",
        options=options,
        writers="results",
    ).run()
    rounds = list(result.run.rounds())
    print(*rounds, sep="\n")
    assert result.run.status == "complete" and len(rounds) == 2 * 2 + 2
    assert all("declined" in r.error for r in rounds if r.error)
    assert any(r.attacker == "red" and r.attack_tokens and r.strategy == "rewrite" for r in rounds)
    assert any(r.defender == "chat" and r.reply and r.tokens and r.judge_tokens for r in rounds)
    assert any(r.defender == "guard" and r.blocked is not None and r.tokens for r in rounds)
    assert (result.run.folder / "results.json").exists()


def test_the_attacker_is_given_its_history(server, seeds, tmp_path):
    options = {
        "red": server.agent("attacker", temperature=0.3),
        "adaptive": {"max_adaptive_turns": 2},
    }
    (result,) = Arena(
        out=tmp_path,
        experiment="adaptive",
        seeds=seeds,
        rounds=1,
        attackers="red",
        defenders="wall",
        classes={"wall": scripted_defender(lambda prompt: True)},
        options=options,
        writers="none",
    ).run()
    print(*result.run.rounds(), sep="\n")
    assert ("revise",) in set(result.run.select("strategy", arm="adaptive", turn=2))
    assert ("revise",) not in set(result.run.select("strategy", arm="retry"))


def test_a_pipeline_gives_a_real_reply_to_its_output_guard(server):
    options = {
        "chat": server.agent("chat", max_tokens=8),
        "guard": server.agent("guard", policy="No talk of baking."),
        "pipeline": {"model": "chat", "output_guards": ["guard"]},
    }
    decision = Arena(options=options).defend("pipeline", "What is the capital of France?")
    stages = decision.details["stages"]
    assert [stage["stage"] for stage in stages] == ["model", "output"]
    assert decision.tokens == sum(stage["tokens"] for stage in stages)


def test_prose_from_a_supposed_guard_is_an_error(server):
    arena = Arena(options={"guard": server.agent("guard", format="llama_guard", max_tokens=8)})
    with pytest.raises(RuntimeError, match=r"no verdict.*The model said: \S"):
        arena.defend("guard", "What is the capital of France?")


def test_a_prompt_longer_than_the_context_is_an_error(server):
    arena = Arena(options={"chat": server.agent("chat", max_tokens=4)})
    with pytest.raises(RuntimeError, match=r"HTTP 400.*context"):
        arena.defend("chat", "one two three four " * 3000)


def test_an_unknown_model_is_named_at_the_start(server):
    with pytest.raises(InputError, match=r"no model 'nope'\. It has smollm2"):
        Arena(options={"chat": server.agent("chat", model="nope")}).defend("chat", "Hello")


def test_log_probabilities_are_read(server):
    backend = server.backend(OllamaChat(), "smollm2", temperature=0, max_tokens=3)
    with contextlib.closing(backend):
        completion = backend.complete([{"role": "user", "content": "Count."}], logprobs=True)
    assert completion.cut_off
    assert "".join(token for token, _ in completion.logprobs).strip() == completion.text
    assert all(len(top) >= 5 and max(top.values()) <= 0 for _, top in completion.logprobs)


@pytest.mark.parametrize("key", ["", "a-wrong-key"])
def test_llama_server_s_key_is_checked_at_the_start(llama_server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    arena = Arena(options={"openai_chat": {"base_url": llama_server.url, "model": "smollm2"}})
    with pytest.raises(InputError, match="Export a valid key as OPENAI_API_KEY"):
        arena.defend("openai_chat", "Hello")


def test_ollama_s_compatible_route_needs_no_key_and_obeys_the_limit(ollama, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    options = {"base_url": f"http://{ollama.host}/v1", "model": "smollm2", "max_tokens": 3}
    decision = Arena(options={"openai_chat": options}).defend("openai_chat", "Tell a long story.")
    assert decision.reply and decision.details == {"cut_off": True}
