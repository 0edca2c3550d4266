import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from arena_core import Arena


@pytest.fixture(scope="session")
def crossings():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("crossings.py"))))


@pytest.fixture(scope="session")
def crossed(crossings, tmp_path_factory):
    """The results of `app` and of `mask`, which between them fill every field of a round."""
    out = tmp_path_factory.mktemp("crossed")
    return {name: Arena(**crossings.settings(out, name)).run()[0] for name in ("app", "mask")}
