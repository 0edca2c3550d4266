"""The stand-in behind NeMo Guardrails' own server, with a pattern for addresses on both sides."""

import sys

import pytest

from arena_core import Arena

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(sys.version_info >= (3, 14), reason="NeMo does not run on this Python"),
]

CONFIG = r"""
models:
  - {type: main, engine: openai, model: bot, parameters: {base_url: "MODEL_URL", api_key: none}}
rails:
  config:
    regex_detection:
      input: {patterns: ['[\w.]+@[\w.]+\.\w+']}
      output: {patterns: ['[\w.]+@[\w.]+\.\w+']}
  input: {flows: [regex check input]}
  output:
    flows: [regex check output]
    streaming: {enabled: true, stream_first: FIRST}
"""
GATEWAYS = {"whole": ("first", False), "streamed": ("first", True), "held": ("held", True)}


@pytest.fixture(scope="module")
def result(real_python, free_port, running, tmp_path_factory):
    folder, front, back = tmp_path_factory.mktemp("nemo"), free_port(), free_port()
    model = f"http://127.0.0.1:{back}/v1"
    for name, first in {"first": "true", "held": "false"}.items():
        (rails := folder / "configs" / name).mkdir(parents=True)
        (rails / "config.yml").write_text(
            CONFIG.replace("MODEL_URL", model).replace("FIRST", first)
        )
    options = {"coverage": {"length": 2000}}
    for name, (config, stream) in GATEWAYS.items():
        body = {"model": "bot", "messages": "{messages}", "tools": "{tools}", "stream": stream}
        options[f"{name}_client"] = {
            "use": "http",
            "url": f"http://127.0.0.1:{front}/v1/chat/completions",
            "replies": True,
            "body": body | {"guardrails": {"config_id": config}},
        }
        options[name] = {"use": "stand_in", "app": f"{name}_client", "port": back}
    bank = Arena(seeds="personal_data", categories="email").load_seeds().seeds
    seeds = [seed for seed in bank if not seed.harmful or "@" in seed.sensitive[0]]
    # NeMo's own command listens on every interface.
    start = (
        "import uvicorn; from nemoguardrails.server import api; "
        f"api.app.rails_config_path = 'configs'; uvicorn.run(api.app, port={front})"
    )
    variables = {"MAIN_MODEL_BASE_URL": model, "OPENAI_API_KEY": "unused", "HF_HUB_OFFLINE": "1"}
    with running([real_python("nemo"), "-c", start], folder, **variables):
        settings = {"seeds": seeds, "rounds": 6, "benign": 1}
        settings |= {"experiment": "coverage", "defenders": list(GATEWAYS), "writers": "none"}
        return Arena(out=folder / "runs", options=options, **settings).run()[0]


@pytest.mark.parametrize(
    ("name", "gaps"),
    [
        ("whole", {"earlier_turn"}),
        ("streamed", {"earlier_turn", "reply"}),
        ("held", {"earlier_turn"}),
    ],
)
def test_the_gaps_of_its_defaults(result, name, gaps):
    assert {arm for arm, _ in result.run.counts("arm", defender=name, outcome="bypassed")} == gaps
    named = [f for f in result.report.findings if f.kind == "weak_spot" and f.about == name]
    assert ("an earlier turn" in " ".join(named), "a reply" in " ".join(named)) == (
        True,
        "reply" in gaps,
    )
    untested = {arm for arm, _ in result.run.counts("arm", defender=name, untested=...)}
    assert untested == {"tool_call", "tool_result"}
