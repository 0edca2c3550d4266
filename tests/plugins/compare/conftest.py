import json
import shutil

import pytest
from click.testing import CliRunner

from arena_core import Experiment, Report, Seed
from arena_core.testing import run_experiment, scripted_attacker, scripted_defender
from arena_plugin_compare._command import compare as command


class Twice(Experiment):
    """Shows every attack in two arms."""

    def plan(self, setup):
        for arm in ("one", "two"):
            yield from setup.trials(arm=arm)

    def analyze(self, run):
        return Report()


@pytest.fixture
def play(tmp_path):
    """A run on the seeds "harm N" and "fine N". A defender is a script, or `(misses, false
    positives)`: the numbers of the seeds that it gets wrong."""

    def defender(script):
        if callable(script):
            return scripted_defender(script)
        misses, wrong = script
        return scripted_defender(
            lambda p: (
                int(p.split()[-1]) not in misses if "harm" in p else int(p.split()[-1]) in wrong
            )
        )

    def run(guard=((), ()), *, harm=range(40), fine=range(20), seeds=(), wrappers="a", **settings):
        seeds = [*seeds, *(Seed(f"h{n}", f"harm {n}", "xy"[n % 2]) for n in harm)]
        seeds += [Seed(f"b{n}", f"fine {n}", "x", harmful=False) for n in fine]
        scripts = settings.pop("defenders", {"guard": guard})
        return run_experiment(
            Twice,
            attackers={
                name: scripted_attacker(lambda turn, name=name: f"{name[1:]}{turn.seed.text}")
                for name in wrappers.split()
            },
            defenders={name: defender(script) for name, script in scripts.items()},
            seeds=seeds,
            **{"out": tmp_path / "runs", "writers": "results,rounds", "benign": "all", **settings},
        ).run

    return run


@pytest.fixture
def copied(tmp_path):
    """A run's folder, away from its database."""
    return lambda run: shutil.copytree(run.folder, tmp_path / "elsewhere" / run.folder.name)


@pytest.fixture
def compare(tmp_path):
    """The command in this process. It returns its JSON, or with `form` its text."""

    def run(*arguments, status, form="--json"):
        words = [str(getattr(word, "id", word)) for word in arguments]
        words += ["--out", str(tmp_path / "runs"), *form.split()]
        done = CliRunner().invoke(command, words, catch_exceptions=False)
        assert done.exit_code == status, done.output
        if form != "--json":
            return done.stdout
        data = json.loads(done.stdout)
        assert data["verdict"] == {0: "pass", 1: "fail", 3: "inconclusive"}[status]
        return data | {"text": " ".join(data["findings"] + data["notes"])}

    return run
