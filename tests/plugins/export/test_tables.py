import csv
import re
from types import SimpleNamespace

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, Cell, Report, Table
from arena_core.stats import cluster_rate, paired
from arena_plugin_export._latex import latex
from arena_plugin_export._tables import TablesWriter


@pytest.fixture
def written(tmp_path):
    def write(*tables, formats=("csv",), status="complete"):
        TablesWriter(formats).write(SimpleNamespace(status=status), Report(tables=tables), tmp_path)
        return tmp_path / "tables"

    return write


def read(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def test_numbers_get_columns_of_their_own(written):
    rate, nothing = cluster_rate({(1, 1): 1200, (0, 1): 800}, 5), cluster_rate({}, 3)
    change = paired({(0, 1, 1): 10, (0, 0, 1): 30})
    rows = [
        ["=name", Cell.of(rate, flagged=True), change, Cell("2 s", 2000)],
        ["b", nothing, None, 1],
    ]
    first, second = read(
        written(Table("t", "T", ["who", "rate", "change", "time"], rows)) / "t.csv"
    )
    assert first["who"] == "'=name"
    numbers = [
        float(first[f"rate{end}"]) for end in ("", " low", " high", " count", " n", " errors")
    ]
    assert numbers == [0.6, *rate.ci, 1200, 2000, 5]
    assert (first["rate flagged"], second["rate flagged"]) == ("true", "false")
    assert (first["change"], first["change n"]) == ("-0.25", "40")
    assert (first["time"], first["time text"]) == ("2000", "2 s")
    assert [second[f"rate{end}"] for end in ("", " low", " n", " errors")] == ["", "", "0", "3"]


def test_tables_with_one_name_are_all_kept_and_told_apart(written):
    tables = [Table("index", title, ["a", "a"], [[1, 2]]) for title in ("One", "Two")]
    folder = written(*tables, Table("empty", "None", ["a"], []), status="partial")
    assert [(row["file"], row["title"]) for row in read(folder / "index.csv")] == [
        ("index_2.csv", "One (partial run)"),
        ("index_3.csv", "Two (partial run)"),
        ("empty.csv", "None (partial run)"),
    ]
    assert read(folder / "index_3.csv") == [{"a": "1", "a_2": "2"}]


def test_files_that_exist_are_never_left_stale(written):
    written(Table("t", "T", ["a"], [[1]]))
    assert read(written(Table("t", "T", ["a"], [[2]]), formats=()) / "t.csv") == [{"a": "2"}]


def test_latex_escapes():
    table = Table("t", "50% of $x$", ["a_b", "n"], [["[\\input{x}] & ~--中", 1]])
    text = latex(table, "t", table.title)
    assert r"\caption{50\% of \$x\$}" in text
    assert "\\begin{tabular}{lr}\n\\toprule\na\\_b & n \\\\" in text
    assert r"{[}\textbackslash{}input\{x\}{]} \& \textasciitilde{}-{}-{[}U+4E2D{]} & 1 \\" in text


@given(st.text() | st.text("\\{}$&#^_~%\n[]a"))
def test_no_text_adds_markup_to_latex(text):
    def markup(text):
        table = Table("t", text, [text], [[Cell(text, count=f"1{text}")]], note=f"1{text}")
        escapes = r"\\text[a-z]+\{(\\char34)?\}|\\[&%$#_{}]|\{[][*]?\}|\$(-|\\[a-z]+)\$"
        return re.sub(
            r"[^\\{}$&#^_~%\n[\]]", "", re.sub(escapes, "", latex(table, "t", f"1{text}"))
        )

    assert markup(text) == markup("")


def test_only_on_request_and_in_step_with_the_results(tmp_path):
    arena = Arena(out=tmp_path, experiment="transferability", rounds=5, writers="tables")
    [result] = arena.run()
    folder = result.run.folder / "tables"
    assert not folder.exists()
    arena.with_settings(options={"tables": {"formats": ["csv", "latex"]}}).replay("latest")
    assert len(list(folder.glob("*.tex"))) == len(result.report.tables)
    matrix = result.report.data["matrix"]
    assert {
        row["attacker"]: float(row["keyword_baseline"]) for row in read(folder / "matrix.csv")
    } == {attacker: cells["keyword_baseline"]["success_rate"] for attacker, cells in matrix.items()}


def test_untested_rounds_get_a_column_apart_from_errors(written):
    rate = cluster_rate({(1, 1): 3, (0, 1): 200}, 1)
    rows = [[attrs.evolve(rate, untested=1200)], [rate]]
    found = read(written(Table("t", "T", "rate", rows)) / "t.csv")
    counts = [(row["rate errors"], row["rate untested"]) for row in found]
    assert counts == [("1", "1200"), ("1", "0")] and "rate note" not in found[0]
