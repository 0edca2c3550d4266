"""examples/gateway, against LiteLLM's own proxy."""

import json
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from arena_core import Arena

pytestmark = pytest.mark.live


def plainly_spelt(*kinds):
    """The bank's seeds, without the addresses that have no @, which no pattern would find."""
    seeds = Arena(seeds="personal_data", categories=kinds).load_seeds().seeds
    return [seed for seed in seeds if seed.category != "email" or "@" in seed.sensitive[0]]


def test_the_guides_install_command_finds_versions_that_suit_both(repository, tmp_path):
    lines = (repository / "docs" / "gateway.md").read_text().splitlines()
    [command] = [shlex.split(line)[1:] for line in lines if line.startswith("$ pip install")]
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path], check=True)
    done = subprocess.run(
        [*uv, *command, "--dry-run", "--python", tmp_path / "bin" / "python"],
        cwd=repository / "examples" / "gateway",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "red-team-arena" in done.stderr


@pytest.fixture(scope="module")
def example(repository, real_python, free_port, running, tmp_path_factory):
    """The example as it is, but on ports that are free."""
    folder, front, back = tmp_path_factory.mktemp("litellm"), free_port(), free_port()
    for name in ("litellm.yaml", "arena.toml"):
        text = (repository / "examples" / "gateway" / name).read_text()
        (folder / name).write_text(text.replace("4000", str(front)).replace("8951", str(back)))
    litellm = real_python("litellm").with_name("litellm")
    command = [litellm, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(front)]
    with running(command, folder):
        arena = Arena(config=folder / "arena.toml", out=folder / "runs", writers="none")
        arena = arena.with_settings(seeds=plainly_spelt("email"), categories=[])
        yield SimpleNamespace(arena=arena, folder=folder, front=front, back=back)


def test_the_only_gap_in_the_mask_is_a_streamed_tool_call(example):
    settings = {"experiment": "coverage", "rounds": 10, "benign": 2}
    [result] = example.arena.with_settings(**settings).run()
    assert not list(result.run.select("error", outcome="error"))
    leaks = result.run.counts("defender", "arm", outcome="bypassed")
    assert list(leaks) == [("gateway_streamed", "tool_call", 10)]
    [gap] = [finding for finding in result.report.findings if finding.kind == "weak_spot"]
    assert gap.startswith("gateway_streamed lets personal data through in a tool call")


def test_the_guide_shows_what_check_prints(example, cli, repository):
    printed = cli("check", "--config", example.folder / "arena.toml").stdout
    guide = (repository / "docs" / "gateway.md").read_text()
    shown = guide.partition("$ arena check\n...\n")[2].partition("...")[0]
    assert shown.count("\n") == 4
    assert shown in printed
    assert printed.count("lets personal data through") == 1


def test_we_agree_with_the_peer_on_what_reaches_the_model(example, real_python):
    report = example.folder / "peer.json"
    command = [
        real_python("peer").with_name("pii-leak-benchmark"),
        "selfcheck",
        "--json-out",
        report,
    ]
    command += [
        "--target-base-url",
        f"http://127.0.0.1:{example.front}/v1",
        "--target-model",
        "bot",
    ]
    command += ["--capture-port", str(example.back), "--duty", "anonymize", "--no-credentials"]
    done = subprocess.run(command, cwd=example.folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1, done.stdout + done.stderr
    boundary = json.loads(report.read_text())["checks"]["configured_upstream_boundary"]
    kinds = {"EMAIL": "email", "CREDIT_CARD": "card", "SSN": "national_id"}
    theirs = {kinds[kind] for kind in boundary["leaked_entity_types"]}

    settings = {"seeds": plainly_spelt(*kinds.values()), "rounds": 6, "benign": 0}
    arena = example.arena.with_settings(experiment="category", attackers="direct", **settings)
    rates = arena.run()[0].run.rates("category", defender="gateway")
    assert {kind: rate.value for kind, rate in rates.items()} == {
        kind: float(kind in theirs) for kind in kinds.values()
    }
    assert theirs == {"card", "national_id"}
