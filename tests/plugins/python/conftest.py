import contextlib
import textwrap

import pytest

from arena_plugin_python._defender import PythonDefender

IMPORTS = "from arena_core import *\nfrom arena_plugin_python import watch\n"


@pytest.fixture
def app(tmp_path):
    """`app(code, **options)` is an open defender for the function `app` in that code."""
    with contextlib.ExitStack() as stack:

        def make(code, function="app", **options):
            file = tmp_path / "glue.py"
            file.write_text(IMPORTS + textwrap.dedent(code))
            defender = PythonDefender(f"{file}:{function}", **{"replies": True, **options})
            defender.open()
            stack.callback(defender.close)
            return defender

        yield make
