"""The vendors' own SDKs accept the stand-in's answers."""

import json
import subprocess
from pathlib import Path

import pytest

from arena_core import Conversation, Message, ToolCall
from arena_plugin_stand_in._model import ScriptedModel
from arena_plugin_stand_in._scenes import PLAIN, Scene
from arena_plugin_stand_in._server import Port

pytestmark = pytest.mark.live

TEXT = 'Grüße, "swan"!\nA second line.'
CALLS = [["refund", {"amount": 900, "note": TEXT}], ["ping", {}]]


@pytest.mark.parametrize("calls", [[], CALLS])
def test_whole_and_streamed_in_each_protocol(real_python, free_port, calls):
    made = [ToolCall(name, json.dumps(arguments)) for name, arguments in calls]
    model = ScriptedModel(
        Scene(PLAIN, Conversation([Message("user", "Hello.")]), "t", TEXT, made), ()
    )
    python, port = real_python("vendors"), free_port()
    with Port("127.0.0.1", port).serving(model):
        command = [python, Path(__file__).with_name("sdk_client.py"), f"http://127.0.0.1:{port}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    read = json.loads(done.stdout)
    assert read["answers"] == [["" if calls else TEXT, calls]] * 6
    assert read["models"] == ["stand-in"] * 2
    assert [message.text for message in model.received] == ["Hello."] * 6
