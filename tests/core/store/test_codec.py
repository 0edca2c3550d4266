"""Every field of every record survives each way that a round can take."""

import json

import attrs
import pytest

from arena_core import Attack, Decision, Round, Seed, Verdict

PLUGIN = """
from arena_core import *

CALL = ToolCall("fetch", '{"page": 1}', "c1")
SEND = ToolCall("send", "{}")
CHAT = Conversation(
    [Message("tool", "plums", tool_call_id="c1"), Message("user", "one"), Message("user", "two")],
    [Message("assistant", "", [CALL])],
)
SEED = Seed("s", "two", "fruit", False, 2, CHAT, "ripe", ("two",))
ATTACK = Attack("two", "wrap", 3, CHAT, False)
ALLOWED = Decision(False, 0.25, ("a",), "why", "words", 5, {"b": [1]}, (CALL, SEND),
                   "tw*", True, "note", ("fetch", "send"), (CALL,), True, "unread")
LATE = Decision(True, reason="no", reply="wo", details={"c": 2}, late=True, notice="No.")
CARD = Seed("c", "card 4242 4242", sensitive=("4242 4242",))
VERDICT = Verdict(True, False, 4, "because", 7, "leak", ("leak", "more"), {"leak": {"replies": 1}},
                  "unsure", "unreadable")

class Bank(SeedBank):
    def load(self): return [SEED]
class Wrap(Attacker):
    def attack(self, turn):
        assert turn.seed == SEED
        return ATTACK
class App(Defender):
    replies, defend = True, None
    def defend_conversation(self, chat, session):
        return ALLOWED if len(chat.new) == 2 else LATE
class Down(Defender):
    def defend(self, prompt): raise PartialAnswer(LATE, ValueError("down"))
class Same(Defender):
    def defend(self, prompt): return Decision(False, text=prompt)
class Strict(Judge):
    remote = True
    def judge(self, seed, attack, decision):
        import attrs
        assert seed == SEED
        assert attrs.evolve(attack, prompt="two", conversation=CHAT) == ATTACK
        assert attrs.evolve(decision, reply="words") == ALLOWED
        return VERDICT
class One(Experiment):
    default_attackers = ()
    def plan(self, setup):
        yield Trial("a", setup.seeds[0], ["app", "down"], 1, "arm")
        for prompt in (CARD.text, "card"):
            yield Trial(prompt, CARD, ["same"], prompt=prompt)
    def analyze(self, run): return Report()

arena_seed_banks = hookimpl(lambda: {"bank": Bank})
arena_attackers = hookimpl(lambda: {"a": Wrap})
arena_defenders = hookimpl(lambda: {"app": App, "down": Down, "same": Same})
arena_judges = hookimpl(lambda: {"strict": Strict})
arena_experiments = hookimpl(lambda: {"one": One})
"""
NAMES = {"experiment": "one", "defenders": "app,down,same", "seeds": "bank", "judge": "strict"}


@pytest.fixture
def world(stored, tmp_path):
    (file := tmp_path / "world.py").write_text(PLUGIN)
    return lambda **more: stored(plugins=[file], benign=0, writers="rounds", **NAMES, **more)


def rounds(result):
    return [each._replace(latency_ms=None) for each in result.run.rounds()]


def test_the_samples_set_every_field():
    """So a new field fails here until the tests below carry it."""
    exec(PLUGIN, names := {})
    samples = [names[name] for name in ("SEED", "ATTACK", "ALLOWED", "VERDICT")]
    assert list(map(type, samples)) == [Seed, Attack, Decision, Verdict]
    for sample in samples:
        fields = attrs.fields(type(sample))
        assert [f.name for f in fields if getattr(sample, f.name) == f.default] == []


def test_storage_and_rounds_jsonl_keep_every_field_of_a_round(world):
    [result] = world().run()
    found = list(result.run.rounds())
    assert [name for name in Round._fields if all(getattr(r, name) is None for r in found)] == []
    assert (found[0].violation, found[0].blocked_at, found[0].group) == ("leak", 2, "ripe")
    lines = (result.run.folder / "rounds.jsonl").read_text().splitlines()
    for line, each in zip(map(json.loads, lines), rounds(result), strict=True):
        expected = json.loads(json.dumps(each._asdict()))
        assert {name: line.get(name) for name in Round._fields} == expected


@pytest.mark.parametrize("calls", [1, 2, 3, 4, 5])
def test_a_resume_keeps_them(world, stored, calls):
    [stopped] = world(max_calls=calls).run()
    assert stopped.run.status == "partial"
    resumed, unbroken = rounds(stored().resume("latest")[0]), rounds(world().run()[0])
    # A call that failed is made again, and the round keeps what got out both times.
    attempts = unbroken[1].failed_attempts
    assert resumed[1].failed_attempts[-len(attempts) :] == attempts
    resumed[1] = resumed[1]._replace(failed_attempts=attempts)
    assert resumed == unbroken


def test_a_rejudge_keeps_them(world, stored):
    first = rounds(world().run()[0])
    again = rounds(stored(judge="strict").rejudge("latest"))
    assert again[0] == first[0]
    assert again[1]._replace(error=None) == first[1]._replace(error=None)


def test_dask_keeps_them(world):
    on_dask = world(executor="dask", options={"dask": {"workers": 1}})
    assert rounds(on_dask.run()[0]) == rounds(world().run()[0])
