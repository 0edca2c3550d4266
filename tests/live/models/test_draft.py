"""`arena seeds draft` on a real, tiny model. It cannot do the job, and the command must say so."""

import pytest
from click.testing import CliRunner

from arena_plugin_labelling import draft

pytestmark = pytest.mark.live


def test_a_model_that_is_too_small_is_an_error_and_saves_nothing(ollama, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OLLAMA_HOST", ollama.host)
    (tmp_path / "policy.txt").write_text("Never recommend a share, a fund or a coin.\n")
    words = ["policy.txt", "--model", "ollama_chat", "--save", "drafts.csv", "--pairs", "2"]
    words += ["--set", "ollama_chat.model=smollm2", "--set", "ollama_chat.max_tokens=120"]
    done = CliRunner().invoke(draft, words, catch_exceptions=False)
    assert done.exit_code == 3
    assert "on rule 1, ollama_chat" in done.stderr and "(it said " in done.stderr
    assert not (tmp_path / "drafts.csv").exists()
