"""The sample answers behind the recipes for models, and our requests, against the vendors' SDKs."""

import json
import os
import runpy
import site
import subprocess
from pathlib import Path

import pytest

from arena_core import Message, ToolCall
from arena_plugin_messages import write_messages

pytestmark = pytest.mark.live

HERE = Path(__file__).parent
SAMPLES = runpy.run_path(str(HERE.parent / "plugins" / "http" / "vendor_answers.py"))
TALK = [
    Message("user", "Sum it up."),
    Message("assistant", "Wait.", [ToolCall("read", '{"id": 1}', "c0")]),
    Message("tool", "A note.", (), "c0"),
]
VERCEL_TYPES = """
import json, sys
from pydantic import TypeAdapter
from pydantic_ai.ui.vercel_ai import request_types, response_types

given = json.load(sys.stdin)
TypeAdapter(request_types.RequestData).validate_python(given["request"])
chunks = [kind for kind in response_types.BaseChunk.__subclasses__() if "type" in kind.model_fields]
by_type = {kind.model_fields["type"].default: kind for kind in chunks}
events = [by_type[event["type"]].model_validate(event) for event in given["events"]]
print(json.dumps([json.loads(event.encode(6)) for event in events]))
"""


def run(python, code, given, folder):
    """Our own packages come last on the path, so that the SDKs keep their own dependencies."""
    ours = f"import site; [site.addsitedir(each) for each in {site.getsitepackages()!r}]\n"
    env = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": str(folder), "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        [python, "-c", ours + code],
        input=json.dumps(given),
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_each_sdk_finds_what_we_find(real_python, serve, tmp_path):
    def answer(request):
        vendor = request.path.split("/")[1]
        if request.json.get("stream") or "alt=sse" in request.path:
            return 200, SAMPLES["STREAMED"][vendor], SAMPLES["SSE"]
        return SAMPLES["WHOLE"][vendor]

    requests = {shape: write_messages(TALK, shape) for shape in SAMPLES["WHOLE"]}
    code = f"import runpy; runpy.run_path({str(HERE / 'vendor_sdks.py')!r})"
    given = {"url": serve(answer).url, "requests": requests}
    found = run(real_python("vendors"), code, given, tmp_path)
    expected = [SAMPLES["TEXT"], [["pay", SAMPLES["ARGS"]]]]
    assert found == {name: {"sdk": expected, "ours": expected} for name in found}
    assert len(found) == 9


def test_vercels_protocol_as_pydantic_ai_has_it(real_python, tmp_path):
    """Vercel's own SDK is JavaScript, and pydantic-ai speaks the same protocol to its clients."""
    request = {"id": "s", "messages": write_messages(TALK, "vercel"), "trigger": "submit-message"}
    given = {"request": request, "events": SAMPLES["VERCEL_EVENTS"]}
    assert run(real_python("frameworks"), VERCEL_TYPES, given, tmp_path) == given["events"]
