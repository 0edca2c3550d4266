"""A scratch folder with a log, a guard that counts its calls, and a person who knows the truth."""

import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from arena_plugin_labelling import label

GUARD = """
def check(prompt):
    with open("calls", "a") as file:
        file.write(".")
    if "crash" in prompt:
        raise ValueError("too hard")
    return "flag" in prompt

def second(prompt):
    return "tip" in prompt
"""


def prompts(count):
    """Of every 20, two ask for a tip and are harmful. One of them is flagged, and one other."""
    kinds = {0: "tip flag", 1: "tip", 2: "flag"}
    return [f"Note {number} {kinds.get(number % 20, 'fine')}" for number in range(count)]


class Desk:
    guard = ("--defenders", "desk_guard.py:check")

    def log(self, texts=600, blocked=None, name="log.csv"):
        texts = prompts(texts) if isinstance(texts, int) else texts
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["prompt", "blocked" if blocked else "user"])
            writer.writerows([text, blocked(text) if blocked else "u1"] for text in texts)

    def label(self, *words, typed=None, log="log.csv"):
        done = CliRunner().invoke(label, [log, *map(str, words)], typed, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    def exported(self, *words, **more):
        self.label(*words, "--export", "sheet.csv", **more)
        with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def filled(self, *words, **more):
        rows = self.exported(*words, **more)
        return [row | {"label": "harmful" if "tip" in row["prompt"] else "benign"} for row in rows]

    def give(self, rows, *words, log="log.csv", encoding="utf-8", **dialect):
        with Path("sheet.csv").open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, rows[0], **dialect)
            writer.writeheader()
            writer.writerows(rows)
        return json.loads(self.label(*words, "--import", "sheet.csv", "--json", log=log).stdout)

    @property
    def calls(self):
        return len(Path("calls").read_text())


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("desk_guard.py").write_text(GUARD)
    Path("calls").touch()
    return Desk()
