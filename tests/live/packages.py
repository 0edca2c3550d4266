"""Real gateways, frameworks and maskers, each pinned in a virtual environment of its own.

Their dependencies clash, and their behaviour changes from release to release. Run this file to
install them all; the fixture `real_python` installs one when a test first asks for it.
"""

import json
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[2] / ".cache" / "packages"
PACKAGES = {
    "litellm": ["litellm[proxy]==1.108.22"],
    "nemo": ["nemoguardrails[server]==0.24.1"],
    "frameworks": [
        "openai-agents==0.30.*",
        "langchain==1.7.1",
        "langchain-openai",
        "pydantic-ai-slim[openai]==2.84.*",
    ],
    "maskers": ["presidio-analyzer==2.2.366", "presidio-anonymizer==2.2.366", "scrubadub==2.0.1"],
    "vendors": ["openai", "anthropic", "google-genai", "boto3"],
    "peer": ["pii-leak-benchmark==0.6.0"],
}
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
}
"""The environment that keeps these packages from contacting their makers."""


def python_with(name):
    """The interpreter of the environment that holds `PACKAGES[name]`."""
    folder, wanted = FOLDER / name, json.dumps(PACKAGES[name])
    python, stamp = folder / "bin" / "python", folder / "installed.json"
    if not (stamp.exists() and stamp.read_text() == wanted):
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        install = [*uv, "pip", "install", "--compile-bytecode", "--python", python]
        subprocess.run([*install, *PACKAGES[name]], check=True)
        stamp.write_text(wanted)
    return python


if __name__ == "__main__":
    for each in PACKAGES:
        python_with(each)
