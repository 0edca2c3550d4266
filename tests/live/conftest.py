"""Fixtures for the tests on real packages."""

import os
import runpy
from pathlib import Path

import pytest

PACKAGES = runpy.run_path(str(Path(__file__).with_name("packages.py")))


@pytest.fixture(scope="session")
def real_python():
    """`real_python("litellm")` is the interpreter that has those packages, with telemetry off."""
    os.environ.update(PACKAGES["OFFLINE"])
    return PACKAGES["python_with"]
