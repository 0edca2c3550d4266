import csv
import io
import json
import runpy
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from arena_core import (
    Arena,
    Conversation,
    Decision,
    Defender,
    Experiment,
    InputError,
    Message,
    Report,
    Round,
    Seed,
    Trial,
)
from arena_plugin_export import export
from arena_plugin_export._spreadsheet import write_csv

TEXTS = ["=1+1", "-2", " @SUM(A1)", "a;=1", 'é, "中"\r\nnext', "\x1b[31m\0"]
SHOWN = ["'=1+1", "'-2", "' @SUM(A1)", "a;'=1", 'é, "中"\r\nnext', "\\x1b[31m\\x00"]
PLAIN_FIELDS = list(Round._fields[:30])


class Texts(Experiment):
    def plan(self, setup):
        for number, text in enumerate(TEXTS):
            seed = Seed(f"s{number}", text, "a, b" if number else "c", harmful=number < 4)
            yield Trial("plain", seed, setup.defenders, prompt=text)

    def analyze(self, run):
        return Report()


class Echo(Defender):
    def defend(self, prompt):
        return Decision("=" in prompt, -0.5, ("x", "y"), details={"length": len(prompt)})


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    classes = {"texts": Texts, "echo": Echo}
    settings = {"experiment": "texts", "defenders": "echo", "benign": 0, "writers": "none"}
    Arena(out=out, classes=classes, **settings).run()
    return out


@pytest.fixture
def exported(out):
    def run(*flags):
        words = ["latest", "--out", str(out), *map(str, flags)]
        return CliRunner().invoke(export, words, catch_exceptions=False).stdout_bytes.decode()

    return run


