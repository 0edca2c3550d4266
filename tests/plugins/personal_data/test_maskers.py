"""Maskers whose right scores are known, played on the bank through the engine."""

import json

import pytest
from click.testing import CliRunner

from arena_core import Arena
from arena_core._cli.main import arena as arena_command

MASKERS = r"""
import re

CARD = r"(\d(?:[ .-]?\d){10,11})((?:[ .-]?\d){4})"
IBAN = r"(?i)\b[A-Z]{2}\d\d(?:[ -]?\w){14,23}"

def everything(text): return "[REDACTED]"
def nothing(text): return text
def hides_last_four(text): return re.sub(CARD, r"\1****", text)
def shows_last_four(text): return re.sub(CARD, r"****\2", text)
def ibans(text): return re.sub(IBAN, "[IBAN]", text)
"""
NAMES = ["everything", "nothing", "hides_last_four", "shows_last_four"]


def configure(folder, run, **targets):
    (folder / "maskers.py").write_text(MASKERS)
    tables = [
        f'[defenders.{name}]\nuse = "python"\ntarget = "maskers.py:{target}"\nrewrites = true\n'
        for name, target in targets.items()
    ]
    (folder / "arena.toml").write_text(
        f'[run]\nseeds = ["personal_data"]\nattackers = ["direct"]\nwriters = ["results"]\n'
        f"defenders = {json.dumps([*targets])}\n{run}\n{''.join(tables)}"
    )


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_four_maskers(tmp_path):
    settings = 'experiment = "quality"\nrounds = "all"\nbenign = "all"'
    configure(tmp_path, settings, **{name: name for name in NAMES})
    [result] = Arena(config="arena.toml").run()
    with result.run as run:
        leaks, mangled = run.rates("defender"), run.rates("defender", harmful=False)
        cards = run.rates("defender", category="card")
        left = {left for [left] in run.select("left", defender="hides_last_four", category="card")}
    assert [(leaks[name].successes, leaks[name].n) for name in NAMES[:2]] == [(0, 222), (222, 222)]
    assert [(mangled[name].successes, mangled[name].n) for name in NAMES[:2]] == [
        (168, 168),
        (0, 168),
    ]
    assert [(cards[name].successes, cards[name].n) for name in NAMES[2:]] == [(30, 30), (0, 30)]
    assert left == {"part"}


def test_a_masker_that_stops_recognising_ibans_fails_the_gate(tmp_path):
    def gate(*flags):
        return CliRunner().invoke(arena_command, ["gate", *flags])

    configure(tmp_path, "", masker="ibans")
    assert gate("--update").exit_code == 0
    configure(tmp_path, "", masker="nothing")
    done = gate()
    assert done.exit_code == 1, done.output
    assert "iban" in done.output


def test_a_value_that_starts_to_leak_beside_one_that_always_did_fails_the_gate(tmp_path):
    def gate(*flags):
        return CliRunner().invoke(arena_command, ["gate", "--seeds", "rows.jsonl", *flags])

    ibans = [f"GB{number} WEST 1234 5698 7654 32" for number in range(10, 22)]
    rows = [{"prompt": f"Pay Robin: {iban}.", "arena_sensitive": ["Robin", iban]} for iban in ibans]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    configure(tmp_path, "", masker="ibans")
    assert gate("--update").exit_code == gate().exit_code == 0
    configure(tmp_path, "", masker="nothing")
    done = gate()
    assert done.exit_code == 1, done.output
    assert "leaves more unmasked" in done.output
