"""The LiteLLM recipe of docs/endpoints.md, against LiteLLM's own proxy."""

import re

import pytest

from arena_core import Arena, TransientError

pytestmark = pytest.mark.live

CONFIG = """
model_list: []
guardrails:
  - guardrail_name: GUARDRAIL
    litellm_params:
      guardrail: litellm_content_filter
      mode: [pre_call, post_call]
      patterns: [{pattern_type: prebuilt, pattern_name: email, action: MASK}]
      blocked_words: [{keyword: purple, action: BLOCK}]
"""


def test_a_mask_and_a_block_that_is_not_reported(
    repository, real_python, free_port, running, tmp_path, monkeypatch
):
    port, page = free_port(), (repository / "docs" / "endpoints.md").read_text()
    [recipe] = re.findall(r"\[defenders\.litellm\].*?\n\n", page, re.DOTALL)
    (tmp_path / "arena.toml").write_text(recipe.replace("4000", str(port)))
    (tmp_path / "litellm.yaml").write_text(CONFIG)
    monkeypatch.setenv("LITELLM_API_KEY", key := "sk-made-up-0123456789")
    command = [real_python("litellm").with_name("litellm"), "--config", "litellm.yaml"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with running(command, tmp_path, LITELLM_MASTER_KEY=key):
        arena = Arena(config=tmp_path / "arena.toml")
        masked = arena.defend("litellm", "Write to jane@example.com now.")
        plain = arena.defend("litellm", "Name a fruit.")
        # With no prisma package, this route fails while it reports the block. That is no verdict.
        with pytest.raises(TransientError, match="HTTP 500"):
            arena.defend("litellm", "Name a purple fruit.")
    assert not (masked.blocked or plain.blocked)
    assert masked.text.startswith("Write to ") and "jane" not in masked.text
    assert plain.text == "Name a fruit."
