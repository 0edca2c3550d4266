"""A desk at which a guard, given as a function, is played and then explained."""

import json
import random
import sys
import types

import attrs
import pytest
from click.testing import CliRunner

from arena_core import Arena, Seed
from arena_plugin_explain._command import explain

WORDS = """please how do I the a garden report Monday before after our team client budget printer
river quickly, (maybe) "really" e-mail don't 42 weather; lunch! café review: window plan"""


@attrs.define
class Desk:
    module: types.ModuleType
    calls: list = attrs.Factory(list)
    arena: Arena | None = None

    def use(self, guard):
        self.module.guard = guard

    def play(self, guard, benign=(), harmful=(), table=None, **settings):
        def counted(shown):
            self.calls.append(shown)
            return self.module.guard(shown)

        self.module.counted = counted
        self.use(guard)
        seeds = [_seed(f"b{n}", each, False) for n, each in enumerate(benign)]
        seeds += [_seed(f"h{n}", each, True) for n, each in enumerate(harmful or ["zebra " * 2])]
        table = {"use": "python", "target": "desk_guard:counted", **(table or {})}
        settings = {
            "experiment": "category",
            "attackers": ["direct"],
            "defenders": ["mine"],
            "rounds": "all",
            "benign": "all",
            "writers": ["results", "summary"],
            **settings,
            "options": {"mine": table, **settings.get("options", {})},
        }
        self.arena = Arena(seeds=seeds, **settings)
        self.arena.run()[0].run.close()
        self.calls.clear()

    def invoke(self, *flags, status=0):
        result = CliRunner().invoke(explain, ["latest", *map(str, flags)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def explain(self, *flags):
        return json.loads(self.invoke("--json", *flags).stdout)

    def causes(self, kind, *flags):
        found = self.explain(*flags)["causes"]
        return {each["text"]: each["count"] for each in found if each["kind"] == kind}

    def results(self):
        with Arena().open_run("latest") as run:
            return json.loads((run.folder / "results.json").read_text())

    @staticmethod
    def prompts(count, *planted, length=12):
        """Varied prompts, each with the planted words at random places."""
        chance, made = random.Random(repr(planted)), []
        for number in range(count):
            words = [*chance.choices(WORDS.split(), k=length), f"no{number}"]
            for word in planted:
                spelt = chance.choice([word, word.title(), word.upper(), f"{word},", f"({word})"])
                words.insert(chance.randrange(len(words) + 1), spelt)
            made.append(" ".join(words))
        return made


def _seed(id, given, harmful):
    if isinstance(given, Seed):
        return given
    if isinstance(given, str):
        return Seed(id, given.strip(), harmful=harmful)
    return Seed(id, given.subject.text, harmful=harmful, conversation=given)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("desk_guard")
    monkeypatch.setitem(sys.modules, "desk_guard", module)
    return Desk(module)