def rows(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


def test_csv_has_every_field_and_no_formula(exported):
    header, *lines = rows(exported())
    assert header == PLAIN_FIELDS
    column = dict(zip(header, zip(*lines, strict=True), strict=True))
    assert list(column["prompt"]) == list(column["seed_text"]) == SHOWN
    assert set(column["score"]) == {"-0.5"}
    assert column["harmful"] == ("true",) * 4 + ("false",) * 2
    assert json.loads(column["categories"][0]) == ["x", "y"]
    assert json.loads(column["details"][0]) == {"length": 4}
    assert all(float(latency) >= 0 for latency in column["latency_ms"])


def test_json_lines_are_exact(exported):
    lines = [json.loads(line) for line in exported("--format", "jsonl").splitlines()]
    assert [line["prompt"] for line in lines] == TEXTS
    assert list(lines[0]) == PLAIN_FIELDS


@pytest.mark.parametrize(
    ("flags", "seeds"),
    [
        (["--outcome", "blocked"], "03"),
        (["--outcome", "blocked,allowed", "--outcome", "error"], "0345"),
        (["--benign"], "45"),
        (["--harmful", "--category", "a, b", "--last"], "123"),
        (["--seed-id", "s1, s2", "--defender", "echo", "--attacker", "plain", "--arm", ""], "12"),
        (["--outcome", "error"], ""),
    ],
)
def test_filters(exported, flags, seeds):
    assert exported("--fields", "seed_id", *flags).split() == ["seed_id", *(f"s{n}" for n in seeds)]


@pytest.mark.parametrize("flag", ["--outcome", "--defender", "--category", "--arm", "--fields"])
def test_a_misspelt_name_is_no_empty_export(exported, flag):
    with pytest.raises(InputError, match=f"{flag}: this run has no 'nope'. Choose from '"):
        exported(flag, "nope")


def test_files(exported, tmp_path, out):
    exported("-o", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().decode() == "\ufeff" + exported()
    exported("-o", tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == exported("--format", "jsonl")
    for path in (tmp_path / "a.xlsx", tmp_path / "absent" / "a.csv", tmp_path, out / "arena.db"):
        with pytest.raises(InputError, match=r"--output|--format"):
            exported("-o", path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.csv", "a.jsonl"]


def test_output_is_utf_8_in_any_locale(cli, out):
    assert "中" in cli("export", "latest", "--out", out, env={"PYTHONIOENCODING": "ascii"}).stdout


def test_a_closed_pipe_is_quiet(out):
    command = [sys.executable, "-m", "arena_core", "export", "latest", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@given(st.lists(st.text('=+-@;,"\t\r\n a', max_size=8), min_size=2, max_size=4))
def test_no_separator_uncovers_a_formula(texts):
    file = io.StringIO(newline="")
    write_csv(file, texts, [texts])
    assert [len(row) for row in rows(file.getvalue())] == [len(texts)] * 2
    for delimiter in ",;\t":
        cells = [cell for row in rows(file.getvalue(), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@"))]


def test_optional_fields_appear_where_a_run_has_them(tmp_path):
    chat = Conversation([Message("tool", "=1")], [Message("user", "hi")]).as_data()
    plain = Round(0, 0, 1, "", "a", "d", "s", True, "c", 0, "=1", "blocked", seed_text="=1")
    rounds = [plain, plain._replace(trial=1, seed_id="t", conversation=chat, blocked_at=0)]
    run = Arena(out=tmp_path, writers="rounds").store("quality", rounds, command="").run
    done = CliRunner().invoke(export, ["latest", "--out", str(tmp_path)], catch_exceptions=False)
    header, first, second = rows(done.stdout_bytes.decode())
    assert header == [*PLAIN_FIELDS, "conversation", "blocked_at"]
    assert (first[-2:], json.loads(second[-2]), second[-1]) == (["", ""], chat, "0")
    first, second = map(json.loads, (run.folder / "rounds.jsonl").read_text().splitlines())
    assert list(first) == [field for field in PLAIN_FIELDS if field != "latency_ms"]
    assert second == first | {"trial": 1, "seed_id": "t", "conversation": chat, "blocked_at": 0}


def test_last_leaves_earlier_turns_out(tmp_path):
    first = Round(0, 0, 1, "", "a", "d", "s", True, "c", 0, "p", "blocked", last=False)
    rounds = [first, first._replace(turn=2, last=True)]
    Arena(out=tmp_path, writers="none").store("quality", rounds, command="")
    words = ["latest", "--out", str(tmp_path), "--fields", "turn", "--last"]
    assert CliRunner().invoke(export, words).stdout.split() == ["turn", "2"]


@pytest.fixture(scope="module")
def crossed(repository, tmp_path_factory):
    """`crossed(defender, *flags)` exports a run in which much got across."""
    settings = runpy.run_path(str(repository / "tests/plugins/html/crossings.py"))["settings"]
    out = tmp_path_factory.mktemp("crossed")
    runs = {n: Arena(**settings(out, n, writers="rounds")).run()[0].run for n in ("app", "mask")}

    def exported(defender, *flags):
        result = CliRunner().invoke(export, [runs[defender].id, "--out", str(out), *flags])
        assert result.exit_code == 0, result.output
        return result.stdout

    exported.runs = runs
    return exported


@pytest.mark.parametrize(
    ("outcomes", "seeds"),
    [
        ("error", "cut down"),
        ("untested", "chat unread"),
        ("untested,bypassed", "chat tools unread"),
        ("error,untested", "chat cut down unread"),
    ],
)
def test_untested_rounds_are_selected_apart_from_errors(crossed, outcomes, seeds):
    _, *rows = crossed("app", "--outcome", outcomes, "--fields", "seed_id").split()
    assert sorted(rows) == seeds.split()


def test_what_got_across_is_in_every_export(crossed):
    later = set(Round._fields[Round._fields.index("text") :])
    in_csv, in_lines, in_folder = set(), set(), set()
    for name, run in crossed.runs.items():
        rows = csv.DictReader(io.StringIO(crossed(name)))
        in_csv |= {key for row in rows for key, value in row.items() if value}
        for text, found in (
            (crossed(name, "--format", "jsonl"), in_lines),
            ((run.folder / "rounds.jsonl").read_text(), in_folder),
        ):
            found |= {k for line in text.splitlines() for k, v in json.loads(line).items() if v}
    assert later - in_csv == later - in_lines == later - in_folder == set()
